"""A plan's cores with their prices, and the counts of their work.

Core n updates the neurons of tile n, or plays its spikes. The synapse cores come after those.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from spinnhmax.mapping.cost import costs, hardware
from spinnhmax.mapping.cost.clock import Clock
from spinnhmax.mapping.cost.demand import Demand, Demands
from spinnhmax.mapping.cost.siting import Sites
from spinnhmax.mapping.wiring import membership

Counts = dict[str, np.ndarray]
"""Things that `costs` prices, by name, each of the shape (ticks, cores) or (cores,)."""


class Machine:
    """Arrays have a value for each core, and amounts are in cycles.

    Attributes:
        tile, part, binary, chip: each core's.
        polls: whether it is a synapse core.
        hears: whether one core's spikes are routed to another, shape (cores, cores).
    """

    def __init__(self, demands: Demands, clock: Clock, sites: Sites) -> None:
        self.demands, self.clock, self.sites = demands, clock, sites
        each, tiles = demands.each, np.arange(demands.count)
        self._synapse_cores = demands.by_tile([d.part.synapse_cores for d in each])
        served = np.repeat(tiles, self._synapse_cores)
        self.tile = np.concatenate([tiles, served])
        self.count = len(self.tile)
        self.part, self.chip = demands.part_of[self.tile], sites.chip_of[self.tile]
        self.polls = np.arange(self.count) >= demands.count
        updaters = self._by_core([d.updater for d in each])
        self.binary = np.where(self.polls, costs.SYNAPSES, updaters)
        self.hears = np.zeros((self.count, self.count), bool)
        senders, hearers = demands.hears.nonzero()
        self.hears[senders, self._receiver(senders, hearers)] = True
        self.sends = membership(demands.sender, self.count)

    def _receiver(self, senders: np.ndarray, tiles: np.ndarray) -> np.ndarray:
        """The core of each tile that takes a sender's spikes. Synapse cores share the senders."""
        shares = self._synapse_cores
        firsts = np.where(shares, self.demands.count + shares.cumsum() - shares, range(len(shares)))
        return np.asarray(firsts[tiles] + senders % shares.clip(1)[tiles])

    def price(self, name: str) -> np.ndarray:
        """What one such thing costs each core."""
        binaries, which = np.unique(self.binary, return_inverse=True)
        prices = np.array([costs.cycles(binary, **{name: 1}) for binary in binaries])[which]
        return prices + self.sending if name == "fired" else prices

    @cached_property
    def sending(self) -> np.ndarray:
        """What each core of neurons adds to a spike's price. A part with no targets sends none."""
        feeds = np.isin(self.part, self.part[self.hears.any(1)])
        return np.asarray(hardware.SENDING_CYCLES * (feeds & (self.binary != costs.SOURCE)))

    def cycles(self, counts: Counts, *names: str) -> np.ndarray:
        """The price of those counts, or of all."""
        return np.asarray(sum(self.price(name) * counts[name] for name in names or counts))

    @cached_property
    def per_tick(self) -> Counts:
        """What each core does on every tick."""
        counts = {
            name: self._by_core([demand.per_tick[name] for demand in self.demands.each])
            for name in self.demands.each[0].per_tick
        }
        summed = counts["slot"] * self._synapse_cores[self.tile] * ~self.polls
        return counts | {"tick": np.ones(self.count), "summed": summed}

    @cached_property
    def deaf(self) -> np.ndarray:
        """For how long each core takes no packets as a tick starts."""
        return np.asarray(self.polls * self.cycles(self.per_tick))

    @cached_property
    def early(self) -> np.ndarray:
        """Whether each neuron's spike can reach a core that is still `deaf`."""
        sender = self.demands.sender
        leaves = self.cycles(self.per_tick, "tick", "slot")[sender]
        leaves += self.demands.slot * self.price("neuron")[sender]
        return np.asarray(leaves < (self.hears * self.deaf).max(1)[sender], np.float32)

    @cached_property
    def per_packet(self) -> Counts:
        """What a core does for every packet that it hears: (sending cores, hearing cores)."""
        lookups = np.zeros((len(self.demands.parts),) * 2)
        for number, demand in enumerate(self.demands.each):
            heard = np.unique(self.demands.part_of[demand.hears.any(1)])
            linear = demand.receiver == costs.CONVOLUTION
            lookups[heard, number] = len(heard) if linear else _search_steps(len(heard))
        counts = {
            "packet": self.hears,
            "lookup": self.hears * lookups[np.ix_(self.part, self.part)],
        }
        for demand in self.demands.each:
            for name, by_tile in demand.per_packet.items():
                own = counts.setdefault(name, np.zeros(self.hears.shape))
                own[: len(by_tile), demand.tiles] = by_tile[:, None]
        return counts

    def per_spike(self, name: str) -> csr_array:
        """How many such things each neuron's spike brings each core: (neurons, cores)."""
        return self._by_receiver([d.per_spike.get(name) for d in self.demands.each])

    def by_tile(self, values: np.ndarray) -> np.ndarray:
        """The greatest of the values of each tile's cores."""
        greatest = np.zeros(self.demands.count)
        np.maximum.at(greatest, self.tile, values)
        return greatest

    def packets(self, spikes: csr_array) -> np.ndarray:
        """How many each core hears on each tick: (ticks, cores)."""
        return np.asarray((spikes @ self.sends) @ self.hears.astype(np.float32))

    def loads(self, spikes: csr_array) -> np.ndarray:
        """Cycles on each tick, leaving out all that depends on timing: (ticks, cores)."""
        fired = (spikes @ self.sends).toarray()
        packets = fired @ self.cycles(self.per_packet)
        arrivals = (spikes @ self._arrival_cycles).toarray()
        return self.cycles(self.per_tick) + fired * self.price("fired") + packets + arrivals

    def fetches(self, spikes: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Cycles that rows take of each core if it waits for all, and of each chip's SDRAM.

        The shapes are (ticks, cores) and (ticks, chips).
        """
        rows, words = (spikes @ self.rows).toarray(), spikes @ self._words
        waits = rows * hardware.TRANSFER_CYCLES + words.toarray() * hardware.TRANSFER_WORD_CYCLES
        by_chip = (words @ membership(self.chip, len(self.sites.chips))).toarray()
        return waits, by_chip * hardware.SDRAM_WORD_CYCLES

    def own_counts(self, spikes: csr_array, ticks: np.ndarray) -> Counts:
        """What each core does on those ticks for its own neurons, beyond `per_tick`."""
        from spinnhmax.mapping.cost.intake import filled_receptors

        sent = spikes @ self.sends
        fired, first = sent[ticks].toarray(), hardware.KEYS_A_MESSAGE
        # An input core that has sent a tick's spikes reads the first of those that come next.
        following, by_core = np.zeros_like(fired), sent.tocsc()
        for core in np.flatnonzero(self.binary == costs.SOURCE):
            own = slice(*by_core.indptr[core : core + 2])
            later = np.searchsorted(by_core.indices[own], ticks, side="right")
            following[:, core] = np.append(by_core.data[own], 0)[later] * (fired[:, core] > 0)
        return {
            "filled": filled_receptors(self.demands.wiring, spikes, ticks) @ self.sends,
            "fired": fired,
            "logged": (fired > 0) * self.per_tick["neuron"],
            "copied": np.maximum(fired - first, 0) + np.minimum(following, first),
            "message": np.ceil(fired / first),
        }

    def _by_core(self, values: list[float] | list[str]) -> np.ndarray:
        return self.demands.by_tile(values)[self.tile]

    def _by_receiver(self, matrices: list[csr_array | None]) -> csr_array:
        """Join the parts' matrices of (neurons, tiles) into one of (neurons, cores)."""
        blocks = [
            csr_array((self.demands.wiring.size, demand.hears.shape[1])) if own is None else own
            for demand, own in zip(self.demands.each, matrices, strict=True)
        ]
        joined = csr_array(hstack(blocks), dtype=np.float32)
        senders = np.repeat(self.demands.sender, np.diff(joined.indptr))
        arrays = joined.data, self._receiver(senders, joined.indices), joined.indptr
        return csr_array(arrays, (joined.shape[0], self.count))

    @cached_property
    def rows(self) -> csr_array:
        """How many each neuron's spike makes each core fetch: (neurons, cores)."""
        return self.per_spike("row")

    @cached_property
    def synapse_cycles(self) -> csr_array:
        """What it costs each core besides its packet and its rows: (neurons, cores)."""

        def beyond_rows(demand: Demand) -> csr_array | None:
            counts = {name: n for name, n in demand.per_spike.items() if name != "row"}
            return costs.cycles(demand.receiver, **counts) if counts else None

        return self._by_receiver([beyond_rows(demand) for demand in self.demands.each])

    @cached_property
    def row_words(self) -> np.ndarray:
        """Shape (sending parts, hearing parts). All rows between two are padded to one length."""
        none = np.zeros(len(self.demands.parts), np.float32)
        return np.column_stack(
            [none if demand.row_words is None else demand.row_words for demand in self.demands.each]
        )

    @cached_property
    def _words(self) -> csr_array:
        entries = self.rows.tocoo()
        words = self.row_words[self.part[self.demands.sender[entries.row]], self.part[entries.col]]
        return csr_array((words, self.rows.indices, self.rows.indptr), self.rows.shape)

    @cached_property
    def _arrival_cycles(self) -> csr_array:
        fetching = self.rows.multiply(self.price("row").astype(np.float32))
        return csr_array(self.synapse_cycles + fetching)


def _search_steps(entries: int) -> list[int]:
    """The steps in which a binary search finds each entry. Keys follow the order of the parts."""
    if not entries:
        return []
    below, above = _search_steps(entries // 2), _search_steps((entries - 1) // 2)
    return [1 + steps for steps in (*below, 0, *above)]
