"""The firmware's arithmetic against the description's own equations in floating point."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import noise, random_network

from spinnhmax.backends.fast import Fast, Simulation, with_room
from spinnhmax.errors import InputError
from spinnhmax.network import Layer, Network, Neuron, Sparse, Spikes, firmware
from spinnhmax.network.cells import realise


def fed(neuron, weights, threshold=1.0, tick_ms=1.0, peak=None):
    sources, size = np.shape(weights)
    layers = Layer("in", sources), Layer("out", size, neuron, threshold, peak=peak)
    return Network(layers, [Sparse.of("in", "out", weights)], tick_ms)


def run(network, spikes):
    [activity] = Fast().run(network, [spikes], [], voltages=["out"])
    return activity["out"]


def equations(network, spikes, fired):
    """The voltages before any reset, as Neuron's docstring has them, if `fired` are the spikes."""
    layer, tick_ms = network["out"], network.tick_ms
    neuron, weights = layer.neuron, network.matrix(network.connections[0]).toarray()
    arriving = spikes.counts(spikes.duration) @ np.stack([weights.clip(0), weights.clip(None, 0)])
    times = [layer.each(tau) for tau in neuron.synaptic_times]
    kept = 0 if neuron.instant else np.exp(-tick_ms / np.array(times))
    leak = np.exp(-tick_ms / layer.each(neuron.tau_m))
    v, pending, history = layer.each(neuron.initial_voltage), 0, []
    for tick, resets in enumerate(fired.counts(spikes.duration) > 0):
        v = neuron.v_rest + (v - neuron.v_rest) * leak + layer.each(neuron.bias)
        v = v + np.sum(pending * (1 - kept) + np.zeros((2, 1)), 0)
        v = np.maximum(v, neuron.v_reset) if neuron.floor else v
        history.append(v)
        after = v - (layer.thresholds - neuron.v_reset) if neuron.subtract else neuron.v_reset
        v, pending = np.where(resets, after, v), pending * kept + arriving[:, tick]
    return np.array(history)


OWN = np.linspace(1, 2, 8)
NEURONS = {
    "leaky": Neuron(10 * OWN),
    "two currents": Neuron(10, 2 * OWN, tau_syn_inh=7),
    "tau_syn of 936": Neuron(10, 936),
    "no leak": Neuron(np.inf),
    "no leak, with a current": Neuron(np.inf, 3),
    "floor": Neuron(np.inf, floor=True),
    "subtract": Neuron(10 * OWN, subtract=True),
    "subtract, no leak": Neuron(np.inf, subtract=True),
}


@pytest.mark.parametrize(("tick_ms", "scale"), [(1, 1), (0.1, 1), (1, 1e5), (1, 1e-5)])
@pytest.mark.parametrize("kind", NEURONS)
def test_each_kind_of_neuron_follows_its_equations_at_any_tick_and_scale(kind, tick_ms, scale):
    rng, neuron = np.random.default_rng(0), NEURONS[kind]
    neuron = replace(
        neuron,
        tau_m=neuron.tau_m * tick_ms,
        tau_syn=neuron.tau_syn * tick_ms,
        tau_syn_inh=neuron.tau_syn_inh and neuron.tau_syn_inh * tick_ms,
        v_rest=0.2 * scale,
        v_reset=-0.1 * scale,
        v_init=rng.uniform(0, 1, 8) * scale,
        bias=rng.normal(0.01, 0.02, 8) * scale,
    )
    weights = rng.normal(0.06, 0.15, (30, 8)) * scale * (12 if kind == "tau_syn of 936" else 1)
    network = fed(neuron, weights, OWN * scale, tick_ms)
    spikes = noise(network, 200, 1, repeats=True)
    fired = run(network, spikes)
    expected, resets = equations(network, spikes, fired), fired.counts(200) > 0
    assert len(fired) > 10
    error = 0.02 * scale  # of a threshold of 1 to 2
    np.testing.assert_allclose(fired.voltages[~resets], expected[~resets], 0.01, error)
    assert ((expected - OWN * scale)[resets] > -error).all()


@pytest.mark.parametrize("neuron", [Neuron(10), Neuron(10, cm=1), Neuron(10, 2, e_rev=(60, -10))])
def test_a_threshold_beyond_the_firmware_s_range_is_not_reached(neuron):
    network = fed(neuron, [[1.0]], 1e5)
    assert len(run(network, noise(network, 50, 0, rate=0.5))) == 0


def test_a_neuron_without_leak_keeps_its_voltage_for_good():
    network = fed(Neuron(np.inf), [[0.75, -0.75]])
    assert run(network, Spikes.of([0], [0], 1, 50_000)).voltages[-1].tolist() == [0.75, -0.75]


@pytest.mark.parametrize(("tick_ms", "ticks"), [(1, 3), (0.1, 25), (0.025, 100), (0.01, 250)])
def test_the_refractory_period_is_rounded_up_to_ticks(tick_ms, ticks):
    network = Network([Layer("out", 1, Neuron(5, tau_refrac=2.5, bias=2))], tick_ms=tick_ms)
    assert set(np.diff(run(network, 1000).tick)) == {ticks + 1}


def test_a_pynn_cell_fires_at_the_rate_of_its_current():
    parameters = {"tau_m": 20, "cm": 0.25, "v_rest": -65, "v_reset": -70, "v_thresh": -50}
    currents = np.array([0.2, 0.3, 0.5])
    layer = Layer.from_pynn(
        "out", 3, "IF_curr_delta", parameters | {"tau_refrac": 2, "i_offset": currents}
    )
    goal = -65 + currents * 20 / 0.25
    interval = 2 + 20 * np.log((goal + 70) / (goal + 50))
    counts = run(Network([layer], tick_ms=0.1), 50_000).counts()[0]
    np.testing.assert_allclose(counts, 5000 / interval, rtol=0.02)


@given(st.floats(0.01, 1000), st.sampled_from([1, 0.1]))
def test_decay_factors_are_exponentials(ticks, tick_ms):
    tau = ticks * tick_ms
    assert firmware.decay(tau, tick_ms) / 2**32 == pytest.approx(np.exp(-1 / ticks), abs=2e-3)


def test_decay_factors_are_rounded_as_the_firmware_rounds_them():
    assert firmware.decay(np.array([2, 5, 0.09]), 1).tolist() == [2605026136, 3516490311, 0]


@pytest.mark.parametrize("tick_ms", [1, 0.1])
def test_every_synaptic_time_delivers_its_charge(tick_ms):
    ticks = np.arange(1, 32_001)
    tau = firmware.workable_tau_syn(ticks * tick_ms, tick_ms)
    assert firmware.intake(tau, tick_ms).max() < 2**32
    assert (firmware.decay(tau, tick_ms) == firmware.decay(ticks * tick_ms, tick_ms)).all()
    np.testing.assert_allclose(tau[:1000], ticks[:1000] * tick_ms, rtol=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_rounded_weights_are_close_and_all_of_them_fit_at_once(seed):
    network = random_network(seed)
    cell = realise(network, "layer2")
    for rounded, link in zip(cell.connections, cell.unrounded, strict=True):
        assert abs(rounded.weights - link.weights).max(initial=0) <= 0.5
    dense = np.concatenate([network.matrix(k).toarray() for k in cell.connections]).astype(int)
    assert 2**13 < max(np.maximum(sign * dense, 0).sum(0).max() for sign in (1, -1)) < 2**15


def weak_beside(strong, count=1000, neuron=None):
    """1000 synapses of 0.02 mV, then `count` strong ones."""
    return fed(
        neuron or Neuron(20), np.r_[np.full((1000, 4), 0.02), np.full((count, 4), strong)], 15
    )


def weak_spikes(network, burst=0):
    """Spikes for the weak synapses, and on the last ticks for `burst` of the strong ones."""
    ticks, weak = np.nonzero(np.random.default_rng(0).random((60, 1000)) < 0.06)
    ticks, neurons = np.append(ticks, [58] * burst), np.append(weak, 1000 + np.arange(burst))
    return Spikes.of(ticks, neurons, network.input.size, 60)


@pytest.mark.parametrize("neuron", [Neuron(20), Neuron(20, 2), Neuron(np.inf, floor=True)])
@pytest.mark.parametrize(("strong", "count"), [(0.25, 1000), (1, 1000), (-1, 1000), (3, 30_000)])
def test_synapses_that_carry_no_spike_change_nothing(neuron, strong, count):
    network = weak_beside(strong, count, neuron)
    spikes = weak_spikes(network)
    fired = run(network, spikes)
    expected, resets = equations(network, spikes, fired), fired.counts(60) > 0
    assert len(fired) >= 8
    np.testing.assert_allclose(fired.voltages[~resets], expected[~resets], 0.01, 0.01)


def test_badly_rounded_synapses_do_no_harm_while_they_are_silent():
    network = weak_beside(5000, 1)
    assert realise(network, "out").doubtful
    assert len(run(network, Spikes.of([0], [1000], 1001, 3))) == 4


def test_a_sum_that_overflows_gets_room_and_the_right_voltage():
    network = fed(Neuron(20), np.full((1000, 1), 0.5), np.inf, peak=2)
    spikes = Spikes.of([3] * 700, np.arange(700), 1000, 5)
    assert run(network, spikes).voltages[4, 0] == pytest.approx(350, rel=0.01)
    assert 350 / 2 < with_room(network, [spikes])["out"].peak < 350 * 2
    simulation = Simulation(network).advance(replace(spikes, duration=2))
    assert simulation.network is network
    assert simulation.advance(spikes).voltages("out") == pytest.approx([350], rel=0.01)


def test_repeated_spikes_add_up():
    spikes = Spikes.of([0] * 50, [0] * 50, 1, 2, repeats=True)
    voltages = run(fed(Neuron(20), [[0.3, -0.3]], np.inf), spikes).voltages
    np.testing.assert_allclose(voltages[1], [15, -15], rtol=0.01)


def test_weak_weights_are_not_given_up_for_a_burst():
    network = weak_beside(2, 30_000)
    assert len(run(network, weak_spikes(network, burst=30))) == 16
    for inputs in (
        [weak_spikes(network, 30_000)],
        [weak_spikes(network), weak_spikes(network, 30_000)],
    ):
        with pytest.raises(InputError, match="layer out: 16 bits cannot hold both"):
            list(Fast().run(network, inputs, ["out"]))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (weak_beside(5000, 1), "cannot hold both"),
        (fed(Neuron(10), [[1e9]]), "too close to its reset"),
        (fed(Neuron(10), [[1, 1]], [1e-6, 1e6]), "too close to its reset"),
        (fed(Neuron(10, cm=1), [[8000]], 1e5), "current outgrew"),
        (fed(Neuron(10, cm=1, bias=1e4), [[1]]), "the firmware holds"),
        (fed(Neuron(10, cm=1), [[1e5]]), "times what a core can hold"),
        (fed(Neuron(10, cm=1), np.full((40, 1), 5000)), "than a core can add up"),
        (fed(Neuron(10, 500, cm=1), [[500]]), "current outgrew"),
        (fed(Neuron(10, 500, e_rev=(60, -10)), [[50]]), "current outgrew"),
        (fed(Neuron(4000), [[1]], tick_ms=0.1), "at most 3200 ms"),
    ],
)
def test_what_the_firmware_cannot_hold_is_refused_by_layer(network, message):
    with pytest.raises(InputError, match=f"layer out: .*{message}"):
        run(network, noise(network, 200, 0, rate=1))
