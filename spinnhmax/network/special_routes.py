"""How the other kinds of neuron are made out of stock firmware cells.

| Neuron | Cell | How |
|---|---|---|
| with `cm` | IF_curr_delta, IF_curr_exp, IF_cond_exp | the parameters go to the firmware as given |
| no leak | IF_curr_delta, IF_curr_exp | the weakest leak, which truncation cancels |
| floor | IF_trunc_delta | voltages are scaled to its fixed threshold, from 0 at the floor |
| subtract | IF_curr_exp | the synaptic current is the voltage; a spike inhibits its own neuron |
"""

import math
from functools import cached_property

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network import firmware
from spinnhmax.network.connections import Sparse
from spinnhmax.network.firmware import ONE, exact
from spinnhmax.network.layers import Layer
from spinnhmax.network.routes import Route, Values
from spinnhmax.network.values import PerNeuron, require

_ENDLESS_TICKS = 16_400
"""A time constant that gives the weakest decay there is."""
_LEAST_LEAK_BITS = 14
"""At its weakest, the leak takes 2 ** -14 of the voltage on each tick."""
_STILL_MV = 2**_LEAST_LEAK_BITS / ONE
"""So that leak is truncated to nothing from v_rest up to this far above it."""


class _PyNN(Route):
    """A cell stated in PyNN's own terms."""

    def membrane(self) -> tuple[PerNeuron, PerNeuron]:
        tau_m, cm = self._checked(self.neuron.tau_m, "tau_m"), self.neuron.cm
        assert cm is not None
        require((cm >= 1 / ONE) & (cm < ONE), cm, f"cm must lie between 1/{ONE} and {ONE} nF")
        resistance = tau_m / exact(cm)
        inside = (resistance >= 2 / ONE) & (resistance < ONE)
        require(inside, resistance, f"tau_m / cm must lie between 2/{ONE} and {ONE} megaohms")
        return tau_m, cm

    def refractory_ms(self) -> PerNeuron:
        return self._checked(self.neuron.tau_refrac, "tau_refrac")

    def units(self) -> tuple[PerNeuron, ...]:
        return 1.0, 1.0

    def i_offset(self) -> PerNeuron:
        return self.neuron.bias


class _NoLeak(Route):
    """v_rest lies just so far below the threshold that nothing leaks between them.

    The voltage then moves by whole units of s16.15, and so must the weights and the bias. Further
    down, it leaks with a time constant of 16,384 ticks.
    """

    def __init__(self, layer: Layer, tick_ms: float) -> None:
        super().__init__(layer, tick_ms)
        # Instant synapses are multiplied by 1 / tick. The resistance rounds that up to 2 ** bits.
        self._bits = math.ceil(math.log2(1 / tick_ms)) if self.neuron.instant else 0
        self.lowest_shift = _LEAST_LEAK_BITS - self._bits if self.neuron.instant else 0

    def membrane(self) -> tuple[PerNeuron, PerNeuron]:
        tau_m = _endless(self.tick_ms)
        return tau_m, _ENDLESS_TICKS / 2**self._bits if self.neuron.instant else tau_m

    def best_power(self) -> int:
        widest = np.max(self.spans, where=np.isfinite(self.spans), initial=0) or 1
        return min(math.ceil(math.log2(_STILL_MV / widest)) - 1, self.highest_power())

    def amplification(self) -> float:
        lasting = max(float(np.max(charge)) for charge in self.charges)
        return max(super().amplification(), lasting)

    def state(self, power: int) -> tuple[Values, Values]:
        values, initial = super().state(power)
        top = np.where(np.isinf(self.layer.threshold), _STILL_MV / 2, values["v_thresh"])
        values["v_rest"] = exact(top) - _STILL_MV
        values["i_offset"] = exact(self.neuron.bias * 2.0**power) / self.mv_per_na
        return values, initial


class _Floor(Route):
    """IF_trunc_delta has no leak, and a floor at its reset.

    Its binary and its Python class disagree about the layout of the parameters. So it does not
    divide its input by the tick, and in place of v_thresh it takes the tick's length in ms.
    """

    def __init__(self, layer: Layer, tick_ms: float) -> None:
        super().__init__(layer, tick_ms)
        self.scalable, self.charges = False, (1.0, 1.0)
        self.narrowest_span = self._threshold = float(exact(tick_ms))
        self._gain = self._threshold / (layer.threshold - self.neuron.v_reset)
        self._start = (self.neuron.initial_voltage - self.neuron.v_reset) * self._gain
        self.mv_per_na = 1 / self._gain
        self.largest_mv = max(float(np.max(np.abs(mv))) for mv in (self._start, self.i_offset()))

    def membrane(self) -> tuple[PerNeuron, PerNeuron]:
        return 1.0, 1.0

    def gain_and_offset(self, power: int) -> tuple[PerNeuron, PerNeuron]:
        return self._gain, -self.neuron.v_reset * self._gain

    def state(self, power: int) -> tuple[Values, Values]:
        values = {"v_thresh": self._threshold, "v_reset": 0.0, "i_offset": self.i_offset()}
        return values, {"v": self._start}


class _Subtract(Route):
    """With no memory in the membrane, the voltage is v_rest plus the synaptic current.

    That current decays with the neuron's tau_m. A bias b builds up to b / (1 - decay), which is
    a constant i_offset less a current that starts as large and decays.
    """

    usual_spans = 1.0, 2.0  # its two currents grow with all the input so far

    def membrane(self) -> tuple[PerNeuron, PerNeuron]:
        instant = max(math.floor(self.tick_ms * ONE / 16), 1) / ONE
        return instant, instant

    def synaptic_times(self) -> tuple[PerNeuron, ...]:
        leaks = self.neuron.leaks
        return (self._checked(self.neuron.tau_m, "tau_m") if leaks else _endless(self.tick_ms),) * 2

    @cached_property
    def _kept(self) -> PerNeuron:
        return firmware.decay(self.times["tau_syn_E"], self.tick_ms) / 2**32

    def units(self) -> tuple[PerNeuron, ...]:
        return (2**32 / firmware.intake(self.times["tau_syn_E"], self.tick_ms),) * 2

    def i_offset(self) -> PerNeuron:
        return self.neuron.bias / (1 - self._kept)

    def state(self, power: int) -> tuple[Values, Values]:
        values, initial = super().state(power)
        first = self._kept * (initial["v"] - values["v_rest"] - values["i_offset"])
        return values, initial | {
            "isyn_exc": np.maximum(first, 0),
            "isyn_inh": np.maximum(-first, 0),
        }

    def own_connections(self) -> list[Sparse]:
        layer = self.layer
        taken = np.where(np.isinf(layer.threshold), 0, layer.threshold - self.neuron.v_reset)
        weights, numbers = layer.each(-taken * self._kept), np.arange(layer.size + 1)
        return (
            [Sparse(layer.name, layer.name, weights, numbers[:-1], numbers)] if taken.any() else []
        )


def _endless(tick_ms: float) -> float:
    if tick_ms > 2:
        raise InputError("the firmware can do without a leak only at a tick of 2 ms or less")
    return float(_ENDLESS_TICKS * exact(tick_ms))


def route_of(layer: Layer, tick_ms: float) -> Route:
    """The way to run a layer's neurons."""
    if (neuron := layer.neuron) is None:
        raise InputError("it is an input and has no synapses")
    if neuron.cm is not None:
        return _PyNN(layer, tick_ms)
    if neuron.floor:
        return _Floor(layer, tick_ms)
    if neuron.subtract:
        return _Subtract(layer, tick_ms)
    return Route(layer, tick_ms) if neuron.leaks else _NoLeak(layer, tick_ms)
