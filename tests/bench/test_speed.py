"""The peers must do the same work as `fast`; nothing here is timed."""

import os
import subprocess
from functools import partial
from importlib.util import find_spec

import pytest
from networks import noise, random_network

from spinnhmax.backends.fast import Fast
from spinnhmax.bench import peers
from spinnhmax.errors import InputError
from spinnhmax.network import Layer, Network, Neuron
from spinnhmax.parallel.sandbox import Sandbox

STANDARD_HEADERS = "algorithm", "cmath", "fstream", "iostream", "map", "random", "set", "vector"


def quickly_compiled(folder):
    """Brian2 with no optimiser, and with the headers that all its files share compiled once."""
    header, flags = folder / "standard.h", ["-w", "-std=c++11"]
    header.write_text("".join(f"#include <{name}>\n" for name in STANDARD_HEADERS))
    subprocess.run(["g++", *flags, "-x", "c++-header", header], check=True)
    return partial(peers.brian2, path=os.environ["PATH"], flags=[*flags, f"-include{header}"])


@pytest.mark.parametrize("library", ["nest", "brian2"])
def test_peers_fire_about_as_often_as_fast(library, tmp_path):
    if find_spec(library) is None:
        pytest.skip(f"{library} is not installed")
    peer = quickly_compiled(tmp_path) if library == "brian2" else peers.native_nest
    network = random_network(1, delays=(1, 2, 4))
    inputs = noise(network, 500, seed=0)
    (activity,) = Fast().run(network, [inputs], network.names[1:])
    with Sandbox(library) as sandbox:
        _, spikes = sandbox.call(peer, network, inputs)
    assert spikes == pytest.approx(sum(map(len, activity.values())), rel=0.2)
    assert spikes > 1000


@pytest.mark.parametrize(
    "neuron", [Neuron(20, bias=0.1), Neuron(20, subtract=True), Neuron([10, 20]), Neuron(20, cm=1)]
)
def test_peers_refuse_what_they_would_run_differently(neuron):
    with pytest.raises(InputError, match="only the kinds"):
        peers.check_plain(Network([Layer("cells", 2, neuron)]))
