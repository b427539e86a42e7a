"""Fitting a readout's weights with scikit-learn."""

import warnings
from typing import Literal

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

Kind = Literal["svm", "logistic", "ridge"]


def fit_linear(
    features: np.ndarray, labels: np.ndarray, kind: Kind, penalty: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (classes, features) and biases for class numbers. Overwrites the float32 features.

    Features are scaled to lie at a mean distance of one from their centre; `penalty` is then the
    weight of the L2 term beside the summed loss, that is 1 / C.
    """
    from sklearn.linear_model import LogisticRegression, RidgeClassifier
    from sklearn.svm import LinearSVC

    centre = features.mean(0, dtype=np.float64)
    variance = np.einsum("ij,ij->i", features, features).mean(dtype=np.float64) - (centre**2).sum()
    spread = max(variance, 1e-4) ** 0.5
    features /= np.float32(spread)
    if kind != "svm":
        offset = (centre / spread).astype(np.float32)
        features -= offset
        rows, classifier = features, LogisticRegression(C=1 / penalty, max_iter=300)
        if kind == "ridge":
            classifier = RidgeClassifier(penalty, copy_X=False)
    else:
        # Most counts are zero and cost liblinear nothing, so they are left uncentred.
        offset = np.zeros(len(centre))
        blocks = np.array_split(features, len(features) // 1000 + 1)
        rows = sparse.vstack([sparse.csr_array(block) for block in blocks])
        classifier = LinearSVC(
            C=1 / penalty, dual=True, tol=0.1, intercept_scaling=0.3, random_state=seed
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the iterations are a chosen budget
        warnings.filterwarnings("ignore", "The number of unique classes")  # one recording a class
        classifier.fit(rows, labels)
    slopes = np.atleast_2d(classifier.coef_)
    weights, bias = slopes / spread, classifier.intercept_ - np.einsum("cf,f->c", slopes, offset)
    if len(weights) == 1:
        weights, bias = np.concatenate([-weights, weights]), np.concatenate([-bias, bias])
    return weights.astype(np.float32), bias.astype(np.float32)
