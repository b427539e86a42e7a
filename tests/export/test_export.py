import configparser
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from networks import noise, random_network
from plans import convolutional
from samples import objects
from trained import command, save_dataset, small_hmax

from spinnhmax.backends.fast import Fast
from spinnhmax.emulator import EmulatedBoard
from spinnhmax.errors import InputError
from spinnhmax.events import load_dataset
from spinnhmax.export.folder import export, export_network
from spinnhmax.export.results import Results
from spinnhmax.mapping.boards import load_board
from spinnhmax.model.storage import write_model

WITHOUT_SPINNHMAX = (
    "import runpy, sys; sys.modules.update(dict.fromkeys(['spinnhmax', 'numba', 'sklearn'])); "
    "sys.path[0] = sys.argv[1]; sys.argv = [sys.argv[1] + '/run.py', sys.argv[2]]; "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A model, a data set, and the folder exported from them."""
    home = tmp_path_factory.mktemp("export")
    small_hmax().save(home / "model.npz")
    recordings, _ = load_dataset(save_dataset(home / "data", *objects(1, seed=1)))
    export(small_hmax().recogniser_, recordings, home / "job", load_board("spin2"))
    return home


def run_job(home, simulator, settings):
    """Run a copy of the folder as a service would, and return it."""
    account = home / f"on-{simulator}"
    folder = shutil.copytree(home / "job", account / "job")
    parser = configparser.ConfigParser()
    parser.read_dict(settings)
    with (account / ".spynnaker.cfg").open("w") as file:
        parser.write(file)
    names = "HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "PATH"
    environment = os.environ | dict.fromkeys(names[2:], f"{account}/none")
    line = [sys.executable, "-c", WITHOUT_SPINNHMAX, str(folder), simulator]
    environment |= dict.fromkeys(names[:2], str(account))
    done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return folder


@pytest.fixture(scope="module")
def from_board(home):
    with EmulatedBoard(version=2) as board:
        return run_job(home, "spiNNaker", board.settings) / "results-spinnaker.npz"


def evaluate(capsys, home, *options, **keys):
    return command(
        capsys, "evaluate", home / "model.npz", home / "data", "--json", *options, **keys
    )


def test_on_nest_it_gives_the_labels_of_evaluate(home, capsys, needs_nest):
    back, _ = evaluate(capsys, home, "--results", run_job(home, "nest", {}))
    assert back["predictions"] == evaluate(capsys, home)[0]["predictions"]
    assert (back["backend"], back["accuracy"]) == ("nest (exported run)", 1)


def test_on_the_emulated_board_it_gives_the_scores_of_fast(home, from_board):
    model, (recordings, _) = small_hmax().recogniser_, load_dataset(home / "data")
    np.testing.assert_array_equal(
        list(model.scores(recordings, Results(from_board))), list(model.scores(recordings, Fast(1)))
    )


def altered(path, folder, change):
    arrays = dict(np.load(path))
    summary = json.loads(str(arrays["summary"]))
    change(summary)
    np.savez(folder / path.name, **arrays | {"summary": np.array(json.dumps(summary))})
    return folder


@pytest.mark.parametrize(
    ("kind", "counter", "message"),
    [
        ("cores", "Times_the_input_buffer_lost_packets", "lost spikes"),
        ("cores", "Times_the_timer_tic_over_ran", "overrun ticks"),
        ("routers", "RunDropped_Multicast_Packets", "dropped packets"),
    ],
)
def test_a_run_with_a_fault_is_refused(home, from_board, tmp_path, capsys, kind, counter, message):
    def raise_counter(summary):
        next(row for row in summary["loads"][0][kind] if row[-2] == counter)[-1] = 7

    folder = altered(from_board, tmp_path, raise_counter)
    out, errors = evaluate(capsys, home, "--results", folder, status=1)
    assert f"7 {message}" in errors and "--slowdown" in errors and not out


def test_so_is_one_without_counters(home, from_board, tmp_path, capsys):
    folder = altered(from_board, tmp_path, lambda summary: summary["loads"][0]["cores"].clear())
    assert "missing counters" in evaluate(capsys, home, "--results", folder, status=1)[1]


def test_results_must_belong_to_the_model_and_the_data(home, from_board, tmp_path, capsys):
    other = save_dataset(tmp_path / "other", *objects(1, seed=2))
    model = small_hmax().recogniser_
    last = model.network.layers[-1]
    network = model.network.with_layers(replace(last, threshold=last.threshold * 1.01))
    write_model(replace(model, network=network), tmp_path / "model.npz")
    (tmp_path / "cut.npz").write_bytes(from_board.read_bytes()[:-100])
    for model, data, results, message in [
        (home, other, from_board, "not all that are asked for"),
        (tmp_path, home / "data", from_board, "another model"),
        (home, home / "data", home / "job", "holds no results"),
        (home, home / "data", tmp_path / "cut.npz", "damaged"),
        (home, home / "data", home / "model.npz", "not what run.py wrote"),
    ]:
        line = "evaluate", model / "model.npz", data, "--results", results
        assert message in command(capsys, *line, status=2)[1]


def test_the_command_writes_only_into_an_unused_folder(home, tmp_path, capsys):
    line = "export", home / "model.npz", home / "data", "-o", tmp_path, "--json"
    assert command(capsys, *line)[0]["n"] == 3
    assert {path.name for path in tmp_path.iterdir()} == {
        "run.py",
        "runtime",
        "job.json",
        "blueprint.npz",
        "inputs.npz",
        "README.txt",
    }
    assert str(home) not in (tmp_path / "job.json").read_text()
    assert "is in use" in command(capsys, *line, status=2)[1]


def test_results_of_format_1_are_still_read(capsys):
    tests = Path(__file__).parent.parent
    model, recording = (tests / "model/format1" / name for name in ("hmax.npz", "butterfly.bin"))
    results = tests / "export/format1/results-spinnaker.npz"
    back, _ = command(capsys, "evaluate", model, recording, "--results", results, "--json")
    assert (back["backend"], back["predictions"]) == ("spinnaker (exported run)", ["butterfly"])
    other = model.with_name("gesture.npz")
    line = "evaluate", other, recording, "--results", results
    assert "another model" in command(capsys, *line, status=2)[1]


def test_a_bare_network_s_spikes_and_voltages_come_back(tmp_path):
    features = ["inputs", "poisson", "bias", "tick", "subtract"]
    network = random_network(2, cells=["IF_curr_exp"], features=features)
    inputs = [noise(network, 20, 0), noise(network, 30, 1, repeats=True), noise(network, 9, 2)]
    inputs[1] = {
        name: replace(spikes, tick=spikes.tick.repeat(6), neuron=spikes.neuron.repeat(6))
        for name, spikes in inputs[1].items()
    }  # it needs coarser weights, and so a load of its own
    asked = network.names, ["layer1"]
    export_network(network, inputs, tmp_path / "job", load_board("spin2"), *asked)
    assert (tmp_path / "job" / "blueprint-1.npz").exists()
    with EmulatedBoard(version=2) as board:
        results = Results(run_job(tmp_path, "spiNNaker", board.settings))
    runs = (backend.run(network, inputs, *asked) for backend in (results, Fast(1)))
    for got, expected in zip(*runs, strict=True):
        assert len(expected["layer1"])
        assert not any(got[name].differences(spikes) for name, spikes in expected.items())
        np.testing.assert_array_equal(got["layer1"].voltages, expected["layer1"].voltages)


def test_it_uses_no_core_whose_overload_the_counters_would_miss(tmp_path):
    network, plan = convolutional(0)
    job = network, [noise(network, 20, 0)], tmp_path / "job", load_board("spin4"), network.names
    with pytest.raises(InputError, match="no counter shows"):
        export_network(*job, plan=plan)
    assert not any(part.convolution for part in export_network(*job).parts)


def test_it_refuses_another_release_of_spynnaker(home, tmp_path):
    folder = shutil.copytree(home / "job", tmp_path / "job")
    (folder / "spynnaker.py").write_text('__version__ = "1!7.3.0"')
    line = [sys.executable, folder / "run.py", "spiNNaker"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 2 and "needs sPyNNaker 7.4.1, and finds 7.3.0" in done.stderr
