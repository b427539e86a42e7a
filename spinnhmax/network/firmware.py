"""The firmware's number formats, and what a core derives from PyNN parameters when it starts.

State is s16.15 and synaptic decay factors are u0.32. A neuron's products are truncated.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from spinnhmax.network.values import PerNeuron

FRACTION_BITS = 15
ONE = 1 << FRACTION_BITS
LARGEST_STATE = 2**31 - 1
CONDUCTANCE_BITS = 10
"""The firmware holds conductances scaled up by 2 ** 10."""

_LARGEST_EXPONENT = 340_695
"""In s16.15. Beyond it, the firmware takes exp(-x) to be 0."""

Whole = Any
"""An integer, or an array with one for each neuron."""


def fixed(value: PerNeuron) -> np.ndarray:
    """The nearest s16.15 integers."""
    return np.rint(np.asarray(value, np.float64) * ONE).astype(np.int64)


def exact(value: PerNeuron) -> Any:
    """The nearest values that s16.15 can hold."""
    return np.rint(np.asarray(value, np.float64) * ONE) / ONE


def quotient(dividend: PerNeuron, divisor: PerNeuron) -> Whole:
    """In s16.15."""
    return (fixed(dividend) << FRACTION_BITS) // fixed(divisor)


def decay(tau: PerNeuron, tick_ms: float) -> Whole:
    """exp(-tick / tau) in u0.32, by the firmware's approximation.

    It splits the exponent into a whole part, sixteenths and a rest, and takes the rest from a
    parabola. Its result can differ from the true one in the 20th bit.
    """

    def share(value: Whole, fraction: Whole, nearest: bool = False) -> Whole:
        product = np.asarray(value).astype(np.uint64) * np.asarray(fraction).astype(np.uint64)
        return ((product + np.uint64(nearest * (2**31 + 1))) >> np.uint64(32)).astype(np.int64)

    exponent = quotient(tick_ms, tau)
    whole, fraction = np.divmod(exponent, ONE)
    sixteenths, rest = fraction >> 11, (fraction & 0x7FF) << 17
    coarse = np.rint(np.exp(-whole) * 2**32).astype(np.int64)
    value = coarse - share(coarse, np.rint(-np.expm1(-sixteenths / 16) * 2**32), nearest=True)
    parabola = share(4293434720 - share(2081624032, rest), rest) + 5294
    value = value - share(value, parabola, nearest=True)
    return np.where(fraction > 0, value, coarse) * (exponent <= _LARGEST_EXPONENT)


def leak(tau_m: PerNeuron, tick_ms: float) -> Whole:
    """The share of the voltage that one tick leaves, in s16.15."""
    return decay(tau_m, tick_ms) >> 17


def intake(tau_syn: PerNeuron, tick_ms: float) -> Whole:
    """The share of a weight that enters on its first tick, in u0.32 but before it wraps."""
    return quotient(tau_syn, tick_ms) * (2**32 - 1 - decay(tau_syn, tick_ms)) >> FRACTION_BITS


def workable_tau_syn(tau_syn: PerNeuron, tick_ms: float) -> PerNeuron:
    """`tau_syn`, shortened where `intake` would wrap to almost 0 and so silence the synapse.

    That happens to a few values above 600 ticks, such as 936. The decay stays the same.
    """
    longest_ratio = (2**47 - 1) // (2**32 - 1 - decay(tau_syn, tick_ms))
    shorter = np.floor(longest_ratio * exact(tick_ms)) / ONE
    return np.where(intake(tau_syn, tick_ms) >> 32, shorter, tau_syn)


class Numbers(NamedTuple):
    """A layer as its cores hold it. All are s16.15 unless marked, and 0 where they do not apply."""

    leak: Whole
    resistance: Whole
    input_scale: Whole  # of instant synapses: 1 / tick
    decay_exc: Whole  # u0.32
    decay_inh: Whole  # u0.32
    intake_exc: Whole  # u0.32
    intake_inh: Whole  # u0.32
    refractory: Whole  # ticks
    threshold: Whole
    v_rest: Whole
    v_reset: Whole
    i_offset: Whole
    e_exc: Whole
    e_inh: Whole
    v: Whole  # this and the next two are the state before the first tick
    current_exc: Whole
    current_inh: Whole

    @classmethod
    def of(cls, values: Mapping[str, PerNeuron], tick_ms: float) -> "Numbers":
        """From a cell's PyNN parameters and initial values."""

        def held(name: str) -> Whole:
            return fixed(values.get(name, 0))

        def synaptic(derive: Any, name: str) -> Whole:
            return derive(values[name], tick_ms) if name in values else 0

        leaks = "v_rest" in values  # all but IF_trunc_delta
        scale = quotient(1, tick_ms) if leaks else ONE
        numbers = cls(
            leak=leak(values["tau_m"], tick_ms) if leaks else ONE,
            resistance=quotient(values["tau_m"], values["cm"]),
            input_scale=0 if "tau_syn_E" in values else scale,
            decay_exc=synaptic(decay, "tau_syn_E"),
            decay_inh=synaptic(decay, "tau_syn_I"),
            intake_exc=synaptic(intake, "tau_syn_E"),
            intake_inh=synaptic(intake, "tau_syn_I"),
            refractory=-(-quotient(values["tau_refrac"], tick_ms) // ONE),
            threshold=held("v_thresh"),
            v_rest=held("v_rest"),
            v_reset=held("v_reset"),
            i_offset=held("i_offset"),
            e_exc=held("e_rev_E"),
            e_inh=held("e_rev_I"),
            v=held("v"),
            current_exc=held("isyn_exc"),
            current_inh=held("isyn_inh"),
        )
        return cls(*(number if np.ndim(number) else int(number) for number in numbers))
