"""What can be asked of a trained model, in scikit-learn's terms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from spinnhmax.backends import Backend, open_backend
from spinnhmax.backends.fast import Fast
from spinnhmax.errors import InputError
from spinnhmax.events import Recording, as_recordings
from spinnhmax.model.answer import Answer, mean_by_events
from spinnhmax.model.familiarity import LEAST_EVIDENCE
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.model.storage import write_model
from spinnhmax.network import Network
from spinnhmax.sequences import Spool

_NOT_JUST_STRAYS = 64
"""Events. A recording with fewer is near-empty, wherever they lie."""


def training_set(X: Any, y: ArrayLike) -> tuple[Sequence[Recording], np.ndarray, tuple[Any, ...]]:
    """The recordings, their class numbers and the classes, or a refusal. A spool stays on disk."""
    recordings, targets = X if isinstance(X, Spool) else as_recordings(X), np.asarray(y)
    if targets.shape != (len(recordings),):
        raise InputError(f"y has shape {targets.shape}; give {len(recordings)} labels.")
    if targets.dtype.kind == "f" and not (np.isfinite(targets).all() and not (targets % 1).any()):
        raise InputError("y holds fractions or NaN. Give each recording a class's name or number.")
    classes, labels = np.unique(targets, return_inverse=True)
    if len(classes) < 2:
        raise InputError("Training needs two classes or more: one folder of recordings each.")
    return recordings, labels, tuple(classes.tolist())


class FittedClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """A trained model. X is a sequence of recordings, paths or structured arrays, or a Tonic set.

    X is read as the training data was: flipped, denoised and so on. `backend` is "fast", "nest",
    "spinnaker" or a `Backend`.
    """

    recogniser_: Recogniser
    n_jobs: int | None = -1

    def fit(self, X: Any, y: ArrayLike) -> "FittedClassifier":
        """Refuses: a model that was trained elsewhere has no recipe to train by."""
        raise InputError("This model was trained elsewhere. Train it there, and import it again.")

    def predict(self, X: Any, backend: str | Backend = "fast") -> np.ndarray:
        """The best class of each recording, however unfamiliar. `answers` can give no label."""
        best = self._scores(X, backend).argmax(1)
        return self.classes_[best]

    def decision_function(self, X: Any, backend: str | Backend = "fast") -> np.ndarray:
        """Scores, shape (recordings, classes); with two classes, the second's lead."""
        scores = self._scores(X, backend)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any, backend: str | Backend = "fast") -> np.ndarray:
        """Calibrated probabilities, shape (recordings, classes), in the order of `classes_`.

        They are more even for less familiar input, which may be of none of the classes.
        """
        self._measure("confidence")
        rows = [np.asarray(answer.probabilities) for answer in self._in_view(X, backend)]
        return np.reshape(rows, (-1, len(self.classes_)))

    def familiarity(self, X: Any, backend: str | Backend = "fast") -> np.ndarray:
        """From 0 to 1 for each recording, higher for input more like the training data.

        Under 0.5, `answers` and the command `predict` give no label.
        """
        self._measure("familiarity")
        return np.array([answer.familiarity for answer in self.answers(X, backend)], float)

    def answers(self, X: Any, backend: str | Backend = "fast") -> list[Answer]:
        """Each recording's `label` (None if unfamiliar), `confidence`, `familiarity` and more."""
        recordings = self._recordings(X)
        return list(self.recogniser_.answers(recordings, self._backend(backend)))

    def transform(self, X: Any, backend: str | Backend = "fast") -> np.ndarray:
        """What the readout sees, shape (recordings, features), for a classifier of your own.

        Each row holds square roots of spike counts, and has about unit length. A long recording's
        is the mean of its windows' rows.
        """
        recordings, model = self._recordings(X), self.recogniser_
        pieces = [model.pieces([recording]) for recording in recordings]
        inputs = model.inputs([sample for own in pieces for sample in own])
        runs = iter(self._backend(backend).run(model.network, inputs, model.readout.layers))
        rows = []
        for own in pieces:
            features = [model.readout.features(next(runs)) for _ in own]
            rows.append(mean_by_events(features, [sample.n_events for sample in own]))
        next(runs, None)  # a back end makes its last checks when it is run to its end
        return np.array(rows, np.float32)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`. The label 7 matches the class "7"."""
        return float(np.average(self._right(self.predict(X), y), weights=sample_weight))

    def baseline_score(self, X: Any, y: ArrayLike) -> float:
        """The accuracy with no network: of the better of two linear classifiers on event counts."""
        recordings, shares = self._recordings(X), []
        for rival in {False, self.recogniser_.rival is not None}:
            best = [row.argmax() for row in self.recogniser_.baseline_scores(recordings, rival)]
            shares.append(float(np.mean(self._right(self.classes_[best], y))))
        return max(shares)

    def save(self, path: str | Path) -> None:
        """Write the trained model; `spinnhmax.load` reads it."""
        check_is_fitted(self)
        write_model(self.recogniser_, path)

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the scores."""
        return np.array(self.recogniser_.classes)

    @property
    def network_(self) -> Network:
        """The trained network."""
        return self.recogniser_.network

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array = False, True
        tags.transformer_tags.preserves_dtype = []
        return tags

    @property
    def _jobs(self) -> int:
        """As in scikit-learn, None is one worker unless `joblib.parallel_config` says more."""
        from joblib import effective_n_jobs

        if self.n_jobs == 0:
            raise InputError("n_jobs is 0. Give a number of workers, or -1 for one a core.")
        return effective_n_jobs(None) if self.n_jobs is None else self.n_jobs

    def _backend(self, backend: str | Backend) -> Backend:
        return Fast(self._jobs) if backend == "fast" else open_backend(backend)

    def _right(self, predicted: np.ndarray, y: ArrayLike) -> np.ndarray:
        """Which predictions are right. Labels that match no class at all are a slip, not a 0."""
        truth, classes = np.asarray(y), self.classes_
        if truth.shape != predicted.shape:
            raise InputError(f"y has shape {truth.shape}; give {len(predicted)} labels.")
        if not {truth.dtype.kind, classes.dtype.kind} <= set("biuf"):
            truth, classes, predicted = (
                truth.astype(str),
                classes.astype(str),
                predicted.astype(str),
            )
        if not np.isin(truth, classes).any():
            raise InputError(
                f"No label in y, such as {truth[:1].tolist()}, is a class of the model, whose are "
                f"{classes[:10].tolist()}. Give the names that it was trained with."
            )
        return predicted == truth

    def _recordings(self, X: Any) -> list[Recording]:
        check_is_fitted(self)
        return as_recordings(X, self.recogniser_.reading())

    def _measure(self, name: str) -> Any:
        check_is_fitted(self)
        if (measure := getattr(self.recogniser_, name)) is None:
            raise InputError(
                f"This model holds no measure of {name}. Train it again with calibrate = true, "
                f"or import it with a labelled sample."
            )
        return measure

    def _scores(self, X: Any, backend: str | Backend) -> np.ndarray:
        scores = [answer.scores for answer in self._in_view(X, backend)]
        return np.reshape(scores, (-1, len(self.classes_)))

    def _in_view(self, X: Any, backend: str | Backend) -> list[Answer]:
        """Scores cannot say that there is no label, so what the network cannot see is refused."""
        recordings = self._recordings(X)
        share_in_view = self.recogniser_.frontend.encoder.share_in_view
        for recording in recordings:
            whole = recording.span_us is None and recording.n_events >= _NOT_JUST_STRAYS
            if whole and share_in_view(recording) <= LEAST_EVIDENCE.in_view:
                raise InputError(
                    f"{recording.name} has next to no events where the model looks. Train on "
                    f"recordings like this one, or call `answers`, which can give no label."
                )
        return self.answers(recordings, backend)
