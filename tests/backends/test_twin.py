"""`fast` against the firmware itself."""

from dataclasses import replace

import numpy as np
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from networks import menagerie, noise, random_network
from plans import convolutional, random_plan

from spinnhmax.backends.fast import Fast
from spinnhmax.lowering.lower import flat_plan
from spinnhmax.network import Layer, Network, Neuron, Sparse


def assert_twins(backend, network, least=20):
    # The first two end while spikes are still under way, and on no round number of ticks.
    inputs = [noise(network, 53, 1, rate=0.2), noise(network, 47, 2), noise(network, 70, 3)]
    expected = list(Fast(jobs=1).run(network, inputs, network.names))
    found = list(backend.run(network, inputs, network.names))
    for name in network.names:
        assert sum(len(activity[name]) for activity in expected) >= least
        differences = [a[name].differences(b[name]) for a, b in zip(expected, found, strict=True)]
        assert differences == [0, 0, 0], name


def test_voltages_match_to_the_last_bit(on_board):
    network = menagerie(0, 36)
    arguments = network, [noise(network, 80, 1, rate=0.15)], [], network.names[1:]
    [activity] = on_board(plan=flat_plan(network)).run(*arguments)
    for name, expected in next(Fast().run(*arguments)).items():
        assert len(np.unique(expected.voltages)) > 10
        np.testing.assert_array_equal(activity[name].voltages, expected.voltages, name)


@settings(max_examples=3, phases=[Phase.explicit, Phase.generate])
@given(st.integers(0, 10**6))
@example(3)
def test_random_networks_and_plans_give_the_same_spikes(on_board, seed):
    network = random_network(seed)
    assert_twins(on_board(plan=random_plan(network, seed), cure=False), network, least=1)


def test_convolution_cores_take_even_and_oblong_kernels(on_board):
    network, plan = convolutional(0)
    assert_twins(on_board(plan=plan, cure=False), network)


def test_a_source_may_reach_more_than_256_targets_from_the_host_s_layers(on_board):
    rng = np.random.default_rng(0)
    network = Network((Layer("input", (1, 30, 1)),))
    first = Sparse.of("input", "near", rng.normal(0.1, 0.1, (30, 8)))
    network = network.add(Layer("near", (1, 8, 1), Neuron(10)), first)
    links = [Sparse.of("near", "far", rng.normal(0.2, 0.3, (8, 300)), delay) for delay in (1, 4)]
    network = network.add(Layer("far", (1, 300, 1), Neuron(10, 2)), *links)
    plan = flat_plan(network)
    assert_twins(
        on_board(plan=replace(plan, parts=plan.parts[1:], off_board="near"), cure=False), network
    )
