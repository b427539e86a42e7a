"""The default back end: the firmware's twin, in Numba."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from spinnhmax.backends.base import Backend
from spinnhmax.backends.fast import kernel
from spinnhmax.backends.fast.lanes import RUN_WIDTH
from spinnhmax.backends.fast.runs import lay_out
from spinnhmax.errors import InputError
from spinnhmax.network import Activity, Network, Spikes
from spinnhmax.network.fixed_point import Constants, fixed, quantise
from spinnhmax.parallel.workers import in_batches


def _aligned(size: int, dtype: type, value: int | np.ndarray = 0) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    raw = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    array: np.ndarray = raw[-raw.ctypes.data % 64 :][: len(raw) - 64].view(dtype)
    array[:] = value
    return array


@lru_cache(maxsize=2)
def _compile(network: Network) -> tuple[tuple[np.ndarray, ...], np.ndarray, int]:
    """A network as the flat arrays that the kernel reads, its resting voltages and queue size."""
    layers = np.zeros(len(network.layers), kernel.LAYER)
    layers["size"] = [layer.size for layer in network.layers]
    ends = np.cumsum((layers["size"][1:] // RUN_WIDTH + 1) * RUN_WIDTH)
    layers["first"][2:] = ends[:-1]
    total = int(ends.max(initial=0)) + RUN_WIDTH
    thresholds = _aligned(total, np.int32, np.iinfo(np.int32).max)
    rest = np.zeros(total, np.int32)
    links, counts = [], [np.zeros(1, np.int64)]
    tables = [np.zeros((0, 3), np.int64)]
    weights: tuple[list[np.ndarray], ...] = [], []  # wide and narrow
    for number, layer in enumerate(network.layers):
        if (neuron := layer.neuron) is None:
            continue
        synapses, constants = quantise(network, layer.name), Constants.of(neuron)
        first = layers[number]["first"]
        varies = -1 if np.ndim(layer.threshold) else 0
        layers[number] = (
            *(kernel.CELLS.index(neuron.cell), first, layer.size, varies, synapses.shift),
            *(constants.decay, constants.intake, constants.leak, neuron.tau_refrac),
            *fixed(np.array([neuron.v_rest, neuron.v_reset, *(neuron.e_rev or (0, 0))])),
        )
        thresholds[first : first + layer.size] = fixed(layer.thresholds)
        rest[first:] = fixed(neuron.v_rest)  # the last vector's spare lanes too, or they might fire
        for link in synapses.connections:
            # Instant synapses share one signed sum; the others have a sum for each receptor.
            for sign in (1, -1) if neuron.tau_syn else (0,):
                runs = lay_out(network, link, sign)
                source = network.names.index(link.pre)
                narrow = 0 <= runs.weights.min(initial=0) <= runs.weights.max(initial=0) < 256
                links.append((source, number, link.delay, sum(map(len, counts)) - 1, narrow))
                pool = weights[int(narrow)]
                origin = first + total * (sign < 0), sum(map(len, pool)), 0
                counts.append(runs.counts)
                tables.append(runs.table + origin)
                pool.append(runs.weights.astype(np.uint8) if narrow else runs.weights)
    program = (
        layers,
        np.array(links, kernel.LINK),
        np.concatenate(counts).cumsum().astype(np.uint32),
        np.concatenate(tables).astype(np.uint32),
        np.concatenate([*weights[0], np.zeros(RUN_WIDTH, np.int16)]),
        np.concatenate([*weights[1], np.zeros(RUN_WIDTH, np.uint8)]),
        thresholds,
    )
    return program, rest, kernel.QUEUE + max(int(c.max()) for c in counts) + RUN_WIDTH


class Simulation:
    """One recording's run, from rest. It can be fed piece by piece, as events arrive."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.tick = 0
        self._program, rest, queue = _compile(network)
        self._state = (
            _aligned(2 * len(rest), np.int16),
            _aligned(2 * len(rest), np.int32),
            _aligned(len(rest), np.int32, rest),
            _aligned(len(rest), np.int32),
            np.empty(queue, np.int32),
        )
        self._spikes: np.ndarray = np.empty(2 * (len(rest) + network.input.size) + 2**16, np.int32)
        self._starts: np.ndarray = np.zeros(1, np.int64)

    def advance(self, inputs: Spikes) -> "Simulation":
        """Run on to `inputs.duration`; input spikes on ticks already simulated are ignored."""
        size = self.network.input.size
        if inputs.size != size or inputs.neuron.view(np.uint32).max(initial=0) >= size:
            raise InputError(f"the input spikes are not those of this network's {size} inputs")
        slots = inputs.duration * len(self.network.layers) + 1
        if slots > len(self._starts):
            self._starts = np.concatenate([self._starts, np.zeros(slots, np.int64)])
        while True:
            self.tick = kernel.advance(
                *(self._program, self._state, inputs.tick, inputs.neuron),
                *(self._spikes, self._starts, self.tick, inputs.duration),
            )
            if self.tick >= inputs.duration:
                return self
            self._spikes = np.concatenate([self._spikes, np.empty_like(self._spikes)])

    def activity(self, record: Sequence[str]) -> Activity:
        """The spikes so far."""
        names, found = self.network.names, {}
        for name in record:
            size = self.network[name].size
            tick, neuron = kernel.gather(
                self._spikes, self._starts, len(names), names.index(name), self.tick
            )
            found[name] = Spikes(tick, neuron, size, self.tick)
        return found


def _run_batch(inputs: Sequence[Spikes], network: Network, record: Sequence[str]) -> list[Activity]:
    return [Simulation(network).advance(spikes).activity(record) for spikes in inputs]


@dataclass
class Fast(Backend):
    """Runs recordings side by side on `jobs` workers; -1 is one a core."""

    jobs: int = -1
    events_at_once = 2_000_000

    def run(
        self, network: Network, inputs: Sequence[Spikes], record: Sequence[str]
    ) -> Iterator[Activity]:
        _run_batch([Spikes.of([], [], network.input.size, 1)], network, record)  # compile
        for batch in in_batches(self._timed, inputs, self.jobs, network, record):
            self.run_s += batch[1]
            yield from batch[0]

    @staticmethod
    def _timed(
        inputs: Sequence[Spikes], network: Network, record: Sequence[str]
    ) -> tuple[list[Activity], float]:
        start = time.perf_counter()
        return _run_batch(inputs, network, record), time.perf_counter() - start
