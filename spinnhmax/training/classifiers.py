"""Fitting a readout's weights."""

import warnings
from collections.abc import Iterable
from typing import Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from spinnhmax.training.svm import fit_svm

Kind = Literal["svm", "logistic", "ridge"]
_ROWS_AT_ONCE = 500


def fit_linear(
    features: np.ndarray,
    labels: np.ndarray,
    kind: Kind,
    penalty: float,
    seed: int,
    among: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (classes, features) and biases for class numbers, on all rows or those of a mask.

    Features are scaled to lie at a mean distance of one from their centre; `penalty` is then the
    weight of the L2 term beside the summed loss, that is 1 / C. Of many rows, only logistic
    regression makes a copy.
    """
    places = np.arange(len(labels)) if among is None else np.flatnonzero(among)
    centre, spread = _centre_and_spread(features, places)
    if kind == "svm":
        slopes, bias = fit_svm(
            features, places, _targets(labels[places]), 1 / spread, penalty, seed
        )
    elif kind == "ridge" and len(places) > features.shape[1]:
        slopes = _tall_ridge(features, places, labels, centre, penalty * spread**2) * spread
        bias = _targets(labels[places]).mean(0) - np.einsum("cf,f->c", slopes, centre / spread)
    else:
        rows = features[places].astype(np.float32, copy=False)
        rows -= centre.astype(np.float32)
        rows /= np.float32(spread)
        slopes, intercepts = _regression(rows, labels[places], kind, penalty)
        bias = intercepts - np.einsum("cf,f->c", slopes, centre / spread)
    weights = slopes / spread
    if len(weights) == 1:
        weights, bias = np.concatenate([-weights, weights]), np.concatenate([-bias, bias])
    return weights.astype(np.float32), bias.astype(np.float32)


def stacked(rows: Iterable[np.ndarray], count: int, size: int) -> np.ndarray:
    """Rows as one float32 matrix, without a second copy of them in memory."""
    matrix = np.empty((count, size), np.float32)
    for place, row in zip(matrix, rows, strict=True):
        place[:] = row
    return matrix


def _centre_and_spread(features: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, float]:
    total, squares = np.zeros(features.shape[1]), 0.0
    for start in range(0, len(places), _ROWS_AT_ONCE):
        rows = features[places[start : start + _ROWS_AT_ONCE]].astype(np.float32, copy=False)
        total += rows.sum(0, dtype=np.float64)
        squares += np.einsum("ij,ij->i", rows, rows).sum(dtype=np.float64)
    centre = total / len(places)
    return centre, float(max(squares / len(places) - (centre**2).sum(), 1e-4) ** 0.5)


def _targets(labels: np.ndarray) -> np.ndarray:
    """+1 and -1, with a column for each class; of two classes, only for the second."""
    classes = np.unique(labels)
    return np.where(labels[:, None] == classes[1 if len(classes) == 2 else 0 :], 1.0, -1.0)


def _tall_ridge(
    features: np.ndarray, places: np.ndarray, labels: np.ndarray, centre: np.ndarray, penalty: float
) -> np.ndarray:
    """Slopes from the normal equations, which are summed in blocks and so need no copy."""
    from scipy.linalg import blas, solve

    size, targets = features.shape[1], _targets(labels[places]).astype(np.float32)
    gram, moments = np.zeros((size, size), np.float32, "F"), np.zeros((size, targets.shape[1]))
    for start in range(0, len(places), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        rows = (features[places[block]] - centre).astype(np.float32)
        gram = blas.ssyrk(1.0, rows.T, beta=1.0, c=gram, overwrite_c=True)
        moments += rows.T @ targets[block]
    gram[np.diag_indices(size)] += penalty
    return solve(gram, moments.astype(np.float32), assume_a="sym", overwrite_a=True).T


def _regression(
    rows: np.ndarray, labels: np.ndarray, kind: Kind, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import LogisticRegression, RidgeClassifier

    classifier = LogisticRegression(C=1 / penalty, max_iter=300)
    if kind == "ridge":
        classifier = RidgeClassifier(penalty, copy_X=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the iterations are a chosen budget
        warnings.filterwarnings("ignore", "The number of unique classes")  # one recording a class
        classifier.fit(rows, labels)
    return np.atleast_2d(classifier.coef_), classifier.intercept_
