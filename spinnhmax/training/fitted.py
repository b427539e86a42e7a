"""What can be asked of a trained model, in scikit-learn's terms."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from spinnhmax.backends import Backend
from spinnhmax.backends.fast import Fast
from spinnhmax.errors import InputError
from spinnhmax.events import Recording, as_recordings
from spinnhmax.model.answer import Answer
from spinnhmax.model.familiarity import LEAST_EVIDENCE
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.model.storage import write_model
from spinnhmax.network import Network

_NOT_JUST_STRAYS = 64
"""Events. A recording with fewer is near-empty, wherever they lie."""


class FittedClassifier(ClassifierMixin, BaseEstimator):
    """A trained model. X is a sequence of recordings, paths or structured arrays, or a Tonic set.

    X is read as the training data was: flipped, denoised and so on. `backend` is "fast", "nest",
    "spinnaker" or a `Backend`.
    """

    recogniser_: Recogniser
    n_jobs: int = -1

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

        They hold for input of one of the classes: `familiarity` says whether that is likely.
        """
        calibrated = self._measure("confidence")
        rows = [calibrated(scores) for scores in self._scores(X, backend)]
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
        runner = Fast(self.n_jobs) if backend == "fast" else backend
        return list(self.recogniser_.answers(recordings, runner))

    def baseline_score(self, X: Any, y: ArrayLike) -> float:
        """The accuracy of a linear classifier on event counts, trained on the same recordings."""
        recordings = self._recordings(X)
        scores = self.recogniser_.baseline_scores(recordings)
        return float(np.mean(np.array([self.recogniser_.label(s) for s in scores]) == y))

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
        scores = [answer.scores for answer in self.answers(recordings, backend)]
        return np.reshape(scores, (-1, len(self.classes_)))
