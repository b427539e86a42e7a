import numpy as np
import pytest

from spinnhmax import GestureNet
from spinnhmax.model.parameters import parameter_counts
from spinnhmax.network import Convolution, Layer, Network, Neuron

TABLE_III = {
    "gesture-e1": (831_600, 155_600),
    "gesture-e2": (1_654_224, 270_384),
    "gesture-e3": (1_575_200, 223_200),
    "gesture-e4": (3_176_448, 408_768),
}


@pytest.mark.parametrize("recipe", TABLE_III)
def test_built_networks_have_the_parameters_of_table_iii(recipe):
    assert parameter_counts(GestureNet.from_recipe(recipe).outline(11), 11) == TABLE_III[recipe]


def test_a_shared_kernel_counts_once_and_is_always_active():
    layers = Layer("input", (6, 6, 1)), Layer("s1", (4, 4, 2), Neuron(10))
    network = Network(layers, (Convolution("input", "s1", np.ones((3, 3, 1, 2))),))
    assert parameter_counts(network, 3) == (18 + 32 * 3,) * 2
