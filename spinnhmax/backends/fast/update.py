"""One tick of a layer's neurons in the firmware's own arithmetic, sixteen at a time.

Each function appends the layer's spikes and returns their new count. `sums` starts at the slot
of this tick, which is left empty.
"""

import numpy as np
from numba import njit

from spinnhmax.backends.fast import tables
from spinnhmax.backends.fast.lanes import (
    WIDTH,
    Lanes,
    append,
    at_least,
    larger,
    load,
    share,
    store,
    times,
    where,
)
from spinnhmax.backends.fast.neuron import membrane, pull
from spinnhmax.backends.fast.tables import CONDUCTANCE, CURRENT, DELTA, EXC, FLOORED, INH, WAIT
from spinnhmax.network.firmware import CONDUCTANCE_BITS, ONE
from spinnhmax.network.routes import CONDUCTANCE_RESISTANCE


@njit(inline="always")
def _synapse(arrived: Lanes, neurons: np.ndarray, at: int, intake: Lanes, decay: Lanes) -> Lanes:
    """Take in this tick's weights, and leave the decayed current for the next."""
    current = load(neurons, at) + share(arrived, intake)
    store(neurons, at, share(current, decay))
    return current


@njit(inline="always")
def _take(sums: np.ndarray, at: int) -> Lanes:
    arrived = load(sums, at)
    store(sums, at, 0)
    return arrived


@njit(inline="always")
def _rest(
    neurons: np.ndarray, at: int, v: Lanes, moved: Lanes, threshold: Lanes, refractory: Lanes
) -> Lanes:
    """Hold the voltage of refractory neurons, and count down their ticks at neurons[at]."""
    wait = load(neurons, at)
    waiting = at_least(wait, 1)
    moved = where(waiting, v, moved)
    wait = where(waiting, wait - 1, 0)
    store(neurons, at, where(at_least(moved, threshold), refractory, wait))
    return moved


@njit(inline="always")
def update_plain(
    kind: int,
    layer: np.void,
    parameters: np.ndarray,
    neurons: np.ndarray,
    sums: np.ndarray,
    highs: np.ndarray,
    spikes: np.ndarray,
    count: int,
) -> int:
    """Neurons that differ in threshold alone, fire only on input, and cannot overflow a sum.

    Their instant synapses share one signed sum.
    """
    first, padded, shift, places = (
        layer["first"],
        layer["padded"],
        layer["shift"],
        layer["parameter"],
    )
    row = len(neurons) // tables.ROWS
    leak, refractory = parameters[places[tables.LEAK]], parameters[places[tables.REFRACTORY]]
    v_rest, v_reset = parameters[places[tables.V_REST]], parameters[places[tables.V_RESET]]
    e_exc, e_inh = parameters[places[tables.E_EXC]], parameters[places[tables.E_INH]]
    decay_exc = parameters[places[tables.DECAY_EXC]]
    decay_inh = parameters[places[tables.DECAY_INH]]
    intake_exc = parameters[places[tables.INTAKE_EXC]]
    intake_inh = parameters[places[tables.INTAKE_INH]]
    thresholds, varies = places[tables.THRESHOLD], layer["varies"][tables.THRESHOLD]
    most_exc, most_inh = load(highs, WIDTH), load(highs, 2 * WIDTH)
    for lane in range(0, layer["size"], WIDTH):
        at = first + lane
        v = load(neurons, at)
        if kind == DELTA:
            drive = _take(sums, lane) << shift
        elif not at_least(
            load(sums, lane)
            | load(sums, padded + lane)
            | load(neurons, EXC * row + at)
            | load(neurons, INH * row + at),
            1,
        ):
            # Most vectors of a large layer have no input. They only decay, so none can fire.
            drive = v - v
            if not refractory:
                store(neurons, at, membrane(v, drive, v_rest, leak))
                continue
        else:
            exc, inh = _take(sums, lane) << shift, _take(sums, padded + lane) << shift
            exc = _synapse(exc, neurons, EXC * row + at, intake_exc, decay_exc)
            inh = _synapse(inh, neurons, INH * row + at, intake_inh, decay_inh)
            most_exc, most_inh = larger(most_exc, exc), larger(most_inh, inh)
            if kind == CURRENT:
                drive = exc - inh
            else:
                exc, inh = exc >> CONDUCTANCE_BITS, inh >> CONDUCTANCE_BITS
                drive = pull(v, exc, inh, e_exc, e_inh) * CONDUCTANCE_RESISTANCE
        moved = membrane(v, drive, v_rest, leak)
        threshold = load(parameters, thresholds + (lane & varies))
        if refractory:
            moved = _rest(neurons, WAIT * row + at, v, moved, threshold, refractory)
        fired = at_least(moved, threshold)
        store(neurons, at, where(fired, v_reset, moved))
        if fired:
            count = append(spikes, count, fired, lane)
    store(highs, WIDTH, most_exc)
    store(highs, 2 * WIDTH, most_inh)
    return count


@njit(_nrt=False, forceinline=True)
def _own(parameters: np.ndarray, layer: np.void, which: int, lane: int) -> Lanes:
    return load(parameters, layer["parameter"][which] + (lane & layer["varies"][which]))


@njit(_nrt=False, forceinline=True)
def _differs(parameters: np.ndarray, layer: np.void, which: int, usual: int) -> bool:
    return bool(layer["varies"][which] != 0 or parameters[layer["parameter"][which]] != usual)


@njit(_nrt=False)
def update_any(
    layer: np.void,
    parameters: np.ndarray,
    neurons: np.ndarray,
    sums: np.ndarray,
    highs: np.ndarray,
    spikes: np.ndarray,
    count: int,
) -> int:
    """Any cell, with any parameter for each neuron."""
    kind, size, padded, shift = layer["kind"], layer["size"], layer["padded"], layer["shift"]
    first, row, seen = layer["first"], len(neurons) // tables.ROWS, layer["seen"]
    scales_input = _differs(parameters, layer, tables.INPUT_SCALE, ONE)
    resists = _differs(parameters, layer, tables.RESISTANCE, ONE)
    rests = layer["rests"]
    most_sum, most_exc, most_inh = load(highs, 0), load(highs, WIDTH), load(highs, 2 * WIDTH)
    for lane in range(0, size, WIDTH):
        at = first + lane
        v, v_reset = load(neurons, at), _own(parameters, layer, tables.V_RESET, lane)
        exc, inh = _take(sums, lane), _take(sums, padded + lane)
        most_sum = larger(most_sum, larger(exc, inh))
        exc, inh = exc << shift, inh << shift
        if kind in (CURRENT, CONDUCTANCE):
            intake = _own(parameters, layer, tables.INTAKE_EXC, lane)
            decay = _own(parameters, layer, tables.DECAY_EXC, lane)
            exc = _synapse(exc, neurons, EXC * row + at, intake, decay)
            intake = _own(parameters, layer, tables.INTAKE_INH, lane)
            decay = _own(parameters, layer, tables.DECAY_INH, lane)
            inh = _synapse(inh, neurons, INH * row + at, intake, decay)
        most_exc, most_inh = larger(most_exc, exc), larger(most_inh, inh)
        if kind == CONDUCTANCE:
            exc, inh = exc >> CONDUCTANCE_BITS, inh >> CONDUCTANCE_BITS
        if seen:
            store(neurons, tables.SEEN_EXC * row + at, exc)
            store(neurons, tables.SEEN_INH * row + at, inh)

        if kind == CONDUCTANCE:
            e_exc = _own(parameters, layer, tables.E_EXC, lane)
            drive = pull(v, exc, inh, e_exc, _own(parameters, layer, tables.E_INH, lane))
        elif kind != CURRENT and scales_input:
            scale = _own(parameters, layer, tables.INPUT_SCALE, lane)
            drive = times(exc, scale) - times(inh, scale)
        else:
            drive = exc - inh
        drive = drive + _own(parameters, layer, tables.I_OFFSET, lane)
        if resists:
            drive = times(drive, _own(parameters, layer, tables.RESISTANCE, lane))
        if kind == FLOORED:
            moved = where(at_least(v + drive, v_reset), v + drive, v_reset)
        else:
            v_rest = _own(parameters, layer, tables.V_REST, lane)
            moved = membrane(v, drive, v_rest, _own(parameters, layer, tables.LEAK, lane))

        threshold = _own(parameters, layer, tables.THRESHOLD, lane)
        if rests:
            refractory = _own(parameters, layer, tables.REFRACTORY, lane)
            moved = _rest(neurons, WAIT * row + at, v, moved, threshold, refractory)
        fired = at_least(moved, threshold)
        store(neurons, at, where(fired, v_reset, moved))
        if fired:
            count = append(spikes, count, fired & ((1 << min(size - lane, WIDTH)) - 1), lane)
    store(highs, 0, most_sum)
    store(highs, WIDTH, most_exc)
    store(highs, 2 * WIDTH, most_inh)
    return count
