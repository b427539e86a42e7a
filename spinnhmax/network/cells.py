"""The firmware cell that realises a layer. Every back end and the planner start from here."""

from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from spinnhmax.network.connections import Connection
from spinnhmax.network.firmware import Numbers, exact
from spinnhmax.network.fixed_point import Synapses, quantise
from spinnhmax.network.network import Network
from spinnhmax.network.neurons import CellType
from spinnhmax.network.values import PerNeuron, frozen, uniform


@dataclass(frozen=True)
class Cell(Synapses):
    """A layer as sPyNNaker is given it, and as its cores then hold it.

    `parameters` and `initial` are the cell type's arguments and initial values. Each is exact in
    s16.15, and is a number or a flat array with one for each neuron. `connections` has the
    layer's own and those that its route adds. The cell's voltage is the described one times
    `gain`, plus `offset`.
    """

    type: CellType
    parameters: dict[str, PerNeuron]
    initial: dict[str, PerNeuron]
    numbers: Numbers
    gain: PerNeuron
    offset: PerNeuron

    @cached_property
    def unrounded(self) -> tuple[Connection, ...]:
        """`connections` with their weights in the same units, but before rounding."""
        pairs = zip(self.connections, self.weights.steps(self.exponent), strict=True)
        return tuple(replace(link, weights=steps) for link, steps in pairs)

    def millivolts(self, voltages: np.ndarray) -> np.ndarray:
        """The described voltages, from the cell's in mV with shape (..., size)."""
        return (voltages - self.offset) / self.gain


_REALISED: WeakKeyDictionary[Network, dict[str, Cell]] = WeakKeyDictionary()


def realise(network: Network, name: str) -> Cell:
    """The cell for one layer. It is worked out once for as long as the network lives."""
    cells = _REALISED.setdefault(network, {})
    if name not in cells:
        cells[name] = _cell(network, name)
    return cells[name]


def _cell(network: Network, name: str) -> Cell:
    def flat(values: PerNeuron) -> PerNeuron:
        values = uniform(values)
        return frozen(network[name].each(values), name) if np.ndim(values) else float(values)

    synapses = quantise(network, name)
    route, power = synapses.weights.route, synapses.shift - synapses.exponent
    voltages, start = route.state(power)
    parameters = {key: flat(exact(value)) for key, value in (route.times | voltages).items()}
    initial = {key: flat(exact(value)) for key, value in start.items()}
    gain, offset = route.gain_and_offset(power)
    return Cell(
        **vars(synapses),
        type=route.neuron.cell,
        parameters=parameters,
        initial=initial,
        numbers=Numbers.of(parameters | initial, network.tick_ms),
        gain=flat(gain),
        offset=flat(offset),
    )
