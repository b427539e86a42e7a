from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from samples import objects
from sklearn.utils import estimator_checks
from trained import command

from spinnhmax import Auto, load
from spinnhmax.catalogue import from_recipe
from spinnhmax.errors import FitError, InputError
from spinnhmax.events import shift
from spinnhmax.selection import candidates
from spinnhmax.selection.candidates import Candidate, light, networks
from spinnhmax.selection.choice import Choice
from spinnhmax.selection.exam import Exam, another_sitting
from spinnhmax.selection.race import Entry, is_beaten, preferred, unflattered
from spinnhmax.selection.search import Search
from spinnhmax.selection.trials import Marks
from spinnhmax.sequences import Spool
from spinnhmax.training.folds import Partition, Split
from spinnhmax.training.sizing import Room


def exam_of(n):
    fold = np.arange(n) * 3 // n
    parts = Partition([Split(fold != f, fold == f) for f in range(3)], np.arange(n), None, False)
    return Exam(np.empty((2, n), object), np.arange(n) % 2, parts, stand_ins=False)


def entry(right):
    right = np.asarray(right, float)
    return Entry(Candidate("gesture"), Marks(np.arange(len(right)), right, right))


def test_a_later_candidate_must_win_clearly():
    exam, places = exam_of(120), np.arange(120)
    first = entry(places % 10 > 0)
    lucky, better = entry(places % 12 != 5), entry(places % 60 > 0)
    assert lucky.marks.clean.mean() > first.marks.clean.mean()
    assert preferred([first, lucky], exam) is first
    assert preferred([first, lucky, better], exam) is better
    assert is_beaten(entry(places[:40] % 2).marks, first, exam)
    assert not is_beaten(entry(places[:40] % 8 != 3).marks, first, exam)


def test_the_expected_accuracy_is_free_of_the_winner_s_luck():
    rng, exam, winners, expected = np.random.default_rng(0), exam_of(60), [], []
    for _ in range(40):
        equals = [entry(rng.random(60) < 0.7) for _ in range(16)]
        winners.append(preferred(equals, exam).marks.clean.mean())
        expected.append(unflattered(equals, exam).clean.mean())
    assert np.mean(winners) > 0.74
    assert np.mean(expected) == pytest.approx(0.7, abs=0.025)


def test_evening_out_a_rare_class_does_not_use_the_labels_that_are_marked():
    rng, recalled = np.random.default_rng(0), []
    exam = replace(exam_of(60), labels=(np.arange(60) % 20 == 0).astype(int))
    for _ in range(200):
        marks = Marks.of(exam, list(rng.normal(size=(3, 2, 20, 2))))
        recalled.append(marks.clean[exam.labels == 1].mean() + marks.clean[exam.labels == 0].mean())
    assert np.mean(recalled) / 2 == pytest.approx(0.5, abs=0.03)


def test_a_candidate_that_cannot_take_the_data_is_passed_over(small, monkeypatch):
    picky = Candidate(small[0], {"polarity": True})
    monkeypatch.setattr(candidates, "networks", lambda *_: [picky, Candidate(small[0])])
    X, y = objects(2)
    X[0] = replace(X[0], p=None)
    outcomes = [one.outcome for one in Auto(n_jobs=1).fit(X, y).choice_.tried]
    assert outcomes == ["not tried: it cannot take this data", "chosen"]


def test_whichever_candidate_comes_to_lead_is_sized_and_tried_again(small, monkeypatch):
    def sized(_, candidate, exam):
        if candidate.recipe == small[0]:
            raise FitError("too large")
        return candidate.with_keys({"max_events": 9})

    monkeypatch.setattr(Search, "_sized", sized)
    monkeypatch.setattr(candidates, "light", lambda _: Candidate(small[1], {"input_size": 10}))
    choice = Auto(n_jobs=1).fit(*objects(2)).choice_
    assert choice.tried[0].outcome == "not tried: it does not fit"
    assert choice.tried[1].changes == {"input_size": 10, "max_events": 9}
    assert choice.changes["max_events"] == 9


def test_a_board_that_is_too_small_brings_in_the_light_network_though_time_is_up(
    small, monkeypatch
):
    def sized(_, candidate, exam):
        return (
            candidate if candidate.recipe == "gesture" else candidate.with_keys({"max_events": 1})
        )

    monkeypatch.setattr(Search, "_sized", sized)
    choice = Auto(minutes=1e-6, n_jobs=1).fit(*objects(4)).choice_
    assert [one.recipe for one in choice.tried] == [small[0], "gesture", small[1]]
    assert [one.outcome for one in choice.tried[1:]] == ["chosen", "not tried: no time"]


def test_given_groups_are_held_out_for_the_confidence_too(small):
    """Each person's takes are alike, and their labels say nothing of another person's."""
    people, _ = objects(4)
    rng = np.random.default_rng(0)
    X = [one.select(rng.random(one.n_events) < 0.9) for _ in range(3) for one in people]
    X = [replace(one, name=str(number)) for number, one in enumerate(X)]
    groups = np.tile(np.arange(12), 3)
    y = groups % 2
    confidence = [
        Auto(n_jobs=1).fit(X, y, given).predict_proba(X).max(1).mean() for given in (None, groups)
    ]
    assert confidence[0] > 0.9 > 0.75 > confidence[1]


def test_sizing_is_not_repeated_for_a_network_that_only_looks_elsewhere(monkeypatch):
    def size_recipe(estimator, *_, **__):
        started_at.append(estimator.max_events)
        return SimpleNamespace(changes={"max_events": (256, 9)} if len(started_at) == 1 else {})

    started_at = []
    monkeypatch.setattr("spinnhmax.selection.search.size_recipe", size_recipe)
    search = Search(Room.of("spin2"), 60, random_state=0, jobs=1)
    sized = [search._sized(one, exam_of(6)) for one in networks(cores=65, window_us=300_000)]
    assert started_at == [256, 40, 9, 9]
    assert [one.changes.get("max_events") for one in sized] == [9, None, 9, 9]


def test_a_disturbed_copy_stays_where_the_camera_looks():
    corner = shift(replace(objects(1)[0][0], width=128, height=128), 90, 4)
    rng = np.random.default_rng(0)
    for _ in range(10):
        copy = another_sitting(corner, (128, 128), (90, 4, 32), rng)
        near = (copy.x > 80) & (copy.y < 46)
        assert near.sum() > 0.4 * corner.n_events


def test_random_labels_give_chance_though_every_recording_has_a_twin(small):
    shuffled = np.random.default_rng(0).permutation(objects(10)[0])
    X = [
        replace(x, name=f"{kind} {at}")
        for kind in ("take", "twin")
        for at, x in enumerate(shuffled)
    ]
    labellings = [np.random.default_rng(seed).permutation(30) % 2 for seed in range(3)]
    foretold = [Auto(n_jobs=1).fit(X, np.tile(y, 2)).choice_.accuracy for y in labellings]
    assert np.mean(foretold) < 0.65  # two standard errors above chance


def test_the_choice_is_repeatable_and_its_recipe_gives_the_same_model(small, tmp_path):
    X, y = objects(6)
    auto = Auto(n_jobs=1).fit(X, y)
    assert Auto(n_jobs=2).fit(Spool(X), y).choice_ == auto.choice_
    again = from_recipe(auto.choice_.recipe, **auto.choice_.changes).fit(Spool(X), y)
    auto.save(tmp_path / "auto.npz")
    again.save(tmp_path / "again.npz")
    assert (tmp_path / "auto.npz").read_bytes() == (tmp_path / "again.npz").read_bytes()


def test_with_no_time_and_one_recording_a_class_it_trains_and_promises_nothing(small):
    auto = Auto(minutes=1e-6, n_jobs=1).fit(*objects(1))
    assert [one.outcome for one in auto.choice_.tried] == ["chosen", "not tried: no time"]
    assert (auto.choice_.accuracy, auto.score(*objects(1))) == (None, 1)


def test_long_files_are_classes_and_get_a_window(small, long_files, tmp_path, capsys):
    model = tmp_path / "m.npz"
    text, _ = command(capsys, "train", "auto", long_files, "--span", "0-60%", "-o", model)
    assert "on windows of 250 ms" in text and "stretches of time" in text
    assert load(model).recogniser_.frontend.encoder.window_us == 250_000
    line = "evaluate", model, long_files, "--span", "60-100%", "--json"
    result = command(capsys, *line)[0]
    assert result["accuracy"] > 0.6 and result["n"] > 20 and not result["trained_on"]


def test_every_candidate_s_printed_recipe_loads_as_that_candidate(tmp_path):
    for candidate in [*networks(cores=800, window_us=50_000), light(50_000)]:
        (tmp_path / "a.toml").write_text(Choice(candidate.recipe, candidate.changes).toml())
        assert from_recipe(tmp_path / "a.toml").get_params() == candidate.estimator().get_params()


def test_scikit_learn_s_conventions():
    estimator_checks.check_no_attributes_set_in_init("Auto", Auto())
    estimator_checks.check_set_params("Auto", Auto())
    with pytest.raises(InputError, match="minutes"):
        Auto(minutes=0).fit(*objects(1))


def test_an_exam_keeps_the_rare_group_that_lets_a_class_be_held_out():
    X, y = objects(8)
    labels, rng = np.unique(y, return_inverse=True)[1], np.random.default_rng(0)
    groups = np.zeros(len(y), int)
    groups[labels == 0] = [0] * 7 + [1]
    groups[labels > 0] = np.arange(np.sum(labels > 0)) % 3 == 0
    exam = Exam.of(list(X), labels, np.arange(len(y)), groups, 18, rng)
    assert (len(exam.labels), exam.parts.held_out) == (19, "whole groups, of 2")
