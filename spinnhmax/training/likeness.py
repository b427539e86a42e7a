"""Learning what the known classes look like, and how far from them a recording may lie."""

import warnings
from dataclasses import dataclass

import numpy as np

from spinnhmax.model.likeness import Lens, Likeness

_CENTRES_A_CLASS, _SAMPLES_A_CENTRE, _SAMPLES_A_CLASS = 8, 4, 400
_MOST_NUMBERS = 500_000
"""In all centres together, unless one a class is more; and as many in the lens."""
_MOST_DIRECTIONS, _LENS_SAMPLES = 128, 2000
_EVENED = 0.4
"""How far a class's own usual cosine counts, beside that of all classes."""
_LOST_COPIES, _LOST_RECORDINGS = 0.04, 0.01
"""The share of held-out altered copies that may get no label or, without any, of recordings."""
_STRICTEST, _STRICTEST_FOR_STAND_INS = 0.4, 0.1
"""The highest limit, as a share of the usual match."""
_ENOUGH = 0.27
"""A match that always earns a label. Recordings of one clean sitting can be far more alike than
those of the next, which on every set tried seldom matched less than this."""


@dataclass(frozen=True, eq=False)
class ClassLikeness(Likeness):
    """A likeness that knows whose centres are whose."""

    owners: np.ndarray  # (centres,) class numbers

    def class_cosines(self, features: np.ndarray, classes: int) -> np.ndarray:
        """(samples, classes), with each class's likest centre; -1 for a class that has none."""
        cosines = self.cosines(features)
        own = [cosines[:, self.owners == label].max(1, initial=-1) for label in range(classes)]
        return np.transpose(own)


def fit_likeness(
    features: np.ndarray, labels: np.ndarray, among: np.ndarray | None = None
) -> ClassLikeness:
    """From shuffled rows of features and their class numbers, or those that a mask picks."""
    places = np.arange(len(labels)) if among is None else np.flatnonzero(among)
    classes = np.unique(labels[places])
    members = [places[labels[places] == label] for label in classes]
    lens = _lens([features[own[: _LENS_SAMPLES // len(members) + 2]] for own in members])
    most = min(_CENTRES_A_CLASS, _MOST_NUMBERS // (len(members) * features.shape[1]))
    centres = [_centres(features[own[:_SAMPLES_A_CLASS]], most) for own in members]
    owners = classes.repeat([len(own) for own in centres])
    return ClassLikeness(np.concatenate(centres).astype(np.float16), lens, owners)


def _lens(classes: list[np.ndarray]) -> Lens:
    """Damps the directions in which each class's rows vary most, down to the weakest of them."""
    from sklearn.utils.extmath import randomized_svd

    means = np.array([rows.mean(0) for rows in classes])
    within = np.concatenate([rows - mean for rows, mean in zip(classes, means, strict=True)])
    size = within.shape[1]
    count = min(_MOST_DIRECTIONS, _MOST_NUMBERS // size, (len(within) - len(means)) // 2, size // 2)
    directions = np.zeros((0, size))
    if count > 1:
        _, spreads, axes = randomized_svd(within, count, n_iter=2, random_state=0)
        weakest = max(spreads[-1], spreads[0] / 30, 1e-6)
        directions = axes * np.sqrt(1 - weakest / np.maximum(spreads, weakest))[:, None]
    return Lens(means.mean(0).astype(np.float32), directions.astype(np.float16))


def _centres(rows: np.ndarray, most: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    count = max(min(most, len(rows) // _SAMPLES_A_CENTRE), 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # equal rows give equal centres
        return KMeans(count, n_init=1, max_iter=20, random_state=0).fit(rows).cluster_centers_


def farthest(held_out: np.ndarray) -> float:
    """About four standard deviations above the median distance, and more after few trials.

    The spread is taken from the 95th percentile, and so does not hang on an outlier.
    """
    median, high, highest = np.quantile(held_out, [0.5, 0.95, 0.99], method="lower").tolist()
    spread = max(high - median, 0.12 * median, 0.02)
    return max(median + (2.4 + 3 / len(held_out) ** 0.5) * spread, 1.05 * highest)


def cosine_weights(cosines: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """One for each class, from held-out cosines (samples, classes) and their class numbers.

    A class whose recordings are much alike asks for a higher cosine than one whose recordings vary.
    """
    own = cosines[np.arange(len(truth)), truth]
    overall = max(float(np.median(own)), 0.01)
    usual = np.full(cosines.shape[1], overall)
    for label in np.unique(truth):
        usual[label] = max(np.median(own[truth == label]), 0)
    return (overall / (overall + _EVENED * (usual - overall))).astype(np.float32)


def least_and_usual(matches: np.ndarray, real: np.ndarray, stand_ins: bool) -> tuple[float, float]:
    """The least match that earns a label, and the median, from held-out samples' matches.

    A new sitting lowers them all, as altering a recording does. Stand-ins are copies of the very
    recordings that were trained on, and real recordings match far worse.
    """
    usual = float(np.median(matches[real]))
    tried, lost = (matches, _LOST_RECORDINGS) if real.all() else (matches[~real], _LOST_COPIES)
    strictest = _STRICTEST_FOR_STAND_INS if stand_ins else _STRICTEST
    least = min(float(np.quantile(tried, lost, method="lower")), strictest * usual)
    least -= 2 * abs(least) / int(real.sum())  # a few do not show how low the next may lie
    return min(least, _ENOUGH, usual - 0.02), usual
