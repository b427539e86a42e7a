import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from samples import TINY, objects
from trained import command, save_dataset

from spinnhmax import load
from spinnhmax.cli import main
from spinnhmax.events import concatenate, write
from spinnhmax.events.recording import Recording


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with two data sets, a recipe, and the model trained from them."""
    folder = tmp_path_factory.mktemp("home")
    for seed, split in enumerate(["train", "test"]):
        save_dataset(folder / split, *objects(16 - 12 * seed, seed), "bin")
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in TINY.items())
    (folder / "tiny.toml").write_text(f'based_on = "hmax-spin2"\n{keys}')
    with pytest.raises(SystemExit, match="0"):
        main(["train", f"{folder}/tiny.toml", f"{folder}/train", "-o", f"{folder}/m.npz"])
    return folder


@pytest.fixture
def run(home, capsys, monkeypatch):
    monkeypatch.chdir(home)

    def run(line, status=0):
        out, err = command(capsys, *line.split(), status=status)
        return err if status else out

    return run


def test_evaluate_agrees_with_python_and_gives_the_baseline(run, home):
    result = run("evaluate m.npz test --json --classes butterfly,vertical_bar")
    model, labels = load(home / "m.npz"), result["labels"]
    assert result["predictions"] == model.predict(result["recordings"]).tolist()
    assert result["accuracy"] == model.score(result["recordings"], labels) > 0.9
    assert result["baseline_accuracy"] == model.baseline_score(result["recordings"], labels)
    assert np.sum(result["confusion"]) == result["n"] == 12
    assert result["subset_accuracy"] == 1
    assert "The baseline, with no network" in run("evaluate m.npz test")


def test_a_limit_is_spread_over_the_classes(run):
    assert len(set(run("evaluate m.npz test --limit 3 --json")["labels"])) == 3


def test_predict_labels_files_and_a_timeline(run, home):
    files = "test/vertical_bar/1.bin test/butterfly/0.bin"
    assert run(f"predict m.npz {files} --json")["predictions"] == ["vertical_bar", "butterfly"]
    X, y = objects(1, seed=2)
    parts = [Recording(r.t + 150_000 * n, r.x, r.y, r.p, 32, 32) for n, r in enumerate(X)]
    write(home / "long.bin", concatenate(parts))
    (timeline,) = run("predict m.npz long.bin --timeline --step-ms 149 --json")["timelines"]
    assert [entry["label"] for entry in timeline] == [*y, y[-1]]  # the last ends with it


def test_simulate_counts_saves_and_draws_every_layer(run, home):
    result = run("simulate m.npz test/butterfly/0.bin -o spikes.npz --plot stages.png --json")
    with np.load(home / "spikes.npz") as saved:
        assert {name: len(spikes) for name, spikes in saved.items()} == result["spikes"]
    assert min(result["spikes"].values()) > 0
    assert 150 < result["simulated_ms"] < 200
    assert (home / "stages.png").read_bytes().startswith(b"\x89PNG")


def test_naming_a_board_chooses_it_and_the_emulator_is_called_one(run):
    on_board = run("simulate m.npz test/butterfly/0.bin --emulate --json")
    assert on_board["backend"] == "spinnaker (emulated)"
    assert on_board["spikes"] == run("simulate m.npz test/butterfly/0.bin --json")["spikes"]


def test_nest_gives_the_same_labels_and_nearly_the_same_spikes(run):
    result = run("compare m.npz test --backends fast,nest --limit 3 --json")
    assert result["label_agreement"] == 1
    assert result["spike_differences"] > 0
    for layer, count in result["spikes"][0].items():
        assert result["spikes"][1][layer] == pytest.approx(count, rel=0.05)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict m.npz empty.bin", "empty.bin"),
        ("predict m.npz missing.bin", "missing.bin"),
        ("predict tiny.toml test/butterfly/0.bin", "tiny.toml cannot be read"),
        ("evaluate nothing test", "nmnist-spin2"),
        ("evaluate m.npz test --backend brian", "no back end"),
        ("evaluate m.npz test --classes cat", "lacks: cat"),
        ("evaluate nmnist-spin2 test", "classes that the model lacks"),
        ("compare m.npz test --backends fast", "name two"),
        ("train tiny.toml gaps -o m.npz", "cat"),
        ("train tiny.toml train/butterfly -o m.npz", "no classes"),
        ("train tiny.toml train -o nowhere/m.npz", "cannot be written"),
        ("train m.npz train -o other.npz", "m.npz is not"),
        ("train tiny.toml train -o tiny.toml", "is an input"),
        ("simulate m.npz test/butterfly/0.bin -o m.npz", "is an input"),
        ("simulate m.npz test/butterfly/0.bin --plot a.txt", ".png"),
        ("bench speed --only warp", "choose from"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_model_alone(run, home, line, message):
    (home / "empty.bin").touch()
    shutil.copytree(home / "test", home / "gaps", dirs_exist_ok=True)
    (home / "gaps" / "cat").mkdir(exist_ok=True)
    before, error = (home / "m.npz").read_bytes(), run(line, status=2)
    assert message in error
    assert error.count("\n") == 1
    assert (home / "m.npz").read_bytes() == before


def test_a_terminal_never_obeys_a_file_name(run):
    assert "\x1b" not in run("predict m.npz \x1b[2Jgone.bin", status=2)


def test_the_demo_trains_runs_on_nest_maps_and_draws(run, home):
    result = run("demo -o shown --json")
    assert result["accuracy"] >= 0.98
    assert result["baseline_accuracy"] >= 0.9  # drawn objects are easy, once they are centred
    assert result["nest_accuracy"] >= 0.95
    assert result["fits"]
    assert {path.stem for path in (home / "shown").glob("*.png")} == {
        "recordings",
        "stages",
        "board",
    }


def test_help_loads_no_heavy_library():
    code = "import sys, spinnhmax.cli as c\ntry: c.main(['--help'])\nfinally: print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "numba", "sklearn", "pydantic"} & set(loaded.stdout.split())
