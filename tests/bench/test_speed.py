"""The peers must do the same work as `fast`; nothing here is timed."""

import os
from importlib.util import find_spec

import pytest
from networks import noise, random_network

from spinnhmax.backends.fast import Fast
from spinnhmax.bench import peers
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
