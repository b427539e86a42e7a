"""How a sample's spikes load a plan's cores.

Loads are linear in the spikes, so sparse products give every tile's load on every tick. Finishes
need the far slower `timeline`, which follows only the ticks most likely to end late: each tile's
busiest, those with the busiest tile, and those on which the layers together are busiest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.cost.clock import Clock
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.traffic import highest, one_by_one
from spinnhmax.mapping.wiring import membership

_TICKS_AT_ONCE = 4096
"""Bounds the dense arrays of (ticks, tiles) to some tens of megabytes."""
_TICKS_IN_DETAIL = 128
"""By each of the two scores. A finish follows them closely, so the latest ranks high."""
_BEFORE_THE_FIRST_NEURON = 0.3
"""The share of the neurons' cycles that goes on taking in their input, before any can fire."""


@dataclass(frozen=True, eq=False)
class Timing:
    """One value a tile. Loads and times are in ms."""

    load: np.ndarray  # the busiest tick's work
    finish: np.ndarray  # the latest end of a tick's work
    mean_load: np.ndarray  # of the neuron core
    packets: np.ndarray  # the most that arrive in one tick
    fired: csr_array  # spikes sent, shape (ticks, tiles)
    worst_ticks: np.ndarray  # the sample's ticks that end latest on some tile, the latest first


class _Prices:
    """One value a tile; amounts are in cycles."""

    def __init__(self, demands: Demands) -> None:
        each, by_tile = demands.each, demands.by_tile
        self.demands = demands
        self.layer = by_tile([demands.wiring.span[d.part.layer].start for d in each])
        self.split = by_tile([d.updater != d.receiver for d in each])
        self.neurons = by_tile([costs.cycles(d.updater, **d.per_tick) for d in each])
        self.neuron = self.neurons / by_tile([d.per_tick["neuron"] for d in each])
        own_tick = self.split * by_tile([costs.cycles(d.updater, tick=1) for d in each])
        self.update = self.neurons + own_tick
        self.send = by_tile([costs.cycles(d.updater, fired=1) for d in each])
        self.rouse = by_tile([costs.cycles(d.receiver, rouse=1) for d in each])
        self.wake = by_tile([costs.cycles(d.receiver, wake=1) for d in each])
        self.setup = by_tile([costs.cycles(d.receiver, tick=1) for d in each])
        self.setup += self.split * by_tile([costs.cycles(d.receiver, **d.per_tick) for d in each])
        # Shape (sending tiles, hearing tiles).
        packet = by_tile([costs.cycles(d.receiver, **d.per_packet) for d in each])
        self.packet = demands.hears * packet

    def add_intake(self, spikes: csr_array) -> None:
        """Add the cycles for taking in input, as on a tick after the most synapses have fired.

        Delays decide which tick that is, so every tick is charged.
        """
        for demand in self.demands.each:
            if demand.per_spike:
                most = (spikes @ demand.per_spike["synapse"]).toarray().max(0)
                receptors = self.demands.wiring.receptors(demand.part.layer)
                filled = np.minimum(most, receptors * demand.per_tick["neuron"])
                self.update[demand.tiles] += costs.cycles(demand.updater, filled=filled)

    def loads(
        self, spikes: csr_array, fired: np.ndarray, extra: np.ndarray | int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cycles of each tile's busier core and of its neuron core, shapes (ticks, tiles)."""
        receiving = self.setup + fired @ self.packet + extra
        receiving += (spikes @ self.demands.arrival_cycles).toarray()
        updating = self.update + fired * self.send
        load = np.where(self.split, np.maximum(receiving, updating), receiving + updating)
        return load, np.where(self.split, updating, load)

    def timeline(
        self, spikes: csr_array, peaks: np.ndarray, clock: Clock
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each tile's finish on these ticks, and the extra cycles of spikes that came alone.

        The input's spikes race the update of the cores that they feed, so both orders are tried.
        """
        from spinnhmax.mapping.cost.timeline import Cores, finish_times

        demands, later = self.demands, 1 - _BEFORE_THE_FIRST_NEURON
        sender, arrival = demands.sender, demands.arrival_cycles
        due = (self.update - later * self.neurons)[sender]
        due += later * (demands.slot + 0.5) * self.neuron[sender]
        sources = demands.by_tile([d.updater == costs.SOURCE for d in demands.each])
        setup = self.setup + sources * clock.source_phase_ms * clock.cycles_per_ms
        fed = demands.hears[sources].any(0) & ~self.split
        starts, targets = arrival.indptr.astype(np.int32), arrival.indices.astype(np.int32)
        orders = [
            finish_times(
                spikes=one_by_one(spikes),
                sender=sender,
                due=due,
                arrival=(starts, targets, arrival.data),
                packet=self.packet,
                cores=Cores(
                    setup,
                    self.update,
                    self.send,
                    self.rouse,
                    self.wake,
                    self.split,
                    eager,
                    self.layer,
                ),
                peaks=peaks,
            )
            for eager in (fed, np.zeros_like(fed))
        ]
        finish, extra = np.max(orders, axis=0)
        return finish, extra


def timing(demands: Demands, spikes: csr_array, clock: Clock) -> Timing:
    """Price every tick of `spikes`, shape (ticks, neurons), and follow the busiest in detail."""
    prices, sent = _Prices(demands), spikes @ membership(demands.sender, demands.count)
    layer_starts = np.unique(prices.layer, return_index=True)[1]
    peaks, packets, work = np.zeros((3, demands.count))
    peak_ticks: np.ndarray = np.zeros(demands.count, int)
    scores = []
    for start in range(0, spikes.shape[0], _TICKS_AT_ONCE):
        ticks = slice(start, start + _TICKS_AT_ONCE)
        fired = sent[ticks].toarray()
        load, awake = prices.loads(spikes[ticks], fired)
        peak_ticks = np.where(load.max(0) > peaks, start + load.argmax(0), peak_ticks)
        peaks = np.maximum(peaks, load.max(0))
        packets = np.maximum(packets, (fired @ demands.hears).max(0))
        work += awake.sum(0)
        # A tick ends late through one busy core, or through a chain of fairly busy layers.
        by_layer = np.maximum.reduceat(load, np.sort(layer_starts), axis=1)
        scores.append(np.column_stack([load.max(1), by_layer.sum(1)]))
    score = np.concatenate(scores)
    chosen = np.union1d(highest(score, _TICKS_IN_DETAIL), peak_ticks)
    prices.add_intake(spikes[chosen])
    finish, extra = prices.timeline(spikes[chosen], score[chosen, 0], clock)
    load, _ = prices.loads(spikes[chosen], sent[chosen].toarray(), extra)
    latest = np.unique(finish.argmax(0))
    return Timing(
        load=load.max(0) / clock.cycles_per_ms,
        finish=finish.max(0) / clock.cycles_per_ms,
        mean_load=work / spikes.shape[0] / clock.cycles_per_ms,
        packets=packets,
        fired=sent,
        worst_ticks=chosen[latest[np.argsort(-finish[latest].max(1))]],
    )
