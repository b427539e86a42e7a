from importlib.util import find_spec

import pytest
from networks import CELLS, noise, random_network

from spinnhmax.backends.fast import Simulation
from spinnhmax.bench import ordinary
from spinnhmax.parallel.sandbox import Sandbox


@pytest.mark.skipif(find_spec("nest") is None, reason="NEST is not installed")
def test_the_script_is_the_same_network():
    with Sandbox("pyNN.nest") as sandbox:
        for cell in CELLS:
            network = random_network(1, (cell,), delays=(1,), loop_delays=())
            spikes = noise(network, 400, 0)
            expected = len(Simulation(network).advance(spikes).activity(["layer0"])["layer0"])
            _, count = sandbox.call(ordinary.on_nest, network, spikes)
            assert expected > 100 and count == pytest.approx(expected, rel=0.25), cell
