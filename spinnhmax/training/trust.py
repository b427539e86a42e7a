"""What makes a model's answers trustworthy: its confidence, familiarity, baseline and origin.

Confidence and the limit of familiarity come from trials, in which a model is made without one
fold of the training recordings and then meets that fold.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast import Fast
from spinnhmax.events import Recording, ways_read
from spinnhmax.model.baseline import CELLS, Baseline, EventCounts
from spinnhmax.model.camera import active_region, sensor_of, survey
from spinnhmax.model.confidence import Confidence
from spinnhmax.model.familiarity import Familiarity, Signs
from spinnhmax.model.origin import Origin, fingerprint
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.progress import track
from spinnhmax.training.classifiers import fit_linear
from spinnhmax.training.folds import NEVER, folds_of, sources_of
from spinnhmax.training.repeatable import one_thread

_SURVEYED = 1000
"""Samples on which the signs of familiar input are measured."""
_CENTRES_A_CLASS, _SAMPLES_A_CENTRE, _SAMPLES_A_CLASS = 8, 4, 400
_MOST_NUMBERS = 500_000
"""In all centres together, unless one a class is more."""
_BASELINE_PENALTY = 0.1


class Trial(NamedTuple):
    """How held-out samples fared with a model that was made without them."""

    scores: np.ndarray  # (samples, classes)
    truth: np.ndarray  # class numbers
    distances: np.ndarray  # from the nearest centre of that model's training data
    real: np.ndarray  # False for shifted and rescaled copies


def with_trust(
    model: Recogniser, recordings: Sequence[Recording], labels: np.ndarray | None = None
) -> Recogniser:
    """Give a model that was trained elsewhere its familiarity and origin, from a sample.

    With `labels`, the recordings' class numbers, it gets a confidence and a baseline too.
    """
    pieces = [model.pieces([recording]) for recording in recordings]
    samples = [sample for group in pieces for sample in group]
    scores, features = observe(model, samples)
    truth: np.ndarray = np.zeros(len(samples), int)
    if labels is not None:
        truth = np.repeat(labels, [len(group) for group in pieces])
    groups = scores.argmax(1) if labels is None else truth
    folds = folds_of(sources_of(samples), groups)

    def attempt(held: np.ndarray) -> Trial:
        away = distances(centres_of(features[~held], groups[~held]), features[held])
        return Trial(scores[held], truth[held], away, np.ones(len(away), bool))

    with one_thread():
        trial = run_trials(attempt, folds, enough=len(samples))
        centres = centres_of(features, groups)
        model = with_familiarity(model, samples, centres, trial.distances if trial else None)
        if labels is None:
            return model
        model = replace(model, confidence=Confidence.fit(scores, truth))
        if len(np.unique(truth)) < len(model.classes):
            return model
        return replace(model, baseline=fit_baseline(samples, samples, truth, seed=0))


def observe(
    model: Recogniser, samples: Sequence[Recording], jobs: int = -1
) -> tuple[np.ndarray, np.ndarray]:
    """The samples' scores and the readout's features, a row each."""
    runs = Fast(jobs).run(model.network, model.inputs(samples), model.readout.layers)
    rows = [
        (model.readout(activity), model.readout.features(activity))
        for activity in track(runs, "Trying the model", len(samples))
    ]
    return np.array([scores for scores, _ in rows]), np.array([features for _, features in rows])


def run_trials(
    attempt: Callable[[np.ndarray], Trial], folds: np.ndarray, enough: int
) -> Trial | None:
    """Call `attempt` with a mask of each fold in turn, until `enough` samples were held out."""
    trials: list[Trial] = []
    for fold in np.unique(folds[folds != NEVER]):
        if sum(trial.real.sum() for trial in trials) < enough:
            trials.append(attempt(folds == fold))
    return Trial(*map(np.concatenate, zip(*trials, strict=True))) if trials else None


def centres_of(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A few k-means centres of each class, shape (centres, features)."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    classes = np.unique(labels)
    most = min(_CENTRES_A_CLASS, _MOST_NUMBERS // (len(classes) * features.shape[1]))
    centres = []
    for label in classes:
        rows = features[np.flatnonzero(labels == label)[:_SAMPLES_A_CLASS]]
        count = max(min(most, len(rows) // _SAMPLES_A_CENTRE), 1)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # equal rows give equal centres
            means = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(rows)
        centres.append(means.cluster_centers_)
    return np.concatenate(centres).astype(np.float16)


def distances(centres: np.ndarray, features: np.ndarray) -> np.ndarray:
    """From each row of features to the nearest centre."""
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(features, centres.astype(np.float32)).min(1)


def with_familiarity(
    model: Recogniser,
    recordings: Sequence[Recording],
    centres: np.ndarray,
    held_out: np.ndarray | None,
) -> Recogniser:
    """Add the familiarity and the origin. `held_out` are the distances that trials gave."""
    surveyed, frontend = recordings[:: len(recordings) // _SURVEYED + 1], model.frontend
    signs = np.array([Signs.of(frontend.encoder, one, frontend.encode(one)) for one in surveyed])
    events = np.array([recording.n_events for recording in surveyed])
    in_view, spikes, *_ = signs.T
    origin = Origin(
        like=ways_read(recordings),
        fingerprints=np.unique([fingerprint(recording) for recording in recordings]),
        in_view=float((in_view * events).sum() / max(events.sum(), 1)),
        became_spikes=float(spikes.sum() / max(events.sum(), 1)),
    )
    familiarity = Familiarity(_least(signs), centres, _farthest(held_out))
    return replace(model, familiarity=familiarity, origin=origin)


def _least(signs: np.ndarray) -> tuple[float, ...]:
    """Limits well below nearly all training recordings, which a few odd ones do not lower."""
    low = Signs(*np.quantile(signs, 0.02, axis=0, method="higher").tolist())
    usual = Signs(*np.median(signs, axis=0).tolist())
    least = Signs(
        in_view=low.in_view / 2,
        spikes=max(low.spikes / 4, usual.spikes / 100),
        # Noise measures up to 0.05, so a lower limit would turn recordings away by chance.
        coherence=low.coherence / 2 if low.coherence > 0.1 else 0.0,
        spread=0.6 * low.spread,
    )
    return tuple(least)


def _farthest(held_out: np.ndarray | None) -> float:
    """About four standard deviations above the median, and more where the trials were few.

    The spread is taken from the 95th percentile, and so does not hang on an outlier.
    """
    if held_out is None:
        return 2.0  # as far as unit vectors can be apart
    median, high, highest = np.quantile(held_out, [0.5, 0.95, 0.99], method="lower").tolist()
    spread = max(high - median, 0.12 * median, 0.02)
    return max(median + (2.4 + 3 / len(held_out) ** 0.5) * spread, 1.05 * highest)


def fit_baseline(
    recordings: Sequence[Recording], samples: Sequence[Recording], labels: np.ndarray, seed: int
) -> Baseline:
    """A linear SVM on the event counts of `samples`, which are the recordings and any copies."""
    activity = survey(recordings)
    sensor, sensor_known = sensor_of(recordings, activity)
    counts = EventCounts(
        sensor=sensor,
        sensor_known=sensor_known,
        region=active_region(activity, sensor, CELLS),
        polarity=all(recording.p is not None for recording in recordings),
    )
    each = track(map(counts, samples), "Fitting the baseline", len(samples))
    rows = stacked(each, len(samples), counts.size)
    return Baseline(counts, *fit_linear(rows, labels, "svm", _BASELINE_PENALTY, seed))


def stacked(rows: Iterable[np.ndarray], count: int, size: int) -> np.ndarray:
    """Rows as one float32 matrix, without a second copy of them in memory."""
    matrix = np.empty((count, size), np.float32)
    for place, row in zip(matrix, rows, strict=True):
        place[:] = row
    return matrix
