import json
import subprocess
import sys

import numpy as np
import pytest
from joblib import parallel_config
from joblib.parallel import ThreadingBackend
from networks import CELLS, noise, random_network
from plans import convolutional, random_plan

from spinnhmax.backends import nest
from spinnhmax.backends.fast import Fast
from spinnhmax.bench.agreement import agreement
from spinnhmax.errors import BackendError
from spinnhmax.lowering.lower import lower
from spinnhmax.network import Layer, Network, Neuron, Sparse, Spikes
from spinnhmax.parallel.sandbox import Sandbox


def test_a_missing_nest_is_named(monkeypatch):
    monkeypatch.setattr(nest, "find_spec", lambda name: None)
    network = random_network(0)
    with pytest.raises(BackendError, match="pip install nest-simulator"):
        next(nest.Nest().run(network, [noise(network, 5, 0)], ["input"]))


class LargeCluster(ThreadingBackend):
    def effective_n_jobs(self, n_jobs):
        return 64


@pytest.mark.usefixtures("needs_nest")
def test_workers_give_each_recording_its_own_spikes_in_order():
    layers = Layer("input", 19), Layer("output", 19, Neuron(tau_m=20))
    network = Network(layers, [Sparse.of("input", "output", 2 * np.eye(19))])
    inputs = [Spikes.of([number], [number], 19, number + 5) for number in range(19)]
    backend = nest.Nest(jobs=2)
    assert [backend._workers(network, count) for count in (1, 7, 19)] == [1, 1, 2]
    with parallel_config(backend=LargeCluster()):
        assert backend._workers(network, 1000) == 2
    outputs = [activity["output"] for activity in backend.run(network, inputs, ["output"])]
    assert [(s.tick.tolist(), s.neuron.tolist(), s.duration) for s in outputs] == [
        ([number + 1], [number], number + 5) for number in range(19)
    ]


@pytest.mark.usefixtures("needs_nest")
def test_any_blueprint_spikes_on_the_ticks_of_fast():
    """Floating point tips a few near ties the other way, and nothing more."""
    feed_forward = random_network(3, CELLS[:2] * 2, loop_delays=())
    recurrent = random_network(2, CELLS[:2] * 2, loop_delays=(2, 5))
    cases = [(feed_forward, random_plan(feed_forward, 0)), (recurrent, None), convolutional(0)]
    with Sandbox("pyNN.nest") as sandbox:
        for network, plan in cases:
            spikes, names = noise(network, 100, 1), network.names[1:]
            sandbox.create(nest._Session, lower(network, plan), names, ())
            [played], _ = sandbox.call("play", [(100, {"input": (spikes.tick, spikes.neuron)})])
            [expected] = Fast().run(network, [spikes], names)
            for name, wanted in expected.items():
                differences = wanted.differences(Spikes.of(*played.spikes[name], wanted.size, 100))
                assert len(wanted) > 10 and differences <= 0.02 * len(wanted), name


@pytest.mark.usefixtures("needs_nest")
def test_order_does_not_matter_and_conductances_keep_their_rates():
    network = random_network(0)
    inputs = [noise(network, 60 + seed, seed, rate=0.15) for seed in range(5)]
    played = list(nest.Nest().run(network, inputs + inputs[::-1], network.names))
    expected = list(Fast().run(network, inputs, network.names))
    for name in network.names:
        assert not any(
            a[name].differences(b[name]) for a, b in zip(played, played[::-1], strict=True)
        )
        total = sum(len(activity[name]) for activity in expected)
        assert sum(len(a[name]) for a in played[:5]) == pytest.approx(total, rel=0.06)


@pytest.mark.usefixtures("needs_nest")
def test_every_feature_agrees_as_closely_as_the_plain_cells(caplog):
    """A slip of one tick, or of 1% in a weight or a bias, would show in the voltages."""
    results = agreement(nest.Nest(rounded=True), recordings=2, ticks=80)
    assert caplog.text.count("/first") == 1  # the one loop that is too short
    for feature, measured in results.items():
        if feature in ("conductances", "loop of 1 tick, decaying currents"):
            assert abs(measured.count) < 0.06, feature
            continue
        assert abs(measured.count) < 0.005 and measured.voltage < 0.002, feature
        # In a loop, one spike that tips the other way changes all that follows.
        assert measured.first < 0.05 or feature.startswith("loop"), feature


@pytest.mark.usefixtures("needs_nest")
def test_by_default_nest_does_not_share_the_board_s_rounding():
    """Room for the strong synapses, which never fire, rounds the weak ones to nothing."""
    weights = np.r_[np.full((1000, 1), 1.0), np.full((1000, 1), 0.01)]
    layers = Layer("input", 2000), Layer("sum", 1, Neuron(20), threshold=9.5, peak=np.inf)
    network = Network(layers, (Sparse.of("input", "sum", weights),))
    weak = Spikes.of(0, np.arange(1000, 2000), 2000, 3)
    backends = nest.Nest(), nest.Nest(rounded=True), Fast()
    counts = [len(next(backend.run(network, [weak], ["sum"]))["sum"]) for backend in backends]
    assert counts == [1, 0, 0]


@pytest.mark.usefixtures("needs_nest")
def test_a_loop_through_two_layers_keeps_its_time_if_one_delay_has_room():
    """The way back takes one tick onto a decaying current, so the first layer must trail."""
    layers = Layer("input", 1), *(Layer(name, 1, Neuron(2, 0.2), 0.9) for name in "ab")
    hops = ("input", "a", 3), ("a", "b", 4), ("b", "a", 1)
    network = Network(layers, tuple(Sparse.of(a, b, [[1.0]], delay) for a, b, delay in hops))
    [activity] = nest.Nest().run(network, [Spikes.of(0, 0, 1, 20)], ["a"])
    assert activity["a"].tick.tolist() == [3, 8, 13, 18]


OWN_SCRIPT = """
import json
import pyNN.nest as sim
from spinnhmax.lowering.lower import to_pynn
from spinnhmax.network import Layer, Network, Neuron, Sparse

network = Network((Layer("input", (1, 2, 1)),))
link = Sparse.of("input", "out", [[2, -1], [0, 2]], delay=3)
network = network.add(Layer("out", (1, 2, 1), Neuron(20)), link)
sim.setup(timestep=1.0, spike_precision="on_grid")
populations, projections, lags = to_pynn(network, sim)
populations["input"].set(spike_times=[[10.0], [200.0]])
populations["out"].record("spikes")
sim.run(250)
trains = populations["out"].get_data().segments[0].spiketrains
print(json.dumps([[t.magnitude.tolist() for t in trains], [len(p) for p in projections], lags]))
"""


@pytest.mark.usefixtures("needs_nest")
def test_to_pynn_serves_a_script_of_one_s_own(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))  # or PyNN tries to compile its extension
    command = [sys.executable, "-c", OWN_SCRIPT]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    trains, sizes, lags = json.loads(output.stdout.splitlines()[-1])
    assert (trains, sizes, lags) == ([[13], [203]], [2, 1], {"input": 0, "out": 0})
