import numpy as np
import pytest
from networks import noise, random_network

from spinnhmax.backends.fast import Simulation
from spinnhmax.bench.edge_cases import (
    congesting,
    finish_error,
    firing_at_once,
    near_the_deadline,
    peak_error,
)
from spinnhmax.bench.edge_networks import TICKS, faint_link
from spinnhmax.bench.trials import Case, try_cases
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost.clock import LATEST_FINISH, Clock
from spinnhmax.mapping.cost.costs import TICK_CYCLES
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.estimate import estimate
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.planner import assess, plan_network
from spinnhmax.mapping.tiling import convolution
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Convolution, Layer, Network, Neuron, Sparse, Spikes


def one_convolution_core(size, delay=1):
    source = Layer("input", (2, size // 2, 1))
    link = Convolution("input", "map", np.full((3, 3, 1, 1), 0.3), 1, 1, delay)
    network = Network((source, Layer("map", source.shape, Neuron(10, 2))), (link,))
    part = Part("map", np.arange(size).reshape(2, -1), (2, size // 2), convolution=True)
    return network, Plan((*convolution.source_parts(source), part))


@pytest.mark.parametrize(
    ("size", "delay", "boots"), [(684, 1, True), (688, 1, False), (512, 8, True), (512, 16, False)]
)
def test_known_limits_of_a_convolution_core(size, delay, boots):
    assert estimate(*one_convolution_core(size, delay)).boots == boots


def test_counts_agree_with_the_synapses_themselves():
    rng = np.random.default_rng(0)
    kernel = rng.normal(0, 1, (4, 5, 2, 2)) * (rng.random((4, 5, 2, 2)) < 0.6)
    layers = Layer("input", (24, 30, 2)), Layer("map", (24, 30, 2), Neuron(10, 2))
    network = Network(layers, (Convolution("input", "map", kernel, padding=((2, 1), (2, 2))),))
    dense = network.matrix(network.connections[0]).toarray() != 0
    parts = [
        Part("map", np.arange(0, 1440, 2).reshape(24, 30), (12, 10), convolution=True),
        Part("map", rng.permutation(np.arange(1, 1440, 2)), (250,)),
    ]
    for demand in Demands(Wiring(network), convolution.source_parts(layers[0]) + parts).each[2:]:
        expected = np.column_stack([dense[:, t[t >= 0]].sum(1) for t in demand.part.tiles])
        assert np.array_equal(demand.per_spike["synapse"].toarray()[:1440], expected)


@pytest.mark.parametrize("tick_ms", [0.1, 1])
@pytest.mark.parametrize("finish", [0.05, 0.1, 0.94, 0.99, 1.89, 1.99, 40])
def test_the_slowdown_is_the_least_that_meets_the_deadline(finish, tick_ms):
    clock = Clock(tick_ms, wall_ms=tick_ms)
    slowdown = clock.slowdown(finish)
    assert finish <= clock.deadline(slowdown * tick_ms) + 1e-9
    assert slowdown == 1 or finish > clock.deadline((slowdown - 1) * tick_ms)


@pytest.mark.parametrize(
    ("wall_ms", "finish", "slowdown", "keeps_up"),
    [
        (10, 5.0, 6, True),
        (10, 9.9, 11, False),
        (2.5, 2.0, 2.5, True),
        (2.5, 2.48, 3, False),
        (0.1, 0.09, 0.1, True),
        (0.05, 0.047, 0.05, True),
        (0.05, 0.048, 1, False),
        (0.1, 0.4, 1, False),
    ],
)
def test_real_time_is_the_sensor_s_pace(wall_ms, finish, slowdown, keeps_up):
    clock = Clock(1, wall_ms)
    assert clock.slowdown(finish) == slowdown
    assert clock.keeps_up(slowdown) == keeps_up


def test_the_firmware_agrees_with_the_verdicts():
    ticks, judged = TICKS, []
    for network, plan in map(one_convolution_core, (684, 688)):
        judged.append((Case(network, plan, noise(network, ticks, 0, 0.01)), None))
    network = random_network(3)
    spikes = noise(network, ticks, 0)
    sample = [Simulation(network).advance(spikes).activity(network.names)]
    plan = plan_network(network, load_board("spin2"), sample)
    judged.append((Case(network, plan, spikes), estimate(network, plan, sample)))
    # The firmware with a floor misreads its parameters, in a way that shows on an odd count.
    floor = Network((Layer("input", 1), Layer("odd", 3, Neuron(np.inf, floor=True))))
    # The longest delay there is leaves a core's ring buffers room for two neurons.
    link = Sparse.listed("input", "late", [0, 0, 0], [0, 1, 2], 2.0, [1, 20, 4096], size=1)
    late = Network((Layer("input", 1), Layer("late", 3, Neuron(10))), (link,))
    for network in floor, late:
        spikes = Spikes.of([2], [0], size=1, duration=ticks)
        planned = assess(
            network,
            load_board("spin2"),
            [Simulation(network).advance(spikes).activity(network.names)],
        )
        judged.append((Case(network, planned.plan, spikes), planned))
    outcomes = list(try_cases([case for case, _ in judged]))
    assert [outcome.boots for outcome in outcomes] == [True, False, True, True, True]
    kept = [(f, o) for (_, f), o in zip(judged, outcomes, strict=True) if f and f.real_time]
    assert len(kept) == 3
    for priced, outcome in kept:
        assert outcome.on_time
        assert abs(peak_error(priced, outcome)) < 0.05 or priced.timing.load.max() < 0.1


@pytest.mark.parametrize("draw", [near_the_deadline, congesting])
def test_the_firmware_finishes_when_it_was_estimated_to(draw):
    rng = np.random.default_rng(3)
    while not (judged := draw(rng)).estimate.real_time:
        pass
    [outcome] = try_cases([judged.case])
    assert outcome.on_time and abs(finish_error(judged.estimate, outcome)) < 1 - LATEST_FINISH
    assert draw is near_the_deadline or any(chip.waited_packets for chip in outcome.chips.values())


@pytest.mark.parametrize(("tick_ms", "neurons"), [(0.1, 88), (1, 700)])
def test_cores_that_record_voltages_together_end_when_estimated(tick_ms, neurons):
    """Seven at once are just too many for their chip's SDRAM, where a model errs most easily."""
    layer = Layer("cells", 7 * neurons, Neuron(np.inf, floor=True))
    network = Network((layer,), tick_ms=tick_ms)
    plan = Plan((Part("cells", np.arange(layer.size), (neurons,), voltages=True),))
    priced = estimate(network, plan, [{"cells": Spikes.of([], [], layer.size, TICKS)}])
    [outcome] = try_cases([Case(network, plan, TICKS)])
    assert outcome.on_time and abs(finish_error(priced, outcome)) < 0.005


def error_of_finish(network, parts, stimulus, wall_ms=1):
    """For a plan that must keep time on the emulated board."""
    plan = Plan(tuple(parts))
    sample = [Simulation(network).advance(stimulus).activity(network.names)]
    priced = estimate(network, plan, sample, wall_ms, load_board("spin2"))
    [outcome] = try_cases([Case(network, plan, stimulus)], wall_ms)
    assert outcome.on_time
    return finish_error(priced, outcome)


def test_cores_that_hear_each_other_end_when_estimated():
    """They go in step, and every two or three spikes rouse them all again."""
    rng = np.random.default_rng(0)
    layer = Layer("cells", 600, Neuron(10, 2, bias=np.where(rng.random(600) < 0.65, 9.0, 0.0)))
    network = Network((layer,), (faint_link(rng, layer, layer, synapses=20_000),))
    part = Part("cells", np.arange(600), (60,), spike_buffer=512)
    assert abs(error_of_finish(network, [part], TICKS, wall_ms=2.5)) < 0.015


@pytest.mark.parametrize("synapse_cores", [0, 1])
def test_a_full_row_after_a_nearly_empty_one_is_waited_for(synapse_cores):
    layers = Layer("input", 16), Layer("cells", 260, Neuron(10, 2))
    network = Network(layers, (Sparse.of("input", "cells", np.full((16, 260), 0.01)),))
    parts = [
        Part("input", np.arange(16), (16,)),
        Part("cells", np.arange(260), (260,), synapse_cores=synapse_cores),
    ]
    given = Spikes.of([5] * 14, range(14), 16, TICKS)
    assert abs(error_of_finish(network, parts, given)) < 0.01


def test_a_burst_on_a_recording_s_first_tick_ends_when_estimated():
    layers = Layer("input", 100), Layer("cells", 10, Neuron(10))
    network = Network(layers, (Sparse.of("input", "cells", np.full((100, 10), 0.001)),))
    parts = [Part(layer.name, np.arange(layer.size), (layer.size,)) for layer in layers]
    burst = Spikes.of([0] * 100, range(100), 100, TICKS)
    assert abs(error_of_finish(network, parts, burst)) < 0.01

    def finish_ms(*inputs):
        sample = [Simulation(network).advance(one).activity(network.names) for one in inputs]
        return estimate(network, Plan(tuple(parts)), sample).finish_ms

    # The same holds for a later recording, among many ticks that have more spikes and end sooner.
    busier = Spikes.of(
        np.arange(1, 301).repeat(101), np.arange(30_300) % 100, 100, 301, repeats=True
    )
    assert finish_ms(busier) < finish_ms(busier, burst) == pytest.approx(finish_ms(burst))


def test_a_spike_costs_more_if_it_has_somewhere_to_go():
    layers = [Layer(name, 300, Neuron(10, bias=2)) for name in ("feeding", "alone")]
    link = Sparse.listed("feeding", "target", [0], [0], 0.01, size=300)
    network = Network((*layers, Layer("target", 1, Neuron(10))), (link,))
    plan = Plan(
        tuple(
            Part(one.name, np.arange(one.size), (300,), spike_buffer=512) for one in network.layers
        )
    )
    priced = estimate(network, plan, [Simulation(network).advance(TICKS).activity(network.names)])
    [outcome] = try_cases([Case(network, plan, TICKS)])
    feeding, alone, _ = (core.cycles[5] for core in outcome.statistics.values())
    more_ms = priced.layers["feeding"].load - priced.layers["alone"].load
    assert more_ms * TICK_CYCLES == pytest.approx(feeding - alone, rel=0.15)


def test_routers_that_lock_each_other_were_foreseen():
    rng = np.random.default_rng(8)
    judged = firing_at_once(rng)
    [outcome] = try_cases([judged.case])
    assert not outcome.on_time and any(chip.dropped_packets for chip in outcome.chips.values())
    assert judged.estimate.dropping and not judged.estimate.real_time
