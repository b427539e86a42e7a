"""The peers must do the same work as `fast`; nothing here is timed."""

import os
from importlib.util import find_spec

import pytest
from networks import noise, random_network

from spinnhmax.backends.fast import Fast
from spinnhmax.bench import peers
from spinnhmax.errors import InputError
from spinnhmax.network import Layer, Network, Neuron
from spinnhmax.parallel.sandbox import Sandbox


@pytest.mark.parametrize(
    ("library", "peer", "more"),
    [("nest", peers.native_nest, ()), ("brian2", peers.brian2, (os.environ["PATH"],))],
)
def test_peers_fire_about_as_often_as_fast(library, peer, more):
    if find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    network = random_network(1, delays=(1, 2, 4))
    inputs = noise(network, 500, seed=0)
    (activity,) = Fast().run(network, [inputs], network.names[1:])
    with Sandbox(library) as sandbox:
        _, spikes = sandbox.call(peer, network, inputs, *more)
    assert spikes == pytest.approx(sum(map(len, activity.values())), rel=0.2)
    assert spikes > 1000


@pytest.mark.parametrize(
    "neuron", [Neuron(20, bias=0.1), Neuron(20, subtract=True), Neuron([10, 20]), Neuron(20, cm=1)]
)
def test_peers_refuse_what_they_would_run_differently(neuron):
    with pytest.raises(InputError, match="only the kinds"):
        peers.check_plain(Network([Layer("cells", 2, neuron)]))
