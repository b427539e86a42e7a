"""What a layer hears: the parts that feed it, what those cost in memory, and their spikes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.boards import SDRAM_BYTES
from spinnhmax.mapping.cost import costs, hardware
from spinnhmax.mapping.cost.traffic import one_by_one
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.tiling.memory import MOST_NEURONS
from spinnhmax.mapping.wiring import Wiring, membership

Placed = Mapping[str, Sequence[Part]]
"""The parts of the layers tiled so far, by layer name."""

_SDRAM_FOR_ROWS = 0.85 * SDRAM_BYTES
"""The most that one tile's may take of its chip's."""
_MORE_PARTS = 1.25
"""Allowing for more parts takes memory, which can make for more parts again."""
_ROW_BYTES = hardware.WORD_BYTES * (costs.LONGEST_ROW + hardware.ROW_HEADER_WORDS)
"""A core has rows of full length for every source neuron."""


class Heard(NamedTuple):
    """The spikes that a layer's sources send.

    Each of a tile's synapse cores has ticks of its own here, after those of the one before.
    """

    starts: np.ndarray  # neuron i fires on ticks[starts[i] : starts[i + 1]]
    ticks: np.ndarray
    sender: np.ndarray  # each neuron's core; -1 if only the cores that it feeds hear it
    sent: np.ndarray  # (cores, ticks): the spikes of each
    part: np.ndarray  # each core's, among those that feed the layer
    filters: np.ndarray  # the bytes of each such part's filter
    everywhere: np.ndarray  # whether it feeds every core, although none overhears it


class _Feeder(NamedTuple):
    """A part, as those that hear it see it."""

    layer: str
    first: int  # the number of its first tile in the plan
    tiles: Sequence[np.ndarray] | np.ndarray
    filter_bytes: int


class Sources:
    """`spikes` is a sample's busiest ticks, shape (ticks, all neurons).

    Attributes:
        expected: the parts that each source which is not yet tiled is taken to have.
    """

    def __init__(self, wiring: Wiring, name: str, spikes: csr_array) -> None:
        self.wiring, self.name, self.spikes = wiring, name, spikes
        self.sizes = {
            source: wiring.network[source].size * len(wiring.lags[source])
            for source in wiring.sources(name)
        }
        self.expected = {source: 1 + size // MOST_NEURONS for source, size in self.sizes.items()}

    def parts(self, placed: Placed) -> int:
        """How many parts may feed one of the layer's."""
        return sum(len(placed.get(name, ())) or self.expected[name] for name in self.sizes)

    def expect(self, placed: Placed) -> bool:
        """Take note of a whole plan. Says whether it has more parts than were allowed for."""
        names = [layer.name for layer in self.wiring.network.neural]
        later = set(names[names.index(self.name) :])
        more = {
            name: math.ceil(_MORE_PARTS * len(placed[name]))
            for name in later & self.sizes.keys()
            if len(placed[name]) > self.expected[name]
        }
        self.expected |= more
        return bool(more)

    @cached_property
    def most_rows(self) -> int:
        """The rows that one source neuron may have on a core: all it needs, if SDRAM allows."""
        fan_in = self.wiring.fan_in(self.name)
        widest = min(fan_in.sum(0).max(), fan_in.data.max(initial=0) * MOST_NEURONS)
        affordable = int(_SDRAM_FOR_ROWS / (_ROW_BYTES * max(1, sum(self.sizes.values()))))
        return max(1, min(math.ceil(widest / costs.LONGEST_ROW), affordable))

    def cores(self, placed: Placed) -> float:
        """How many cores feed the layer; infinite if some are not yet tiled."""
        if self.sizes.keys() - placed.keys():
            return math.inf
        return sum(len(part.tiles) for name in self.sizes for part in placed[name])

    def heard(self, placed: Placed, hands: int) -> Heard:
        """For tiles whose spikes are dealt to so many cores, by their senders' numbers in the plan.

        A layer that is not yet tiled counts as a core for each, all of whose spikes are heard. The
        exception is a layer whose neurons feed only themselves: each core hears just its own.
        """
        feeders = [one for one in self._feeders(placed, hands) if one.layer in self.sizes]
        apart = [one.layer == self.name and self._loops_only_onto_itself for one in feeders]
        cores = [
            (part, number, tile[tile >= 0] + self.wiring.span[feeder.layer].start)
            for part, feeder in enumerate(feeders)
            if not apart[part]
            for number, tile in enumerate(feeder.tiles, feeder.first)
        ]
        by_neuron = np.full(self.wiring.size, -1)
        for core, (_, _, neurons) in enumerate(cores):
            by_neuron[neurons] = core
        sender = by_neuron[self.wiring.origin]
        hand = np.array([number % hands for _, number, _ in cores] + [0])  # the last is for -1

        count, (starts, ticks) = self.spikes.shape[0], self._ticks_by_neuron
        sent = np.zeros((len(cores), hands, count), np.float32)
        by_core = (self.spikes @ membership(sender, len(cores))).toarray().T
        sent[np.arange(len(cores)), hand[:-1]] = by_core
        return Heard(
            starts=starts,
            ticks=ticks + np.repeat(count * hand[sender], np.diff(starts)).astype(np.int32),
            sender=sender,
            sent=sent.reshape(len(cores), hands * count),
            part=np.array([part for part, _, _ in cores], int),
            filters=np.array([feeder.filter_bytes for feeder in feeders], int),
            everywhere=np.array(apart, bool),
        )

    def _feeders(self, placed: Placed, hands: int) -> Iterator[_Feeder]:
        """All parts in the plan's order, with a stand-in for each layer that is not yet tiled."""
        first = 0
        for layer in self.wiring.network.layers:
            for part in placed.get(layer.name, ()):
                yield _Feeder(layer.name, first, part.tiles, costs.filter_bytes(part.cells))
                first += len(part.tiles)
            if layer.name not in placed:
                parts = self.expected.get(layer.name, 1)
                filters = (parts + 1) * costs.filter_bytes(math.ceil(layer.size / parts))
                tiles = [np.arange(hand, layer.size, hands) for hand in range(hands)]
                yield _Feeder(layer.name, first, tiles, filters)
                first += hands

    @cached_property
    def _loops_only_onto_itself(self) -> bool:
        loops = self.wiring.fan_in(self.name)[:, self.wiring.span[self.name]]
        return loops.nnz == np.count_nonzero(loops.diagonal())

    @cached_property
    def _ticks_by_neuron(self) -> tuple[np.ndarray, np.ndarray]:
        return one_by_one(csr_array(self.spikes).T.tocsr())
