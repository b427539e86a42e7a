import nengo
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter

from spinnhmax.backends.fast import Fast
from spinnhmax.hmax import c1, c2, s1, s2
from spinnhmax.hmax.max_circuit import DECODER_NOISE, add_max, solve_decoders
from spinnhmax.hmax.nengo_max import MaxCircuit
from spinnhmax.hmax.pooling import Pool
from spinnhmax.network import Layer, Network, Neuron, Spikes


def steady(rates, duration=400, tail=40):
    """Regular spike trains, with a count for each neuron."""
    phase = np.random.default_rng(0).random(rates.size)
    so_far = np.floor(np.arange(duration + 1)[:, None] / duration * rates.ravel() + phase)
    return Spikes.of(*np.nonzero(np.diff(so_far, axis=0)), rates.size, duration + tail)


@pytest.mark.parametrize("size", [3, 5, 7, 11])
@pytest.mark.parametrize("angle", [0, 30, 45, 90])
def test_gabor_filters_ignore_uniform_input(size, angle):
    taps = s1.gabor(size, angle)
    assert taps.sum() == pytest.approx(0, abs=1e-12)
    assert np.linalg.norm(taps) == pytest.approx(1)


def test_s1_answers_most_to_its_own_orientation_and_polarity():
    source = Layer("input", (15, 15, 2))
    network = s1.add_s1(source, [5], [0, 45, 90, 135], 1, Neuron(20), [1])
    y, x = np.indices((15, 15))
    for angle, line in enumerate([y == 7, x + y == 14, x == 7, x == y]):
        on_only = steady(np.stack([0 * line, 30 * line], -1))
        (run,) = Fast().run(network, [on_only], ["s1"])
        assert run["s1"].counts().reshape(-1, 8).sum(0).argmax() == 4 + angle


def test_pool_members_give_scipy_s_maximum():
    maps = np.random.default_rng(0).random((9, 9, 2, 3))
    expected = maximum_filter(maps.max(2), (3, 3, 1))[1:-1:2, 1:-1:2]
    pooled = maps.ravel()[Pool(3, 2, scales=2).members((9, 9, 6))].max(1)
    assert np.array_equal(pooled, expected.ravel())


def test_every_level_of_a_pyramid_covers_the_whole_map():
    cells = c2.pyramid((13, 13, 1), [1, 3])
    assert len(cells) == 10
    assert set(cells[:9].ravel()) == set(cells[9]) == set(range(169))


def pooled_error(pool, build):
    """The error of the layer c1 on steady rates that `build` has not seen."""
    rng, shape = np.random.default_rng(1), (8, 8, 2 * pool.scales)
    runs = [steady(40 * rng.random(shape) ** 4) for _ in range(24)]
    network = build(Network((Layer("s1", shape),)), runs[:16])
    pooled = [run["c1"].counts()[0] for run in Fast().run(network, runs[16:], ["c1"])]
    true = [run.counts()[0][pool.members(shape)].max(1) for run in runs[16:]]
    return c1.max_error(zip(pooled, true, strict=True))


@settings(max_examples=12)
@given(st.sampled_from([2, 3, 4, 6]), st.integers(1, 4), st.integers(1, 3))
def test_a_whole_tournament_finds_the_max_of_any_window(size, stride, scales):
    pool = Pool(size, stride, scales)
    assert pooled_error(pool, lambda net, runs: add_max(net, "s1", "c1", pool, None, runs)) < 0.1


def test_decoders_are_those_that_nengo_solves():
    activities = np.random.default_rng(0).poisson(3, (500, 12)).astype(float)
    maxima = activities[:, :4].max(1)
    expected, _ = nengo.solvers.LstsqL2(reg=DECODER_NOISE)(activities, maxima[:, None])
    assert solve_decoders(activities, maxima) == pytest.approx(expected.ravel(), abs=1e-10)


def test_each_stage_buys_accuracy():
    pool = Pool(2, 2, 2)
    errors = [
        pooled_error(pool, lambda net, runs, n=n: add_max(net, "s1", "c1", pool, n, runs))
        for n in range(4)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 2 * errors[-1]


def test_winner_take_all_finds_the_max():
    pool = Pool(2, 2, 2)
    assert pooled_error(pool, lambda net, _: c1.add_c1(net, "wta", pool, None, None)[0]) < 0.1


def test_host_cells_count_as_the_report_describes():
    network, pool = Network((Layer("s1", (2, 2, 1)),)), Pool(2, 2)
    spikes = Spikes.of([0, 1, 2, 3, 4, 5, 6], [0, 1, 1, 0, 1, 0, 0], 4, 10)
    _, exact = c1.add_c1(network, "exact", pool, None, None)
    _, counter = c1.add_c1(network, "counter", pool, None, None)
    assert exact(spikes).tick.tolist() == [1, 3, 5, 7]  # as the leading count reaches 1, 2, 3, 4
    assert counter(spikes).tick.tolist() == [3, 6]  # two from one source since the last reset


def test_prototypes_are_patches_of_the_activity():
    counts = np.zeros((4, 1, 7, 7, 2), np.uint16)
    counts[:, :, 3, 3, 1] = 5
    prototypes = s2.sample_prototypes(counts, 3, 6, np.random.default_rng(0))
    assert (prototypes.argmax(1) == np.ravel_multi_index((1, 1, 1), (3, 3, 2))).all()
    assert np.allclose(prototypes.sum(1), 0, atol=1e-6)


def test_the_circuit_runs_in_nengo():
    values = np.random.default_rng(0).random((4, 8)) * [[0.3], [0.5], [0.8], [1]]
    with nengo.Network(seed=0) as model:
        circuit = MaxCircuit(8)
        nengo.Connection(nengo.Node(lambda t: values[min(int(t / 0.2), 3)]), circuit.input)
        probe = nengo.Probe(circuit.output)
    uncached = nengo.builder.Model(decoder_cache=nengo.cache.NoDecoderCache())
    with nengo.Simulator(model, model=uncached, progress_bar=False) as simulator:
        simulator.run(0.8)
    settled = simulator.data[probe].reshape(4, 200)[:, 100:].mean(1)
    assert settled == pytest.approx(values.max(1), abs=0.05)
