import numpy as np
import pytest
from samples import objects
from sklearn.model_selection import cross_val_predict
from trained import command

from spinnhmax import Folds, crossval
from spinnhmax.catalogue import from_recipe
from spinnhmax.model.evaluation import interval
from spinnhmax.selection.intervals import grouped_interval
from spinnhmax.training.estimator import SpikingClassifier
from spinnhmax.training.folds import Partition
from spinnhmax.training.sizing.search import Search


def test_the_accuracy_is_scikit_learn_s_on_the_same_folds(small):
    X, y = objects(6)
    y[::4] = np.roll(y[::4], 1)  # so that some answers are wrong
    (result,) = crossval(small[0], X, y, folds=3)
    predicted = cross_val_predict(from_recipe(small[0], calibrate=False), X, y, cv=Folds(3))
    assert result.accuracy == np.mean(predicted == y) < 1
    assert result.interval == interval(result.accuracy, 18)


def test_one_recording_a_class_is_split_in_time(small, long_files, capsys):
    line = "crossval", long_files, "--recipe", *small, "--folds", 3, "--window-ms", 300, "--json"
    results = command(capsys, *line)[0]["results"]
    assert [result["recipe"] for result in results] == small
    for result in results:
        assert min(result["accuracy"], result["baseline"]) > 0.6
        # Three stretches of three recordings count, and not their windows.
        assert result["interval"] == pytest.approx(interval(result["accuracy"], 9), abs=0.01)


def test_uncut_recordings_are_cut_if_there_is_one_a_class(small):
    (result,) = crossval(small[0], *objects(1), folds=2)
    assert (result.n, result.held_out) == (15, "stretches of time, with a gap")


def test_auto_can_be_tried_on_two_named_sittings(small):
    X, y = objects(4)
    (result,) = crossval("auto", X, y, groups=np.arange(len(y)) % 2, n_jobs=1)
    assert (result.n, result.held_out) == (12, "whole groups, of 2")


def test_a_fold_trains_with_its_groups_if_they_can_be_held_out_in_turn(small, monkeypatch):
    def fit(self, X, y, groups=None):
        given.append(None if groups is None else len(set(groups)))
        return real_fit(self, X, y, groups)

    X, y = objects(3)
    groups = np.array([np.sum(y[:at] == label) for at, label in enumerate(y)])
    kept = (groups < 2) | (y != y[0])  # the last sitting lacks a class
    given, real_fit = [], SpikingClassifier.fit
    monkeypatch.setattr(SpikingClassifier, "fit", fit)
    crossval(small[0], X[kept], y[kept], groups=groups[kept])
    assert given == [None, None, 2]


@pytest.mark.parametrize("board", [(), ("--board", "spin2")])
def test_train_refuses_groups_that_are_the_classes(
    small, long_files, tmp_path, capsys, monkeypatch, board
):
    monkeypatch.setattr(Search, "best", lambda *_: pytest.fail("the search for a size began"))
    line = "train", small[0], long_files, "--window-ms", 300, "-o", tmp_path / "model.npz", *board
    _, error = command(capsys, *line, "--group-pattern", r"[^/]+$", status=2)
    assert "no training recording" in error


def test_a_slip_in_a_recipe_s_name_is_reported_before_the_data_is_read(capsys):
    assert "gestur" in command(capsys, "crossval", "nowhere", "--recipe", "gestur", status=2)[1]


def test_the_interval_covers_the_truth_when_people_differ():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(6), 50)
    everything, covered, covered_alone = np.ones(300, bool), [], []
    parts = Partition([], np.arange(300), groups, in_time=False)
    for _ in range(300):
        right = rng.random(300) < rng.beta(4, 1, 6)[groups]  # 0.8 on average
        low, high = grouped_interval(right, parts, everything)
        covered.append(low < 0.8 < high)
        low, high = interval(right.mean(), 300)
        covered_alone.append(low < 0.8 < high)
    assert np.mean(covered) > 0.9 > 0.6 > np.mean(covered_alone)
