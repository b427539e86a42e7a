"""The layers of the models that are trained here."""

import math

from spinnhmax.network import Layer, Neuron
from spinnhmax.network.layers import Shape
from spinnhmax.network.values import PerNeuron


def trained_layer(name: str, shape: Shape, neuron: Neuron, threshold: PerNeuron = 1.0) -> Layer:
    """A layer whose weights are rounded with room for all its synapses at once.

    Gains and readouts are fitted to the rounded weights, so the rounding holds no surprise. In
    return, no later recording can overflow the layer, or change its scale.
    """
    return Layer(name, shape, neuron, threshold, peak=math.inf)
