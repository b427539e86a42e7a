"""From a graph and a sample to a model, and through the commands."""

from dataclasses import replace

import nir
import numpy as np
import pytest
from nir_graphs import (
    CLASSES,
    DT,
    HEIGHT,
    WIDTH,
    classifier,
    graph,
    integrate_and_fire,
    leaky,
    recordings,
    templates,
)
from trained import command, save_dataset

import spinnhmax
from spinnhmax.errors import InputError
from spinnhmax.nir import Semantics, import_nir
from spinnhmax.nir.framing import Camera, framing

X, Y = recordings(10)
HELD_OUT = recordings(10, seed=1)
KNOWN = {"dt": DT, "reset": "subtract-late", "frame_ms": 1}


def frames_of(recording, tensor, **choices):
    """The graph's input on each step."""
    camera = Camera((recording.width, recording.height))
    frames, wiring = framing(tensor, Semantics(**choices), camera)
    counts = np.zeros((frames.ticks(recording), wiring.shape[0]))
    np.add.at(counts, frames.encode(recording), 1)
    return (counts @ wiring).reshape(-1, *tensor)


def test_frames_are_the_histograms_that_a_trainer_makes():
    one = X[0]
    events = np.c_[(one.t - one.t[0]) // 5000, one.p, one.y, one.x]
    counts, _ = np.histogramdd(events, [np.arange(n + 1) for n in (12, 2, HEIGHT, WIDTH)])
    halved = counts.reshape(12, 2, 2, 2, 3, 2).sum((3, 5))
    for expected, choices in [
        (counts, {}),
        (counts.reshape(12, -1), {}),
        (counts > 0, {"frames": "binary"}),
        (counts[:, ::-1], {"polarity": "on-off"}),
        (counts.sum(1, keepdims=True), {"polarity": "merged"}),
        (counts[:, 1:], {"polarity": "on"}),
        (counts[:, 1:] - counts[:, :1], {"polarity": "signed"}),
        (counts.transpose(0, 1, 3, 2), {"axes": "pxy"}),
        (counts.transpose(0, 3, 2, 1).reshape(12, -1), {"axes": "xyp"}),
        (counts[:, :, ::-1], {"flip": "y"}),
        (halved, {}),
        (counts[:, :, 1:3, 1:5], {"resize": "centre"}),
        (counts[:, :, :2, :4], {"resize": "corner"}),
    ]:
        actual = frames_of(one, expected.shape[1:], frame_ms=5, **choices)
        assert np.array_equal(actual, expected), choices


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (templates(), {}),
        (templates()[:, ::-1], {"polarity": "on-off"}),
        (templates().transpose(0, 3, 2, 1), {"axes": "xyp"}),
        (templates()[[2, 0, 1]], {"classes": ("cat", "ant", "bee")}),
    ],
    ids=["plain", "polarity", "axes", "classes"],
)
def test_the_sample_shows_how_the_network_was_trained(weights, expected):
    imported = import_nir(classifier(weights), X, Y, n_jobs=1)
    usual = Semantics(dt=DT, reset="subtract-late", classes=CLASSES)
    assert imported.semantics.differences(usual) == expected
    assert imported.accuracy == imported.float_accuracy == imported.model.score(*HELD_OUT) == 1
    assert min(other.accuracy for other in imported.tried) < 0.7


def test_a_frame_length_is_found_where_a_bias_hides_short_frames():
    weights = nir.Affine(0.05 * templates().reshape(3, -1), np.full(3, -0.9))
    source = graph(w=weights, cells=leaky(3, 0.5, 0.2))
    imported = import_nir(source, X, Y, n_jobs=1)
    assert imported.semantics.frame_ms >= 5
    assert imported.model.score(*HELD_OUT) == 1
    with pytest.raises(InputError, match="too close to chance"):
        import_nir(source, X, Y, frame_ms=1, n_jobs=1)
    with pytest.raises(InputError, match="only the class ant"):
        import_nir(source, X[::3], Y[::3])


def test_calibration_gives_bursting_neurons_more_cells():
    """Every output passes its threshold on every step, so one spike a step says nothing."""
    weights = nir.Linear(0.1 * templates().reshape(3, -1) + 0.02)
    source = graph(w=weights, cells=integrate_and_fire(3))
    given = {"reset": "subtract", "floor": None, "frame_ms": 10.007, "classes": CLASSES}
    plain = import_nir(source, sensor=(WIDTH, HEIGHT), **given)
    calibrated = import_nir(source, X, n_jobs=1, **given)
    assert plain.notes == ("layer cells fires at most once in a step",)
    assert plain.model.score(*HELD_OUT) < 0.7
    assert (calibrated.agreement, calibrated.accuracy) == (1, None)
    assert calibrated.model.score(*HELD_OUT) == 1


@pytest.mark.parametrize("readout", ["mean", "max", "last"])
def test_a_last_layer_without_spikes_is_integrated_on_the_host(readout):
    weights, r = np.random.default_rng(0).normal(size=(3, 48)), np.array([2.0, 4, 8])
    source = graph(
        relay=leaky(48, 0, 0.5), w=nir.Affine(weights, r / 10), li=nir.LI(DT * r, r, 0 * r)
    )
    given = KNOWN | {"reset": "zero", "readout": readout}
    model = import_nir(source, sensor=(WIDTH, HEIGHT), **given).model
    voltages = [np.zeros(3)]
    for frame in frames_of(X[0], (48,), frames="binary"):
        voltages.append((1 - 1 / r) * voltages[-1] + weights @ frame + r / 10)
    trace = np.array(voltages[1:])
    expected = {"mean": trace.mean(0), "max": trace.max(0), "last": trace[-1]}[readout]
    assert model.decision_function(X[:1])[0] == pytest.approx(expected, abs=1e-5)


def test_numbered_classes_and_several_outputs_a_class():
    weights = nir.Linear(0.3 * (np.repeat(templates().reshape(3, -1), 2, axis=0) - 0.4))
    numbers = np.searchsorted(CLASSES, Y) + 1
    imported = import_nir(graph(w=weights, cells=leaky(6, 0.9)), X, numbers, n_jobs=1)
    assert imported.semantics.classes == ("1", "1", "2", "2", "3", "3")
    assert imported.model.predict(X).tolist() == numbers.tolist()


def test_without_labels_it_asks_for_what_the_file_leaves_out():
    with pytest.raises(InputError, match=r"state --dt, --frame-ms\. .*snnTorch.*--dt 0.0001"):
        import_nir(classifier(), reset="zero")
    with pytest.raises(InputError, match="reset is 'soft'; choose from zero"):
        import_nir(classifier(), reset="soft")


def test_recordings_of_another_camera_are_refused():
    model = import_nir(classifier(), sensor=(WIDTH, HEIGHT), **KNOWN).model
    for other, message in (replace(X[0], width=9), "9 x 4 sensor"), (replace(X[0], p=None), "ON"):
        with pytest.raises(InputError, match=message):
            model.predict([other])


def test_a_stray_beyond_an_unstated_sensor_changes_nothing():
    unstated = [replace(one, size_known=False) for one in X]
    x = X[0].x.copy()
    x[100] = 50
    unstated[0] = replace(unstated[0], x=x, width=51)
    imported = import_nir(classifier(), unstated, Y, n_jobs=1, **KNOWN)
    assert imported.notes == ("the sensor is taken to be 6 x 4; if it is not, give --sensor",)
    assert imported.accuracy == imported.model.score(*HELD_OUT) == 1


@pytest.mark.parametrize("change", [{"frame_ticks": 0}, {"sensor": (7, 4)}, {"channels": (0, 2)}])
def test_stored_frames_check_themselves(change):
    frames, _ = framing((48,), Semantics(), Camera((WIDTH, HEIGHT)))
    with pytest.raises(InputError, match="frames"):
        replace(frames, **change)


def test_the_commands_take_an_imported_model(tmp_path, capsys):
    nir.write(source := tmp_path / "net.nir", classifier())
    data, model = save_dataset(tmp_path / "data", X, Y), tmp_path / "model.npz"
    result, _ = command(capsys, "import", source, "--sample", data, "-o", model, "--json")
    assert (result["accuracy"], result["float_accuracy"], result["n"]) == (1, 1, 30)
    assert result["semantics"]["reset"] == "subtract-late"
    assert spinnhmax.load(model).score(*HELD_OUT) == 1
    assert command(capsys, "evaluate", model, data, "--json")[0]["accuracy"] == 1
    file = data / "bee" / "1.npz"
    assert command(capsys, "predict", model, file, "--json")[0]["predictions"] == ["bee"]
    assert "bee" in command(capsys, "live", model, file)[0]
    command(capsys, "export", model, data, "--limit", 3, "-o", tmp_path / "folder")
    command(capsys, "report", model, data, "--limit", 6, "-o", tmp_path / "page.html")
    _, message = command(capsys, "import", source, "-o", model, status=2)
    assert "--sample" in message
