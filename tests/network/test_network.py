"""The description: what it means, what it refuses, and that it cannot change."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from networks import FEATURES, noise, random_network
from scipy import stats
from scipy.signal import correlate2d

from spinnhmax.backends.fast import Fast
from spinnhmax.errors import InputError
from spinnhmax.network import Convolution, Layer, Local, Network, Neuron, Poisson, Sparse, Spikes

SOURCE, TARGET = Layer("in", (6, 7, 1)), Layer("out", (4, 5, 1), Neuron(10))
KERNEL = np.ones((3, 3, 1, 1))


@pytest.mark.parametrize("kind", [Convolution, Local])
def test_windows_correlate_as_scipy_does(kind):
    rng = np.random.default_rng(0)
    kernel, picture = rng.normal(size=(3, 2, 2, 6)), rng.normal(size=(9, 8, 4))
    padded, spread = np.pad(picture, [(1, 0), (2, 1), (0, 0)]), np.zeros((5, 4, 2, 6))
    spread[::2, ::3] = kernel
    channels = [
        sum(
            correlate2d(padded[..., out // 3 * 2 + at], spread[..., at, out], "valid")
            for at in (0, 1)
        )
        for out in range(6)
    ]
    expected = np.stack(channels, -1)[::1, ::2]
    weights = np.broadcast_to(kernel, (*expected.shape[: 2 * (kind is Local)], *kernel.shape))
    link = kind("in", "out", weights, (1, 2), ((1, 0), (2, 1)), dilation=(2, 3), groups=2)
    network = Network((Layer("in", picture.shape), Layer("out", expected.shape, Neuron(9))), [link])
    for same in link, link.plain():
        np.testing.assert_allclose(picture.ravel() @ network.matrix(same), expected.ravel())


def test_listed_synapses_keep_their_repeats_and_delays():
    link = Sparse.listed(
        "in", "out", [5, 0, 5, 2], [1, 3, 1, 0], [1, 2, 3, 0], [4, 5, 6, 7], size=42
    )
    synapses = Network((SOURCE, TARGET), [link]).synapses(link)
    assert np.transpose(synapses).tolist() == [[0, 3, 2, 5], [5, 1, 1, 4], [5, 1, 3, 6]]
    dense = Sparse.of("in", "out", [[0, 1], [2, 3]], delay=[[9, 2], [3, 4]])
    assert dense.delay.tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("given", "kept"), [(5, (1, 1, 5)), ((4, 3), (4, 3, 1)), ([2, 3, 4, 5], (6, 4, 5))]
)
def test_any_shape_keeps_the_order_of_its_neurons(given, kept):
    values = 1.0 + np.arange(np.prod(given))
    layer = Layer("a", given, Neuron(values.reshape(given)), values)
    for same in layer, replace(layer, name="b"):
        assert same.shape == kept
        assert same.thresholds.tolist() == same.each(same.neuron.tau_m).tolist() == values.tolist()


def connected(link):
    return Network((SOURCE, TARGET), (link,))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: connected(Convolution("in", "out", np.ones((3, 3, 2, 1)))), "need .3, 3, 1, 1."),
        (lambda: connected(Convolution("in", "gone", KERNEL)), "no layer gone"),
        (lambda: connected(Convolution("out", "in", KERNEL)), "ends on the input"),
        (lambda: connected(Convolution("in", "out", KERNEL, padding=1)), r"into \(6, 7, 1\)"),
        (lambda: connected(Convolution("in", "out", KERNEL, stride=2)), r"into \(2, 3, 1\)"),
        (lambda: connected(Convolution("in", "out", np.ones((9, 9, 1, 1)))), r"into \(0, 0, 1\)"),
        (lambda: connected(Sparse.of("in", "out", np.ones((42, 21)))), "do not fit"),
        (lambda: connected(Sparse.of("in", "out", np.ones((41, 20)))), "do not fit"),
        (lambda: Convolution("in", "out", KERNEL, padding=-1), "in to out: its padding"),
        (lambda: Convolution("in", "out", KERNEL, stride=1.5), "stride must be whole"),
        (lambda: Convolution("in", "out", KERNEL, stride=10**9), "stride must be whole"),
        (lambda: Convolution("in", "out", np.ones((3, 3))), "need 4 axes"),
        (lambda: Convolution("in", "out", KERNEL, delay=0), "delay"),
        (lambda: Convolution("in", "out", KERNEL * np.nan), "not finite"),
        (lambda: Convolution("in", "out", KERNEL * 1j), "real numbers"),
        (lambda: Sparse("in", "out", [1.0], [-1], [0, 1]), "targets"),
        (lambda: Sparse("in", "out", [1.0], [0], [0, 1], delay=[1, 2]), "one delay"),
        (lambda: Sparse.listed("in", "out", [3], [0], 1, size=3), "sources"),
        (lambda: Layer("a", (10**6, 10**6, 2)), "layer a: .* more than"),
        (lambda: Layer("a", (0, 3, 1)), "empty shape"),
        (lambda: Layer("a", (2.5, 3, 1)), "whole"),
        (lambda: Layer("a", 3, Neuron(10), np.nan), "NaN"),
        (lambda: Layer("a", 3, Neuron(10), 0), "above v_reset"),
        (lambda: Layer("a", 3, Neuron([10, 20])), "tau_m has shape"),
        (lambda: Layer("a", 3, Poisson(5)), "must be a Neuron"),
        (lambda: Neuron(-1), "tau_m"),
        (lambda: Neuron([10, np.inf]), "whole layer"),
        (lambda: Neuron(10, [0, 2]), "tau_syn"),
        (lambda: Neuron(10, v_rest=np.inf), "finite"),
        (lambda: Neuron(10, e_rev=(0, -70)), "tau_syn"),
        (lambda: Neuron(10, floor=True), "floor"),
        (lambda: Neuron(10, 2, subtract=True), "subtract"),
        (lambda: Poisson(-1), "rate"),
        (lambda: Network([Layer("a", 1, poisson=Poisson(1e6))]), "at most 100,000 Hz"),
        (lambda: Network([SOURCE], tick_ms=1 / 3), "whole microseconds"),
        (lambda: Network([SOURCE, SOURCE]), "names must differ"),
        (lambda: Spikes.of([0], [3], 3, 5), "0 to 2, not 3"),
        (lambda: Spikes.of([1], [-1], 3, 5), "0 to 2, not -1"),
        (lambda: Spikes.of([0.5], [1], 3, 5), "whole"),
        (lambda: Spikes.of([np.nan], [1], 3, 5), "whole"),
        (lambda: Spikes.of([0, 1], [1], 3, 5), "do not pair"),
        (lambda: Network([SOURCE]).stimulus(Spikes.of([0], [5], 6, 3)), "42 inputs"),
        (lambda: Network([SOURCE]).stimulus(10), "the spikes of in"),
        (lambda: Network([TARGET]).stimulus(Spikes.of([], [], 6, 3)), "a duration"),
    ],
)
def test_faults_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_changing_an_array_afterwards_changes_nothing():
    weights, thresholds = np.full((1, 1), 2.0), np.ones(1)
    view = weights.view()
    view.flags.writeable = False
    layers = [Layer("in", 1), Layer("out", 1, Neuron(10), thresholds)]
    network = Network(layers, [Convolution("in", "out", view[None, None])])
    weights[:], thresholds[:] = 0, 100
    layers.clear()
    [activity] = Fast().run(network, [Spikes.of([0], [0], 1, 3)], ["out"])
    assert activity["out"].tick.tolist() == [1]
    for same in network, copy.deepcopy(network), pickle.loads(pickle.dumps(network)):
        for array in same.connections[0].weights, same["out"].threshold:
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True


def test_a_cut_across_skip_connections_gives_the_same_spikes():
    network = random_network(4, features=["inputs", "poisson", "tick"])
    stimulus = noise(network, 60, 0)
    [whole] = Fast().run(network, [stimulus], network.names)
    cut = network.between("layer1")
    assert cut.names == ["layer1", "input", "line", "volume", "uneven", "layer2"]
    [part] = Fast().run(cut, [{name: whole[name] for name in cut.names[:4]}], ["layer2"])
    assert len(part["layer2"]) > 20
    assert part["layer2"].differences(whole["layer2"]) == 0


def test_a_copy_has_equal_neurons():
    network = random_network(0, features=FEATURES)
    neurons = [[layer.neuron for layer in n.neural] for n in (network, copy.deepcopy(network))]
    assert neurons[0] == neurons[1] != neurons[1][::-1]


def test_spikes_are_sorted_merged_binned_and_compared():
    given = {"tick": [3, 0, 3, 9, 2], "neuron": [1, 2, 1, 0, 0], "size": 3, "duration": 4}
    spikes = Spikes.of(**given)
    assert (spikes.tick.tolist(), spikes.neuron.tolist()) == ([0, 2, 3], [2, 0, 1])
    assert spikes.counts(2).tolist() == [[0, 0, 1], [1, 1, 0]]
    assert spikes.differences(Spikes.of([0, 1], [2, 0], 3, 4)) == 3
    assert spikes.differences(Spikes.of(**given, repeats=True)) == 1


def poisson_counts(poisson, size=200, duration=1000, name="a"):
    network = Network([Layer(name, size, poisson=poisson)], tick_ms=0.1)
    return network.stimulus(duration)[name].counts(duration)


@pytest.mark.parametrize("mean", [0.01, 2, 100])
def test_poisson_counts_are_independent_and_have_poisson_s_distribution(mean):
    counts = poisson_counts(Poisson(mean * 1e4, seed=1), size=100)
    seen = np.bincount(counts.ravel()).cumsum() / counts.size
    limit = 2 / np.sqrt(counts.size)
    assert np.abs(seen - stats.poisson.cdf(np.arange(len(seen)), mean)).max() < limit
    other = poisson_counts(Poisson(mean * 1e4, seed=2), size=100)
    renamed = poisson_counts(Poisson(mean * 1e4, seed=1), size=100, name="b")
    for shifted in np.roll(counts, 1, 0), np.roll(counts, 1, 1), other, renamed:
        assert abs(np.corrcoef(counts.ravel(), shifted.ravel())[0, 1]) < 2 * limit


def test_each_poisson_input_has_its_own_rate_and_window():
    counts = poisson_counts(Poisson([0, 1e5, 5e5], start=[0, 10, 20], stop=[99, 510, np.inf]), 3)
    np.testing.assert_allclose(counts.sum(0), [0, 5000, 49_000], rtol=0.05)
    assert np.flatnonzero(counts[:, 1])[[0, -1]].tolist() == [10, 509]
