"""The floating-point run against plain NumPy and published spikes, and the board against that."""

import nir
import numpy as np
import pytest
from nir_graphs import (
    DT,
    as_spikes,
    floating,
    graph,
    integrate_and_fire,
    leaky,
    on_fast,
    stepped,
    synaptic,
)

from spinnhmax.backends.fast import Fast
from spinnhmax.nir import to_network
from spinnhmax.nir.building import build
from spinnhmax.nir.routes import Route
from spinnhmax.nir.stepping import finer

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(0.3, (120, 8))
FIRST = nir.Affine(RNG.normal(0.1, 0.4, (12, 8)), RNG.normal(0, 0.05, 12))
SECOND = nir.Affine(RNG.normal(0.1, 0.4, (10, 12)), RNG.normal(-0.05, 0.1, 10))


def by_hand(drive, alpha, beta, reset, firing="once", floor=None):
    """The update as the frameworks document it, with a threshold of 1."""
    current = voltage = fired = np.zeros(drive.shape[1])
    spikes = []
    for arriving in drive:
        current = alpha * current + arriving
        voltage = beta * voltage + current - fired * (reset == "subtract-late")
        voltage = voltage * (1 - fired * (reset == "zero-late"))
        fired = np.floor(np.maximum(voltage, 0)) if firing == "many" else 1.0 * (voltage > 1)
        voltage = (
            voltage * (fired == 0) if reset == "zero" else voltage - fired * (reset == "subtract")
        )
        voltage = voltage if floor is None else np.maximum(voltage, floor)
        spikes.append(fired)
    return np.array(spikes)


def two_layers(alpha, beta):
    def cells(size):
        if alpha:
            return synaptic(size, alpha, beta)
        return integrate_and_fire(size) if beta == 1 else leaky(size, beta)

    return graph(w1=FIRST, hidden=cells(12), w2=SECOND, last=cells(10))


def shared(ours, theirs):
    """The share of all spikes that both have, on the same step."""
    return 2 * np.minimum(ours, theirs).sum() / (ours.sum() + theirs.sum())


EXACT = [
    (0, 0.8, {"reset": "zero"}, Route()),
    (0, 0.8, {"reset": "zero-late"}, Route()),
    (0, 0.8, {"reset": "subtract"}, Route()),
    (0, 0.8, {"reset": "subtract-late"}, Route()),
    (0, 0.5, {"reset": "none"}, Route()),
    (0, 0.0, {"reset": "zero"}, Route()),
    (0, 1, {"reset": "zero"}, Route()),
    (0, 1, {"reset": "subtract"}, Route()),
    (0, 1, {"reset": "zero", "floor": 0}, Route()),
    (0, 1, {"reset": "zero", "floor": -1}, Route()),
    (0, 0.8, {"reset": "subtract", "firing": "many"}, Route(copies=8)),
    (0.5, 0.7, {"reset": "zero"}, Route()),
    (0.5, 0.7, {"reset": "zero-late"}, Route()),
    (0.5, 0.7, {"reset": "subtract-late"}, Route(taps=24)),
]


@pytest.mark.parametrize(("alpha", "beta", "rules", "route"), EXACT, ids=str)
def test_each_neuron_fires_as_its_framework_s(alpha, beta, rules, route):
    hidden = by_hand(COUNTS @ FIRST.weight.T + FIRST.bias, alpha, beta, **rules)
    last = by_hand(hidden @ SECOND.weight.T + SECOND.bias, alpha, beta, **rules)
    circuit = stepped(two_layers(alpha, beta), **rules)
    assert last.sum() > 10
    assert (floating(circuit, COUNTS, "last") == last).all()
    built = build(circuit, route)
    assert shared(on_fast(built, COUNTS, "hidden"), hidden) > 0.97
    assert shared(on_fast(built, COUNTS, "last"), last) > 0.9


@pytest.mark.parametrize(
    ("rules", "route"),
    [
        ({"reset": "subtract", "floor": 0}, Route(mirrors=3)),
        ({"reset": "subtract", "floor": 0}, Route(swap=True, remainder=0.5)),
        ({"reset": "zero", "firing": "many"}, Route(copies=8, swap=True, remainder=0.5)),
    ],
    ids=str,
)
def test_a_route_brings_the_counts_closer_to_a_neuron_that_the_firmware_lacks(rules, route):
    weights = nir.Linear(np.random.default_rng(1).normal(0, 0.4 + 0.6 * route.copies // 4, (40, 8)))
    circuit = stepped(graph(w=weights, cells=integrate_and_fire(40)), **rules)
    wanted = floating(circuit, COUNTS, "cells").sum(0)
    plain, better = (
        np.abs(on_fast(build(circuit, own), COUNTS, "cells").sum(0) - wanted).sum()
        for own in (Route(), route)
    )
    assert better < 0.7 * plain
    assert build(circuit, route).notes


def test_a_few_slow_neurons_leave_the_quick_ones_their_precision():
    """snnTorch can learn a decay of 1 beside others of 0.5."""
    rng = np.random.default_rng(2)
    weights, counts = nir.Linear(rng.normal(0.004, 0.05, (20, 1000))), rng.random((80, 1000)) < 0.1
    circuit = stepped(graph(w=weights, cells=leaky(20, np.repeat([0.999, 0.5], [2, 18]))))
    expected = floating(circuit, counts, "cells")
    assert shared(on_fast(build(circuit, Route()), counts, "cells"), expected) > 0.97


def test_finer_steps_keep_the_rate_that_a_bias_gives():
    drive = nir.Affine(np.zeros((1, 8)), np.array([2.5]))
    circuit = stepped(graph(w=drive, cells=integrate_and_fire(1)), reset="subtract", firing="many")
    spikes = on_fast(build(finer(circuit, 5), Route(parts=5)), np.zeros((100, 8)), "cells")
    assert spikes.sum() == pytest.approx(20 * 2.5, abs=1)


def test_paths_of_different_lengths_meet_on_the_same_step():
    """Each path brings 0.6 of the threshold, to a neuron that remembers nothing."""
    source = graph(
        "input>a a>b b>late late>long long>meet input>wait wait>short short>meet meet>output",
        a=leaky(1, 0, 0.5),
        b=leaky(1, 0, 0.5),
        late=nir.Delay(np.array([3 * DT])),
        wait=nir.Delay(np.array([3 * DT])),
        long=nir.Scale(np.array([0.6])),
        short=nir.Scale(np.array([0.6])),
        meet=leaky(1, 0),
    )
    counts = np.eye(20)[:, 4:5]
    assert np.flatnonzero(floating(stepped(source), counts, "meet")).tolist() == [7]
    built = to_network(source, dt=DT, update="euler", reset="zero")
    assert np.flatnonzero(on_fast(built, counts, "meet")).tolist() == [7]


def test_an_integrator_before_the_weights_becomes_their_synapse():
    gain = np.full(8, 2.0)
    apart = graph(
        synapse=nir.LI(DT * gain, gain, 0 * gain), w=nir.Linear(FIRST.weight), c=leaky(12, 0.7)
    )
    expected = by_hand(COUNTS @ FIRST.weight.T, 0.5, 0.7, "zero")
    assert (floating(stepped(apart), COUNTS, "c") == expected).all()


def test_a_loop_through_two_layers_is_said_to_be_slower():
    dense = nir.Linear(np.eye(2))
    source = graph("input>a a>b b>w w>a b>output", a=leaky(2, 0.5), b=leaky(2, 0.5), w=dense)
    assert to_network(source, dt=DT, reset="zero").notes == (
        "the loop from b to a takes 1 more tick than in the graph",
    )


@pytest.mark.parametrize(("file", "name"), [("norse", "1"), ("rockpool", "1_LIFNeuronTorch")])
def test_the_nir_paper_s_neuron(data, file, name):
    table = np.loadtxt(data / "nir" / "lif_exact.csv", delimiter=",")
    built = to_network(data / "nir" / f"lif_{file}.nir", dt=1e-4, reset="zero")
    spikes = np.flatnonzero(on_fast(built, table[:, :1], name))
    assert spikes.tolist() == np.flatnonzero(table[:, 2]).tolist() == [460, 510, 710, 760]


@pytest.mark.parametrize(
    ("file", "name"), [("braille_noDelay_bias_zero", "lif1.lif"), ("odd/nested", "lif1.lif1")]
)
def test_the_nir_paper_s_recurrent_network(data, file, name):
    counts = np.load(data / "nir" / "braille_sample0_input.npy")
    expected = np.load(data / "nir" / "snntorch_activity_noDelay_bias_zero.npy")
    path = data / "nir" / f"{file}.nir"
    assert (floating(stepped(path), counts, name) == expected).all()
    spikes = on_fast(to_network(path, dt=1e-4, reset="zero"), counts, name)
    assert (spikes * expected).sum() >= 113
    assert (spikes > expected).sum() <= 6


def test_the_board_runs_copies_mirrors_and_a_clock_as_fast_does(on_board):
    rules = {"reset": "subtract", "firing": "many", "floor": -1}
    network = build(stepped(two_layers(0.3, 0.8), **rules), Route(2, 1, taps=2)).network
    inputs = [as_spikes(COUNTS[:40])]
    (expected,) = Fast(1).run(network, inputs, network.names)
    (actual,) = on_board().run(network, inputs, network.names)
    assert len(expected["last"]) > 20
    assert len(expected["bias.clock"]) == 40
    assert [actual[name].differences(expected[name]) for name in network.names] == [0] * 4
