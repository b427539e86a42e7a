from dataclasses import replace

import numpy as np
import pytest
from samples import FIXED, TINY, objects
from scipy.special import softmax
from trained import small_hmax

from spinnhmax import HMAX, GestureNet, load_dataset
from spinnhmax.errors import InputError
from spinnhmax.events import ReadOptions
from spinnhmax.model.confidence import Confidence, calibration_error
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.training.balance import even_offsets
from spinnhmax.training.likeness import cosine_weights, least_and_usual
from spinnhmax.training.trust import with_trust


def test_the_sharpness_that_made_the_labels_is_found_again():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(5000, 6))
    truth = (rng.random((5000, 1)) > softmax(2.5 * scores, axis=1).cumsum(1)).sum(1)
    confidence = Confidence.fit(scores, truth)
    assert confidence.sharpness == pytest.approx(2.5, rel=0.05)
    best = np.array([confidence(row).max() for row in scores])
    assert calibration_error(best, scores.argmax(1) == truth) < 0.02


def test_calibration_error_is_the_gap_in_each_bin_by_its_share():
    confidence, right = np.array([0.95, 0.95, 0.95, 0.55]), np.array([1, 1, 0, 1])
    assert calibration_error(confidence, right) == pytest.approx((0.85 + 0.45) / 4)


def test_a_few_right_answers_give_no_certainty():
    scores, truth = np.array([[1.0, -1], [-1, 1]] * 4), np.array([0, 1] * 4)
    assert 0.9 < Confidence.fit(scores, truth)(scores[0]).max() < 0.99


def test_less_familiar_input_gets_less_confidence_but_the_same_best_class():
    scores = np.array([0.0, 9.0, 1.0])
    confidence = Confidence.fit(9 * np.eye(3).repeat(50, 0), np.arange(3).repeat(50))
    rows = np.array([confidence(scores, familiarity) for familiarity in (0.9, 0.5, 0.0)])
    assert rows[:, 1] == pytest.approx([1, 2 / 3 + 1 / 9, 1 / 3], abs=0.01)
    assert np.allclose(rows.sum(1), 1) and (rows.argmax(1) == 1).all()
    stored_earlier = Confidence(confidence.sharpness)
    assert np.array_equal(stored_earlier(scores, 0.1), confidence(scores))


def test_a_class_of_like_recordings_asks_for_a_higher_cosine():
    truth = np.arange(3).repeat(4)
    weights = cosine_weights(np.eye(4)[truth] * [0.8, 0.4, 0.2, 0], truth)
    assert weights == pytest.approx([1 / 1.4, 1, 1 / 0.8, 1])


def test_one_clean_sitting_does_not_set_a_limit_that_the_next_would_miss():
    real = np.arange(1000) < 200
    varied, alike = np.linspace(0.1, 1.1, 1000)[::-1], np.linspace(1.5, 2.5, 1000)[::-1]
    assert least_and_usual(varied, real, stand_ins=False) == pytest.approx((0.13, 1), abs=0.005)
    assert least_and_usual(alike, real, stand_ins=False) == pytest.approx((0.27, 2.4), abs=0.005)


def test_unknown_classes_lose_their_label_far_more_often_than_known_ones(data):
    options = ReadOptions(address="128*y+x", time_unit="ms", window_ms=200, span="0-40%")
    X, y = load_dataset(data / "postures", options)
    later, truth = load_dataset(data / "postures", replace(options, span="45-60%"))
    model = GestureNet(copies=3, reservoir_size=0, n_jobs=1).fit(X[y != y[0]], y[y != y[0]])
    unlabelled = np.array([answer.label is None for answer in model.answers(later)])
    assert unlabelled[truth == y[0]].mean() > 0.3 > 0.1 > unlabelled[truth != y[0]].mean()
    # The noise filter leaves chance clumps of these, and the gaze magnifies them.
    places = np.random.default_rng(0).permutation(128 * 128).astype(np.uint16).reshape(128, 128)
    scrambled = [
        replace(r, x=places[r.y, r.x] % 128, y=places[r.y, r.x] // 128, width=128, height=128)
        for r in later
    ]
    assert np.mean([answer.idle for answer in model.answers(scrambled)]) > 0.9


def test_labels_that_a_network_learnt_by_heart_give_no_confidence():
    keys = TINY | {"s1_stride": 3, "c2_grids": (2,), "copies": 0, "s2_learning": "refined"}
    X, _ = objects(10)
    random_labels = np.random.default_rng(0).permutation(len(X)) % 2
    model = HMAX.from_recipe("hmax-spin2", n_jobs=1, **keys).fit(X, random_labels)
    assert model.score(X, random_labels) > 0.9
    assert model.predict_proba(objects(10, seed=1)[0]).max(1).mean() < 0.65


def test_offsets_put_each_boundary_midway_between_held_out_classes():
    truth = np.repeat([0, 1, 3], 5)
    scores = np.eye(4)[truth] + [0.7, -0.4, 0, 0]
    assert np.ptp((scores + even_offsets(scores, truth) - np.eye(4)[truth])[:, [0, 1, 3]]) < 1e-6


def test_a_rare_class_is_recalled(data):
    X, y = load_dataset(data / "nmnist/train", limit=2400)
    fours, nines = X[y == "4"], X[y == "9"]
    X, y = [*fours[:200], *nines[:6]], ["4"] * 200 + ["9"] * 6
    model = GestureNet(copies=0, reservoir_size=0, n_jobs=1)
    assert model.set_params(balanced=False).fit(X, y).score(nines[200:], ["9"] * 40) < 0.5
    assert model.set_params(balanced=True).fit(X, y).score(nines[200:], ["9"] * 40) > 0.7
    assert model.baseline_score(nines[200:], ["9"] * 40) > 0.7
    assert model.score(fours[200:], ["4"] * 40) > 0.85


def test_one_recording_a_class_is_enough_to_train():
    model = HMAX.from_recipe("hmax-spin2", n_jobs=1, **TINY).fit(*objects(1))
    answers = model.answers(objects(1)[0])
    assert [answer.label for answer in answers] == objects(1)[1].tolist()


def test_a_model_from_elsewhere_gets_its_measures_from_a_sample():
    own, (X, y) = small_hmax(**FIXED).recogniser_, objects(8, seed=1)
    foreign = Recogniser({"model": "other"}, own.classes, own.frontend, own.network, own.readout)
    unseen, truth = objects(2, seed=2)
    mirrored = replace(unseen[0], x=unseen[0].x * 7 % 32, y=unseen[0].y * 11 % 32)
    assert [a.label is None for a in foreign.answers([mirrored, mirrored.select(slice(3))])] == [
        False,
        True,
    ]
    unlabelled = with_trust(foreign, X)
    assert (unlabelled.confidence, unlabelled.baseline) == (None, None)
    model = with_trust(foreign, X, np.searchsorted(own.classes, y))
    for one in unlabelled, model:
        assert [answer.label for answer in one.answers([*unseen, mirrored])] == [*truth, None]
    assert all(answer.confidence > 0.5 for answer in model.answers(unseen))
    with pytest.raises(InputError, match="no baseline"):
        next(unlabelled.baseline_scores(unseen))
