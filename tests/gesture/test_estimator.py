import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from spinnhmax import GestureNet, SpinnhmaxError, load, load_dataset
from spinnhmax.events import GESTURES, ReadOptions, gesture_dataset, source_of
from spinnhmax.report.gesture import feature_maps, filters

SMALL = {"reservoir_size": 300, "n_jobs": 1}


@pytest.fixture(scope="module")
def people():
    """Synthetic gestures of four people to train on, and of two to test on."""
    X, y = gesture_dataset(6, duration_ms=1000)
    return (X[:44], y[:44]), (X[44:], y[44:])


@pytest.fixture(scope="module")
def models(people):
    recipes = {"gesture": {"n_jobs": 1, "copies": 2, "polarity": True}, "gesture-e3": SMALL}
    return {name: GestureNet.from_recipe(name, **k).fit(*people[0]) for name, k in recipes.items()}


def test_gesture_tells_the_two_turns_apart_and_nearly_all_else(models, people):
    model, (X, y) = models["gesture"], people[1]
    turning = np.array(["clockwise" in label for label in y])
    assert model.score(X[turning], y[turning]) == 1
    assert model.score(X, y) >= 0.9


def test_the_papers_network_separates_the_eight_spatial_classes(models, people):
    X, y = people[1]
    eight = np.array(["counter" not in label and "other" not in label for label in y])
    seen = np.char.replace(models["gesture-e3"].predict(X[eight]), "counter_", "")
    assert np.mean(seen == y[eight]) >= 0.75


@pytest.mark.parametrize("recipe", ["gesture", "gesture-e3"])
def test_saved_and_retrained_models_give_the_same_scores(models, people, recipe, tmp_path):
    model, X = models[recipe], people[1][0][:4]
    model.save(tmp_path / "model.npz")
    few = people[0][0][:3], people[0][1][:3]
    retrained = [clone(model).set_params(calibrate=False).fit(*few) for _ in range(2)]
    for one, twin in (model, load(tmp_path / "model.npz")), retrained:
        assert twin.get_params() | {"n_jobs": 1} == one.get_params()
        np.testing.assert_array_equal(twin.decision_function(X), one.decision_function(X))


@pytest.mark.parametrize("recipe", ["gesture", "gesture-e3"])
def test_the_outline_has_the_trained_networks_layers_and_synapses(models, recipe):
    trained, outline = models[recipe].network_, models[recipe].outline(len(GESTURES))
    assert [(k.name, k.shape) for k in outline.layers] == [
        (k.name, k.shape) for k in trained.layers
    ]
    for ours, theirs in zip(outline.connections, trained.connections, strict=True):
        assert (ours.pre, ours.post, ours.delay) == (theirs.pre, theirs.post, theirs.delay)
        assert ours.weights.size == pytest.approx(theirs.weights.size, rel=0.03)


def test_a_switch_period_changes_only_its_own_classs_block(people, tmp_path):
    X, y = people[0][0][:3], ["clap", "type", "wave"]
    keys = {"reservoir_size": 0, "csnn_spikes": 100, "n_jobs": 1}
    blocks = []
    for periods in None, {"type": 10}:
        model = GestureNet.from_recipe("gesture-e3", switch_periods=periods, **keys).fit(X, y)
        model.save(tmp_path / "model.npz")
        blocks.append(np.split(load(tmp_path / "model.npz").network_.connections[0].weights, 3, -1))
    assert [np.array_equal(*pair) for pair in zip(*blocks, strict=True)] == [True, False, True]


def test_each_of_several_layers_learns_and_has_a_reservoir(people):
    deep = {"filter_windows": [20, 3], "filter_strides": [9, 2]}
    model = GestureNet.from_recipe("gesture-e1", **deep, **SMALL).fit(*people[0])
    network = model.network_
    assert network["csnn_2"].shape == (6, 6, 11)
    assert network["csnn_2"].thresholds.max() > -15
    assert [link.pre for link in network.incoming("reservoir_2")] == ["csnn_2", "reservoir_2"]
    assert model.score(*people[1]) > 0.4  # chance is 0.09


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"filter_windows": [200]}, "filter_windows"),
        ({"filter_windows": [20, 3]}, "filter_strides"),
        ({"spectral_radius": 1.0}, "spectral_radius"),
        ({"filter_windows": [64], "filter_strides": [1], "filters": 16}, "filter_strides"),
    ],
)
def test_impossible_settings_are_named(keys, named):
    with pytest.raises(SpinnhmaxError, match=named):
        GestureNet.from_recipe("gesture-e1", **keys).outline()


def test_figure_4_shows_each_classs_own_weights(models):
    model = models["gesture-e3"]
    axes = filters(model.recogniser_).axes
    blocks = np.split(model.network_.connections[0].weights, 11, -1)
    assert len(axes) == 3 * 11
    for axis, name, block in zip(axes, model.classes_, blocks, strict=False):
        assert axis.get_title().split() == name.split("_")
        assert (block[..., 0, :] == axis.images[0].get_array()[..., None]).all((2, 3)).any()


@pytest.mark.parametrize("recipe", ["gesture", "gesture-e3"])
def test_feature_maps_light_up_on_the_side_of_the_waving_hand(models, people, recipe, tmp_path):
    recogniser = models[recipe].recogniser_
    figure = feature_maps(recogniser, list(people[1][0][1:3]))
    right, left = (np.atleast_3d(axis.images[0].get_array()).max(2) for axis in figure.axes[-2:])
    assert right.sum(0).argmax() < len(right) / 2 < left.sum(0).argmax()
    for picture in figure, filters(recogniser):
        picture.savefig(tmp_path / "picture.png", dpi=30)


def test_table_iii_comes_from_a_folder_in_ibms_layout(tmp_path):
    recipe = tmp_path / "small.toml"
    recipe.write_text('based_on = "gesture-e1"\nreservoir_size = 300\n')
    script = Path(__file__).parents[2] / "scripts" / "gesture_table3.py"
    options = "--synthesise", "3", "--jobs", "1", "--recipes", recipe
    command = [sys.executable, script, tmp_path / "ibm", *options]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[0] == "22 training and 11 test synthetic clips"
    *_, accuracy, _, _, total, active, efficiency, _ = lines[2].replace(",", "").split()
    assert (int(total), int(active)) == (11 * (67_600 + 300), 67_600 + 11 * 300)
    assert float(efficiency) == pytest.approx(float(accuracy[:-1]) * 1e4 / int(total), abs=0.002)
    assert float(accuracy[:-1]) > 40


def test_gesture_recognises_real_clips_under_a_new_light(data):
    X, y = load_dataset(data / "ibm-clips", ReadOptions(window_ms=1000))
    new = np.array([Path(source_of(window)).stem == "user02_led" for window in X])
    assert GestureNet(n_jobs=1, copies=1).fit(X[~new], y[~new]).score(X[new], y[new]) >= 0.96
