"""Cuts a row of neurons into cores, each as long as its cycles and its rows allow.

A core takes the next few neurons on trial, and adds what they cost on each sampled tick: their
synapses, a row for each source that it does not yet fetch, and the packets of each core that it
does not yet hear. If the busiest tick stays within the budget it keeps them; if not, it tries half
as many. It is full when even one more neuron is too much.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from spinnhmax.mapping.cost.costs import LONGEST_ROW

_FIRST_STEP = 32
"""Neurons in the first core's first trial. Later cores start with half of the last one's size."""


class Inflow(NamedTuple):
    """The spikes that a layer's sources send, and what they cost a core that they reach."""

    starts: np.ndarray  # neuron i fires on ticks[starts[i] : starts[i + 1]]
    ticks: np.ndarray
    sender: np.ndarray  # each neuron's core; -1 if only the cores that it feeds hear it
    overheard: np.ndarray  # (cores, ticks): cycles to receive all that a core sends
    packet_cycles: float  # to receive one spike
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
    # By tick: the core's cycles so far, and with the neurons on trial.
    load = np.zeros(inflow.overheard.shape[1], np.float32)
    trial = load.copy()
    # By source neuron: its synapses on those on trial and on those kept, and the last core to
    # fetch its row. `touched` lists the sources of the trial.
    added = np.zeros(len(inflow.sender), np.int32)
    row = np.zeros(len(inflow.sender), np.int32)
    fetched_by = np.full(len(inflow.sender), -1, np.int32)
    touched = np.zeros(len(inflow.sender), np.int32)
    # By source core: the last core to hear it, and the last trial to be charged for it.
    heard_by = np.full(len(inflow.overheard), -1, np.int32)
    heard_in = np.full(len(inflow.overheard), -1, np.int64)
    core = end = attempt = 0
    step = _FIRST_STEP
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
                sender = inflow.sender[source]
                price = np.float32(added[source] * inflow.synapse_cycles)
                if fetched_by[source] != core:
                    row[source] = 0
                    price += np.float32(inflow.row_cycles + (sender < 0) * inflow.packet_cycles)
                longest = max(longest, row[source] + added[source])
                for spike in range(inflow.starts[source], inflow.starts[source + 1]):
                    trial[inflow.ticks[spike]] += price
                if sender >= 0 and heard_by[sender] != core and heard_in[sender] != attempt:
                    heard_in[sender] = attempt
                    trial += inflow.overheard[sender]
            peak = trial.max() + own_cycles[stop - start]
            if (peak > budget or longest > LONGEST_ROW) and stop > start + 1:
                added[touched[:sources]] = 0
                step = (stop - end) // 2
                continue
            for source in touched[:sources]:
                row[source], added[source] = row[source] + added[source], 0
                fetched_by[source] = core
                if inflow.sender[source] >= 0:
                    heard_by[inflow.sender[source]] = core
            load, trial = trial, load
            end, ends[core], peaks[core] = stop, stop, peak
        step = (end - start + 3) // 4 * 2
        core += 1
    return ends[:core], peaks[:core]
