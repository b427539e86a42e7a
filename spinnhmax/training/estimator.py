"""The one training path, as a scikit-learn estimator. A model adds only its network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from spinnhmax.errors import InputError
from spinnhmax.events import Recording
from spinnhmax.events.strays import without_strays
from spinnhmax.model.confidence import Confidence
from spinnhmax.model.encoder import Encoder
from spinnhmax.model.focus import Focus
from spinnhmax.model.frontend import Frontend, HostMax, Inputs
from spinnhmax.model.gaze import Gaze
from spinnhmax.model.parts import AnyEncoder
from spinnhmax.model.readout import Features, Readout, Tap
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Activity, Layer, Network
from spinnhmax.progress import track
from spinnhmax.sequences import Mapped
from spinnhmax.training import trust
from spinnhmax.training.augmentation import Augmented, Variety, copies_for
from spinnhmax.training.balance import class_weights, even_offsets, is_uneven
from spinnhmax.training.baseline import fit_baseline, strongest_counts
from spinnhmax.training.calibration import check_activity
from spinnhmax.training.classifiers import Kind, fit_linear, stacked
from spinnhmax.training.fitted import FittedClassifier, training_set
from spinnhmax.training.folds import Split, partition
from spinnhmax.training.label_layer import add_label_layer
from spinnhmax.training.likeness import fit_likeness
from spinnhmax.training.recipes import check_parameters, read_recipe
from spinnhmax.training.repeatable import one_thread
from spinnhmax.training.timing import change_alike, time_bins_for
from spinnhmax.training.watching import Watched, watch

Count = Annotated[int, Field(ge=1, le=100_000)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Tau = Annotated[float, Field(ge=1, le=1000)]

_FEW_RECORDINGS = 300
"""A network that learns from the labels of fewer recordings knows them by heart."""
_ENOUGH_TRIALS, _ENOUGH_DEAR_TRIALS = 1000, 100
"""Held-out recordings to aim for, if only the readout is fitted again, and if more is."""
_TRIED_AT_ONCE = 500
"""Held-out rows of features. A trial makes several copies of them."""
_STAND_INS, _STAND_IN_VARIETY = 4, Variety(shift=0.1, rescale=0.1)
"""Moved copies of each recording that stand in for held-out ones, if each class has only one."""


class Design(NamedTuple):
    """What a model builds: a network, the layers to read, and any layers left to the host."""

    network: Network
    taps: tuple[Tap, ...]
    host: HostMax | None = None
    watched: Watched | None = None  # on all the samples, so that they need not be run again


@dataclass(eq=False, repr=False, kw_only=True)
class SpikingClassifier(FittedClassifier, ABC):
    """X is a sequence of recordings, paths or structured arrays, or a Tonic data set.

    The parameters are a recipe's keys; docs/recipes.md describes them.
    """

    model_name: ClassVar[str]

    input_size: Annotated[int, Field(ge=8, le=512)] = 34
    polarity: bool | None = None
    tick_us: Count | None = None
    max_events: Annotated[int, Field(ge=0)] = 0
    focus: bool = True
    follow: Fraction | None = None
    zoom: Fraction | None = None
    most_ticks: Count = 100
    time_bins: Annotated[int, Field(ge=1, le=64)] | None = None
    readout: Kind = "svm"
    penalty: Positive = 0.1
    spiking_readout: bool = False
    copies: Annotated[int, Field(ge=0, le=100)] | None = None
    shift: Share = 0.06
    rescale: Share = 0.12
    rotate: Annotated[float, Field(ge=0, le=180)] = 12.0
    stretch: Share = 0.12
    trim: Share = 0.3
    noise: Annotated[float, Field(ge=0, le=10)] = 1.0
    unbroken: bool | None = None
    balanced: bool = True
    calibrate: bool = True
    random_state: Annotated[int, Field(ge=0, lt=2**32)] | None = 0
    n_jobs: int | None = -1

    @abstractmethod
    def _design(self, inputs: Inputs, labels: np.ndarray, rng: np.random.Generator) -> Design:
        """Build and train the network. `labels` are class numbers; the inputs are shuffled."""

    @abstractmethod
    def _outline(self, source: Layer, classes: int) -> Network:
        """The network with stand-in weights wherever training would set them."""

    def _network_learns_labels(self, samples: int) -> bool:
        """Whether the network's own weights are trained to tell so many samples apart."""
        return False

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
        shape = settings.input_size, settings.input_size, 1 + (settings.polarity is not False)
        return settings._outline(Layer("input", shape), classes)

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train on the recordings X, whose labels are y.

        `groups` names each recording's person or sitting, if paths do not. The confidence and the
        familiarity are then fitted on whole groups that are held out.
        """
        recordings, labels, classes = training_set(X, y)
        with one_thread():
            self.recogniser_ = self._checked()._train(recordings, labels, classes, groups)
        return self

    def _checked(self) -> Self:
        return replace(self, **check_parameters(type(self), self.get_params(), type(self).__name__))

    def _train(
        self,
        recordings: Sequence[Recording],
        labels: np.ndarray,
        classes: tuple[Any, ...],
        groups: ArrayLike | None,
    ) -> Recogniser:
        rng = np.random.default_rng(self.random_state)
        recordings = Mapped(without_strays, recordings)
        parts = partition(recordings, labels, groups=groups)
        encoder = self._encoder(recordings)
        samples = self._augmented(recordings, encoder, rng)
        truth = labels[samples.originals]
        uneven = self._evens_out(labels)
        splits = [split.of(samples.originals) for split in parts.splits]
        # The baselines come first, so that their features are gone before the network's are made.
        baseline, rival = (
            fit_baseline(counts, samples, truth, self.random_state or 0, splits if uneven else ())
            for counts in strongest_counts(recordings, labels, encoder)
        )
        model, features = self._learn(encoder, samples, truth, classes, rng)
        model = replace(model, baseline=baseline, rival=rival)
        likeness = fit_likeness(features, truth)
        if not (self.calibrate or uneven):
            return trust.with_familiarity(model, recordings, likeness, held_out=None)

        trial = self._trials(model, samples, truth, features, splits, rng)
        stand_ins = trial is None
        if trial is None:
            moved = Augmented.of(recordings, encoder, _STAND_INS, _STAND_IN_VARIETY, rng)
            moved = moved[~moved.unchanged]
            scores, rows = trust.observe(model, moved, self._jobs)
            trial = trust.Trial.of(likeness, rows, scores, labels[moved.originals])
        scores, truth = trial.scores[trial.real], trial.truth[trial.real]
        if uneven and isinstance(model.readout, Readout) and not self.spiking_readout:
            offsets = even_offsets(scores, truth)
            model = replace(
                model, readout=replace(model.readout, bias=model.readout.bias + offsets)
            )
            scores = scores + offsets
        if not self.calibrate:
            return trust.with_familiarity(model, recordings, likeness, held_out=None)
        weights = class_weights(truth) if uneven else None
        model = replace(model, confidence=Confidence.fit(scores, truth, weights, stand_ins))
        return trust.with_familiarity(model, recordings, likeness, trial, stand_ins)

    def _evens_out(self, labels: np.ndarray) -> bool:
        return self.balanced and is_uneven(labels)

    def _encoder(self, recordings: Sequence[Recording]) -> Encoder:
        """For recordings that have been through `without_strays`."""
        polarity, limit = self.polarity is not False, self.max_events or None
        encoder = Encoder.fit(recordings, self.input_size, polarity, self.tick_us, limit)
        if self.focus:
            gaze = Gaze.fit(
                recordings, encoder.sensor, encoder.sensor_known, self.follow, self.zoom
            )
            encoder = Focus.of(encoder, recordings, gaze, self.most_ticks)
        # Which edge is ON depends on how it moves, so polarity needs a motion that repeats.
        if self.polarity is None and encoder.polarity and not change_alike(encoder, recordings):
            return replace(encoder, polarity=False)
        return encoder

    def _augmented(
        self, recordings: Sequence[Recording], encoder: Encoder, rng: np.random.Generator
    ) -> Augmented:
        variety = Variety(**{key: getattr(self, key) for key in Variety._fields})
        copies = copies_for(len(recordings)) if self.copies is None else self.copies
        return Augmented.of(recordings, encoder, copies, variety, rng)

    def _time_bins(self, inputs: Inputs, labels: np.ndarray) -> int:
        return self.time_bins or time_bins_for(inputs, labels)

    def _watch(
        self,
        network: Network,
        inputs: Inputs,
        layers: Sequence[str],
        earlier: Watched | None = None,
    ) -> Iterator[Activity]:
        unbroken = self.focus if self.unbroken is None else self.unbroken
        return watch(network, inputs, layers, self._jobs, unbroken, earlier)

    def _learn(
        self,
        encoder: AnyEncoder,
        samples: Augmented,
        truth: np.ndarray,
        classes: tuple[Any, ...],
        rng: np.random.Generator,
    ) -> tuple[Recogniser, np.ndarray]:
        """The network and its readout, and the readout's features for each sample."""
        raw = Inputs(Frontend(encoder), samples)
        check_activity("input", list(raw[:100]))
        network, taps, host, watched = self._design(raw, truth, rng)
        features = Features(taps, self._time_bins(raw, truth))
        if self.spiking_readout:
            inputs = Inputs(Frontend.covering(encoder, network, host), samples)
            network, readout = add_label_layer(
                network,
                features.layers,
                inputs,
                truth,
                len(classes),
                rng,
                self._jobs,
                self._evens_out(truth),
            )
            features = readout.features
        frontend = Frontend.covering(encoder, network, host)
        runs = self._watch(network, Inputs(frontend, samples), features.layers, watched)
        each = track(map(features, runs), "Counting spikes", len(samples))
        rows = stacked(each, len(samples), features.size(network))
        if not self.spiking_readout:
            readout = Readout(features, *self._fit_readout(rows, truth, rng))
        recipe = {"model": self.model_name} | self.get_params()
        del recipe["n_jobs"]
        return Recogniser(recipe, classes, frontend, network, readout), rows

    def _fit_readout(
        self,
        rows: np.ndarray,
        truth: np.ndarray,
        rng: np.random.Generator,
        among: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        return fit_linear(rows, truth, self.readout, self.penalty, int(rng.integers(2**31)), among)

    def _trials(
        self,
        model: Recogniser,
        samples: Augmented,
        truth: np.ndarray,
        features: np.ndarray,
        splits: list[Split],
        rng: np.random.Generator,
    ) -> trust.Trial | None:
        """Hold out folds from all that could have learnt their labels: the readout, or more."""
        counts, uneven = np.bincount(truth[samples.unchanged]), self._evens_out(truth)
        few = (counts.min() * len(counts) if uneven else counts.sum()) < _FEW_RECORDINGS
        whole = self.spiking_readout or (self._network_learns_labels(len(samples)) and few)

        def attempt(split: Split) -> trust.Trial:
            seen, held = split
            if whole:
                encoder = model.frontend.encoder
                other, rows = self._learn(encoder, samples[seen], truth[seen], model.classes, rng)
                likeness = fit_likeness(rows, truth[seen])
                scores, unseen = trust.observe(other, samples[held], self._jobs)
                real = samples.unchanged[held]
                return trust.Trial.of(likeness, unseen, scores, truth[held], real)
            likeness = fit_likeness(features, truth, among=seen)
            weights, bias = self._fit_readout(features, truth, rng, among=seen)
            blocks = []
            for at in np.array_split(np.flatnonzero(held), held.sum() // _TRIED_AT_ONCE + 1):
                unseen, real = features[at], samples.unchanged[at]
                scores = unseen @ weights.T + bias
                blocks.append(trust.Trial.of(likeness, unseen, scores, truth[at], real))
            return trust.Trial.joined(blocks)

        enough = _ENOUGH_DEAR_TRIALS if whole else _ENOUGH_TRIALS
        # A rare class has no recording to spare from the trials.
        return trust.run_trials(attempt, splits, len(truth) if uneven and few else enough)
