"""Lays out a machine and some of a sample's ticks as the flat arrays that the `timeline` takes."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import costs, hardware, sdram
from spinnhmax.mapping.cost.machine import Machine
from spinnhmax.mapping.cost.timeline import Traffic, replay
from spinnhmax.mapping.cost.timeline.records import CORE, LINKS, Routes, Rows
from spinnhmax.mapping.cost.traffic import one_by_one


class Replayer:
    """For some `ticks` of `spikes`, whose shape is (all ticks, neurons).

    A recording starts on each of the `firsts`.
    """

    def __init__(
        self, machine: Machine, spikes: csr_array, ticks: np.ndarray, firsts: ArrayLike = (0,)
    ) -> None:
        self.machine = machine
        self._traffic, self._routes = _traffic(machine, spikes, ticks, firsts), _routes(machine)
        self._most_packets = machine.packets(spikes[ticks]).max(0).astype(int)

    def tallies(self, slowdown: float) -> np.ndarray:
        """What becomes of each core at that clock: `TALLY` records of the shape (ticks, cores).

        A synapse core's hand-over counts as busy, and its finish includes all that it reserves.
        """
        machine, cores = self.machine, self._cores(slowdown)
        heard = int(self._most_packets.sum())
        tallies: np.ndarray = replay(cores, self._traffic, self._routes, heard)
        tallies["finish"] = sdram.after_recording(machine, tallies["finish"])
        tallies["finish"] += sdram.reserved(machine)
        tallies["busy"] += sdram.handover(machine)
        return tallies

    def _cores(self, slowdown: float) -> np.ndarray:
        """The `CORE` records as a tick starts."""
        machine, clock = self.machine, self.machine.clock
        cores = np.zeros(machine.count, CORE)
        cores["chip"], cores["polls"], cores["heard"] = machine.chip, machine.polls, machine.deaf
        for name in "rouse", "wake", "row", "repeat":
            cores[name] = machine.price(name)
        cores["leaving"] = hardware.LEAVING_SHARE * cores["rouse"] * ~machine.polls
        cores["rouse"] -= cores["leaving"]
        cores["full_row"] = costs.LONGEST_ROW * machine.price("synapse")
        cores["hearing"] = hardware.HEARING_CYCLES
        cores["asking"] = hardware.ASKING_SHARE * cores["row"]
        cores["landing"] = hardware.LANDING_SHARE * cores["row"] * ~machine.polls
        queue_starts = self._most_packets.cumsum() - self._most_packets
        cores["head"] = cores["tail"] = cores["announced"] = queue_starts
        cores["last_neuron"] = -1
        sources = np.flatnonzero(machine.binary == costs.SOURCE)
        shares = hardware.SOURCE_WINDOW * np.linspace(0, 1, len(sources), endpoint=False)
        tick_cycles = slowdown * clock.tick_ms * clock.cycles_per_ms
        cores["free"][sources] = (hardware.FIRST_SOURCE + shares) * tick_cycles
        return cores


def _traffic(machine: Machine, spikes: csr_array, ticks: np.ndarray, firsts: ArrayLike) -> Traffic:
    counts = machine.per_tick | machine.own_counts(spikes, ticks)
    setup = machine.cycles(counts, "tick", "slot", "summed", "filled")
    own = machine.cycles(counts) - setup
    # As a recording starts, an input core has yet to read the first of its spikes.
    unread = {"copied": np.minimum(counts["fired"], hardware.KEYS_A_MESSAGE), "message": np.ones(1)}
    setup = setup + machine.cycles(unread) * np.isin(ticks, firsts)[:, None]
    in_order = np.lexsort((machine.demands.slot, machine.demands.sender))
    chosen = spikes[ticks][:, in_order]
    chosen.sort_indices()
    tick_starts, places = one_by_one(chosen)
    fired = counts["fired"].astype(np.int64)
    starts = tick_starts[:-1, None] + np.pad(fired.cumsum(1), ((0, 0), (1, 0)))

    def by_spike(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, fired.ravel())

    neurons, before = in_order[places], np.arange(len(places)) - by_spike(starts[:, :-1])
    due = np.minimum(_due(machine, neurons, before, by_spike(fired)), by_spike(own))
    return Traffic(starts, neurons, due, setup + sdram.reading_wait(machine), own)


def _due(
    machine: Machine, neurons: np.ndarray, before: np.ndarray, fired: np.ndarray
) -> np.ndarray:
    """A core's own work when it sends a spike that has so many `before` it, of all it `fired`."""
    core, keys = machine.demands.sender[neurons], hardware.KEYS_A_MESSAGE
    counts = {
        "neuron": machine.demands.slot[neurons] + 1,
        "fired": before + 1,
        "message": before // keys,
        "copied": np.minimum(before // keys * keys, fired - keys).clip(0),
    }
    return np.asarray(sum(machine.price(name)[core] * count for name, count in counts.items()))


def _routes(machine: Machine) -> Routes:
    sites, (senders, hearers) = machine.sites, machine.hears.nonzero()
    places = senders * len(sites.chips) + machine.chip[hearers]
    order = np.argsort(places, kind="stable")
    senders, hearers = senders[order], hearers[order]
    starts = np.searchsorted(places[order], np.arange(machine.count * len(sites.chips) + 1))
    lookups = machine.cycles(machine.per_packet)[senders, hearers] - hardware.HEARING_CYCLES
    links = _links(machine)
    visits = np.zeros(links.shape, bool)
    for link in range(LINKS):
        cores, chips = np.nonzero(links >> link & 1)
        visits[cores, sites.neighbours[chips, link]] = True
    return Routes(
        neighbours=sites.neighbours,
        links=links,
        visits=visits,
        hearers=_rows(csr_array((lookups, hearers, starts), (len(starts) - 1, machine.count))),
        words=machine.row_words[machine.part[senders], machine.part[hearers]],
        rows=_rows(machine.rows),
        work=_rows(machine.synapse_cycles),
    )


def _links(machine: Machine) -> np.ndarray:
    """A bit for each link by which a core's packets leave each chip: (cores, chips)."""
    members = [np.flatnonzero(machine.part == part) for part in range(len(machine.demands.parts))]
    chips = [tuple(dict.fromkeys(machine.chip[cores].tolist())) for cores in members]
    links = np.zeros((machine.count, len(machine.sites.chips)), np.uint8)
    by_origin = cache(machine.sites.links)
    for cores, own in zip(members, chips, strict=True):
        fed = np.unique(machine.part[machine.hears[cores].any(0)])
        leaving = by_origin(own, tuple(dict.fromkeys(chips[part] for part in fed)))
        links[cores] = [leaving[chip] for chip in machine.chip[cores]]
    return links


def _rows(matrix: csr_array) -> Rows:
    """Arrays of fixed types, so that the timeline is compiled only once."""
    return (
        matrix.indptr.astype(np.int32),
        matrix.indices.astype(np.int32),
        matrix.data.astype(np.float32),
    )
