"""A layer's weights as the firmware's 16-bit integers.

A weight counts 2 ** shift units of state, and a core adds up each tick's weights in 16 bits, of
which 15 are used so that synapse cores can be added together. A coarse scale loses weak weights,
and a fine one can overflow. The scale is the finest at which `Layer.peak` fits. Without a peak it
leaves room for all synapses at once, unless that would harm the weights; then it is as fine as
they need, and `fast` finds out whether what really arrives overflows it.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network import rounding
from spinnhmax.network.connections import Connection, Sparse
from spinnhmax.network.firmware import CONDUCTANCE_BITS, ONE
from spinnhmax.network.layers import Layer
from spinnhmax.network.network import Network
from spinnhmax.network.routes import LARGEST_MV
from spinnhmax.network.special_routes import route_of
from spinnhmax.network.values import uniform
from spinnhmax.network.windows import Convolution

LARGEST_SUM = (1 << 15) - 1
LARGEST_SHIFT = 15

HARMLESS = 0.1
"""The share of the way to the threshold that harmful errors may come to."""
_FINE_SPAN, _LEAST_SPAN = 512, 16
"""Units of state from reset to threshold: what a scale aims for, and what it must give."""


@contextmanager
def _naming(layer: Layer) -> Iterator[None]:
    """Put the layer's name before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"layer {layer.name}: {error}") from None


class Weights:
    """The weights onto a layer, and the search for their scale.

    A scale is an exponent: an integer weight of 1 stands for 2 ** exponent units of state, before
    the layer's voltages are multiplied by a power of two. The shift is the sum of the two.
    """

    def __init__(self, network: Network, name: str) -> None:
        self.layer = network[name]
        self.route = route_of(self.layer, network.tick_ms)
        self.state_units = ONE << CONDUCTANCE_BITS if self.route.neuron.e_rev else ONE
        self._units = [uniform(unit) for unit in self.route.units()]
        links = network.incoming(name) + self.route.own_connections()
        self.links = [self._scalable(network, link) for link in links]
        self._bursts = [_burst(network, link.pre) for link in links]
        self._harms: dict[int, float] = {}
        self.highest_shift = LARGEST_SHIFT - math.ceil(math.log2(self.route.amplification()))

    def _scalable(self, network: Network, link: Connection) -> Connection:
        """A kernel cannot be shared by positions whose neurons need different weights."""
        units = (np.broadcast_to(unit, self.layer.shape) for unit in self._units if np.ndim(unit))
        if isinstance(link, Convolution) and any(np.ptp(unit, (0, 1)).any() for unit in units):
            return Sparse.of(link.pre, link.post, network.matrix(link), link.delay)
        return link

    def _by_weight(self, link: Connection, unit: np.ndarray) -> np.ndarray:
        """A value for each target, in a shape that broadcasts to the connection's weights."""
        if not np.ndim(unit):
            return unit
        if isinstance(link, Sparse):
            return self.layer.each(unit)[link.targets]
        unit = np.broadcast_to(unit, self.layer.shape)
        return unit[0, 0] if isinstance(link, Convolution) else unit[:, :, None, None, None]

    def steps(self, exponent: int) -> Iterator[np.ndarray]:
        """Each connection's weights in steps of a scale, not yet rounded."""
        factors = [np.asarray(unit * self.state_units / 2.0**exponent) for unit in self._units]
        for link in self.links:
            factor = self._by_weight(link, factors[0])
            if not np.array_equal(factors[0], factors[1]):
                factor = np.where(link.weights > 0, factor, self._by_weight(link, factors[1]))
            yield link.weights * factor

    def largest_sum(self, weights: Iterator[np.ndarray] | list[np.ndarray]) -> float:
        """Of one sign, over any neuron's synapses, given weights for each connection."""
        columns = zip(self.links, weights, self._bursts, strict=True)
        return float(np.max(sum(k.totals(w, self.layer.shape) * n for k, w, n in columns)))

    def errors(self, exponent: int) -> list[np.ndarray]:
        """For each connection, the rounding errors that do not cancel, in steps."""
        return [rounding.lost(steps) for steps in self.steps(exponent)]

    def reach(self, exponent: int) -> np.ndarray:
        """How far a step on every tick takes a voltage, over its span; shape (2, targets)."""
        return rounding.reach(self.route) * 2.0**exponent / self.state_units

    def harm(self, exponent: int) -> float:
        """What rounding could do to a voltage, over its span, if the weak synapses kept firing."""
        if exponent in self._harms:
            return self._harms[exponent]
        pairs = zip(self.links, self.errors(exponent), strict=True)
        totals = sum(
            link.totals(np.abs(e) * np.sign(link.weights), self.layer.shape) for link, e in pairs
        )
        harm = self._harms[exponent] = float(np.max(totals * self.reach(exponent)))
        return harm

    def power(self, exponent: int) -> int:
        """The power of two by which voltages are multiplied, so that the shift is in range."""
        shift = max(exponent + self.route.best_power(), self.route.lowest_shift)
        return min(shift, self.highest_shift) - exponent

    def span(self, exponent: int) -> float:
        """The fewest units of state between a reset and its threshold."""
        return self.route.narrowest_span * 2.0 ** self.power(exponent) * ONE

    def peak(self, exponent: int) -> float:
        """The `Layer.peak` that asks for this scale."""
        return 0.75 * LARGEST_SUM * 2.0**exponent / self._largest_unit

    @cached_property
    def _largest_unit(self) -> float:
        return max(float(np.max(unit)) for unit in self._units) * self.state_units

    def exponent(self) -> int:
        """The scale of this layer."""
        route, peak = self.route, self.layer.peak
        usual = route.lowest_shift - route.best_power()
        coarsest = math.inf if route.scalable else self.highest_shift
        largest = max((np.abs(steps).max(initial=0) for steps in self.steps(0)), default=0)
        finest = _room_for(largest, route.lowest_shift - route.highest_power())
        if finest > coarsest:
            raise InputError(
                f"its largest weight is {largest / (LARGEST_SUM * 2.0**coarsest):.3g} times what "
                f"a core can hold; lower the weights, or shorten tau_m"
            )
        if peak is not None and peak < math.inf:
            return int(min(_room_for(peak * self._largest_unit, finest), coarsest))
        exponent = _room_for(self.largest_sum(self.steps(0)), max(usual, finest))
        while self.largest_sum(map(np.rint, self.steps(exponent))) > LARGEST_SUM:
            exponent += 1
        exponent = int(min(exponent, coarsest))
        if peak or self._holds(exponent):
            return exponent
        finer = range(exponent - 1, finest, -1)
        return next((fine for fine in finer if self._holds(fine)), finest)

    def _holds(self, exponent: int) -> bool:
        fine = self.span(exponent) >= _FINE_SPAN or not self.route.scalable
        return fine and self.harm(exponent) <= HARMLESS


def _room_for(total: float, finest: int) -> int:
    """The finest scale, from `finest` up, at which a sum in units of state fits."""
    return max(math.ceil(math.log2(total / LARGEST_SUM)), finest) if total else finest


def _burst(network: Network, name: str) -> int:
    """The most spikes that a neuron of this layer can fire on a tick, given inputs aside."""
    if network[name].poisson is None:
        return 1
    from spinnhmax.network.poisson import Source

    return Source.of(network[name], network.tick_ms).most


@dataclass(frozen=True)
class Synapses:
    """A layer's incoming connections with int16 weights, and what a weight of 1 stands for."""

    connections: tuple[Connection, ...]
    shift: int
    step: float  # the PyNN weight on the board
    may_saturate: bool  # whether a spike on every synapse at once would overflow
    doubtful: bool  # whether rounding would do harm if the weak synapses kept firing
    exponent: int
    weights: Weights


def quantise(network: Network, name: str) -> Synapses:
    """Round the weights onto a layer."""
    with _naming(network[name]):
        weights = Weights(network, name)
        if weights.route.largest_mv >= LARGEST_MV and not weights.route.scalable:
            raise InputError(
                f"its voltages, or what its bias drives them to, reach "
                f"{weights.route.largest_mv:.3g} mV; the firmware holds {LARGEST_MV:,}"
            )
        exponent = weights.exponent()
        if weights.span(exponent) < _LEAST_SPAN:
            raise InputError(
                "a threshold is too close to its reset, beside the other voltages and the "
                "weights, for the firmware's numbers to tell them apart"
            )
    rounded = [np.rint(steps).astype(np.int16) for steps in weights.steps(exponent)]
    shift = exponent + weights.power(exponent)
    return Synapses(
        connections=tuple(
            replace(link, weights=whole) for link, whole in zip(weights.links, rounded, strict=True)
        ),
        shift=shift,
        step=2**shift / weights.state_units,
        may_saturate=weights.largest_sum(rounded) > LARGEST_SUM,
        doubtful=weights.layer.peak != math.inf and weights.harm(exponent) > HARMLESS,
        exponent=exponent,
        weights=weights,
    )


def fullness(network: Network, name: str) -> float:
    """A layer's largest sum of weights, as a share of what a core holds at its own voltages."""
    with _naming(network[name]):
        weights = Weights(network, name)
    return weights.largest_sum(weights.steps(weights.highest_shift)) / LARGEST_SUM
