import json
import os
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from trained import small_hmax

from spinnhmax import HMAX, load
from spinnhmax.catalogue import from_recipe
from spinnhmax.errors import InputError
from spinnhmax.events import as_recordings
from spinnhmax.files import shipped
from spinnhmax.model.storage import describe, read_model, read_network, write_model, write_network
from spinnhmax.network import Layer, Network, Neuron, Poisson, Sparse

RELEASED = Path(__file__).parent / "format1"
"""Files as format 1 writes them. They must open in every later release: never rewrite them."""
FORMAT_2 = RELEASED.parent / "format2"
"""Models of format 2, their recipes, and what the shipped recipes meant then. Never rewritten."""


@pytest.mark.parametrize("name", ["hmax", "hmax-host", "gesture"])
def test_format_1_models_give_the_scores_that_they_gave(name):
    expected = json.loads((RELEASED / "scores.json").read_text())[name]
    scores = load(RELEASED / f"{name}.npz").decision_function([RELEASED / "butterfly.bin"])
    assert scores[0] == pytest.approx(expected, abs=1e-4)


def test_a_format_1_recipe_keeps_its_meaning():
    saved = from_recipe(RELEASED / "hmax.toml").get_params()
    assert saved == load(RELEASED / "hmax.npz").get_params()


@pytest.mark.parametrize("name", ["hmax", "gesture"])
def test_format_2_models_give_the_answers_that_they_gave(name):
    model = load(FORMAT_2 / f"{name}.npz")
    (answer,) = model.recogniser_.answers(as_recordings([RELEASED / "butterfly.bin"]), audit=True)
    for key, expected in json.loads((FORMAT_2 / "scores.json").read_text())[name].items():
        assert getattr(answer, key) == pytest.approx(expected, abs=1e-4)
    assert from_recipe(FORMAT_2 / f"{name}.toml").get_params() == model.get_params()


@pytest.mark.parametrize("first_line", ["", "format = 1\n"])
def test_a_recipe_of_format_1_is_based_on_the_shipped_recipe_of_its_day(tmp_path, first_line):
    for name, meant in json.loads((FORMAT_2 / "shipped-recipes.json").read_text()).items():
        (tmp_path / "r.toml").write_text(f'{first_line}based_on = "{name}"')
        keys = json.loads(json.dumps(from_recipe(tmp_path / "r.toml").get_params()))
        assert {key: keys[key] for key in meant} == meant
        assert not any(keys[key] for key in ("focus", "rotate", "stretch", "trim", "noise"))


def test_the_digit_recipes_are_those_that_made_the_shipped_models():
    for board in "spin2", "spin4":
        assert load(f"nmnist-{board}").get_params() == from_recipe(f"digits-{board}").get_params()


def test_damaged_models_are_refused_or_read_right(tmp_path):
    whole, path = (RELEASED / "hmax.npz").read_bytes(), tmp_path / "m.npz"
    rng, weights, refused = (
        np.random.default_rng(0),
        read_model(RELEASED / "hmax.npz").readout.weights,
        0,
    )
    trials = int(os.environ.get("SPINNHMAX_DAMAGED_MODELS", 300))
    for trial in range(trials):
        damaged = np.frombuffer(whole, np.uint8).copy()
        if trial % 3:
            # The archive's directory is at its end, and is where damage can mislead.
            places = rng.integers(
                -1500 if trial % 3 == 1 else 0, 0 if trial % 3 == 1 else len(whole), 2
            )
            damaged[places] = rng.integers(256, size=2)
        path.write_bytes(damaged[: None if trial % 3 else rng.integers(len(whole))].tobytes())
        try:
            assert np.array_equal(read_model(path).readout.weights, weights)
        except InputError as error:
            refused += str(path) in str(error)
    assert refused > trials / 2


def test_other_archives_and_newer_formats_are_told_apart(tmp_path):
    np.savez(tmp_path / "other.npz", x=[1])
    with pytest.raises(InputError, match="does not hold a whole spinnhmax model"):
        load(tmp_path / "other.npz")
    np.savez(tmp_path / "new.npz", spinnhmax=np.frombuffer(b'{"format": 99}', np.uint8))
    with pytest.raises(InputError, match="Upgrade"):
        load(tmp_path / "new.npz")


def test_an_interrupted_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def interrupted(file, **_):
        file.write(b"half")
        raise KeyboardInterrupt

    (tmp_path / "m.npz").write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_model(read_model(RELEASED / "hmax.npz"), tmp_path / "m.npz")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"m.npz": b"old"}


def test_shipped_files_are_valid_and_small():
    assert len([from_recipe(name) for name in shipped("models", ".toml")]) == 10
    sizes = [path.stat().st_size for path in shipped("models", ".npz").values()]
    assert len(sizes) == 2
    assert max(sizes) < 3_000_000


def test_a_recipe_as_windows_saves_it_changes_only_its_own_keys(tmp_path):
    text = b'\xef\xbb\xbfformat = 2\r\nbased_on = "hmax-spin2"\r\ns2_patch = 4\r\n'
    (tmp_path / "r.toml").write_bytes(text)
    expected = HMAX.from_recipe("hmax-spin2").get_params() | {"s2_patch": 4}
    assert from_recipe(tmp_path / "r.toml").get_params() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'model = "hmax"\ns2_prototype = 3',
            "unknown key 's2_prototype'. Did you mean s2_prototypes",
        ),
        ('model = "hmax"\ns2_spikes = "1,5"', "s2_spikes is '1,5'"),
        ('model = "hmax"\ns2_spikes = nan', "s2_spikes is nan"),
        ('model = "hmax"\ns2_spikes = 1,5', "line 2"),
        ('model = "lenet"', "choose from hmax, gesture"),
        ('based_on = "hmax"', "choose from gesture"),
        ("format = 3", "Upgrade"),
        ('based_on = "digits-spin2"', "add format = 2"),
        ('format = "1"', "says format = '1'"),
        ("", "names no model"),
    ],
)
def test_faulty_recipes_name_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(InputError, match=f"r.toml.*{message}"):
        from_recipe(tmp_path / "r.toml")


@pytest.mark.parametrize("name", ["hmax", "hmax-host", "gesture"])
def test_a_format_1_model_is_saved_again_whole(name, tmp_path):
    old, recording = load(RELEASED / f"{name}.npz"), [RELEASED / "butterfly.bin"]
    old.save(tmp_path / "m.npz")
    new = load(tmp_path / "m.npz")
    assert describe(new.recogniser_)[0] == describe(old.recogniser_)[0]
    assert np.array_equal(new.decision_function(recording), old.decision_function(recording))
    (answer,) = new.recogniser_.answers(as_recordings(recording), audit=True)
    assert (answer.label, answer.confidence) == (old.predict(recording)[0], None)
    assert answer.baseline.shape == answer.scores.shape
    with pytest.raises(InputError, match="Train it again"):
        new.predict_proba(recording)


def test_a_bare_network_is_stored_and_is_no_model(tmp_path):
    layers = Layer("a", 3, poisson=Poisson(50.0)), Layer("b", 2, Neuron(tau_m=np.inf), [1, np.inf])
    link = Sparse.of("a", "b", np.ones((3, 2)), delay=np.arange(1, 7).reshape(3, 2))
    write_network(network := Network(layers, (link,), tick_ms=0.1), tmp_path / "n.npz")
    (text, arrays), (expected, own) = describe(read_network(tmp_path / "n.npz")), describe(network)
    assert text == expected
    np.testing.assert_equal(arrays, own)
    with pytest.raises(InputError, match="bare network"):
        load(tmp_path / "n.npz")


def places(value, path=()):
    """The path to each number in a JSON description, its recipe and network aside."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if key not in ("recipe", "like", "network", "format"):
                yield from places(value[key], (*path, key))
    elif type(value) in (int, float):
        yield path


def test_nan_and_absurd_numbers_are_refused_wherever_they_stand(tmp_path):
    text, arrays = describe(small_hmax().recogniser_)

    def assert_refused(description, members):
        head = np.frombuffer(json.dumps(description).encode(), np.uint8)
        np.savez(tmp_path / "m.npz", spinnhmax=head, **members)
        with pytest.raises(InputError, match=r"m\.npz cannot be read"):
            read_model(tmp_path / "m.npz")

    shapes = [("model", "network", "layers", layer, "shape", 0) for layer in (0, 1, -1)]
    for *parents, key in [*places(json.loads(text)), *shapes]:
        for value in float("nan"), 10**19:
            reduce(getitem, parents, description := json.loads(text))[key] = value
            assert_refused(description, arrays)
    for name, array in arrays.items():
        if array.dtype.kind == "f":
            assert_refused(json.loads(text), arrays | {name: array * np.nan})
