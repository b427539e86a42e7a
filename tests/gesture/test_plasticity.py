from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinnhmax.gesture.csnn import MEAN_WEIGHT, NEURON, Csnn
from spinnhmax.gesture.plasticity import FROZEN, Block, Rule
from spinnhmax.network import Layer, Network, Neuron, Spikes
from spinnhmax.training.calibration import respond

PROBE = 0.5
"""The first weight of the synapse under test."""


def pair(pre, post, weight=PROBE, rule=None):
    """Make spikes reach a synapse on ticks `pre`, and its neuron fire on ticks `post`.

    Input 0 is the synapse. Forty others fire the neuron together, which it cannot do alone.
    """
    weights = np.ones((1, 1, 1, 1, 41, 1), np.float32)
    weights[..., 0, 0] = weight
    brief = Neuron(2, 0.5, tau_refrac=3, v_rest=-65, v_reset=-65, e_rev=(0, -100))
    block = Block(weights, np.zeros((1, 1, 1), np.float32), (1, 1, 41), 1, brief, -15, 0)
    ticks = np.array([*pre, *np.repeat(post, 40)]) - 1
    inputs = Spikes.of(ticks, [0] * len(pre) + [*range(1, 41)] * len(post), 41, 300)
    assert block.present(inputs, 0.1, rule or Rule()).tick.tolist() == sorted(post)
    return block


def change(*arguments):
    return pair(*arguments).weights.flat[0] - PROBE


@pytest.mark.parametrize("lag", [0, 1, 5, 20, 60])
def test_pre_before_post_potentiates_by_equations_4_and_7(lag):
    assert change([100], [100 + lag]) == pytest.approx(1e-2 * np.exp(-lag / 20), abs=1e-7)


@pytest.mark.parametrize("lag", [1, 5, 20, 60])
def test_post_before_pre_depresses_by_equations_5_and_6(lag):
    assert change([100 + lag], [100]) == pytest.approx(-1e-3 * np.exp(-lag / 20), abs=1e-7)


@settings(max_examples=30)
@given(st.sets(st.integers(1, 299), max_size=12), st.sets(st.integers(1, 29), min_size=1))
def test_trains_change_a_weight_by_the_sum_over_all_pairs(pre, slots):
    post = [10 * slot for slot in slots]
    lags = np.subtract.outer(post, np.array(list(pre)))
    expected = (np.where(lags >= 0, 1e-2, -1e-3) * np.exp(-abs(lags) / 20)).sum()
    assert change(list(pre), post) == pytest.approx(expected, abs=2e-6)


def test_weights_stay_between_zero_and_one():
    assert pair([100], [101], 0.999).weights.flat[0] == 1
    assert pair([101], [100], 1e-4).weights.flat[0] == 0


def test_each_spike_raises_the_threshold_and_it_decays_by_equations_10_and_11():
    block = pair([], [10, 20, 30], rule=Rule(theta_step=0.5, tau_theta=3000))
    assert block.thetas.item() == pytest.approx(1.5 * np.exp(-300 / 3000), rel=0.01)


SOURCE = Layer("input", (14, 17, 1))


def noise(rng, columns=slice(None), share=0.1, ticks=200):
    active = np.zeros((ticks, *SOURCE.shape[:2]), bool)
    active[..., columns] = rng.random(active[..., columns].shape) < share
    return Spikes.of(*np.nonzero(active.reshape(ticks, -1)), SOURCE.size, ticks)


def layer(classes=1, filters=2, inhibition=0.05):
    return Csnn.random("csnn", SOURCE, classes, filters, 6, 3, inhibition, np.random.default_rng(0))


@pytest.mark.parametrize("inhibition", [0, 0.05])
def test_the_frozen_layer_fires_as_the_block_did_in_training(inhibition):
    csnn, inputs = layer(inhibition=inhibition), noise(np.random.default_rng(1))
    csnn.blocks[0].thetas[:] = np.random.default_rng(2).uniform(0, 3, csnn.blocks[0].thetas.shape)
    host = csnn.blocks[0].present(inputs, csnn.conductance, FROZEN)
    frozen, links = csnn.freeze()
    (board,) = respond(Network((SOURCE, frozen), tuple(links)), "csnn", [inputs])
    assert len(host) > 100
    assert np.abs(host.counts() - board.counts()).max() <= 1
    assert np.abs(host.tick[:20] - board.tick[:20]).max() <= 1


def test_soft_competition_thins_spikes_and_silences_nobody():
    inputs = noise(np.random.default_rng(1))
    free, competing = (
        csnn.blocks[0].present(inputs, csnn.conductance, FROZEN).counts()
        for csnn in (layer(inhibition=0), layer())
    )
    assert competing.sum() < 0.85 * free.sum()
    assert competing.min() > 0


@pytest.mark.parametrize("period", [10, 62])
def test_the_switcher_gives_each_filter_its_turn_and_then_lets_them_compete(period):
    csnn, hold = layer(inhibition=0), period // 2
    rule = FROZEN._replace(switch_period=period, switch_hold=hold)
    spikes = csnn.blocks[0].present(noise(np.random.default_rng(1), share=0.3), 0.3, rule)
    turn, since = np.divmod(spikes.tick, period)
    favoured = spikes.neuron % 2 == (turn + 1) % 2
    assert favoured[since < hold].all()
    assert set(spikes.neuron[since < hold] % 2) == {0, 1}
    assert not favoured[since >= hold].all()


def test_each_block_learns_its_own_class_alone():
    rng = np.random.default_rng(1)
    stripes = slice(0, None, 2), slice(1, None, 2)
    clips = [(noise(rng, stripes[label], 0.2), label) for label in [0, 1] * 4]
    untrained = layer(3, 1)
    trained = layer(3, 1).train(clips, 1.0, [Rule()] * 3)
    for block, stripe in zip(trained.blocks, stripes, strict=False):
        kernel = block.weights[0, 0, ..., 0, 0]
        assert kernel[:, stripe].sum() > 0.95 * kernel.sum()
        assert kernel.mean() == pytest.approx(MEAN_WEIGHT)
        assert block.thetas.min() > 0
    assert any(np.array_equal(trained.blocks[2].weights, b.weights) for b in untrained.blocks)


def test_the_block_that_fires_most_wins_a_new_class():
    csnn = layer(3, 1)
    csnn.blocks[0].thetas[:] = csnn.blocks[2].thetas[:] = 5
    trained = csnn.train([(noise(np.random.default_rng(1)), 2)], 1.0, [Rule()] * 3)
    assert trained.blocks[2] is csnn.blocks[1]


def test_a_flooded_layer_fires_flat_out_and_its_arithmetic_does_not_wrap():
    frozen, links = layer(inhibition=0).freeze()
    network = Network((SOURCE, replace(frozen, threshold=-15)), tuple(links))
    (spikes,) = respond(network, "csnn", [noise(np.random.default_rng(1), share=1, ticks=1200)])
    assert (spikes.counts(2)[1] == 600 / (NEURON.tau_refrac + 1)).all()
