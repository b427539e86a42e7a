"""`spinnhmax emulate SCRIPT.py` and the pytest fixture, on the real firmware."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import matplotlib
import pytest

from spinnhmax.cli import main
from spinnhmax.scripted.observations import Observation, PopulationVerdict
from spinnhmax.scripted.verdict import ScriptVerdict

NETWORK = """
import pyNN.spiNNaker as sim

def simulate(sources, cells=200, slowdown=1, **options):
    sim.setup(1.0, time_scale_factor=slowdown)
    cells = sim.Population(cells, sim.IF_curr_exp(), label="cells", **options)
    source = sim.Population(sources, sim.SpikeSourceArray([5, 6, 7]), label="source")
    sim.Projection(source, cells, sim.AllToAllConnector(), sim.StaticSynapse(1 / 64, 1))
    sim.run(20)
"""


def test_an_overloaded_script_gets_status_1_its_true_load_and_a_cure(tmp_path, monkeypatch, capfd):
    ending = "simulate(60)\nprint('done')\nopen('results', 'a').write('once')"
    (tmp_path / "busy.py").write_text(NETWORK + ending)
    (tmp_path / "spynnaker.cfg").write_text("[Machine]\nvirtual_board = True\nversion = 5\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stopped:
        main(["emulate", "busy.py", "--json"])
    out, err = capfd.readouterr()
    result = json.loads(out)
    assert stopped.value.code == 1
    assert (result["boots"], result["real_time"], result["cores"]) == (True, False, 2)
    cells, source = result["populations"]
    assert (cells["label"], cells["neurons"], source["late_ticks"]) == ("cells", 200, 0)
    assert cells["late_ticks"] == result["late_ticks"] > 0 < cells["late_spikes"]
    # 60 spikes of 200 synapses, at 25 instructions each, are 300,000 in a tick of 200,000 cycles.
    assert 1.5 < cells["load"] < 3 and cells["load_is_exact"]
    assert result["slowdown"] == 3 and result["cure"]["checked"]
    assert err.count("done") == 1
    assert (tmp_path / "results").read_text() == "once"
    assert sorted(os.listdir()) == ["busy.py", "results", "spynnaker.cfg"]


USERS_TESTS = """
import pytest

def test_a_slowed_network_keeps_its_spikes(emulated_board):
    simulate(60, slowdown=3)
    verdict = emulated_board.verdict
    assert verdict.ok and not verdict.real_time and 0.5 < verdict.load < 1

def test_loss_that_is_not_looked_at(emulated_board):
    simulate(60)

def test_a_core_that_runs_out_of_memory(emulated_board):
    with pytest.raises(Exception):
        simulate(1, incoming_spike_buffer_size=2**15)
    verdict = emulated_board.verdict
    assert verdict.fits and not verdict.boots and "cells crashed" in str(verdict)

@pytest.mark.emulated_board("spin3")
def test_too_many_cores(emulated_board):
    with pytest.raises(Exception):
        simulate(1, cells=80, neurons_per_core=1)
    assert "does not fit on the emulated spin3" in str(emulated_board.verdict)
"""


def test_the_fixture_gives_users_tests_a_board(tmp_path):
    (tmp_path / "test_mine.py").write_text(NETWORK + USERS_TESTS)
    variables = {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "HOME": str(tmp_path),
        "MPLCONFIGDIR": matplotlib.get_cachedir(),  # or it would search for fonts anew
    }
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "spinnhmax.scripted.pytest_plugin"],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert "1 failed, 3 passed" in done.stdout, done.stdout
    assert "FAILED test_mine.py::test_loss_that_is_not_looked_at" in done.stdout
    assert "Its results cannot be trusted" in done.stdout
    assert not {"reports", ".spynnaker.cfg"} & set(os.listdir(tmp_path))


def test_the_plugin_imports_nothing_heavy():
    program = "import sys, spinnhmax.scripted.pytest_plugin; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_counters_add_up_over_loads_but_not_over_runs_of_one_load():
    cells = PopulationVerdict("cells", 9, 2, 0, 100, 0.5, True, 0, 0, 0, 0)

    def seen(setup, load, lost):
        return Observation((1, setup), load, 1, 256, (replace(cells, lost_spikes=lost),))

    verdict = ScriptVerdict.of(
        "spin2", [seen(1, 1, 3), seen(1, 1, 5), seen(1, 2, 1), seen(2, 3, 0)]
    )
    assert [(each.setup, each.lost_spikes) for each in verdict.populations] == [(1, 6), (2, 0)]
    assert (verdict.cores, verdict.lost_spikes, verdict.ok) == (2, 6, False)


def test_a_core_without_counters_is_no_proof_of_real_time():
    cells = PopulationVerdict("cells", 9, 1, 0, 100, 0.5, True, 0, 0, 0, 0)
    for silent_cores, trusted in (0, True), (1, False):
        seen = Observation((1, 1), 1, 1, 256, (replace(cells, silent_cores=silent_cores),))
        verdict = ScriptVerdict.of("spin2", [seen])
        assert verdict.ok == verdict.real_time == trusted
