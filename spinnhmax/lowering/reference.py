"""A layer's neurons in NEST's own terms, made from their description.

The firmware needs detours for some neurons, such as scaled voltages for one without leak. NEST
takes none of them, which is what makes it a check on them. Its units are mV, pA, pF, nS and ms.
"""

from typing import Any

import numpy as np

from spinnhmax.lowering.runtime.blueprint import Reference
from spinnhmax.lowering.runtime.nest import NEVER_MV
from spinnhmax.network import Layer, Network, Neuron
from spinnhmax.network.cells import realise

_NO_LEAK_TICKS = 2.0**44
"""A tau_m that loses nothing that matters, while 1 - exp(-1 / it) is still exact in a double."""
_INSTANT_TICKS = 1 / 32
"""A tau_syn that leaves 1e-14 of a current. NEST takes a far shorter one for equal to tau_m."""
_TIE = 1e-9
"""The share of its height by which a threshold is lowered, so that a sum equal to it fires."""


def reference(network: Network, name: str) -> Reference:
    """The NEST model that behaves as a layer is described, with its parameters and weight units."""
    layer, tick = network[name], network.tick_ms
    neuron = _flat(layer)
    cell = realise(network, name)
    # The described weight that an integer 1 stands for, on each receptor.
    step = 2.0**cell.exponent / cell.weights.state_units
    units = [step / _each(layer, unit) for unit in cell.weights.route.units()]
    tau_m: Any = neuron.tau_m if neuron.leaks else _NO_LEAK_TICKS * tick
    # Without cm any capacitance will do, since the weights are scaled to it.
    capacitance = 1000 * (1.0 if neuron.cm is None else neuron.cm)
    # The mV that a steady current of 1 pA adds in one tick.
    steady_mv = -np.expm1(-tick / tau_m) * tau_m / capacitance
    threshold = np.minimum(_each(layer, layer.threshold), NEVER_MV)
    height = threshold - neuron.v_reset
    shared = {
        "C_m": capacitance,
        "E_L": neuron.v_rest,
        "V_m": neuron.initial_voltage,
        "V_reset": neuron.v_reset,
        "t_ref": tick * np.ceil(np.round(neuron.tau_refrac / tick, 6)),
        "I_e": neuron.bias / steady_mv if neuron.cm is None else 1000 * neuron.bias,
    }
    threshold = threshold - _TIE * height
    times = dict(zip(("tau_syn_ex", "tau_syn_in"), neuron.synaptic_times, strict=True))

    if neuron.e_rev is not None:
        leak = capacitance / tau_m
        own = {"V_th": threshold, "g_L": leak, "E_ex": neuron.e_rev[0], "E_in": neuron.e_rev[1]}
        nanosiemens = leak if neuron.cm is None else 1000
        excitation, inhibition = (unit * nanosiemens for unit in units)
        return Reference("iaf_cond_exp", shared | own | times, excitation, inhibition)

    # The mV that an integer weight of 1 adds in all. With cm, a weight is a current in nA that
    # lasts for tau_syn, or for 1 ms if the synapse is instant.
    millivolts = [
        unit
        if neuron.cm is None
        else unit * 1000 * steady_mv * (1 if neuron.instant else tau) / tick
        for unit, tau in zip(units, times.values(), strict=True)
    ]
    if neuron.instant and not neuron.subtract:
        own = {"V_th": threshold, "tau_m": tau_m}
        floor = {"V_min": neuron.v_reset} if neuron.floor else {}
        return Reference("iaf_psc_delta", shared | own | floor, *millivolts)

    if neuron.subtract:
        times = dict.fromkeys(times, _INSTANT_TICKS * tick)
    excitation, inhibition = (
        mv * _picoamps_a_millivolt(tau, tau_m, capacitance, tick)
        for mv, tau in zip(millivolts, times.values(), strict=True)
    )
    if not neuron.subtract:
        own = {"V_th": threshold, "tau_m": tau_m}
        return Reference("iaf_psc_exp", shared | own | times, excitation, inhibition)
    # With no refractory time this model never resets, which leaves that to the neuron's synapse
    # onto itself. Its escape noise is made so narrow that it fires just at the threshold.
    own = {"V_T_star": threshold, "Delta_V": _TIE * _TIE, "g_L": capacitance / tau_m}
    return Reference("gif_psc_exp", shared | own | times, excitation, inhibition)


def _picoamps_a_millivolt(tau_syn: Any, tau_m: Any, capacitance: Any, tick: float) -> Any:
    """The decaying current that adds as much on each tick as the firmware's synapse of 1 mV."""
    slower, faster = np.maximum(tau_syn, tau_m), np.minimum(tau_syn, tau_m)
    gap = np.minimum(tick / slower - tick / faster, -1e-300)  # equal times are the limit
    first_tick_mv = tick * np.exp(-tick / slower) * np.expm1(gap) / gap
    return -np.expm1(-tick / tau_syn) * capacitance / first_tick_mv


def _each(layer: Layer, values: Any) -> Any:
    """A number as it is, and an array with shape (size,)."""
    return layer.each(values) if np.ndim(values) else values


def _flat(layer: Layer) -> Neuron:
    assert layer.neuron is not None
    return layer.neuron.with_arrays(lambda values, _: layer.each(values))
