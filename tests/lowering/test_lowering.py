import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_networks import convolutional, grids, random_network, random_plan

from spinnhmax.errors import InputError
from spinnhmax.lowering.lower import flat_plan, lower
from spinnhmax.lowering.runtime import player
from spinnhmax.mapping.plan import Plan
from spinnhmax.network import Network
from spinnhmax.network.fixed_point import quantise


def assert_same_synapses(network, plan):
    blueprint, found, expected = lower(network, plan), [], []
    for link in blueprint["projections"]:
        pre, post = (blueprint["populations"][link[end]] for end in ("pre", "post"))
        if "kernel" in link:
            assert link["kernel"].shape[0] == link["kernel"].shape[1] and len(link["kernel"]) % 2
            sources, targets, weights = player._expand(
                link, pre["neurons"].shape, post["neurons"].shape
            )
        else:
            assert player.row_lengths(link, post).max() <= 256
            sources, targets, weights = link["sources"], link["targets"], link["weights"]
        ends = pre["neurons"].ravel()[sources], post["neurons"].ravel()[targets]
        rows = np.stack(np.broadcast_arrays(*ends, weights, link["delay"]), axis=1).tolist()
        found += [(pre["layer"], post["layer"], *row) for row in rows if min(row[:2]) >= 0]
    for name in network.names[1:]:
        for link in quantise(network, name).connections:
            matrix = network.matrix(link).tocoo()
            rows = np.stack([*matrix.coords, matrix.data], axis=1).tolist()
            expected += [(link.pre, name, *row, link.delay) for row in rows]
    assert sorted(found) == sorted(expected)
    json.dumps(blueprint, default=np.ndarray.tolist)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_every_plan_keeps_every_synapse(seed):
    network = random_network(seed)
    assert_same_synapses(network, random_plan(network, seed))
    assert_same_synapses(*convolutional(seed))


def test_a_plan_must_hold_each_neuron_once():
    network = random_network(0)
    parts = flat_plan(network).parts
    for wrong in parts[:-1], (*parts, parts[-1]):
        with pytest.raises(InputError, match="each neuron of layer2 exactly once"):
            lower(network, Plan(wrong))


def test_long_delays_limit_the_neurons_a_core():
    network, plan = convolutional(0)
    slow = Network(network.layers, tuple(replace(c, delay=100) for c in network.connections))
    assert [part.per_core for part in flat_plan(slow).parts[1:]] == [(64,), (64,)]
    crowded = (*plan.parts[:2], *grids(slow["a"], (8, 13), True), *plan.parts[4:])
    with pytest.raises(InputError, match="104 neurons of a on a core; 64 can be"):
        lower(slow, Plan(crowded))


def test_convolution_cores_refuse_the_strides_that_they_get_wrong():
    network, plan = convolutional(0)
    strided = Network(network.layers, tuple(replace(c, stride=2) for c in network.connections))
    with pytest.raises(InputError, match="stride 1"):
        lower(strided, plan)
