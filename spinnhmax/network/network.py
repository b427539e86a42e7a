"""Layers and their connections, as immutable data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network.connections import Connection
from spinnhmax.network.layers import MAX_NEURONS, Layer
from spinnhmax.network.links import SynapseList
from spinnhmax.network.spikes import MAX_TICKS, Activity, Spikes, Stimulus
from spinnhmax.network.values import Immutable, per_neuron, require, whole

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_POISSON_SPIKES = 100
"""The most that one Poisson input may fire on the average tick."""


@dataclass(frozen=True, eq=False)
class Network(Immutable):
    """Layers, inputs first, and connections. A spike on tick t acts on tick t + delay.

    `tick_ms` is the time step: a whole number of microseconds, from 0.001 to 10 ms. A network
    checks itself when it is built, and holds read-only copies of all its arrays.

    >>> from spinnhmax.network import Layer, Neuron, Sparse
    >>> network = Network([Layer("input", 3)]).add(
    ...     Layer("output", 2, Neuron(tau_m=20)), Sparse.of("input", "output", np.ones((3, 2)))
    ... )
    >>> network.names, network.size
    (['input', 'output'], 2)
    """

    layers: tuple[Layer, ...]
    connections: tuple[Connection, ...] = ()
    tick_ms: float = 1.0

    def __post_init__(self) -> None:
        for name, kind in ("layers", Layer), ("connections", Connection):
            self._set(name, items := tuple(getattr(self, name)))
            if strangers := [item for item in items if not isinstance(item, kind)]:
                raise InputError(f"a network's {name} cannot hold a {type(strangers[0]).__name__}")
        self._set("layers", tuple(sorted(self.layers, key=lambda layer: layer.neuron is not None)))
        self._check_tick()
        if not self.layers:
            raise InputError("a network needs at least one layer")
        if len(self._by_name) != len(self.layers):
            raise InputError(f"layer names must differ: {', '.join(self.names)}")
        if sum(layer.size for layer in self.layers) > MAX_NEURONS:
            raise InputError(f"a network can have at most {MAX_NEURONS:,} neurons and inputs")
        for link in self.connections:
            if self[link.post].neuron is None:
                raise InputError(f"{link.title} ends on the input layer {link.post}")
            link.check(self[link.pre].shape, self[link.post].shape)

    def _check_tick(self) -> None:
        microseconds = float(per_neuron(self.tick_ms, "tick_ms")) * 1000
        if not 0.5 < microseconds <= 10_000 or abs(microseconds - round(microseconds)) > 1e-4:
            raise InputError(
                f"tick_ms must be whole microseconds from 0.001 to 10 ms, not {self.tick_ms}"
            )
        self._set("tick_ms", round(microseconds) / 1000)
        most = MOST_POISSON_SPIKES * 1000 / self.tick_ms
        for layer in self.inputs:
            if layer.poisson:
                rule = f"layer {layer.name}: at this tick a rate can be at most {most:,.0f} Hz"
                require(layer.poisson.rate <= most, layer.poisson.rate, rule)

    @cached_property
    def _by_name(self) -> dict[str, Layer]:
        return {layer.name: layer for layer in self.layers}

    def __getitem__(self, name: str) -> Layer:
        if name not in self._by_name:
            raise InputError(f"there is no layer {name}; the layers are {', '.join(self.names)}")
        return self._by_name[name]

    @property
    def names(self) -> list[str]:
        """The layers' names, in order."""
        return [layer.name for layer in self.layers]

    @cached_property
    def inputs(self) -> tuple[Layer, ...]:
        """The layers without a neuron, Poisson inputs included."""
        return tuple(layer for layer in self.layers if layer.neuron is None)

    @property
    def input(self) -> Layer:
        """The first input."""
        if self.layers[0].neuron is not None:
            raise InputError("this network has no input layer")
        return self.layers[0]

    @property
    def neural(self) -> tuple[Layer, ...]:
        """The layers that are not inputs."""
        return self.layers[len(self.inputs) :]

    @property
    def size(self) -> int:
        """The number of neurons, inputs aside."""
        return sum(layer.size for layer in self.neural)

    def incoming(self, name: str) -> list[Connection]:
        """The connections that end on a layer."""
        return [link for link in self.connections if link.post == name]

    def matrix(self, link: Connection) -> "csr_array":
        """The weights of a connection's synapses, shape (sources, targets)."""
        return link.matrix(self[link.pre].shape, self[link.post].shape)

    def synapses(self, link: Connection) -> SynapseList:
        """The sources, targets, weights and delays of a connection's synapses, as flat arrays."""
        return link.synapses(self[link.pre].shape, self[link.post].shape)

    def add(self, layer: Layer, *connections: Connection) -> "Network":
        """This network with one more layer."""
        return Network((*self.layers, layer), self.connections + connections, self.tick_ms)

    def with_layers(self, *layers: Layer) -> "Network":
        """This network with these layers in place of those of the same names."""
        new = {self[layer.name].name: layer for layer in layers}
        return replace(self, layers=tuple((self._by_name | new).values()))

    def between(self, first: str, last: str | None = None) -> "Network":
        """The layers from `first`, which becomes the input, up to `last`.

        Any other layer that feeds them from outside becomes a further input.
        """
        start = self.layers.index(self[first])
        stop = self.layers.index(self[last]) + 1 if last else len(self.layers)
        if stop <= start:
            raise InputError(f"layer {last} comes before {first}, so nothing lies between them")
        inner = [layer for layer in self.layers[start + 1 : stop] if layer.neuron]
        links = tuple(link for layer in inner for link in self.incoming(layer.name))
        feeding = {link.pre for link in links} - {first, *(layer.name for layer in inner)}
        outer = [self[first], *(layer for layer in self.layers if layer.name in feeding)]
        inputs = [replace(layer, neuron=None) for layer in outer]
        return Network((*inputs, *inner), links, self.tick_ms)

    def duration(self, given: Stimulus) -> int:
        """The ticks for which a stimulus lasts."""
        if isinstance(given, Spikes):
            return given.duration
        if not isinstance(given, Mapping):
            return int(whole(given, "a duration in ticks", 0, MAX_TICKS))
        durations = {self.duration(spikes) for spikes in given.values()}
        if len(durations) != 1:
            raise InputError(f"the inputs of a run need one duration, not {sorted(durations)}")
        return durations.pop()

    def stimulus(self, given: Stimulus, poisson: bool = True) -> Activity:
        """The checked spikes of each input layer. With `poisson`, those layers' are drawn too."""
        duration = self.duration(given)
        wanted = [layer.name for layer in self.inputs if layer.poisson is None]
        if isinstance(given, Spikes):
            spikes = {wanted[0]: given} if wanted else {}
            complete = len(wanted) == 1
        else:
            spikes = dict(given) if isinstance(given, Mapping) else {}
            complete = set(spikes) == set(wanted)
        if not complete:
            raise InputError(
                f"this network needs a dict with the spikes of {', '.join(wanted)}"
                if wanted
                else "this network takes no spikes; give it a duration in ticks"
            )
        for name in wanted:
            _check_spikes(self[name], spikes[name])
        for layer in self.inputs:
            if poisson and layer.poisson:
                from spinnhmax.network.poisson import Source

                tick, neuron = Source.of(layer, self.tick_ms).spikes(layer.size, 0, duration)
                spikes[layer.name] = Spikes(tick, neuron, layer.size, duration)
        return {layer.name: spikes[layer.name] for layer in self.inputs if layer.name in spikes}


def _check_spikes(layer: Layer, spikes: Spikes) -> None:
    if not isinstance(spikes, Spikes):
        raise InputError(f"the input for layer {layer.name} must be Spikes; see Spikes.of")
    tick, neuron = spikes.tick, spikes.neuron
    if not all(isinstance(a, np.ndarray) and a.dtype == np.int32 for a in (tick, neuron)):
        raise InputError(f"the spikes of layer {layer.name} are not int32 arrays; use Spikes.of")
    if spikes.size != layer.size or neuron.view(np.uint32).max(initial=0) >= layer.size:
        raise InputError(
            f"the input spikes are not those of the {layer.size} inputs of layer {layer.name}"
        )
    if not tick.shape == neuron.shape == (tick.size,) or (tick[1:] < tick[:-1]).any():
        raise InputError(f"the spikes of layer {layer.name} are not in order; use Spikes.of")
