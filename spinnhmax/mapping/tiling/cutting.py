"""Cuts a row of neurons into cores, each as long as its cycles and its rows allow."""

from typing import NamedTuple

import numpy as np
from numba import njit

from spinnhmax.mapping.cost.costs import LONGEST_ROW


class Inflow(NamedTuple):
    """The spikes that a layer's sources send, and what they cost a core that they reach."""

    starts: np.ndarray  # neuron i fires on ticks[starts[i] : starts[i + 1]]
    ticks: np.ndarray
    sender: np.ndarray  # each neuron's core
    overheard: np.ndarray  # (cores, ticks): cycles to receive all that a core sends
    row_cycles: float  # to fetch a neuron's synapses
    synapse_cycles: float


@njit(cache=True, nogil=True)
def cut(
    order: np.ndarray,
    fan_in: tuple[np.ndarray, np.ndarray, np.ndarray],
    inflow: Inflow,
    own_cycles: np.ndarray,
    budget: float,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Where in `order` each core ends, and its peak cycles. It gives up after `most` cores.

    `fan_in` is the compressed rows of `Wiring.fan_in`. A core with n neurons spends
    `own_cycles[n]` on them; it takes at least one, and no more than that array covers.
    """
    first_synapse, columns, counts = fan_in
    capacity = len(own_cycles) - 1
    ends, peaks = np.zeros(most, np.int64), np.zeros(most)
    load = np.zeros(inflow.overheard.shape[1], np.float32)
    trial = load.copy()
    added = np.zeros(len(inflow.sender), np.int32)
    row = np.zeros(len(inflow.sender), np.int32)
    touched = np.zeros(len(inflow.sender), np.int32)
    fetched_by = np.full(len(inflow.sender), -1, np.int32)
    heard_by = np.full(len(inflow.overheard), -1, np.int32)
    heard_in = np.full(len(inflow.overheard), -1, np.int64)
    core = end = attempt = 0
    step = 32
    while end < len(order) and core < most:
        start = end
        load[:] = 0
        while step and end < min(len(order), start + capacity):
            stop = min(end + step, len(order), start + capacity)
            sources = 0
            for neuron in order[end:stop]:
                for synapse in range(first_synapse[neuron], first_synapse[neuron + 1]):
                    source = columns[synapse]
                    if added[source] == 0:
                        touched[sources] = source
                        sources += 1
                    added[source] += counts[synapse]
            trial[:] = load
            attempt += 1
            longest = 0
            for source in touched[:sources]:
                price = np.float32(added[source] * inflow.synapse_cycles)
                if fetched_by[source] != core:
                    row[source] = 0
                    price += np.float32(inflow.row_cycles)
                longest = max(longest, row[source] + added[source])
                for spike in range(inflow.starts[source], inflow.starts[source + 1]):
                    trial[inflow.ticks[spike]] += price
                sender = inflow.sender[source]
                if heard_by[sender] != core and heard_in[sender] != attempt:
                    heard_in[sender] = attempt
                    trial += inflow.overheard[sender]
            peak = trial.max() + own_cycles[stop - start]
            if (peak > budget or longest > LONGEST_ROW) and stop > start + 1:
                added[touched[:sources]] = 0
                step = (stop - end) // 2
                continue
            for source in touched[:sources]:
                row[source], added[source] = row[source] + added[source], 0
                fetched_by[source] = heard_by[inflow.sender[source]] = core
            load, trial = trial, load
            end, ends[core], peaks[core] = stop, stop, peak
        step = (end - start + 3) // 4 * 2
        core += 1
    return ends[:core], peaks[:core]
