"""One tick of the commonest neurons, with work only where something is going on.

Plain neurons differ in threshold alone, and fire only on input. Their instant synapses share one
signed sum, unless that could overflow. A layer is taken a block of 64 vectors at a time, and each
of these sets of vectors is the bits of one integer:

hit      Weights have arrived for it, as `delivery` has marked.
busy     It is hit, or has a synaptic current, or has a refractory neuron.
firing   It is busy, and has reached a threshold.
idle     All others. They only decay, and once no voltage in the block changes, not even that.

Looping over a set's bits leaves the processor one branch to guess, where testing each vector in
turn would leave it 64.
"""

from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast import tables
from spinnhmax.backends.fast.caching import inlined
from spinnhmax.backends.fast.lanes import (
    HALF,
    WIDTH,
    Lanes,
    any_set,
    append,
    at_least,
    larger,
    load,
    lowest,
    share,
    store,
    take_marks,
    where,
)
from spinnhmax.backends.fast.neuron import membrane, pull
from spinnhmax.backends.fast.tables import BLOCK, CURRENT, DELTA, EXC, INH, WAIT, State
from spinnhmax.backends.fast.update import hold, take
from spinnhmax.network.firmware import CONDUCTANCE_BITS
from spinnhmax.network.routes import CONDUCTANCE_RESISTANCE


class _Cells(NamedTuple):
    """A layer's numbers, read once so that they stay in registers, and its state."""

    kind: int
    shift: int
    padded: int
    leak: int
    refractory: int
    v_rest: int
    v_reset: int
    e_exc: int
    e_inh: int
    decay_exc: int
    decay_inh: int
    intake_exc: int
    intake_inh: int
    thresholds: np.ndarray
    varies: int  # -1, or 0 if all neurons share the first vector of thresholds
    v: np.ndarray
    wait: np.ndarray
    exc: np.ndarray
    inh: np.ndarray


@inlined
def _cells(kind: int, layer: np.void, parameters: np.ndarray, neurons: np.ndarray) -> _Cells:
    places, first, row = layer["parameter"], layer["first"], len(neurons) // tables.ROWS
    return _Cells(
        kind=kind,
        shift=layer["shift"],
        padded=layer["padded"],
        leak=max(parameters[places[tables.LEAK]], HALF),  # it is, and saying so shortens `kept`
        refractory=parameters[places[tables.REFRACTORY]],
        v_rest=parameters[places[tables.V_REST]],
        v_reset=parameters[places[tables.V_RESET]],
        e_exc=parameters[places[tables.E_EXC]],
        e_inh=parameters[places[tables.E_INH]],
        decay_exc=parameters[places[tables.DECAY_EXC]],
        decay_inh=parameters[places[tables.DECAY_INH]],
        intake_exc=parameters[places[tables.INTAKE_EXC]],
        intake_inh=parameters[places[tables.INTAKE_INH]],
        thresholds=parameters[places[tables.THRESHOLD] :],
        varies=layer["varies"][tables.THRESHOLD],
        v=neurons[first:],
        wait=neurons[WAIT * row + first :],
        exc=neurons[EXC * row + first :],
        inh=neurons[INH * row + first :],
    )


@inlined
def _take_in(cells: _Cells, sums: np.ndarray, highs: np.ndarray, start: int, hit: int) -> None:
    """Move both receptors' sums into the currents, or into one signed sum; note the largest."""
    most_sum, most_exc, most_inh = load(highs, 0), load(highs, WIDTH), load(highs, 2 * WIDTH)
    while hit:
        at = start + lowest(hit) * WIDTH
        exc, inh = take(sums, at), take(sums, cells.padded + at)
        most_sum = larger(most_sum, larger(exc, inh))
        if cells.kind == DELTA:
            store(sums, at, exc - inh)
        exc, inh = exc << cells.shift, inh << cells.shift
        if cells.kind != DELTA:
            exc = load(cells.exc, at) + share(exc, cells.intake_exc)
            inh = load(cells.inh, at) + share(inh, cells.intake_inh)
            store(cells.exc, at, exc)
            store(cells.inh, at, inh)
        most_exc, most_inh = larger(most_exc, exc), larger(most_inh, inh)
        hit &= hit - 1
    store(highs, 0, most_sum)
    store(highs, WIDTH, most_exc)
    store(highs, 2 * WIDTH, most_inh)


@inlined
def _drive(cells: _Cells, sums: np.ndarray, at: int, v: Lanes) -> tuple[Lanes, bool]:
    """What moves a vector on this tick, and whether a synaptic current may outlast it."""
    if cells.kind == DELTA:
        return take(sums, at) << cells.shift, False
    exc, inh = load(cells.exc, at), load(cells.inh, at)
    store(cells.exc, at, share(exc, cells.decay_exc))
    store(cells.inh, at, share(inh, cells.decay_inh))
    flowing = at_least(exc | inh, 1) != 0
    if cells.kind == CURRENT:
        return exc - inh, flowing
    exc, inh = exc >> CONDUCTANCE_BITS, inh >> CONDUCTANCE_BITS
    return pull(v, exc, inh, cells.e_exc, cells.e_inh) * CONDUCTANCE_RESISTANCE, flowing


@inlined
def _move(cells: _Cells, sums: np.ndarray, start: int, busy: int) -> tuple[int, int]:
    """Move the busy vectors. Return those that stay busy, and those that are firing."""
    staying = firing = 0
    while busy:
        at, bit = start + lowest(busy) * WIDTH, busy & -busy
        v = load(cells.v, at)
        drive, flowing = _drive(cells, sums, at, v)
        moved = membrane(v, drive, cells.v_rest, cells.leak)
        if cells.refractory and at_least(load(cells.wait, at), 1):
            moved, flowing = hold(cells.wait, at, v, moved), True
        store(cells.v, at, moved)
        staying |= bit if flowing else 0
        firing |= bit if at_least(moved, load(cells.thresholds, at & cells.varies)) else 0
        busy ^= bit
    return staying, firing


@inlined
def _fire(cells: _Cells, start: int, firing: int, spikes: np.ndarray, count: int) -> int:
    """Reset the neurons that have reached their thresholds, and append their spikes."""
    while firing:
        at = start + lowest(firing) * WIDTH
        v = load(cells.v, at)
        fired = at_least(v, load(cells.thresholds, at & cells.varies))
        store(cells.v, at, where(fired, cells.v_reset, v))
        if cells.refractory:
            store(cells.wait, at, where(fired, cells.refractory, load(cells.wait, at)))
        count = append(spikes, count, fired, at)
        firing &= firing - 1
    return count


@inlined
def _decay(cells: _Cells, start: int, idle: int) -> bool:
    """Let the idle vectors decay, and return whether any voltage changed."""
    changes = load(cells.v, start) & 0
    while idle:
        at = start + lowest(idle) * WIDTH
        v = load(cells.v, at)
        moved = membrane(v, 0, cells.v_rest, cells.leak)
        store(cells.v, at, moved)
        changes = changes | (moved ^ v)
        idle &= idle - 1
    return any_set(changes)


@inlined
def update_plain(
    kind: int,
    layer: np.void,
    parameters: np.ndarray,
    state: State,
    sums: np.ndarray,
    marks: np.ndarray,
    highs: np.ndarray,
    spikes: np.ndarray,
    count: int,
) -> int:
    """Append the layer's spikes and return their new count. Its sums and marks are left empty."""
    cells = _cells(kind, layer, parameters, state.neurons)
    for start in range(0, layer["size"], BLOCK):
        block = state.blocks[layer["block"] + start // BLOCK]
        vectors = (min(layer["size"] - start, BLOCK) + WIDTH - 1) // WIDTH
        real = (2 << (vectors - 1)) - 1
        hit = take_marks(marks, start // WIDTH, real)
        if not layer["signed"]:
            hit |= take_marks(marks, (cells.padded + start) // WIDTH, real)
            _take_in(cells, sums, highs, start, hit)
        busy = hit | (real & block["busy"])
        if busy or block["moving"]:
            staying, firing = _move(cells, sums, start, busy)
            changed = _decay(cells, start, real ^ busy)
            count = _fire(cells, start, firing, spikes, count)
            block["busy"] = staying | firing if cells.refractory else staying
            block["moving"] = changed or busy != 0
    return count
