"""From class scores to probabilities, by temperature scaling (Guo et al. 2017)."""

from dataclasses import dataclass

import numpy as np

from spinnhmax.errors import InputError

_DOUBT = 0.2
"""Mistakes added to those seen, so that a few right answers do not give certainty."""
_BINS = 10
WARINESS = 0.5
"""The odds that input at the limit of familiarity is of none of the classes."""
_WARINESS_OF_STAND_INS = 8.0
"""Copies of a class's one recording tell nothing of input that is less like it than they are."""
_STEEPNESS = 4
"""At the usual familiarity, those odds are 9 to this power times smaller."""
_LEAST_FAMILIARITY = 0.05
"""Less counts as this, so that the best class keeps a lead that rounding cannot hide."""


@dataclass(frozen=True)
class Confidence:
    """The softmax of the scores times `sharpness`. The best class stays the best.

    As far as the input may be of none of the classes, they all get the same share.
    """

    sharpness: float
    wariness: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.sharpness < 1e15:
            raise InputError("the confidence's sharpness must be finite and positive")
        if not 0 <= self.wariness < 1e15:
            raise InputError("the confidence's wariness must be finite, and not negative")

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray | None = None,
        stand_ins: bool = False,
    ) -> "Confidence":
        """The likeliest, given scores (samples, classes) from a model that never saw them.

        `stand_ins` says that the samples were copies of recordings that it did see.
        """
        from scipy.optimize import minimize_scalar
        from scipy.special import log_softmax

        n, classes = scores.shape
        wrong = _DOUBT / (n + 2 * _DOUBT)
        targets = np.full(scores.shape, wrong / (classes - 1))
        targets[np.arange(n), truth] = 1 - wrong
        if weights is not None:
            targets *= weights[:, None]
        unit = float(np.ptp(scores, axis=1).mean()) or 1.0

        def loss(exponent: float) -> float:
            return -(targets * log_softmax(scores * np.exp(exponent) / unit, axis=1)).sum()

        best = minimize_scalar(loss, bounds=(-5, 10), method="bounded")
        wariness = _WARINESS_OF_STAND_INS if stand_ins else WARINESS
        return cls(float(np.exp(best.x) / unit), wariness)

    def __call__(self, scores: np.ndarray, familiarity: float | None = None) -> np.ndarray:
        odds = np.exp(self.sharpness * (scores.astype(np.float64) - scores.max()))
        known = self._chance_of_known(familiarity)
        return known * odds / odds.sum() + (1 - known) / len(scores)

    def _chance_of_known(self, familiarity: float | None) -> float:
        if familiarity is None:
            return 1.0
        familiarity = max(familiarity, _LEAST_FAMILIARITY)
        return 1 / (1 + self.wariness * (1 / familiarity - 1) ** _STEEPNESS)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in ten equal bins of confidence."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
