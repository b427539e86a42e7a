"""One script on `fast`, on stock sPyNNaker, through the planner, and in `map`."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from spinnhmax.backends.fast import Fast
from spinnhmax.errors import InputError
from spinnhmax.pynn.simulator import state
from spinnhmax.scripted.emulation import emulate_script
from spinnhmax.scripted.networks import script_networks

SCRIPT = Path(__file__).with_name("both_ways.py")
SEEDS = [str(seed) for seed in range(int(os.environ.get("SPINNHMAX_PYNN_SEEDS", 2)))]


def test_a_script_records_the_same_as_on_stock_spynnaker(tmp_path, monkeypatch):
    assert emulate_script(SCRIPT, [str(tmp_path / "stock.npz"), *SEEDS], cure=False).ok
    monkeypatch.setattr(sys, "argv", [SCRIPT.name, str(tmp_path / "ours.npz"), *SEEDS])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    stock, ours = np.load(tmp_path / "stock.npz"), np.load(tmp_path / "ours.npz")
    assert set(ours) == set(stock)
    assert sum(len(stock[name]) for name in stock if "source" not in name and "spikes" in name) > 99
    for name in stock:
        np.testing.assert_array_equal(ours[name], stock[name], name)


def test_a_board_gives_what_fast_does(sim, on_board):
    def simulate(**place):
        sim.setup(0.5, rng_seed=3, **place)
        noise = sim.Population(20, sim.SpikeSourcePoisson(rate=300))
        cue = sim.Population(1, sim.SpikeSourceArray([4, 4, 30]))
        cells = sim.Population(30, sim.IF_cond_exp(tau_m=np.linspace(10, 20, 30), cm=0.7))
        delays = sim.RandomDistribution("uniform", (0.5, 6), rng=sim.NumpyRNG(0))
        for pre in noise, cue, cells:
            synapse = sim.StaticSynapse(weight=0.0031, delay=delays)
            sim.Projection(pre, cells, sim.FixedProbabilityConnector(0.5), synapse)
        (cells + noise).record("spikes")
        cells[3:5].record("v")
        sim.run(20)
        noise.set(rate=600)
        sim.run(10)
        sim.run(10)
        return cells, [group.spinnaker_get_data("spikes") for group in (cells, noise)]

    twin, expected = simulate()
    board = on_board()
    cells, spikes = simulate(board=board.board, host=board.host, emulate=board.emulate)
    assert len(expected[0]) > 30
    np.testing.assert_equal(spikes, expected)
    np.testing.assert_array_equal(cells.spinnaker_get_data("v"), twin.spinnaker_get_data("v"))
    assert ("emulated" in cells.get_data().annotations["backend"]) == board.emulate
    with pytest.raises(sim.UnsupportedError, match="cannot change i_offset"):
        cells.set(i_offset=1.0)
    with pytest.raises(sim.UnsupportedError, match="cannot record gsyn_exc"):
        cells.record("gsyn_exc")


def test_a_board_s_records_are_those_of_one_run_when_later_input_needs_more_room(sim):
    sim.setup(1.0, emulate=True)
    state.engine.backend = Fast()  # in the board's place
    source = sim.Population(1, sim.SpikeSourceArray([1] + [12] * 500))
    cell = sim.Population(1, sim.IF_curr_delta())
    sim.Projection(source, cell, sim.OneToOneConnector(), sim.StaticSynapse(0.0123))
    cell.record("v")
    sim.run(10)
    fine = cell.spinnaker_get_data("v", as_matrix=True)[3, 0] + 65
    sim.run(10)
    with pytest.warns(UserWarning, match="earlier records are replaced"):
        trace = cell.spinnaker_get_data("v", as_matrix=True)[:, 0] + 65
    assert trace[3] != fine and trace[3] == pytest.approx(fine, rel=0.03)
    assert trace[14] == pytest.approx(500 * fine, rel=0.03)


MAPPED = """
import pyNN.spiNNaker as sim

for size in 5, 7:
    sim.setup(1.0, emulate=True, board="missing.cfg")
    source = sim.Population(size, sim.SpikeSourceArray([1]), label="twin")
    cells = sim.Population(size, sim.IF_curr_exp(), label="twin")
    sim.Projection(source, cells, sim.OneToOneConnector(), sim.StaticSynapse(5))
    cells.record("v")
    sim.run(10)
    sim.reset()
    sim.run(15)
    sim.run(15)
"""


def test_map_gets_each_network_of_a_script_with_its_trials(tmp_path):
    (tmp_path / "script.py").write_text(MAPPED)
    networks = script_networks(tmp_path / "script.py")
    assert [network.size for network, *_ in networks] == [5, 7]
    for network, trials, voltages in networks:
        assert voltages == ["twin (2)"]
        assert network.names == ["twin", "twin (2)"]
        assert [trial["twin (2)"].duration for trial in trials] == [10, 30]
        assert len(trials[1]["twin (2)"]) == network.size


def test_map_says_what_a_script_uses_that_it_cannot_plan(tmp_path):
    (tmp_path / "script.py").write_text("from spynnaker.pyNN import *\nSpikePairRule()")
    with pytest.raises(InputError, match=r"(?s)support SpikePairRule.*emulate.*line 2"):
        script_networks(tmp_path / "script.py")
