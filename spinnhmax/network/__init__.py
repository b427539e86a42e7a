"""The description of a spiking network, which every back end runs."""

from spinnhmax.network.connections import Connection, Sparse
from spinnhmax.network.layers import Layer
from spinnhmax.network.network import Network
from spinnhmax.network.neurons import Neuron, Poisson
from spinnhmax.network.spikes import Activity, Spikes, Stimulus
from spinnhmax.network.windows import Convolution, Local

__all__ = [
    "Activity",
    "Connection",
    "Convolution",
    "Layer",
    "Local",
    "Network",
    "Neuron",
    "Poisson",
    "Sparse",
    "Spikes",
    "Stimulus",
]
