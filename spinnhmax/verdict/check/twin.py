"""A small network that uses each of the firmware's programs, and its comparison with `fast`.

A spike reaches a neuron by one of three routes: a list of synapses on the neuron's own core, a list
on a synapse core beside it, or a convolution core. Each cell type takes each route that it can.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from spinnhmax.backends.spinnaker.faults import Fault
from spinnhmax.mapping.plan import Part
from spinnhmax.network import (
    Activity,
    Connection,
    Convolution,
    Layer,
    Network,
    Neuron,
    Sparse,
    Spikes,
)

_SENSOR, _CONVOLVED = "sensor", "convolved"
_SIDE, _NEURONS, _LONGEST_DELAY = 6, 12, 20
_DURATIONS = 203, 150
"""In ticks. The second run shows whether a reset leaves anything of the first."""
_RATE = 0.05
"""Spikes a pixel a tick. Such a load is on time on a board several times slower than estimated."""

_INSTANT = Neuron(tau_m=10, tau_refrac=2, bias=0.01)
_CURRENTS = Neuron(tau_m=15, tau_syn=2, tau_syn_inh=4)
_CONDUCTANCES = Neuron(tau_m=12, tau_syn=3, e_rev=(4, -1))
_LISTED = {
    "instant": (_INSTANT, 0),
    "currents": (_CURRENTS, 0),
    "conductances": (_CONDUCTANCES, 0),
    "floor": (Neuron(tau_m=np.inf, floor=True), 0),
    "subtraction": (Neuron(tau_m=20, subtract=True), 0),
    "split instant": (_INSTANT, 1),
    "split currents": (_CURRENTS, 1),
    "split conductances": (_CONDUCTANCES, 1),
}
"""Each layer's neuron and its number of synapse cores."""


@dataclass(frozen=True)
class Agreement:
    """How many spikes and voltages `fast` gives, and how many of them differ on the board."""

    spikes: int
    spike_differences: int
    voltages: int
    voltage_differences: int
    differing_layers: list[str]
    faults: list[Fault]

    @property
    def exact(self) -> bool:
        """Whether all are equal to the last bit, in runs whose counters show no fault."""
        return not (self.differing_layers or self.faults)


@cache
def network() -> Network:
    """A chain in which each layer hears the sensor and the layer before, through both signs."""
    rng = np.random.default_rng(0)
    sensor = Layer(_SENSOR, (_SIDE, _SIDE, 1))
    layers = [sensor, Layer(_CONVOLVED, (_SIDE - 2, _SIDE - 2, 1), _CURRENTS)]
    kernel = rng.normal(0.2, 0.3, (3, 3, 1, 1))
    links: list[Connection] = [Convolution(_SENSOR, _CONVOLVED, kernel, delay=2)]
    for name, (neuron, _) in _LISTED.items():
        for source, mean in (sensor, 0.06), (layers[-1], 0.0):
            shape = source.size, _NEURONS
            delays = rng.integers(1, _LONGEST_DELAY + 1, shape)
            links.append(Sparse.of(source.name, name, rng.normal(mean, 0.1, shape), delays))
        layers.append(Layer(name, _NEURONS, neuron))
    return Network(tuple(layers), tuple(links))


def parts() -> tuple[Part, ...]:
    """One neuron core a layer."""
    sensor = np.arange(_SIDE**2).reshape(_SIDE, _SIDE)
    convolved = np.arange((_SIDE - 2) ** 2).reshape(_SIDE - 2, _SIDE - 2)
    listed = [
        Part(name, np.arange(_NEURONS), (_NEURONS,), synapse_cores=synapse_cores, voltages=True)
        for name, (_, synapse_cores) in _LISTED.items()
    ]
    return (
        Part(_SENSOR, sensor, sensor.shape),
        Part(_CONVOLVED, convolved, convolved.shape, convolution=True, voltages=True),
        *listed,
    )


def inputs() -> list[Activity]:
    """Seeded noise, the same on every board."""
    rng, runs = np.random.default_rng(1), []
    for duration in _DURATIONS:
        ticks, pixels = np.nonzero(rng.random((duration, _SIDE**2)) < _RATE)
        runs.append({_SENSOR: Spikes.of(ticks, pixels, _SIDE**2, duration)})
    return runs


def compare(
    expected: Sequence[Activity], played: Sequence[tuple[Activity, list[Fault]]]
) -> Agreement:
    """Compare the neurons on `fast` with each run on the board, which comes with its faults."""
    spikes = spike_differences = voltages = voltage_differences = 0
    differing = set()
    faults: list[Fault] = []
    for reference, (activity, latest) in zip(expected, played, strict=True):
        faults = latest or faults
        for layer in network().neural:
            wanted, got = reference[layer.name], activity[layer.name]
            assert wanted.voltages is not None
            wrong_spikes = wanted.differences(got)
            wrong_voltages = int(np.count_nonzero(wanted.voltages != got.voltages))
            spikes += len(wanted)
            voltages += wanted.voltages.size
            spike_differences += wrong_spikes
            voltage_differences += wrong_voltages
            if wrong_spikes or wrong_voltages:
                differing.add(layer.name)
    return Agreement(
        spikes, spike_differences, voltages, voltage_differences, sorted(differing), faults
    )
