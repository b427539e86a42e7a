"""One tick of a network in the firmware's own arithmetic, sixteen neurons at a time."""

import numpy as np
from numba import njit

from spinnhmax.backends.fast.lanes import (
    RUN_WIDTH,
    WIDTH,
    Lanes,
    add_into,
    append,
    at_least,
    load,
    product,
    share,
    store,
    where,
)
from spinnhmax.network.firmware import CONDUCTANCE_BITS, FRACTION_BITS
from spinnhmax.network.routes import CONDUCTANCE_RESISTANCE

CELLS = ("IF_curr_delta", "IF_curr_exp", "IF_cond_exp")
DELTA, CURRENT, CONDUCTANCE = range(3)
_EVERY_LANE = (1 << WIDTH) - 1

LAYER = np.dtype(
    [(name, np.int64) for name in ("cell", "first", "size", "varies", "shift", "decay", "intake")]
    + [(name, np.int32) for name in ("leak", "refractory", "v_rest", "v_reset", "e_exc", "e_inh")]
)
"""`first` is where the layer starts in the state arrays. `varies` masks the index of a
threshold: it is 0 where all neurons share one, which then stays in the cache."""

LINK = np.dtype([(name, np.int64) for name in ("pre", "post", "delay", "first", "narrow")])
"""`first` is where the connection's sources start in the index of runs. A `narrow` one has its
weights in bytes, which halves what a large reservoir reads from memory."""

QUEUE = 1024
"""Runs that are queued at a time; the queue must have room for one more source's."""


@njit(inline="always")
def _pending(sums: np.ndarray, inputs: np.ndarray, at: int) -> Lanes:
    """Positive where a synapse has work to do. Most vectors of a large layer have none."""
    return load(sums, at) | load(inputs, at)


@njit(inline="always")
def _synapse(
    sums: np.ndarray, inputs: np.ndarray, at: int, shift: int, intake: int, decay: int
) -> Lanes:
    """Take in this tick's weights, and leave the decayed input for the next."""
    value = load(inputs, at) + share(load(sums, at) << shift, intake)
    store(sums, at, 0)
    store(inputs, at, share(value, decay))
    return value


@njit(inline="always")
def _update(
    cell: int,
    layer: np.void,
    state: tuple[np.ndarray, ...],
    thresholds: np.ndarray,
    spikes: np.ndarray,
    count: int,
) -> int:
    """Update a layer, append its spikes and return their new count."""
    sums, inputs, voltages, waits, _ = state
    first, varies, shift = layer["first"], layer["varies"], layer["shift"]
    leak, intake, decay = layer["leak"], layer["intake"], layer["decay"]
    v_rest, v_reset, refractory = layer["v_rest"], layer["v_reset"], layer["refractory"]
    e_exc, e_inh = layer["e_exc"], layer["e_inh"]
    for at in range(first, first + layer["size"], WIDTH):
        v, other = load(voltages, at), at + len(voltages)  # inhibition follows all excitation
        if cell == DELTA:
            drive = load(sums, at) << shift
            store(sums, at, 0)
        elif not at_least(_pending(sums, inputs, at) | _pending(sums, inputs, other), 1):
            if not refractory:  # they only decay, so none can fire
                store(voltages, at, v_rest - product(v_rest - v, leak, FRACTION_BITS))
                continue
            drive = v - v
        else:
            exc = _synapse(sums, inputs, at, shift, intake, decay)
            inh = _synapse(sums, inputs, other, shift, intake, decay)
            if cell == CURRENT:
                drive = exc - inh
            else:
                exc = product(exc >> CONDUCTANCE_BITS, e_exc - v, FRACTION_BITS)
                inh = product(inh >> CONDUCTANCE_BITS, v - e_inh, FRACTION_BITS)
                drive = (exc - inh) * CONDUCTANCE_RESISTANCE
        goal = drive + v_rest
        moved = goal - product(goal - v, leak, FRACTION_BITS)
        threshold = load(thresholds, first + ((at - first) & varies))
        if refractory:
            wait = load(waits, at)
            waiting = at_least(wait, 1)
            moved = where(waiting, v, moved)
            wait = where(waiting, wait - 1, 0)
            store(waits, at, where(at_least(moved, threshold), refractory, wait))
        fired = at_least(moved, threshold)
        store(voltages, at, where(fired, v_reset, moved))
        if fired:
            count = append(spikes, count, fired, at - first)
    return count


@njit(inline="always")
def _deliver(
    fired: np.ndarray,
    index: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Add the sources' weights. Queueing their runs first spares a mispredicted branch a spike."""
    spike = 0
    while spike < len(fired):
        queued = np.int64(0)
        while spike < len(fired) and queued < QUEUE:
            source = np.uint64(fired[np.uint64(spike)])
            first = np.int64(index[source])
            count = np.int64(index[source + np.uint64(1)]) - first
            append(queue, queued, _EVERY_LANE, first)
            for more in range(WIDTH, count, WIDTH):
                append(queue, queued + more, _EVERY_LANE, first + more)
            queued, spike = queued + count, spike + 1
        for place in range(np.uint64(queued)):
            run = np.uint32(queue[place])
            to, at, length = np.int64(runs[run, 0]), runs[run, 1], runs[run, 2]
            while length > RUN_WIDTH:
                add_into(sums, to, weights, at, RUN_WIDTH)
                to, at, length = to + RUN_WIDTH, at + RUN_WIDTH, length - RUN_WIDTH
            add_into(sums, to, weights, at, length)


@njit(cache=True, nogil=True, _nrt=False)  # no reference counts in the inner loops
def advance(
    program: tuple[np.ndarray, ...],
    state: tuple[np.ndarray, ...],
    input_ticks: np.ndarray,
    input_neurons: np.ndarray,
    spikes: np.ndarray,
    starts: np.ndarray,
    tick: int,
    stop: int,
) -> int:
    """Simulate until `stop`, or until `spikes` might overflow; return the tick reached.

    The spikes of layer l on tick t are spikes[starts[i] : starts[i + 1]], i = t * layers + l.
    """
    layers, links, index, runs, weights, narrow_weights, thresholds = program
    sums, queue = state[0], state[4]
    count = starts[tick * len(layers)]
    given = np.searchsorted(input_ticks, tick)
    while tick < stop and count + layers[0]["size"] + len(thresholds) <= len(spikes):
        while given < len(input_ticks) and input_ticks[given] == tick:
            spikes[count] = input_neurons[given]
            count, given = count + 1, given + 1
        starts[tick * len(layers) + 1] = count
        for number in range(1, len(layers)):
            for link in links:
                if link["post"] != number or link["delay"] > tick:
                    continue
                slot = (tick - link["delay"]) * len(layers) + link["pre"]
                fired, sources = spikes[starts[slot] : starts[slot + 1]], index[link["first"] :]
                if link["narrow"]:
                    _deliver(fired, sources, runs, narrow_weights, sums, queue)
                else:
                    _deliver(fired, sources, runs, weights, sums, queue)
            layer = layers[number]
            # A constant cell gives each kind a loop of its own.
            if layer["cell"] == DELTA:
                count = _update(DELTA, layer, state, thresholds, spikes, count)
            elif layer["cell"] == CURRENT:
                count = _update(CURRENT, layer, state, thresholds, spikes, count)
            else:
                count = _update(CONDUCTANCE, layer, state, thresholds, spikes, count)
            starts[tick * len(layers) + number + 1] = count
        tick += 1
    return tick


@njit(cache=True, nogil=True)
def gather(
    spikes: np.ndarray, starts: np.ndarray, layers: int, number: int, ticks: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ticks and neurons of one layer's spikes."""
    total = 0
    for slot in range(number, ticks * layers, layers):
        total += starts[slot + 1] - starts[slot]
    tick, neuron = np.empty(total, np.int32), np.empty(total, np.int32)
    count = 0
    for now in range(ticks):
        for spike in range(starts[now * layers + number], starts[now * layers + number + 1]):
            tick[count], neuron[count] = now, spikes[spike]
            count += 1
    return tick, neuron
