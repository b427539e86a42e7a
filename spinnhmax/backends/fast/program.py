"""From a network to the flat arrays that the kernel reads."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast import tables
from spinnhmax.backends.fast.lanes import HALF, WIDTH
from spinnhmax.backends.fast.links import Links
from spinnhmax.backends.fast.overflow import Watch, watched_sums
from spinnhmax.backends.fast.tables import STRETCH, Pool, Program, State, aligned
from spinnhmax.errors import InputError
from spinnhmax.network import Layer, Network
from spinnhmax.network.cells import Cell, realise
from spinnhmax.network.firmware import ONE
from spinnhmax.network.poisson import Source
from spinnhmax.network.routes import CONDUCTANCE_RESISTANCE

_MOST_SUMS = 2**31


class Needs(NamedTuple):
    """What a run asks for that makes it slower."""

    repeats: bool = False  # an input fires twice on a tick
    altered: bool = False  # the state was set from outside
    seen: frozenset[str] = frozenset()  # layers whose synaptic inputs are recorded


@dataclass(frozen=True)
class Compiled:
    """A network's program, and what it takes to start and to check a run of it."""

    program: Program
    initial: np.ndarray  # the first rows of State.neurons
    row: int
    blocks: int
    sums: int  # this and the next three are lengths of the arrays of a State
    counts: int
    queue: int
    fired: int
    sources: dict[str, Source]
    watch: Watch

    def start(self) -> State:
        """The state before the first tick."""
        neurons, sums = aligned(tables.ROWS * self.row, np.int32), aligned(self.sums, np.int16)
        neurons[: len(self.initial)], sums[:] = self.initial, 0
        return State(
            neurons=neurons,
            sums=sums,
            marks=np.zeros((self.sums + tables.BLOCK) // WIDTH, np.uint8),
            blocks=np.full(self.blocks, -1, tables.BLOCK_STATE),
            counts=np.zeros(self.counts, np.uint8),
            highs=np.zeros(len(self.program.layers) * 3 * WIDTH, np.int32),
            queue=np.empty(self.queue, np.int32),
            fired=np.empty(self.fired, np.int32),
            bits=np.empty(self.fired, np.uint32),
        )

    def place(self, number: int, row: int) -> slice:
        """Where a row of a layer's state lies in State.neurons."""
        first = row * self.row + self.program.layers[number]["first"]
        return slice(first, first + self.program.layers[number]["size"])


class _Compiler:
    def __init__(self, network: Network, needs: Needs) -> None:
        self.network, self.needs = network, needs
        self.cells = {layer.name: realise(network, layer.name) for layer in network.neural}
        self.watched = watched_sums(network, needs.repeats)
        self.layers = np.zeros(len(network.layers), tables.LAYER)
        self.records = dict(zip(network.names, self.layers, strict=True))
        self.links = Links(network)
        self.sources: dict[str, Source] = {}
        self.parameters, self.poisson = Pool(np.int32), Pool(np.uint32)
        self.row = self.blocks = self.sums = self.counts = self.most_fired = 0

    def compile(self) -> Compiled:
        self.layers["size"] = [layer.size for layer in self.network.layers]
        self.layers["padded"] = -(-self.layers["size"] // STRETCH) * STRETCH
        for layer in self.network.layers:
            if layer.poisson:
                self._add_poisson(layer)
            elif layer.neuron:
                self._add_neurons(layer, self.cells[layer.name])
        program = Program(
            layers=self.layers,
            links=np.array(self.links.records, tables.LINK),
            firsts=self.links.firsts.joined(),
            pixels=self.links.pixels.joined(),
            places=self.links.places.joined(),
            weights=self.links.weights.joined(),
            narrow_weights=self.links.narrow_weights.joined(),
            parameters=self.parameters.joined(),
            poisson=self.poisson.joined(),
        )
        return Compiled(
            program=program,
            initial=self._initial(),
            row=self.row,
            blocks=self.blocks,
            sums=self.sums,
            counts=self.counts,
            queue=2 * (tables.QUEUE + self.links.most_queued) + WIDTH,
            fired=self.most_fired,
            sources=self.sources,
            watch=Watch(self.network, self.watched),
        )

    def _initial(self) -> np.ndarray:
        state = np.zeros((tables.INH + 1, self.row), np.int32)
        for name, cell in self.cells.items():
            record, numbers = self.records[name], cell.numbers
            own = state[:, record["first"] :][:, : record["padded"]]
            own[tables.VOLTAGE] = np.min(numbers.v_rest)  # or the spare lanes might fire
            own[tables.VOLTAGE, : record["size"]] = numbers.v
            own[tables.EXC, : record["size"]] = numbers.current_exc
            own[tables.INH, : record["size"]] = numbers.current_inh
        return state.ravel()

    def _add_poisson(self, layer: Layer) -> None:
        source = self.sources[layer.name] = Source.of(layer, self.network.tick_ms)
        record = self.records[layer.name]
        delays = (k.longest_delay for k in self.network.connections if k.pre == layer.name)
        record["kind"], record["most"], record["seed"] = tables.POISSON, source.most, source.seed
        for field, table in ("steps", source.steps), ("window", source.window):
            record[field] = self.poisson.add(table) + np.array([0, len(table)])
        record["ring"], record["slots"] = self.counts, max(delays, default=0) + 1
        self.counts += record["slots"] * record["padded"]
        self.most_fired = max(self.most_fired, record["padded"] * max(source.most, 1))

    def _add_neurons(self, layer: Layer, cell: Cell) -> None:
        record, needs = self.records[layer.name], self.needs
        spreads = (link.longest_delay - link.shortest_delay for link in cell.connections)
        record["kind"], record["shift"] = tables.CELLS[cell.type], cell.shift
        record["first"], record["ring"], record["block"] = self.row, self.sums, self.blocks
        record["slots"] = max(spreads, default=0) + 1
        record["seen"] = layer.name in needs.seen
        record["rests"] = needs.altered or np.any(cell.numbers.refractory)
        record["plain"] = not (needs.altered or record["seen"]) and _is_plain(cell)
        instant = record["plain"] and record["kind"] == tables.DELTA
        record["signed"] = instant and layer.name not in self.watched
        self.row += record["padded"]
        self.blocks += -(-layer.size // tables.BLOCK)
        self.sums += 2 * record["padded"] * record["slots"]
        if self.sums > _MOST_SUMS:
            raise InputError(
                f"layer {layer.name}: delays that differ by {record['slots'] - 1} ticks onto "
                f"{layer.size:,} neurons need over {2 * _MOST_SUMS >> 30} GB; narrow their range"
            )
        for which, name in enumerate(tables.PARAMETERS):
            value = getattr(cell.numbers, name)
            lanes = np.full(WIDTH, value) if np.ndim(value) == 0 else np.asarray(value)
            lanes = np.pad(lanes, (0, -len(lanes) % WIDTH), "edge")
            record["parameter"][which] = self.parameters.add(lanes)
            record["varies"][which] = -np.ndim(value)
        first = len(self.links.records)
        for link in cell.connections:
            self.links.add(link, record["padded"], record["signed"])
        record["links"] = first, len(self.links.records)


def _is_plain(cell: Cell) -> bool:
    """Whether `update_plain` does all that this cell needs."""
    numbers = cell.numbers
    resistance = CONDUCTANCE_RESISTANCE if cell.type == "IF_cond_exp" else 1
    return bool(
        cell.type != "IF_trunc_delta"
        and not any(np.ndim(getattr(numbers, n)) for n in tables.PARAMETERS if n != "threshold")
        and (numbers.resistance, numbers.i_offset) == (resistance * ONE, 0)
        and numbers.leak >= HALF
        and numbers.input_scale in (0, ONE)
        and np.all(numbers.threshold > np.maximum(numbers.v, max(numbers.v_rest, numbers.v_reset)))
    )


@lru_cache(maxsize=4)
def compile_network(network: Network, needs: Needs) -> Compiled:
    """Lay a network out. Networks cannot change, so a kept program cannot go stale."""
    return _Compiler(network, needs).compile()
