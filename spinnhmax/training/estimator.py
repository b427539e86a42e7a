"""The one training path, as a scikit-learn estimator. A model adds only its network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from spinnhmax.backends import Backend
from spinnhmax.backends.fast import Fast
from spinnhmax.errors import InputError
from spinnhmax.events import Recording, as_recordings
from spinnhmax.model.encoder import Encoder
from spinnhmax.model.frontend import Frontend, HostMax, Inputs
from spinnhmax.model.readout import Features, Readout, Tap
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.model.storage import write_model
from spinnhmax.network import Layer, Network
from spinnhmax.progress import track
from spinnhmax.training.augmentation import Augmented
from spinnhmax.training.calibration import check_activity
from spinnhmax.training.classifiers import Kind, fit_linear
from spinnhmax.training.label_layer import add_label_layer
from spinnhmax.training.recipes import check_parameters, read_recipe
from spinnhmax.training.repeatable import one_thread

Count = Annotated[int, Field(ge=1, le=100_000)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Design(NamedTuple):
    """What a model builds: a network, the layers to read, and any layers left to the host."""

    network: Network
    taps: tuple[Tap, ...]
    host: HostMax | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class SpikingClassifier(ClassifierMixin, BaseEstimator, ABC):
    """X is a sequence of recordings, paths or structured arrays, or a Tonic data set.

    The parameters are a recipe's keys; docs/recipes.md describes them.
    """

    model_name: ClassVar[str]

    input_size: Annotated[int, Field(ge=8, le=512)] = 34
    polarity: bool = True
    tick_us: Count | None = None
    max_events: Annotated[int, Field(ge=0)] = 0
    time_bins: Annotated[int, Field(ge=1, le=64)] = 3
    readout: Kind = "svm"
    penalty: Positive = 0.1
    spiking_readout: bool = False
    copies: Annotated[int, Field(ge=0, le=100)] = 0
    shift: Share = 0.1
    rescale: Share = 0.1
    random_state: Annotated[int, Field(ge=0, lt=2**32)] | None = 0
    n_jobs: int = -1

    @abstractmethod
    def _design(self, inputs: Inputs, labels: np.ndarray, rng: np.random.Generator) -> Design:
        """Build and train the network. `labels` are class numbers; the inputs are shuffled."""

    @abstractmethod
    def _outline(self, source: Layer, classes: int) -> Network:
        """The network with stand-in weights wherever training would set them."""

    @classmethod
    def from_recipe(cls, name: str | Path, **changes: Any) -> Self:
        """An untrained estimator from a shipped recipe's name or a TOML file."""
        keys = read_recipe(name) | changes
        if (model := keys.pop("model")) != cls.model_name:
            raise InputError(f"{name} is a recipe for the model {model!r}, not {cls.model_name!r}.")
        return cls(**check_parameters(cls, keys, str(name)))

    def outline(self, classes: int = 10) -> Network:
        """The network that training would build, for mapping before any data exists."""
        settings = self._checked()
        shape = settings.input_size, settings.input_size, 1 + settings.polarity
        return settings._outline(Layer("input", shape), classes)

    def fit(self, X: Any, y: ArrayLike) -> Self:
        recordings, targets = as_recordings(X), np.asarray(y)
        if targets.shape != (len(recordings),):
            raise InputError(f"y has shape {targets.shape}; give {len(recordings)} labels.")
        classes, labels = np.unique(targets, return_inverse=True)
        if len(classes) < 2:
            raise InputError("Training needs two classes or more: one folder of recordings each.")
        with one_thread():
            self.recogniser_ = self._checked()._train(recordings, labels, tuple(classes.tolist()))
        return self

    def decision_function(self, X: Any, backend: str | Backend = "fast") -> np.ndarray:
        """Scores, shape (recordings, classes); with two classes, the second's lead."""
        scores = self._scores(X, backend)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any, backend: str | Backend = "fast") -> np.ndarray:
        """One label a recording. `backend` is "fast", "nest", "spinnaker" or a `Backend`."""
        best = self._scores(X, backend).argmax(1)
        return self.classes_[best]

    def baseline_score(self, X: Any, y: ArrayLike) -> float:
        """The accuracy of the same readout on the raw input, with no network."""
        check_is_fitted(self)
        scores = self.recogniser_.baseline_scores(as_recordings(X))
        return float(np.mean(np.array([self.recogniser_.label(s) for s in scores]) == y))

    def save(self, path: str | Path) -> None:
        """Write the trained model; `spinnhmax.load` reads it."""
        check_is_fitted(self)
        write_model(self.recogniser_, path)

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.recogniser_.classes)

    @property
    def network_(self) -> Network:
        return self.recogniser_.network

    def _checked(self) -> Self:
        return replace(self, **check_parameters(type(self), self.get_params(), type(self).__name__))

    def _scores(self, X: Any, backend: str | Backend) -> np.ndarray:
        check_is_fitted(self)
        backend = Fast(self.n_jobs) if backend == "fast" else backend
        scores = list(self.recogniser_.scores(as_recordings(X), backend))
        return np.reshape(scores, (-1, len(self.classes_)))

    def _train(
        self, recordings: Sequence[Recording], labels: np.ndarray, classes: tuple[Any, ...]
    ) -> Recogniser:
        rng = np.random.default_rng(self.random_state)
        encoder = Encoder.fit(
            recordings, self.input_size, self.polarity, self.tick_us, self.max_events or None
        )
        samples = Augmented.of(recordings, encoder, self.copies, self.shift, self.rescale, rng)
        labels = labels[samples.originals]
        raw = Inputs(Frontend(encoder), samples)
        check_activity("input", list(raw[:100]))
        network, taps, host = self._design(raw, labels, rng)
        inputs = Inputs(Frontend(encoder, host), samples)
        seed = int(rng.integers(2**31))

        def fit(network: Network, taps: tuple[Tap, ...], inputs: Inputs, what: str) -> Readout:
            features = Features(taps, self.time_bins)
            rows = np.empty((len(inputs), features.size(network)), np.float32)
            runs = Fast(self.n_jobs).run(network, inputs, features.layers)
            for row, activity in zip(rows, track(runs, what, len(rows)), strict=True):
                row[:] = features(activity)
            return Readout(features, *fit_linear(rows, labels, self.readout, self.penalty, seed))

        if self.spiking_readout:
            layers = Features(taps, 1).layers
            network, readout = add_label_layer(
                network, layers, inputs, labels, len(classes), rng, self.n_jobs
            )
        else:
            readout = fit(network, taps, inputs, "Fitting the readout")
        bare = Network((Layer("input", encoder.shape),))
        baseline = fit(bare, (Tap("input"),), raw, "Fitting the baseline")
        recipe = {"model": self.model_name} | self.get_params()
        del recipe["n_jobs"]
        return Recogniser(recipe, classes, inputs.frontend, network, readout, baseline)
