"""Finding and fitting the strongest classifiers that have no network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spinnhmax.events import Recording
from spinnhmax.events.datasets.loading import spread_sample
from spinnhmax.model.baseline import BINNINGS, CELLS, VIEWS, Baseline, ViewCounts
from spinnhmax.model.camera import active_region, sensor_of, survey
from spinnhmax.model.focus import Focus
from spinnhmax.model.gaze import Gaze
from spinnhmax.model.parts import AnyEncoder
from spinnhmax.progress import track
from spinnhmax.training.augmentation import Augmented
from spinnhmax.training.balance import class_weights, even_offsets
from spinnhmax.training.classifiers import fit_linear, stacked
from spinnhmax.training.folds import Split, partition

_COMPARED = 600
"""The most recordings on which the ways of counting are compared."""
_PENALTY, _TRIAL_PENALTY = 0.1, 0.3


def strongest_counts(
    recordings: Sequence[Recording], labels: np.ndarray, encoder: AnyEncoder
) -> tuple[ViewCounts, ViewCounts]:
    """The best way to count in the gazing view, and in any other, on held-out recordings.

    Folds of one sitting cannot choose between the two: the second often wins there, and then
    fails at another distance or in more noise. `labels` are class numbers.
    """
    chosen = spread_sample(labels, max(_COMPARED, 3 * (labels.max() + 1)))
    recordings, labels = [recordings[at] for at in chosen], labels[chosen]
    first, splits = _gazing(recordings, encoder), partition(recordings, labels).splits
    marks: dict[ViewCounts, float] = {}
    for view in track(VIEWS, "Choosing the baseline", len(VIEWS)):
        ways = [replace(first, view=view, binning=binning) for binning in BINNINGS]
        rows = [[way.count(seen) for way in ways] for seen in map(ways[0].look, recordings)]
        for way, own in zip(ways, zip(*rows, strict=True), strict=True):
            marks[way] = _mark(np.array(own), labels, splits)
    ranked = sorted(marks, key=lambda way: -marks[way])
    return (
        next(way for way in ranked if way.view == "gazing"),
        next(way for way in ranked if way.view != "gazing"),
    )


def fit_baseline(
    counts: ViewCounts,
    samples: Sequence[Recording],
    labels: np.ndarray,
    seed: int,
    even_on: Sequence[Split] = (),
) -> Baseline:
    """A linear SVM on the `counts` of the samples, which are recordings and any copies.

    Uneven classes are given the same chance, as the network's are, if `even_on` has splits of the
    samples.
    """
    if isinstance(samples, Augmented) and isinstance(samples.encoder, Focus):
        # A focus's copies move only a gaze. To other views they are just fainter and noisier.
        used = np.flatnonzero(samples.unchanged | (counts.view == "gazing"))
        samples, labels, even_on = samples[used], labels[used], [one.of(used) for one in even_on]
    each = track(map(counts, samples), "Fitting the baseline", len(samples))
    rows = stacked(each, len(samples), counts.size)
    weights, bias = fit_linear(rows, labels, "svm", _PENALTY, seed)
    scores, truth = [], []
    for seen, held in even_on:
        other, other_bias = fit_linear(rows, labels, "svm", _PENALTY, seed, among=seen)
        scores.append(rows[held] @ other.T + other_bias)
        truth.append(labels[held])
    if scores:
        bias += even_offsets(np.concatenate(scores), np.concatenate(truth))
    return Baseline(counts, weights, bias)


def _gazing(recordings: Sequence[Recording], encoder: AnyEncoder) -> ViewCounts:
    """With the encoder's own gaze, if it has one."""
    activity = survey(recordings)
    sensor, sensor_known = sensor_of(recordings, activity)
    if isinstance(encoder, Focus):
        gaze = encoder.gaze
    else:
        gaze = Gaze.fit(recordings, sensor, sensor_known, follow=None, zoom=None)
    polarity = all(recording.p is not None for recording in recordings)
    return ViewCounts(gaze, active_region(activity, sensor, CELLS), polarity, "gazing", "events")


def _mark(rows: np.ndarray, labels: np.ndarray, splits: Sequence[Split]) -> float:
    """How many held-out rows ridge regression gets right, with all classes weighing the same.

    It is solved in its dual form, so that the folds share one product of the rows.
    """
    centred = rows - rows.mean(0)
    products = centred @ centred.T
    damped = products + _TRIAL_PENALTY * max(products.diagonal().mean(), 1e-4) * np.eye(len(rows))
    targets, worth, mark = np.eye(labels.max() + 1)[labels], class_weights(labels), 0.0
    for seen, held in splits:
        duals = np.linalg.solve(damped[np.ix_(seen, seen)], targets[seen])
        best = (products[np.ix_(held, seen)] @ duals).argmax(1)
        mark += worth[held][best == labels[held]].sum()
    return mark
