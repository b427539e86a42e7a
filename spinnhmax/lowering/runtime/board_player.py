"""Plays recordings through a blueprint on `pyNN.spiNNaker`.

The toolchain maps and loads the network. From then on the player drives the cores itself, since
the toolchain takes thousands of exchanges with the board to run it again.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np

from .blueprint import Blueprint, Kernel, Population
from .board import build
from .internals import machine, memory, populations, recordings, simulator, sources
from .internals.counters import Gauges
from .internals.provenance import Counters
from .internals.recordings import PACKETS, SPIKES, VOLTAGES
from .internals.replay import Cores
from .player import BasePlayer, Layers, Recorded, spike_trains

_CLOCK_TICKS = 16
"""Spikes are stamped by a 4-bit clock."""
_MOST_A_BATCH, _BATCH_TICKS = 16, 8000
RESERVED_CELLS = 4096
"""A source core has room for so many of its cells to fire on every tick, or for all if it has
fewer. Room for all of a large input would fill several chips, whose packets then cross."""

Item = TypeVar("Item")
Records = list[tuple[np.ndarray, np.ndarray]]
"""For each core of a population: its cells, and what it has recorded."""


class OutgrownError(ValueError):
    """A recording has more spikes of the layer `args[0]` than its loaded cores have room for."""


def allow_for_handovers(blueprint: Blueprint) -> None:
    """Before the load, give the blueprint's synapse cores time to hand over on a busy chip."""
    sizes = [math.prod(part.per_core) for part in blueprint.populations if part.synapse_cores]
    simulator.allow_for_handovers(max(sizes, default=0))


def batches(
    recordings: Sequence[Item], ticks: Callable[[Item], int], start: int = 0
) -> Iterator[list[Item]]:
    """The recordings from number `start` on, in lists after which to read the counters.

    Reading them costs two datagrams a core, and a fault voids the whole batch. So the first
    batches, in which faults are likeliest, are the smallest.
    """
    while start < len(recordings):
        batch, total, most = [], 0, min(max(start, 1), _MOST_A_BATCH)
        for number in range(start, min(start + most, len(recordings))):
            batch.append(recordings[number])
            if (total := total + ticks(batch[-1])) >= _BATCH_TICKS:
                break
        yield batch
        start += len(batch)


class Player(BasePlayer):
    """Plays one recording a run, and puts the cores back in their first state in between.

    What it returns is void unless `counters` and `strays` then show no fault.

    Attributes:
        strays: by layer, the spikes so far that reached a convolution core on a later tick. Such a
            core puts off its next tick until its queue is empty, and no counter shows that.
    """

    def __init__(
        self, sim: Any, blueprint: Blueprint, record: Sequence[str], voltages: Sequence[str] = ()
    ) -> None:
        super().__init__(sim, blueprint, build(sim, blueprint), record, voltages)
        self.strays: Counter[str] = Counter()
        self._convolving = [pair for pair in self.neurons if pair[0].convolution]
        for _, population in self.recorded:
            population.record(SPIKES)
        for _, population in self.probed:
            population.record(VOLTAGES)
        for _, population in self._convolving:
            populations.record_packets(population)
        # The spikes a tick that a source's cores have room for, in multiples of the reserved cells.
        self._room: dict[str, int] = {}
        self._loaded = False
        silence = np.zeros(0, int), np.zeros(0, int)
        self.reserve(1, {part.layer: silence for part, _ in self.sources})

    def reserve(self, duration: int, inputs: Layers) -> None:
        """Before the first run, make room for a recording with unusually busy ticks."""
        inputs = self.blueprint.with_copies(duration, inputs)
        for part, population in self.sources:
            busiest = int(_fullness(part, inputs).max(initial=1))
            if busiest > self._room.get(part.label, 0):
                self._room[part.label] = busiest
                # The toolchain sizes a core's queue for the busiest tick that it is shown.
                trains = np.zeros(0, int), np.zeros(busiest, int)
                shown = [trains[is_reserved] for is_reserved in _reserved(part).tolist()]
                populations.set_spike_ticks(population, shown)

    def play(self, recordings: Sequence[tuple[int, Layers]]) -> list[Recorded]:
        if not self._loaded:
            for duration, inputs in recordings:
                self.reserve(duration, inputs)
            self._load()
        return [self._play(duration, inputs) for duration, inputs in recordings]

    def counters(self) -> Counters:
        """What the cores and routers have counted since the load."""
        self._cores.clear_logs()
        return self._gauges.read()

    def _load(self) -> None:
        machine.quicken()
        allow_for_handovers(self.blueprint)
        simulator.load(self.sim)
        self._cores, self._gauges, self._loaded = Cores(), Gauges(), True
        self._queues = [sources.queues(population) for _, population in self.sources]
        wanted = {SPIKES: self.recorded, VOLTAGES: self.probed, PACKETS: self._convolving}
        self._channels = {
            variable: [recordings.channels(population, variable) for _, population in pairs]
            for variable, pairs in wanted.items()
        }

    def _play(self, duration: int, inputs: Layers) -> Recorded:
        bounds, inputs = self._bounds(duration), self.blueprint.with_copies(duration, inputs)
        channels = [each for own in chain(*self._channels.values()) for each in own]
        self._cores.rewind()
        pieces = []
        for start, end in pairwise(bounds):
            memory.write(self._queued(inputs, start, end))
            self._cores.run(start, end)
            pieces.append(recordings.read(channels))
        self.run_s += bounds[-1] * self.blueprint.tick_ms * self.blueprint.slowdown / 1000
        joined = map(np.concatenate, zip(*pieces, strict=True))
        records = {
            variable: [[(channel.cells, next(joined)) for channel in own] for own in listed]
            for variable, listed in self._channels.items()
        }
        self._count_strays(records[PACKETS], inputs)
        voltages = [
            _voltages(part, own, duration)
            for (part, _), own in zip(self.probed, records[VOLTAGES], strict=True)
        ]
        spikes = [_spikes(own) for own in records[SPIKES]]
        return Recorded(self.by_layer(spikes, duration), self.voltages_by_layer(voltages))

    def _bounds(self, duration: int) -> list[int]:
        """The ticks on which a recording's run starts, pauses to be read, and ends."""
        # Nothing empties a convolution core's delay buffers, so let them run dry. The last tick's
        # voltages, and its count of packets, are recorded on the next.
        delays = [link.delay for link in self.blueprint.projections if isinstance(link, Kernel)]
        ticks = duration + max(delays, default=0) + 1
        # Nor can the clock that stamps spikes be set, so end when that has come round.
        ticks += -ticks % _CLOCK_TICKS
        most = simulator.longest_unbroken_run() - 1  # a core also records the tick that stops it
        if ticks > most and any(part.synapse_cores or part.convolution for part, _ in self.neurons):
            raise ValueError(  # only plain cores resume right after a pause
                f"a recording takes {ticks} ticks, and the board's memory holds {most}; "
                f"cut it into shorter windows"
            )
        return [*range(0, ticks, most), ticks]

    def _queued(self, inputs: Layers, start: int, end: int) -> list[memory.Block]:
        """What the source cores need for these ticks."""
        blocks = []
        for (part, _), queues in zip(self.sources, self._queues, strict=True):
            ticks, neurons = inputs[part.layer]
            now = (start <= ticks) & (ticks < end)
            trains = spike_trains(part, ticks[now], neurons[now])
            for queue in queues:
                own = [trains[cell] for cell in queue.cells]
                places = np.repeat(np.arange(len(own)), [len(train) for train in own])
                blocks.append(queue.block(np.concatenate(own), places))
                if len(blocks[-1].contents) > queue.span.size:
                    raise OutgrownError(part.layer)
        return blocks

    def _count_strays(self, records: list[Records], inputs: Layers) -> None:
        """Compare the packets that each convolution core got on each tick with those sent."""
        for (part, population), own in zip(self._convolving, records, strict=True):
            balance = np.stack([rows[1:, 1] for _, rows in own], axis=1).astype(int)
            for source, origin in self.sources:
                ticks, neurons = inputs[source.layer]
                for core, cells in populations.routed_cells(origin, population):
                    sent = ticks[np.isin(neurons, source.neurons.ravel()[cells])]
                    balance[:, core] -= np.bincount(sent, minlength=len(balance))
            self.strays[part.layer] += int(np.maximum(-balance, 0).sum())


def _spikes(records: Records) -> tuple[np.ndarray, np.ndarray]:
    """A population's ticks and cell indices."""
    fired = [(cells, *recordings.spikes(rows)) for cells, rows in records]
    return (
        np.concatenate([ticks for _, ticks, _ in fired]),
        np.concatenate([cells[places] for cells, _, places in fired]),
    )


def _voltages(part: Population, records: Records, duration: int) -> np.ndarray:
    """The described mV after each tick. The firmware records them before it."""
    assert part.cells is not None
    recorded = np.full((duration, part.neurons.size), np.nan)
    for cells, rows in records:
        rows = rows[(rows[:, 0] > 0) & (rows[:, 0] <= duration)]
        recorded[np.ix_(rows[:, 0] - 1, cells)] = recordings.millivolts(rows)
    return (recorded - part.cells.offset) / part.cells.gain


def _reserved(part: Population) -> np.ndarray:
    """Whether each of a source's cells is among the first `RESERVED_CELLS` of its core."""
    reserved = np.zeros(len(part.cores), bool)
    for core in np.unique(part.cores):
        reserved[np.flatnonzero(part.cores == core)[:RESERVED_CELLS]] = True
    return reserved


def _fullness(part: Population, inputs: Layers) -> np.ndarray:
    """A source's spikes in multiples of a core's reserved cells, rounded up: (cores, ticks)."""
    trains = spike_trains(part, *inputs[part.layer])
    ticks = np.concatenate(trains)
    counts = np.zeros((part.cores.max() + 1, ticks.max(initial=0) + 1), int)
    np.add.at(counts, (np.repeat(part.cores, [len(train) for train in trains]), ticks), 1)
    return -(-counts // np.bincount(part.cores).clip(max=RESERVED_CELLS)[:, None])
