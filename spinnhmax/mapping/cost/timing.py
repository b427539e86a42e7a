"""How a sample's spikes load a plan's cores.

Most of the load is linear in the spikes, so sparse products give that for every core and tick. The
far slower `timeline` follows only the ticks most likely to end late: each core's and each chip's
busiest, those with the busiest core or SDRAM, and those on which the layers together are busiest.
It also follows those on which a router is most likely to drop a packet, and the busiest of those
that start a recording.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import hardware
from spinnhmax.mapping.cost.clock import Clock
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.machine import Machine
from spinnhmax.mapping.cost.siting import Sites
from spinnhmax.mapping.cost.traffic import highest

_TICKS_AT_ONCE = 4096
"""Bounds the dense arrays of (ticks, cores) to some tens of megabytes."""
_TICKS_IN_DETAIL, _TICKS_IN_HASTE = 128, 24
"""By each of the scores. A finish follows them closely, so the latest ranks high."""
_TICKS_FOR_THE_MEAN = 64

_Replay = Callable[[float], np.ndarray]
"""From a slow-down to the tallies of some ticks."""


@dataclass(frozen=True, eq=False)
class Timing:
    """The least `slowdown` that is on time, and one value a tile at that clock.

    Loads and finishes are in ms. If that clock falls behind the sensor, they are for the sensor's.
    """

    slowdown: float
    load: np.ndarray  # the busiest tick's work
    finish: np.ndarray  # the latest end of a tick's work
    packets: np.ndarray  # the most that arrive in one tick
    queued: np.ndarray  # the most that wait in its queue at once
    blocked: np.ndarray  # the most cycles for which one of its own holds up a router
    dropped: np.ndarray  # whether a router may drop one of those
    fired: csr_array  # spikes sent, shape (ticks, tiles)
    worst_ticks: np.ndarray  # the sample's ticks that end latest on some tile, the latest first
    machine: Machine = field(repr=False)
    spikes: csr_array = field(repr=False)  # the sample, shape (ticks, neurons)
    firsts: np.ndarray = field(repr=False)  # its ticks on which a recording starts

    @cached_property
    def mean_cycles(self) -> np.ndarray:
        """Each of the machine's cores' work on the mean tick.

        The linear part is that of all ticks. The rest comes from some that are evenly spaced.
        """
        machine, spikes, count = self.machine, self.spikes, self.spikes.shape[0]
        ticks = np.unique(np.linspace(0, count - 1, _TICKS_FOR_THE_MEAN).astype(int))
        tallies = _replay(machine, spikes, ticks, self.firsts)(self.slowdown)
        rest = tallies["busy"] + tallies["stalled"] - machine.loads(spikes[ticks])
        linear = machine.loads(csr_array(spikes.sum(0)[None] / count))
        return np.asarray(linear[0] + rest.mean(0))

    @property
    def mean_synaptic_events(self) -> float:
        """The synapses that spikes reach on the mean tick."""
        reached = self.spikes.sum(0, np.float64) @ self.machine.per_spike("synapse")
        return float(reached.sum() / self.spikes.shape[0])


def timing(
    demands: Demands,
    spikes: csr_array,
    firsts: np.ndarray,
    clock: Clock,
    sites: Sites,
    hasty: bool = False,
) -> Timing:
    """Price every tick of `spikes`, shape (ticks, neurons), and follow the busiest in detail.

    A recording starts on each of the ticks in `firsts`. A `hasty` estimate, for comparing plans,
    follows fewer ticks and only at the sensor's pace.
    """
    machine = Machine(demands, clock, sites)
    count = _TICKS_IN_HASTE if hasty else _TICKS_IN_DETAIL
    ticks, packets = _busiest(machine, spikes, firsts, count)
    replay = _replay(machine, spikes, ticks, firsts)
    if hasty:
        slowdown = _needed(replay(clock.sensor_slowdown), clock)
        shown = run = replay(clock.sensor_slowdown)
    else:
        slowdown = _least_slowdown(replay, clock)
        shown, run = replay(min(slowdown, clock.sensor_slowdown)), replay(slowdown)
    finish = shown["finish"] / clock.cycles_per_ms
    latest = np.unique(finish.argmax(0))
    load = (shown["busy"] + shown["stalled"]) / clock.cycles_per_ms
    return Timing(
        slowdown=slowdown,
        load=machine.by_tile(load.max(0)),
        finish=machine.by_tile(finish.max(0)),
        packets=machine.by_tile(packets),
        queued=machine.by_tile(run["queued"].max(0)),
        blocked=machine.by_tile(run["blocked"].max(0)),
        dropped=machine.by_tile(_dropped(run) & machine.hears.any(1)) > 0,
        fired=spikes @ machine.sends[:, : demands.count],
        worst_ticks=ticks[latest[np.argsort(-finish[latest].max(1))]],
        machine=machine,
        spikes=spikes,
        firsts=firsts,
    )


def _replay(machine: Machine, spikes: csr_array, ticks: np.ndarray, firsts: np.ndarray) -> _Replay:
    from spinnhmax.mapping.cost.replayer import Replayer  # which imports Numba

    return cache(Replayer(machine, spikes, ticks, firsts).tallies)


def _least_slowdown(replay: _Replay, clock: Clock) -> float:
    """Inputs send later in a longer tick, which moves all else, so each clock is tried itself."""
    slowdown = _needed(replay(clock.sensor_slowdown), clock)
    keeps_up = clock.keeps_up(slowdown)
    if keeps_up:
        slowdown = clock.slowdown(finish_ms=0)
    while (needed := _needed(replay(slowdown), clock)) > slowdown:
        slowdown = min(needed, clock.sensor_slowdown) if keeps_up else needed
    return slowdown


def _needed(tallies: np.ndarray, clock: Clock) -> float:
    """The slow-down for these finishes. Rather than drop packets, it takes the sensor's time."""
    slowdown = clock.slowdown(tallies["finish"].max() / clock.cycles_per_ms)
    return max(slowdown, clock.sensor_slowdown) if _dropped(tallies).any() else slowdown


def _dropped(tallies: np.ndarray) -> np.ndarray:
    """For each core, whether its router waits too long, or it and others may lock each other.

    A lock hangs on the exact routes and moments, so enough crossing packets to fill a link count.
    """
    is_late = tallies["blocked"] >= hardware.LONGEST_WAIT - 1
    return np.asarray((is_late | (tallies["crossed"] >= hardware.LINK_PACKETS)).any(0))


def _busiest(
    machine: Machine, spikes: csr_array, firsts: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ticks to follow, and the most packets that each core hears on any tick."""
    layers = np.array([machine.demands.parts[part].layer for part in machine.part])
    scores, risks, peaks, peak_ticks = [], [], [], []
    for start in range(0, spikes.shape[0], _TICKS_AT_ONCE):
        some = spikes[start : start + _TICKS_AT_ONCE]
        load, packets = machine.loads(some), machine.packets(some)
        waits, sdram = machine.fetches(some)
        amounts = np.hstack([packets, load, load + waits, sdram])
        peaks.append(amounts.max(0))
        peak_ticks.append(start + amounts.argmax(0))
        # A tick ends late through one busy core, a chain of fairly busy layers, or long rows.
        chain = sum(load[:, layers == name].max(1) for name in np.unique(layers))
        scores.append(np.column_stack([load.max(1), chain, (load + waits).max(1), sdram.max(1)]))
        # Packets pile up in a crowd, or on their way to a core that cannot take them yet.
        risks.append(np.column_stack([packets.sum(1), some @ machine.early]))
    peaking = np.take_along_axis(np.array(peak_ticks), np.argmax(peaks, 0)[None], 0)
    late, risky = highest(np.vstack(scores), count), highest(np.vstack(risks), count // 4)
    # Inputs send later on a recording's first tick, so those are ranked by themselves.
    opening = firsts[highest(np.vstack(scores)[firsts], count // 4)]
    ticks = np.unique(np.concatenate([late, risky, opening, peaking[0]]))
    return ticks, np.max(peaks, 0)[: machine.count]
