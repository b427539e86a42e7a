"""Runs on `fast`: analytic results, Neo's output, and what is refused."""

import pickle

import numpy as np
import pytest
from pyNN.errors import InvalidParameterValueError, NonExistentParameterError

from spinnhmax.pynn import refusals


def trains(cells, segment=-1):
    return [train.magnitude.tolist() for train in cells.get_data().segments[segment].spiketrains]


def trace(cells, name="v", segment=-1):
    [signal] = cells.get_data(name).segments[segment].analogsignals
    return signal.magnitude


def relay(sim, size):
    """Cells that fire on the tick on which a spike of weight 20 arrives."""
    cells = sim.Population(size, sim.IF_curr_delta(tau_refrac=0.0))
    cells.record("spikes")
    return cells


def test_a_steady_current_charges_a_cell_along_an_exponential(sim):
    cells = sim.Population(2, sim.IF_curr_exp(cm=0.5, i_offset=[0.25, 0.0]))
    cells[1].inject(sim.DCSource(amplitude=0.25, start=10))
    cells.record("v")
    sim.run(50)
    expected = -65 + 10 * -np.expm1(-np.arange(51) / 20)
    np.testing.assert_allclose(trace(cells)[:, 0], expected, atol=0.005)
    np.testing.assert_array_equal(trace(cells)[10:, 1], trace(cells)[:-10, 0])


def test_views_and_assemblies_reach_the_right_cells(sim):
    source = sim.Population(6, sim.SpikeSourceArray([[t] for t in range(6)]))
    first, second = relay(sim, 3), relay(sim, 4)
    ends = source[1:][::2] + source[[0]], second[2:] + first[1:]
    sim.Projection(*ends, sim.OneToOneConnector(), sim.StaticSynapse(20, delay=[1, 2, 3, 4]))
    sim.run(20)
    assert (trains(first), trains(second)) == ([[], [8], [4]], [[], [], [2], [5]])
    assert trains(second[3:]) == [[5]]
    assert second[2:].spinnaker_get_data("spikes").tolist() == [[2, 2], [3, 5]]
    _, times = (first + second).get_data().segments[0].spiketrains.multiplexed
    assert sorted(times.magnitude) == [2, 4, 5, 8]
    assert (first + second).mean_spike_count() == 4 / 7


def test_inhibition_takes_either_sign(sim):
    source = sim.Population(1, sim.SpikeSourceArray([1]))
    cells = sim.Population(3, sim.IF_curr_exp())
    cells.record("v")
    one = sim.OneToOneConnector()
    for cell, weight in (0, 1.0), (1, -1.0):
        sim.Projection(source, cells[cell], one, sim.StaticSynapse(weight), None, "inhibitory")
    with pytest.warns(UserWarning, match="It inhibits"):
        sim.Projection(source, cells[2], one, sim.StaticSynapse(-1.0))
    sim.run(9)
    assert np.ptp(trace(cells), axis=1).max() == 0 and trace(cells)[-1, 0] < -67


def noisy(sim):
    noise = sim.Population(30, sim.SpikeSourcePoisson(rate=200))
    cells = sim.Population(20, sim.IF_cond_exp())
    for pre in noise, cells:
        synapse = sim.StaticSynapse(
            0.002, sim.RandomDistribution("uniform", (1, 9), sim.NumpyRNG(1))
        )
        sim.Projection(pre, cells, sim.FixedProbabilityConnector(0.5), synapse)
    cells.record("all")
    return noise, cells


def test_a_run_in_pieces_is_the_same_run(sim):
    _, whole = noisy(sim)
    sim.run(90)
    sim.setup(1.0, rng_seed=0)
    noise, pieces = noisy(sim)
    for length in 1, 7, 40, 42:
        sim.run(length)
        noise.set(rate=200)
        pieces.set(tau_m=20)
    assert trains(pieces) == trains(whole) and sum(map(len, trains(whole))) > 50
    for name in "v", "gsyn_exc":
        np.testing.assert_array_equal(trace(pieces, name), trace(whole, name))


def test_poisson_sources_keep_their_rates_and_times_and_differ_between_trials(sim):
    source = sim.SpikeSourcePoisson(rate=[50] * 100 + [3000] * 100, start=100, duration=1000)
    noise = sim.Population(200, source)
    noise.record("spikes")
    sim.run(600)
    noise[:100].set(rate=0)
    sim.run(600)
    cells, times = noise.spinnaker_get_data("spikes").T
    assert (times.min(), times.max(), times[cells < 100].max()) == (100, 1099, 599)
    assert (cells < 100).sum() == pytest.approx(2500, abs=200)
    assert (cells >= 100).sum() == pytest.approx(300_000, abs=2200)
    sim.reset()
    sim.run(1200)
    assert trains(noise[150:151], 0) != trains(noise[150:151], 1)


def test_each_trial_is_a_segment_and_changes_outlast_a_reset(sim):
    cells = sim.Population(3, sim.IF_curr_exp(), initial_values={"v": -60})
    cells[1:].record("v", sampling_interval=2)
    sim.run(4)
    cells.set_state(v=-55)
    sim.run(4)
    sim.reset({"trial": "first"})
    cells[2:].initialize(v=-70)
    sim.run(2)
    first, second = cells.get_data("v").segments
    assert first.annotations["trial"] == "first"
    assert first.analogsignals[0].times.magnitude.tolist() == [0, 2, 4, 6, 8]
    assert first.analogsignals[0].array_annotations["channel_index"].tolist() == [1, 2]
    assert trace(cells[2:], segment=0)[[0, 2], 0].tolist() == [-60, -55]
    assert second.analogsignals[0].magnitude[0].tolist() == [-60, -70]


def test_clearing_and_late_recording(sim):
    cells = sim.Population(2, sim.IF_curr_exp(i_offset=1.0))
    cells[:1].record(["spikes", "v"])
    sim.run(30)
    cells.get_data(clear=True)
    sim.run(10)
    cells.record("v")
    sim.run(20)
    assert trains(cells) == [[56]]
    assert np.isnan(trace(cells)).sum(axis=0).tolist() == [0, 10]
    assert cells.get_data().segments[0].t_start == 30


def test_changed_weights_and_spike_times_act_from_the_next_run(sim):
    source, cells = sim.Population(1, sim.SpikeSourceArray([2, 12])), relay(sim, 1)
    projection = sim.Projection(source, cells, sim.OneToOneConnector())
    sim.run(10)
    projection.set(weight=20)
    sim.run(10)
    source.set(spike_times=[5, 20.2])
    sim.run(10)
    assert trains(cells) == [[13, 22]]


def test_files_are_written_at_the_end(sim, tmp_path):
    cells = sim.Population(1, sim.IF_curr_exp, {"i_offset": 1.0})
    cells.record("spikes", to_file=str(tmp_path / "spikes.pkl"))
    sim.run(30)
    sim.end()
    block = pickle.loads((tmp_path / "spikes.pkl").read_bytes())
    assert b"spinnhmax.pynn" not in (tmp_path / "spikes.pkl").read_bytes()
    assert block.annotations["backend"] == "fast"
    assert block.segments[0].spiketrains[0].magnitude.tolist() == [27]


def test_all_that_is_not_supported_is_refused_by_name(sim):
    for name in refusals.NAMES:
        with pytest.raises(sim.UnsupportedError, match=rf"support {name}\..*spinnhmax emulate"):
            getattr(sim, name)(tau_m=1)
    with pytest.raises(sim.UnsupportedError, match=r"external_devices\.SpikeInjector"):
        sim.Population(1, sim.external_devices.SpikeInjector)
    with pytest.raises(sim.UnsupportedError, match="isyn_exc"):
        sim.Population(1, sim.IF_curr_exp(isyn_exc=1.0))


def test_the_environment_can_name_a_board(sim, monkeypatch):
    monkeypatch.setenv("SPINNHMAX_PYNN_EMULATE", "1")
    sim.setup(board="spin5")
    assert sim.name() == "spinnhmax on spinnaker (emulated)"
    sim.setup(emulate=False)
    assert sim.name() == "spinnhmax on fast"
    with pytest.raises(ValueError, match="where spin5 is"):
        sim.setup(board="spin5", emulate=False)


def test_a_current_source_can_serve_several_simulations(sim):
    current = sim.DCSource(amplitude=1.0, start=2.5)
    for step, first in (0.5, 3.0), (0.1, 2.6):
        sim.setup(step)
        cell = sim.Population(1, sim.IF_curr_exp())
        cell.inject(current)
        cell.record("v")
        sim.run(5)
        assert np.argmax(trace(cell) > -65) * step == pytest.approx(first)


def test_mistakes_are_refused(sim):
    with pytest.raises(InvalidParameterValueError, match="sort them"):
        sim.Population(1, sim.SpikeSourceArray([3, 2]))
    cells = sim.Population(1, sim.IF_curr_exp())
    for mistake in cells.set, cells.initialize, sim.IF_curr_exp:
        with pytest.raises(NonExistentParameterError):
            mistake(tau=1)
    sim.run(1)
    with pytest.raises(sim.UnsupportedError, match="between runs"):
        sim.Population(1, sim.IF_curr_exp())
    with pytest.raises(ValueError, match="whole number of microseconds"):
        sim.setup(timestep=0.0125)
