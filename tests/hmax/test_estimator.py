from dataclasses import replace

import numpy as np
import pytest
from samples import TINY, objects

from spinnhmax import HMAX, load, load_dataset
from spinnhmax.errors import CalibrationError, InputError
from spinnhmax.events import DISTURBANCES, REPORT_STIMULI, disturb, object_dataset
from spinnhmax.network.fixed_point import fullness


def test_classic_has_the_report_s_sizes_and_tells_its_stimuli_apart():
    model = HMAX.from_recipe("hmax-classic").fit(*object_dataset(REPORT_STIMULI, 25))
    sizes = {layer.name: layer.size for layer in model.network_.layers}
    assert sizes == {"input": 64 * 64, "s1": 36_864, "c1": 675, "s2": 32 * 169}
    assert model.network_.incoming("s2")[0].weights.shape == (3, 3, 3, 32)
    unseen = object_dataset(REPORT_STIMULI, 20, random_state=1)
    assert model.score(*unseen) >= 0.98


@pytest.mark.parametrize(
    "keys",
    [
        {"c1_circuit": "wta", "s2_learning": "sampled"},
        {"c1_circuit": "counter", "c2_spiking": False, "c2_grids": (3, 1)},
        {"c1_circuit": "exact", "c2_grids": (1, 2), "polarity": False},
        {"c1_stages": 1, "s2_learning": "refined", "c2_stages": 0},
    ],
)
def test_every_option_trains_matches_its_outline_and_survives_saving(keys, tmp_path):
    model = HMAX.from_recipe("hmax-spin2", **TINY | {"polarity": True} | keys)
    model.fit(*objects(12))
    X, y = objects(10, seed=1)
    assert model.score(X, y) >= 0.9
    assert model.outline().names == model.network_.names
    assert model.outline().size == model.network_.size
    model.save(tmp_path / "m.npz")
    assert np.array_equal(load(tmp_path / "m.npz").decision_function(X), model.decision_function(X))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"s1_scales": (4,)}, "must be odd"),
        ({"c1_size": 40}, "c1_size is 40"),
        ({"s2_patch": 9}, "s2_patch is 9"),
        ({"c2_grids": (7,)}, "c2_grids"),
        ({"s2_patch": 2, "c2_grids": (1,), "s2_prototypes": 500}, "too large"),
        ({"s1_synapse": 200}, "s1_synapse is 200"),
        ({"s2_prototypes": 0}, "s2_prototypes is 0"),
    ],
)
def test_sizes_that_cannot_work_name_their_key(keys, message):
    with pytest.raises(InputError, match=message):
        HMAX(input_size=32, **keys).fit(*objects(2))


def test_silent_and_saturated_layers_are_named():
    X, y = objects(3)
    with pytest.raises(CalibrationError, match="s2 is"):
        HMAX(s2_prototypes=2, s2_spikes=1e-9).fit(X, y)
    with pytest.raises(CalibrationError, match="s1 is"):
        HMAX(s1_spikes=1e-9).fit(X, y)
    with pytest.raises(CalibrationError, match="s1 is saturated"):
        HMAX(s1_spikes=1e6).fit(X, y)
    empty = [replace(x.select(slice(0)), span_us=(0, 150_000)) for x in X]
    with pytest.raises(CalibrationError, match="input is silent"):
        HMAX().fit(empty, y)


def test_a_layer_too_small_for_its_spikes_stays_within_a_core_s_range():
    model = HMAX.from_recipe("hmax-spin2", **TINY | {"s2_prototypes": 2, "s2_spikes": 20})
    assert fullness(model.fit(*objects(3)).network_, "s2") == pytest.approx(0.9)


def test_refining_with_labels_beats_sampling_on_real_digits(data):
    X, y = load_dataset(data / "nmnist/train", limit=800)
    keys = TINY | {"s2_prototypes": 8, "copies": 0, "unbroken": False, "calibrate": False}
    sampled, refined = (
        HMAX.from_recipe("digits-spin2", **keys | {"s2_learning": how})
        .fit(X[::2], y[::2])
        .score(X[1::2], y[1::2])
        for how in ("sampled", "refined")
    )
    assert refined > max(sampled, 0.87)


@pytest.mark.parametrize("name", ["nmnist-spin2", "nmnist-spin4"])
def test_shipped_models_read_untouched_recordings(data, name):
    assert load(name).score(*load_dataset(data / "nmnist-raw")) >= 0.96


def test_the_spin4_model_tolerates_disturbances(data):
    model, (X, y) = load("nmnist-spin4"), load_dataset(data / "nmnist/test", limit=20)
    mistakes = {name: sum(model.predict(disturb(X, name)) != y) for name in DISTURBANCES}
    assert max(mistakes.values()) <= 1, mistakes
