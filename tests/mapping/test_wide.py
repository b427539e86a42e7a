"""Cores that are as wide as their memory allows, and the ways in which that is saved."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from own_script import with_an_added_projection

from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.connection import emulated
from spinnhmax.backends.spinnaker.virtual import Refusal, place
from spinnhmax.errors import InputError
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost.estimate import estimate
from spinnhmax.mapping.cost.siting import sites
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.planner import assess, plan_network
from spinnhmax.mapping.replay import Copier, choose_lags
from spinnhmax.network import Convolution, Layer, Network, Neuron, Sparse, Spikes
from spinnhmax.parallel.sandbox import Sandbox

SPIN2 = load_board("spin2")


def one_to_one(size, neuron, weight=1.0, delay=1):
    numbers = np.arange(size)
    link = Sparse.listed("input", "cells", numbers, numbers, weight, delay, size=size)
    return Network((Layer("input", size), Layer("cells", size, neuron)), (link,))


def burst(network, neurons):
    """A sample of one tick, on which only those inputs fire."""
    silent = {layer.name: Spikes.of([], [], layer.size, 1) for layer in network.layers}
    return [silent | {"input": Spikes.of(0, neurons, network.input.size, 1)}]


@pytest.mark.parametrize(
    ("neuron", "weight", "most"),
    [
        (Neuron(10), -1, 850),
        (Neuron(10), 1, 880),
        (Neuron(10, 2), -1, 710),
        (Neuron(10, 2, e_rev=(60, -20)), -0.01, 635),
        (Neuron(math.inf, floor=True), -1, 1024),
    ],
)
def test_every_cell_type_fills_its_core(neuron, weight, most):
    full = assess(one_to_one(most, neuron, weight), SPIN2)
    assert full.boots and full.layers["cells"].cores == 1
    assert assess(one_to_one(most + 10, neuron, weight), SPIN2).layers["cells"].cores == 2


def test_a_layer_whose_rows_would_be_too_long_is_cut_by_channel():
    """Each source has 288 synapses, and a compact tile over all channels would hold them all."""
    link = Convolution("input", "s2", np.ones((3, 3, 3, 32)))
    network = Network((Layer("input", (15, 15, 3)), Layer("s2", (13, 13, 32), Neuron(10))), (link,))
    for sample in None, burst(network, range(0, 675, 45)):
        plan = plan_network(network, SPIN2, sample)
        pairs = [(link.pre, link.post) for link in lower(network, plan).projections]
        assert plan.cores == 1 + 7 and len(pairs) == len(set(pairs))


def test_only_the_cores_that_hear_a_burst_pay_for_its_queue():
    network = one_to_one(8500, Neuron(10))
    sample = burst(network, range(1500))

    def queues(**options):
        planned = assess(network, SPIN2, sample, pack="size", input_cores=16, **options)
        assert planned.boots and not planned.overflowing
        return [part.spike_buffer for part in planned.plan.parts if part.layer == "cells"]

    assert min(queues()) < 1024 <= max(queues())
    assert set(queues(roomy_queues=True)) == {4096}
    assert min(queues(spike_buffers={"cells": 1000})) == 1024


def test_a_large_sensor_is_spread_over_cores_of_one_chip():
    layers = Layer("input", (260, 346, 2)), Layer("cells", 1, Neuron(10))
    link = Sparse.listed("input", "cells", [0], [0], 1.0, size=layers[0].size)
    network = Network(layers, (link,))
    planned = assess(network, SPIN2)
    plan = planned.plan
    placement, expected = place(network, plan, SPIN2), sites(planned.demands, SPIN2)
    assert plan.cores == 3 and not isinstance(placement, Refusal)
    chips = [(core.x, core.y) for core in placement.cores]
    assert len(set(chips)) == 1 and chips == [expected.chips[chip] for chip in expected.chip_of]


def test_a_dense_layer_shares_its_spikes_out_between_synapse_cores():
    layers = Layer("input", 600), Layer("cells", 64, Neuron(10))
    network = Network(layers, (Sparse.of("input", "cells", np.full((600, 64), 0.001)),))
    sample = burst(network, range(0, 600, 3))
    shared, counted = (assess(network, SPIN2, sample, convolution_cores=on) for on in (True, False))
    assert shared.real_time and shared.plan.parts[-1].synapse_cores > 1
    assert counted.plan.cores > shared.plan.cores or not counted.real_time
    assert all(part.synapse_cores <= 1 for part in counted.plan.parts)


@given(st.sets(st.integers(1, 300), min_size=1, max_size=12))
def test_a_few_copies_of_an_input_serve_every_delay(delays):
    lags = choose_lags(np.array(sorted(delays)))
    left = [delay - max(lag for lag in lags if lag < delay) for delay in delays]
    assert len(lags) <= 4 and (max(left) == 1) == (len(delays) <= 4)
    assert max(left) <= max(1, (max(delays) - min(delays) + 1) / 2)


@given(st.integers(0, 10**6))
def test_a_stream_in_pieces_gets_the_copies_of_the_whole_recording(seed):
    rng, lags = np.random.default_rng(seed), (1, 4, 15)
    ticks, neurons = np.nonzero(rng.random((40, 6)) < 0.2)
    whole = Blueprint({"input": 6}, (), (), lags={"input": lags})
    expected = np.stack(whole.with_copies(40, {"input": (ticks, neurons)})["input"])
    copier, pieces = Copier(lags, 6), []
    for start, end in pairwise([0, *np.unique(rng.integers(1, 40, 6)), 40]):
        own = (start <= ticks) & (ticks < end)
        pieces.append(np.stack(copier.due(Spikes.of(ticks[own], neurons[own], 6, end))))
    played = np.hstack(pieces)
    assert (np.diff(played[0]) >= 0).all()
    assert sorted(played.T.tolist()) == sorted(expected.T.tolist())


def test_the_copies_of_an_input_cost_a_packet_each():
    network = one_to_one(600, Neuron(10), delay=np.arange(600) % 2 * 20 + 1)
    spikes = Spikes.of([0, 20, 20], [0, 1, 2], 600, 30)
    sample = [{"input": spikes, "cells": Spikes.of([], [], 600, 30)}]
    plan = plan_network(network, SPIN2, sample)
    assert plan.lags == {"input": (0, 20)} and plan.cores == 2
    assert estimate(network, plan, sample).timing.packets.tolist() == [0, 3]
    assert not plan_network(network, SPIN2, sample, replay=False).lags


@pytest.mark.parametrize(
    ("layer", "lags", "reason"),
    [
        ("input", (3,), "must rise"),
        ("input", (1, 1), "must rise"),
        ("cells", (1,), "only an input"),
    ],
)
def test_lags_that_would_change_the_spikes_are_refused(layer, lags, reason):
    network = one_to_one(4, Neuron(10), delay=3)
    parts = [Part(name, np.arange(4), (4,)) for name in network.names]
    plan = Plan(tuple(replace(part, lags=lags) if part.layer == layer else part for part in parts))
    with pytest.raises(InputError, match=reason):
        lower(network, plan)


def test_a_script_can_read_wide_cores_back_and_add_to_them():
    layers = Layer("input", 1), Layer("kept", 400, Neuron(10)), Layer("added", 400, Neuron(10))
    odd, delays = np.arange(1, 400, 2), np.arange(200) % 3 + 1
    signs = np.where(odd % 4 == 1, 2, -2)
    links = (
        Sparse.listed("input", "kept", 0 * odd, odd, signs, delays, size=1),
        Sparse.listed("input", "added", 0 * odd, odd, 2, size=1),
    )
    network = Network(layers, links)
    plan = Plan(tuple(Part(one.name, np.arange(one.size), (one.size,)) for one in layers))
    with emulated(SPIN2) as (machine, _), Sandbox(toolchain.LIBRARY) as sandbox:
        spikes, read = sandbox.call(with_an_added_projection, network, plan, SPIN2, machine)
    kept = [
        [tick + delay, cell] for tick in (5, 20) for cell, delay in zip(odd, delays, strict=True)
    ]
    added = [[6, cell] for cell in odd] + [[21, cell] for cell in odd if not 100 <= cell < 350]
    assert sorted(spikes["kept"]) == sorted(spike for spike in kept if spike[1] % 4 == 1)
    assert sorted(spikes["added"]) == added
    assert sorted(read[0]) == np.c_[0 * odd, odd, delays].tolist()
