"""Whole models: the same events get the same answer, and unfamiliar input gets no label."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import FIXED, TINY, objects
from trained import command, one_after_another, save_dataset, small_hmax

from spinnhmax import HMAX, load
from spinnhmax.errors import InputError
from spinnhmax.events import ReadOptions, Recording, concatenate, load_dataset, read, write
from spinnhmax.events.recording import in_time_order
from spinnhmax.model.frontend import Frontend, longest_path
from spinnhmax.model.storage import read_model
from spinnhmax.network import Layer, Network, Neuron, Sparse

X, Y = objects(10, seed=3)


def noise(rng, count, start_us=0, end_us=150_000, side=32):
    t = np.sort(rng.integers(start_us, end_us, count))
    x, y = rng.integers(side, size=(2, count), dtype=np.uint16)
    return Recording(t, x, y, rng.integers(2, size=count, dtype=np.uint8), side, side)


def scrambled(rng, recording):
    y, x = np.divmod(rng.permutation(32 * 32)[recording.y * 32 + recording.x], 32)
    return replace(recording, x=x.astype(np.uint16), y=y.astype(np.uint16))


def with_strays(rng, recording, side=32):
    count, early, late = rng.integers(1, 3), (-(10**6), -(10**5)), (300_000, 7 * 10**6)
    strays = [noise(rng, count, *span, side) for span in (early, late)]
    joined = concatenate([replace(recording, span_us=None), *strays])
    return in_time_order(replace(joined, t=joined.t + 10**6))


def bare(recording):
    """As a file gives it: from its first event to its last."""
    return replace(recording, span_us=None)


def unstated(recording):
    width, height = int(recording.x.max()) + 1, int(recording.y.max()) + 1
    return replace(bare(recording), width=width, height=height, size_known=False)


def train(recordings, labels):
    keys = TINY | {"s1_stride": 3, "c2_grids": (2,), "copies": 1, "n_jobs": 1}
    return HMAX.from_recipe("hmax-spin2", **keys).fit(recordings, labels)


@cache
def of_guessed_size():
    recordings, labels = objects(6)
    return train([unstated(recording) for recording in recordings], labels)


@pytest.mark.parametrize("keys", [{}, FIXED])
def test_real_input_is_labelled_and_scrambled_noisy_or_near_empty_input_is_not(keys):
    rng, model = np.random.default_rng(0), small_hmax(**keys)
    assert [answer.label for answer in model.answers(X)] == model.predict(X).tolist()
    unfamiliar = [
        *(scrambled(rng, recording) for recording in X),
        *(noise(rng, count) for count in np.geomspace(1, 50_000, 20).astype(int)),
        *(replace(noise(rng, count, side=20), width=32, height=32) for count in (3000, 30_000)),
        *(recording.select(slice(None, None, recording.n_events // 10)) for recording in X),
        *(unstated(replace(r, x=r.x // 3, y=r.y // 3)) for r in X if not model.focus),
    ]
    assert {answer.label for answer in model.answers(unfamiliar)} == {None}
    assert model.familiarity(unfamiliar).max() < 0.5 <= model.familiarity(X).min()
    assert set(model.predict(unfamiliar)) <= set(model.classes_)


def test_probabilities_sum_to_one_and_agree_with_predict():
    model = small_hmax()
    probabilities = model.predict_proba(X)
    assert probabilities.sum(1) == pytest.approx(1)
    assert np.array_equal(model.classes_[probabilities.argmax(1)], model.predict(X))
    assert probabilities.max(1).mean() == pytest.approx(model.score(X, Y), abs=0.1)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from(["csv", "npy", "bin"]))
def test_format_stated_size_and_strays_change_no_score(folder, seed, guessed, stated, suffix):
    rng, model = np.random.default_rng(seed), of_guessed_size() if guessed else small_hmax()
    recording = bare(X[rng.integers(len(X))])
    # Without a stated size, a stray may lie beyond every other event.
    strayed = with_strays(rng, recording, side=32 if stated or suffix == "bin" else 200)
    write(folder / f"r.{suffix}", strayed if stated else unstated(strayed))
    assert np.array_equal(
        model.decision_function([folder / f"r.{suffix}"]), model.decision_function([recording])
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("answers")


def test_stating_the_true_size_does_not_rescale_a_model_that_guessed_it():
    model, stated = of_guessed_size(), [replace(bare(r), width=64, height=64) for r in X]
    expected = model.decision_function([unstated(recording) for recording in X])
    assert np.array_equal(model.decision_function(stated), expected)
    with pytest.raises(InputError, match="at least"):
        model.predict([replace(X[0], x=X[0].x // 2, y=X[0].y // 2, width=16, height=16)])


def test_strays_in_every_training_recording_give_the_same_model():
    rng, (recordings, labels) = np.random.default_rng(0), objects(6)
    strayed = train([unstated(with_strays(rng, r, side=200)) for r in recordings], labels)
    assert strayed.recogniser_.frontend.encoder == of_guessed_size().recogniser_.frontend.encoder
    assert np.array_equal(strayed.predict_proba(X), of_guessed_size().predict_proba(X))


def test_a_model_flips_and_denoises_later_input_as_its_training_data(tmp_path, capsys):
    options = ReadOptions(flip_y=True, denoise_ms=20)
    data = save_dataset(tmp_path / "train", *objects(6), "csv")
    train(*load_dataset(data, options)).save(tmp_path / "m.npz")
    model, path = load(tmp_path / "m.npz"), save_dataset(tmp_path, X[:1], Y[:1], "csv") / Y[0]
    (expected,) = model.recogniser_.answers([read(path / "0.csv", options)])
    for given_as in path / "0.csv", read(path / "0.csv"), read(path / "0.csv", options):
        assert np.array_equal(model.decision_function([given_as])[0], expected.scores)
    (unaided,) = model.recogniser_.scores([read(path / "0.csv")])
    assert np.array_equal(unaided, expected.scores)
    result, _ = command(capsys, "predict", tmp_path / "m.npz", path / "0.csv", "--json")
    assert result["confidence"] == [expected.confidence]


def test_commands_give_no_label_unless_told_to_and_evaluate_counts_them(tmp_path, capsys):
    small_hmax().save(model := tmp_path / "m.npz")
    rng, seen = np.random.default_rng(0), objects(16)
    recordings = [X[0], noise(rng, 3000), noise(rng, 1), seen[0][0]]
    data = save_dataset(tmp_path / "data", recordings, [Y[0]] * 4)
    files = sorted(data.glob("*/*"))
    result, _ = command(capsys, "predict", model, *files, "--json")
    assert result["predictions"] == [Y[0], None, None, seen[1][0]]
    assert result["doubts"] == [None, "it looks like noise", "it has too few events", None]
    forced, _ = command(capsys, "predict", model, *files, "--json", "--always-label", "--timeline")
    assert None not in [entry["label"] for entries in forced["timelines"] for entry in entries]
    summary, _ = command(capsys, "evaluate", model, data, "--json")
    assert summary["predictions"] == forced["predictions"]
    assert (summary["rejected"], summary["trained_on"]) == (2, 1)
    assert "trained or tuned on 1 of these 4" in command(capsys, "evaluate", model, data)[0]
    for option, unlabelled in ([], True), (["--always-label"], False):
        live, _ = command(capsys, "live", model, files[1], "--speed", 50, "--json", *option)
        assert {label["label"] is None for label in live["labels"]} == {unlabelled}


def test_the_end_of_a_stream_gets_a_whole_window():
    model = small_hmax(**FIXED).recogniser_
    window_us = model.frontend.encoder.window_us
    stream = one_after_another(X[:2], int(0.96 * window_us))
    answers = [a for _, a in model.answer_each(enumerate(model.sliding([stream], window_us // 2)))]
    assert (answers[0].label, answers[-1].label) == (Y[0], Y[1])
    assert (answers[-1].start_us, answers[-1].end_us - 1) == (
        stream.end_us + 1 - window_us,
        stream.end_us,
    )


@pytest.mark.parametrize("repeats", [1, 4])
def test_events_out_of_view_get_no_label_however_long_they_last(repeats):
    t = np.arange(200 * repeats) * 1500
    x, y = np.zeros(len(t), np.uint16), (t % 34).astype(np.uint16)
    away = Recording(t, x, y, np.ones(len(t), np.uint8), 34, 34)
    (answer,) = load("nmnist-spin2").answers([away])
    assert (answer.label, answer.doubt) == (None, "its events lie out of view")
    with pytest.raises(InputError, match="next to no events"):
        load("nmnist-spin2").predict([away])


def test_the_tail_lets_the_last_input_reach_the_last_layer():
    layers = Layer("input", 1), *(Layer(name, 1, Neuron(tau_m=10)) for name in "cab")
    delays = {("input", "a"): 30, ("a", "b"): 40, ("b", "c"): 5, ("input", "c"): 2, ("c", "a"): 90}
    links = [
        Sparse.of(pre, post, np.array([[2.0]]), delay) for (pre, post), delay in delays.items()
    ]
    assert longest_path(Network(layers, tuple(links[:4]))) == 75
    assert longest_path(Network(layers, tuple(links))) >= 75  # and a loop is no endless path
    for name, path in ("nmnist-spin2", 59), ("nmnist-spin4", 39):
        model = read_model(name)
        assert Frontend.covering(model.frontend.encoder, model.network).tail == path
    trained = small_hmax(max_hold=10, calibrate=False).recogniser_
    assert trained.frontend.tail == longest_path(trained.network) > 24


def test_equal_scores_are_no_label():
    model = small_hmax().recogniser_
    weights, bias = 0 * model.readout.weights, 0 * model.readout.bias
    (answer,) = replace(model, readout=replace(model.readout, weights=weights, bias=bias)).answers(
        X[:1]
    )
    assert (answer.label, answer.doubt) == (None, "the network prefers no class")
