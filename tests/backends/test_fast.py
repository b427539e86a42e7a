"""`fast` against a plain simulator, and the ways to feed and change a run."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import CELLS, FEATURES, noise, random_network, random_neuron
from plain_simulator import plain_simulation

from spinnhmax.backends import open_backend
from spinnhmax.backends.fast import Fast, Simulation, caching, kernel, tables, with_room
from spinnhmax.errors import InputError
from spinnhmax.network import Convolution, Layer, Network, Neuron, Poisson, Sparse, Spikes
from spinnhmax.network.cells import realise
from spinnhmax.network.fixed_point import LARGEST_SUM


def neural(network):
    return [layer.name for layer in network.neural]


def assert_same(activity, expected):
    for name, spikes in expected.items():
        assert activity[name].differences(spikes) == 0, name
        np.testing.assert_array_equal(activity[name].voltages, spikes.voltages, name)


def until(stimulus, stop):
    if isinstance(stimulus, Spikes):
        return replace(stimulus, duration=stop)
    return {name: until(spikes, stop) for name, spikes in stimulus.items()}


@settings(max_examples=50)
@given(st.integers(0, 10**6), st.sets(st.sampled_from(FEATURES)), st.booleans())
def test_vector_kernel_matches_a_plain_simulation(seed, features, repeats):
    network = random_network(seed, features=features)
    stimulus = noise(network, 50, seed, repeats=repeats)
    [activity] = Fast().run(network, [stimulus], network.names, neural(network))
    assert sum(len(activity[name]) for name in neural(network)) > 0
    assert_same(activity, plain_simulation(with_room(network, [stimulus]), stimulus))


@pytest.mark.parametrize("tau_refrac", [0, 30])
@pytest.mark.parametrize("cell", CELLS)
def test_skipping_quiet_parts_of_a_large_layer_changes_nothing(cell, tau_refrac):
    """Bursts come far apart, so that blocks settle and must wake; the last block is part-full."""
    rng = np.random.default_rng(1)
    neuron = replace(random_neuron(rng, cell), tau_m=5, tau_refrac=tau_refrac)
    layers = Layer("input", (23, 23, 1)), Layer("wide", (23, 23, 5), neuron, neuron.v_rest + 1)
    weights = rng.normal(0.5, 1, (3, 3, 1, 5))
    network = Network(layers, [Convolution("input", "wide", weights, padding=1)])
    ticks = np.repeat([0, 1, 200, 201, 230, 450], 4)
    sources = np.concatenate([[0, 1, 2, 3] * 2, rng.permutation(529)[:12], [525, 526, 527, 528]])
    stimulus = Spikes.of(ticks, sources, 529, 500)
    simulation = Simulation(network, ["wide"]).advance(stimulus)
    assert simulation._compiled.program.layers[1]["plain"]
    activity = simulation.activity(network.names)
    assert set(activity["wide"].neuron // 1024) == {0, 1, 2}
    assert np.array_equal(*activity["wide"].voltages[[198, 199]])
    assert_same(activity, plain_simulation(network, stimulus))


def assert_plain_simulation(network, stimulus):
    """Hold a run to the plain simulator, and return its program."""
    simulation = Simulation(network, neural(network)).advance(stimulus)
    expected = plain_simulation(simulation.network, stimulus)
    assert any(np.ptp(expected[name].voltages) for name in neural(network))
    assert_same(simulation.activity(network.names), expected)
    return simulation._compiled.program


@pytest.mark.parametrize(
    ("reach", "density", "levels", "form", "bits"),
    [
        (301, 0.3, 15, tables.ROWS_OF_WEIGHTS, 4),
        (301, 0.3, 16, tables.ROWS_OF_WEIGHTS, 8),
        (301, 0.3, 255, tables.ROWS_OF_WEIGHTS, 8),
        (301, 0.3, 256, tables.ROWS_OF_WEIGHTS, 16),
        (50, 0.5, 255, tables.PIECES, 8),
        (50, 0.5, 256, tables.PIECES, 16),
        (301, 0.02, 256, tables.SCATTERED, 0),
    ],
)
def test_weights_of_each_layout_and_width_are_added_whole(reach, density, levels, form, bits):
    """More sources fire on a tick than are added at a time."""
    rng = np.random.default_rng(levels)
    layers = Layer("input", 90), Layer("output", 301, Neuron(tau_m=20), peak=1)
    step = realise(Network(layers, [Sparse.of("input", "output", np.eye(90, 301) / 9)]), "output")
    whole = rng.integers(0, levels + 1, (90, 301)) * (rng.random((90, 301)) < density)
    whole[:, : 301 - reach], whole[5], whole[0, -1] = 0, 0, levels
    unit = 1 / 9 / step.connections[0].weights[0]
    network = Network(layers, [Sparse.of("input", "output", whole * unit)])
    program = assert_plain_simulation(network, noise(network, 30, 0, 0.5))
    assert program.links[["form", "bits"]].tolist() == [(form, bits)]


@pytest.mark.parametrize("shuffled", [False, True])
def test_dense_synapses_may_be_doubled_and_in_any_order(shuffled):
    rng = np.random.default_rng(2)
    targets = np.tile(np.sort(np.append(np.arange(128), 40)), (6, 1))
    targets = rng.permuted(targets, axis=1) if shuffled else targets
    weights, starts = rng.normal(0.05, 0.1, targets.size), np.arange(7) * 129
    layers = Layer("input", 6), Layer("output", 128, Neuron(tau_m=20))
    network = Network(layers, [Sparse("input", "output", weights, targets.ravel(), starts)])
    assert_plain_simulation(network, noise(network, 30, 0, 0.5))


@pytest.mark.parametrize("seed", range(12))
def test_convolutions_of_any_geometry_share_their_pieces_rightly(seed):
    rng = np.random.default_rng(seed)
    shape, kernel = rng.integers(7, 14, 2), rng.integers(1, 7, 2)
    stride, channels = rng.integers(1, 4, 2), rng.choice([1, 3, 7, 16, 49], 2)
    padding = rng.integers(0, kernel)
    targets = (shape + 2 * padding - kernel) // stride + 1
    weights = rng.normal(0, 0.2, (*kernel, *channels)) * (rng.random(channels) < 0.8)
    weights[0, 0, 0, 0] = 0.3
    source = Layer("input", (*shape.tolist(), int(channels[0])))
    neuron = Neuron(tau_m=20, tau_syn=seed % 2 * 3)
    layer = Layer("output", (*targets.tolist(), int(channels[1])), neuron)
    steps = {"stride": tuple(stride.tolist()), "padding": tuple(padding.tolist())}
    network = Network([source, layer], [Convolution("input", "output", weights, **steps)])
    assert_plain_simulation(network, noise(network, 8, seed, 0.3))


@pytest.mark.parametrize("cell", CELLS)
def test_the_quick_update_notices_sums_that_overflow_though_they_cancel(cell):
    neuron = replace(random_neuron(np.random.default_rng(1), cell), tau_m=20)
    layers = Layer("input", 40), Layer("output", 3, neuron, neuron.v_rest + 1, peak=0.25)
    weights = np.outer(np.repeat([0.2, -0.2], 20), [1, 0.5, 0.1])
    network = Network(layers, [Sparse.of("input", "output", weights)])
    burst = Spikes.of([0] + [2] * 40, [0, *range(40)], 40, 9)
    assert assert_plain_simulation(network, burst).layers[1]["plain"]
    before, after = (
        20 * int(realise(each, "output").connections[0].weights.max())
        for each in (network, with_room(network, [burst]))
    )
    assert after <= LARGEST_SUM < before


@pytest.mark.parametrize("features", [(), FEATURES])
def test_feeding_in_pieces_and_any_number_of_workers_give_the_same_spikes(features):
    network = random_network(7, features=features)
    inputs = [noise(network, 30 + n, n, 0.2) for n in range(10)]
    record = network.names, neural(network)
    alone, shared = (list(Fast(jobs).run(network, inputs, *record)) for jobs in (1, 3))
    assert sum(len(run["layer2"]) for run in alone) > 100
    for stimulus, one, other in zip(inputs, alone, shared, strict=True):
        simulation = Simulation(with_room(network, [stimulus]), neural(network))
        for stop in 1, 7, 8, 3, network.duration(stimulus):
            simulation.advance(until(stimulus, stop))
        assert_same(simulation.activity(network.names), one)
        assert_same(other, one)


def test_switching_to_an_equal_network_keeps_the_state_and_the_spikes_under_way():
    network = random_network(2, features=FEATURES)
    stimulus = noise(network, 70, 0)
    network = with_room(network, [stimulus])
    simulation = Simulation(network, neural(network))
    for stop in 3, 20, 21, 70:
        simulation.advance(until(stimulus, stop)).switch(replace(network))
    assert_same(simulation.activity(network.names), plain_simulation(network, stimulus))


def clock(bias, subtract=False):
    return Network([Layer("clock", 2, Neuron(np.inf, bias=bias, subtract=subtract))])


def test_a_run_goes_on_with_a_new_bias_and_new_voltages():
    simulation = Simulation(clock(0.25), {"clock": [1]}).advance(2)
    simulation.switch(clock(0.125))
    simulation.advance(4).set_voltages("clock", [-0.5, 0.875])
    spikes = simulation.advance(6).activity(["clock"], since=1)["clock"]
    assert spikes.voltages.ravel().tolist() == [0.5, 0.625, 0.75, 0, 0.125]
    assert (spikes.tick.tolist(), spikes.neuron.tolist()) == ([4], [1])
    assert simulation.voltages("clock").tolist() == [-0.25, 0.125]
    with pytest.raises(InputError, match="same layers"):
        simulation.switch(Network([Layer("clock", 3, Neuron(10))]))


def test_a_subtracting_neuron_keeps_its_voltage_when_its_bias_changes():
    simulation = Simulation(clock(0.25, subtract=True)).advance(2)
    simulation.switch(clock(0.125, subtract=True))
    assert simulation.advance(4).voltages("clock") == pytest.approx([0.75, 0.75], abs=1e-3)
    with pytest.raises(InputError, match="cannot be set"):
        simulation.set_voltages("clock", 0)


def test_a_new_poisson_rate_leaves_the_past_alone():
    def driven(rate):
        layers = Layer("drive", 40, poisson=Poisson(rate)), Layer("sum", 1, Neuron(np.inf), 1024)
        return Network(layers, [Sparse.of("drive", "sum", np.ones((40, 1)), delay=5)])

    simulation = Simulation(driven(300)).advance(30)
    before = simulation.activity(["drive"])["drive"]
    simulation.switch(driven(0))
    assert simulation.advance(60).activity(["drive"])["drive"].differences(before) == 0
    assert simulation.voltages("sum").tolist() == [len(before)]


def test_synaptic_inputs_are_recorded_from_when_they_are_asked_for():
    layers = Layer("input", 1), Layer("cell", 2, Neuron(20, 5, tau_syn_inh=10, cm=1), np.inf)
    network = Network(layers, [Sparse.of("input", "cell", [[2.0, -1.0]])])
    simulation = Simulation(network).advance(Spikes.of([0], [0], 1, 3))
    simulation.trace(["cell"], synaptic=True)
    exc, inh = simulation.advance(Spikes.of([], [], 1, 20)).synaptic_inputs("cell")
    assert np.isnan(exc[:3]).all()
    for currents, weight, tau in (exc[3:, 0], 2, 5), (inh[3:, 1], 1, 10):
        expected = weight * tau * -np.expm1(-1 / tau) * np.exp(-np.arange(2, 19) / tau)
        np.testing.assert_allclose(currents, expected, atol=1e-3)


def test_no_spike_is_lost_when_every_neuron_fires_on_every_tick():
    layers = Layer("in", (30, 30, 1)), Layer("out", (30, 30, 1), Neuron(10))
    network = Network(layers, (Convolution("in", "out", np.full((1, 1, 1, 1), 2.0)),))
    [activity] = Fast().run(network, [noise(network, 300, 0, rate=1)], ["out"])
    assert len(activity["out"]) == 900 * 299


def test_a_dense_burst_of_byte_sized_weights_matches_a_plain_simulation():
    rng = np.random.default_rng(0)
    weights = rng.uniform(-0.8, 1, (600, 900)) * (rng.random((600, 900)) < 0.02) / 8
    weights[:, 0] = 0.1  # one neuron's large sum makes every weight a small number
    layers = Layer("input", 600), Layer("a", 900, Neuron(10, 2), 0.5)
    network = Network(layers, (Sparse.of("input", "a", weights),))
    assert abs(realise(network, "a").connections[0].weights).max() < 256
    stimulus = noise(network, 40, 0, rate=0.9)
    [activity] = Fast().run(network, [stimulus], ["input"], ["a"])
    assert len(activity["a"]) > 1000
    assert_same(activity, plain_simulation(network, stimulus))


def test_unknown_back_end_lists_the_choices():
    with pytest.raises(InputError, match="fast, nest, spinnaker"):
        open_backend("brian")


def test_the_kernel_s_cache_is_named_after_the_files_that_it_takes_code_from(tmp_path):
    assert "lanes.py" in [path.name for path in caching.SOURCES]
    assert (
        caching.digest(caching.SOURCES) in Path(kernel.advance._cache._cache_file._index_path).name
    )
    (edited := tmp_path / "lanes.py").write_bytes(caching.SOURCES[0].read_bytes() + b"#")
    assert caching.digest((edited, *caching.SOURCES[1:])) != caching.digest(caching.SOURCES)
