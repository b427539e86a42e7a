"""How a leaky neuron is made out of a stock firmware cell. `special_routes` has the other kinds.

Current-based neurons are linear, so all their voltages and weights may be multiplied by a power
of two. `fixed_point` uses that to bring them into the firmware's range.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from spinnhmax.network import firmware
from spinnhmax.network.connections import Sparse
from spinnhmax.network.firmware import ONE, exact, quotient
from spinnhmax.network.layers import Layer
from spinnhmax.network.values import PerNeuron, require

Values = dict[str, Any]
"""PyNN parameters or initial values by name, each a number or an array."""

NEVER_MV = 65_000.0
"""The threshold of a neuron that must not fire. Input that could reach it is refused."""
CONDUCTANCE_RESISTANCE = 4
"""Megaohms. Leaves room for 256 times the leak conductance; current-based cells have 1."""
LARGEST_MV = 2**14
"""A quarter of the range of s16.15, which leaves the rest to synaptic input."""
LONGEST_TICKS = 32_000
"""Beyond this time constant, tick / tau is 0 in s16.15."""


class Route:
    """A leaky neuron, and the base of the other routes. Arrays broadcast to the layer's shape."""

    lowest_shift = 0
    """The finest weights that this route can tell apart count 2 ** this units of state."""
    usual_spans = 2**-3, 2.0**10
    """A threshold that lies less or more mV than this from the reset is scaled to about 1."""

    def __init__(self, layer: Layer, tick_ms: float) -> None:
        assert layer.neuron is not None
        self.layer, self.neuron, self.tick_ms = layer, layer.neuron, tick_ms
        self.scalable = self.neuron.e_rev is None and self.neuron.cm is None

    def _checked(self, tau: PerNeuron, name: str) -> PerNeuron:
        most = LONGEST_TICKS * self.tick_ms
        require(tau <= most, tau, f"at this tick, {name} can be at most {most:g} ms")
        return tau

    def membrane(self) -> tuple[PerNeuron, PerNeuron]:
        """tau_m and cm, such that the resistance is exact."""
        resistance = 1 if self.neuron.e_rev is None else CONDUCTANCE_RESISTANCE
        cm = np.maximum(exact(self._checked(self.neuron.tau_m, "tau_m") / resistance), 1 / ONE)
        return cm * resistance, cm

    def refractory_ms(self) -> PerNeuron:
        """Whole ticks, as the firmware measures a tick."""
        ticks = np.ceil(self._checked(self.neuron.tau_refrac, "tau_refrac") / self.tick_ms - 1e-6)
        return ticks * exact(self.tick_ms)

    def synaptic_times(self) -> tuple[PerNeuron, ...]:
        """The cell's tau_syn_E and tau_syn_I, if it has them."""
        times = () if self.neuron.instant else self.neuron.synaptic_times
        return tuple(self._checked(tau, "tau_syn") for tau in times)

    @cached_property
    def times(self) -> Values:
        """The parameters that do not change with the scale of the voltage."""
        tau_m, cm = self.membrane()
        values = {"tau_m": tau_m, "cm": cm, "tau_refrac": self.refractory_ms()}
        for name, tau in zip(("tau_syn_E", "tau_syn_I"), self.synaptic_times(), strict=False):
            values[name] = firmware.workable_tau_syn(tau, self.tick_ms)
        return values

    @cached_property
    def resistance(self) -> PerNeuron:
        """Megaohms."""
        return quotient(self.times["tau_m"], self.times["cm"]) / ONE

    @cached_property
    def mv_per_na(self) -> PerNeuron:
        """How far a current moves the cell's voltage in one tick."""
        return self.resistance * (1 - firmware.leak(self.times["tau_m"], self.tick_ms) / ONE)

    @cached_property
    def charges(self) -> tuple[PerNeuron, ...]:
        """The current that a PyNN weight of 1 gives, summed over ticks, for each receptor."""
        if "tau_syn_E" not in self.times:
            return (quotient(1, self.tick_ms) / ONE,) * 2
        return tuple(self.times[name] / exact(self.tick_ms) for name in ("tau_syn_E", "tau_syn_I"))

    def units(self) -> tuple[PerNeuron, ...]:
        """The PyNN weight on the board for a described weight of 1, for each receptor."""
        if self.neuron.e_rev is not None:
            return (1 / self.resistance,) * 2
        return tuple(1 / (self.mv_per_na * charge) for charge in self.charges)

    def gain_and_offset(self, power: int) -> tuple[PerNeuron, PerNeuron]:
        """The cell's voltage is the described one times the first, plus the second."""
        return 2.0**power, 0.0

    def i_offset(self) -> PerNeuron:
        """The bias in nA."""
        return self.neuron.bias / self.mv_per_na

    def state(self, power: int) -> tuple[Values, Values]:
        """The other parameters, and the initial values, with voltages times 2 ** power."""
        neuron, gain = self.neuron, 2.0**power
        threshold = self.layer.threshold
        values = {
            "v_thresh": np.minimum(gain * threshold, NEVER_MV),
            "v_rest": gain * neuron.v_rest,
            "v_reset": gain * neuron.v_reset,
            "i_offset": gain * self.i_offset(),
        }
        if neuron.e_rev is not None:
            values["e_rev_E"], values["e_rev_I"] = neuron.e_rev
        return values, {"v": gain * neuron.initial_voltage}

    def own_connections(self) -> list[Sparse]:
        """Synapses that the route adds, with weights in the description's units."""
        return []

    @cached_property
    def spans(self) -> np.ndarray:
        """How far each neuron's threshold lies from its reset or its rest, in described mV."""
        lowest = np.minimum(self.neuron.v_reset, self.neuron.v_rest)
        return np.asarray(self.layer.threshold - lowest, np.float64)

    @cached_property
    def narrowest_span(self) -> float:
        """The least of `spans`; infinite if no neuron can fire."""
        return float(np.min(self.spans, where=self.spans > 0, initial=math.inf))

    @cached_property
    def largest_mv(self) -> float:
        """The largest voltage that the cell's parameters state or drive it to, unscaled."""
        neuron, threshold = self.neuron, np.asarray(self.layer.threshold)
        voltages = (
            np.where(np.isinf(threshold) | (not self.scalable), 0, threshold),
            neuron.v_rest,
            neuron.v_reset,
            neuron.initial_voltage,
            self.i_offset() * np.maximum(self.resistance, 1),
            *(neuron.e_rev or ()),
        )
        return max(float(np.max(np.abs(voltage))) for voltage in voltages)

    def highest_power(self) -> int:
        """The largest scale at which the parameters stay in range."""
        if not self.scalable:
            return 0
        return math.ceil(math.log2(LARGEST_MV / max(self.largest_mv, 1e-30))) - 1

    def best_power(self) -> int:
        """The scale to use if the weights allow it."""
        span, (least, most) = self.narrowest_span, self.usual_spans
        usual = least <= span <= most or math.isinf(span) or not self.scalable
        return min(0 if usual else -math.floor(math.log2(span)), self.highest_power())

    def amplification(self) -> float:
        """What a scale must leave room for: the firmware multiplies a sum by up to this.

        A cell that cannot be scaled may use its whole range, and `fast` checks what arrives.
        """
        if not self.scalable or "tau_syn_E" in self.times:
            return 1.0
        return max(float(self.charges[0] * np.max(np.maximum(self.resistance, 1))), 1.0)
