"""A network that grows by one layer at a time, each scaled to a wanted number of spikes."""

from collections.abc import Sequence
from dataclasses import replace

from spinnhmax.network import Connection, Layer, Network, Spikes
from spinnhmax.training.calibration import calibrate

LARGEST_GAIN = 16.0
"""At this, a spike or two fire a neuron: a layer that still falls short has no more to give."""


class Stack:
    """`sample` holds input spikes to scale on. With none, weights stay as they are given."""

    def __init__(self, source: Layer, sample: Sequence[Spikes] = ()) -> None:
        self.network = Network((source,))
        self._runs = {source.name: list(sample)}
        self._input_spikes = sum(map(len, self._runs[source.name]))

    def gain(self, layer: Layer, links: Sequence[Connection], spikes: float) -> float:
        """The factor on a layer's input at which it fires `spikes` for each input spike.

        The first link's source is the layer's only one, apart from the layer itself. Conductances
        come as large as a core can hold, so they are only ever scaled down.
        """
        source = self.network[links[0].pre]
        if not self._input_spikes:
            return 1.0

        def pair(gain: float) -> Network:
            return Network((Layer(source.name, source.shape), layer), _scaled(links, gain))

        gain, self._runs[layer.name] = calibrate(
            pair,
            sample=self._runs[source.name],
            spikes=spikes * self._input_spikes,
            largest_gain=1.0 if layer.neuron and layer.neuron.e_rev else LARGEST_GAIN,
        )
        return gain

    def add(self, layer: Layer, links: Sequence[Connection], spikes: float) -> None:
        """Add a layer at its `gain`."""
        self.network = self.network.add(layer, *_scaled(links, self.gain(layer, links, spikes)))


def _scaled(links: Sequence[Connection], gain: float) -> tuple[Connection, ...]:
    return tuple(
        link if link.pre == link.post else replace(link, weights=link.weights * float(gain))
        for link in links
    )
