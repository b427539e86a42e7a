import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import random_network
from scipy.signal import correlate2d

from spinnhmax.errors import InputError
from spinnhmax.network import Convolution, Layer, Local, Network, Neuron, Sparse, Spikes
from spinnhmax.network.fixed_point import Constants, board_units, quantise

SOURCE, TARGET = Layer("in", (6, 7, 1)), Layer("out", (3, 4, 1), Neuron(10))


@pytest.mark.parametrize("kind", [Convolution, Local])
def test_windows_correlate_as_scipy_does(kind):
    rng = np.random.default_rng(0)
    kernel, picture = rng.normal(size=(3, 2)), rng.normal(size=(6, 7))
    weights = np.broadcast_to(
        kernel[..., None, None], (3, 4, 3, 2, 1, 1)[2 * (kind is Convolution) :]
    )
    network = Network((SOURCE, TARGET), (kind("in", "out", weights, stride=2, padding=1),))
    expected = correlate2d(np.pad(picture, 1), kernel, "valid")[::2, ::2]
    assert np.allclose(picture.ravel() @ network.matrix(network.connections[0]), expected.ravel())


@given(st.integers(0, 10**6))
def test_rounded_weights_are_close_and_no_sum_of_them_saturates(seed):
    network = random_network(seed)
    synapses = quantise(network, "layer2")
    step = synapses.step / board_units(network["layer2"].neuron)
    for rounded, link in zip(synapses.connections, network.incoming("layer2"), strict=True):
        assert abs(rounded.weights * step - link.weights).max(initial=0) <= step / 2 + 1e-9
    dense = np.concatenate([network.matrix(k).toarray() for k in synapses.connections]).astype(int)
    assert (
        synapses.may_saturate
        or max(np.maximum(sign * dense, 0).sum(0).max() for sign in (1, -1)) < 2**15
    )


@given(st.floats(1, 1000))
def test_decay_factors_are_exponentials(tau):
    constants = Constants.of(Neuron(tau, tau))
    assert constants.leak / 2**15 == pytest.approx(np.exp(-1 / tau), abs=1e-4)
    assert constants.decay / 2**32 == pytest.approx(np.exp(-1 / tau), abs=1e-4)


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (lambda: Convolution("in", "out", np.ones((3, 3, 2, 1))), "shape"),
        (lambda: Convolution("in", "gone", np.ones((3, 3, 1, 1))), "no layer gone"),
        (lambda: Convolution("out", "in", np.ones((3, 3, 1, 1))), "ends on the input"),
        (lambda: Convolution("in", "out", np.ones((3, 3, 1, 1)), delay=0), "delay"),
        (lambda: Convolution("in", "out", np.full((3, 3, 1, 1), np.nan)), "not finite"),
        (lambda: Sparse.of("in", "out", np.ones((42, 13))), "do not fit"),
    ],
)
def test_faulty_connections_are_named(link, message):
    with pytest.raises(InputError, match=message):
        Network((SOURCE, TARGET), (link(),))


def test_weights_beyond_the_firmware_s_range_name_the_layer():
    network = Network(
        (SOURCE, TARGET), (Convolution("in", "out", np.full((3, 2, 1, 1), 1e9), 2, 1),)
    )
    with pytest.raises(InputError, match="layer out"):
        quantise(network, "out")


def test_spikes_are_sorted_merged_binned_and_compared():
    spikes = Spikes.of([3, 0, 3, 9, 2], [1, 2, 1, 0, 0], size=3, duration=4)
    assert (spikes.tick.tolist(), spikes.neuron.tolist()) == ([0, 2, 3], [2, 0, 1])
    assert spikes.counts(2).tolist() == [[0, 0, 1], [1, 1, 0]]
    assert spikes.differences(Spikes.of([0, 1], [2, 0], 3, 4)) == 3
