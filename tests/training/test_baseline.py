from dataclasses import replace
from pathlib import Path

import numpy as np
from samples import objects

from spinnhmax import GestureNet, load_dataset
from spinnhmax.events import ReadOptions, shift
from spinnhmax.model.encoder import Encoder
from spinnhmax.model.evaluation import baseline_right
from spinnhmax.training.baseline import fit_baseline, strongest_counts
from spinnhmax.training.classifiers import fit_linear


def strongest(X, labels):
    return strongest_counts(X, labels, Encoder.fit(X, 16, False, None, None))


def test_each_way_of_counting_ignores_what_it_should_and_no_more():
    X, y = objects(2)
    counts, _ = strongest(X, np.unique(y, return_inverse=True)[1])
    one = X[0].select((np.minimum(X[0].x, X[0].y) > 3) & (np.maximum(X[0].x, X[0].y) < 28))
    one = replace(one, t=np.arange(one.n_events), span_us=None)
    faster, moved, backwards = (
        replace(one, t=one.t**2),
        shift(one, 3, -2),
        replace(one, x=one.x[::-1], y=one.y[::-1], p=one.p[::-1]),
    )
    for view, binning, ignored in [
        ("fixed", "time", [False, False, False]),
        ("fixed", "events", [True, False, False]),
        ("centred", "events", [True, True, False]),
        ("centred", "whole", [True, True, True]),
    ]:
        way = replace(counts, view=view, binning=binning)
        assert [
            np.allclose(way(one), way(other)) for other in (faster, moved, backwards)
        ] == ignored
        assert way(one.select(slice(0))).tolist() == [0] * way.size


def test_the_baseline_sees_a_place_that_the_network_s_gaze_undoes():
    def places(seed):
        X, y = objects(4, seed=seed)
        same = X[y == y[0]]
        return [shift(one, dx, 0) for dx in (-7, 7) for one in same], np.repeat([0, 1], len(same))

    keys = {"input_size": 16, "reservoir_size": 0, "copies": 0, "follow": 1.0, "n_jobs": 1}
    model, (X, y) = GestureNet(**keys).fit(*places(0)), places(1)
    assert model.recogniser_.rival.counts.view == "fixed"
    answers = list(model.recogniser_.answers(X, audit=True))
    assert model.baseline_score(X, y) == baseline_right(answers, y).mean() == 1


def test_the_baseline_on_postures_is_as_strong_as_the_best_known(data):
    options = ReadOptions(address="128*y+x", time_unit="ms", window_ms=200)
    X, y = load_dataset(data / "postures", replace(options, span="0-60%"))
    later, truth = load_dataset(data / "postures", replace(options, span="60-100%"))
    classes, labels = np.unique(y, return_inverse=True)
    rival = fit_baseline(strongest(X, labels)[1], X, labels, seed=0)
    assert np.mean(classes[[rival(x).argmax() for x in later]] == truth) > 0.97


def test_the_baseline_on_signs_is_as_strong_as_the_best_known(data):
    X, y = load_dataset(data / "signs")
    labels = np.unique(y, return_inverse=True)[1]
    folds = np.array([int(Path(x.name).stem) // 10 for x in X])
    counts = strongest(X[folds == 0][::2], labels[folds == 0][::2])[1]
    rows, right = np.array([counts(x) for x in X]), 0
    for fold in range(4):
        weights, bias = fit_linear(rows, labels, "ridge", 0.3, seed=0, among=folds != fold)
        right += np.sum(((rows @ weights.T + bias).argmax(1) == labels)[folds == fold])
    assert right / len(y) >= 0.85
