"""Quick stand-ins for trained models, and the recordings on which their load is judged.

A draft goes through the steps of `fit` with the same random numbers, but learns from only the first
few of the shuffled samples. Gains are calibrated on those alone, so they are the trained model's.
Only what learns from more, such as S2's prototypes, can differ.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from spinnhmax.backends.fast import Fast
from spinnhmax.events import Recording
from spinnhmax.events.strays import without_strays
from spinnhmax.model.encoder import Encoder
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Activity
from spinnhmax.sequences import Mapped
from spinnhmax.training.estimator import SpikingClassifier
from spinnhmax.training.repeatable import one_thread
from spinnhmax.training.sizing.keys import INPUT_KEYS, with_keys

_SAMPLES_A_DRAFT = 100
_RECORDINGS_SEEN = 1000
"""Of a larger training set, so many are searched for bursts."""
_BUSIEST, _MOST_TICKS = 400, 25_000
"""The recordings by which a model is judged, and their ticks together, at most."""
_BURST_TICKS = 10
"""A later layer's busiest tick follows a run of busy input, more than one busy tick."""


class Drafts:
    """For recipes that differ only in the keys that sizing changes."""

    def __init__(self, recordings: Sequence[Recording], targets: np.ndarray) -> None:
        self.recordings = Mapped(without_strays, recordings)
        self.classes, self.labels = np.unique(targets, return_inverse=True)
        self._encoders: dict[tuple[Any, ...], Encoder] = {}
        self._busiest: dict[Any, list[Recording]] = {}  # by encoder

    @cached_property
    def _seen(self) -> list[Recording]:
        """Half are those with the highest rates of events, and half are spread over the rest."""
        rates = [one.n_events / max(one.duration_us, 1) for one in self.recordings]
        order = np.argsort(rates, kind="stable")[::-1]
        half = _RECORDINGS_SEEN // 2
        chosen = [*order[:half], *order[half :: max(1, len(order) // half)]]
        return [self.recordings[place] for place in chosen]

    def encoder(self, estimator: SpikingClassifier) -> Encoder:
        """The encoder that training would find."""
        key = tuple(getattr(estimator, name) for name in INPUT_KEYS)
        if key not in self._encoders:
            self._encoders[key] = estimator._encoder(self.recordings)
        return self._encoders[key]

    def spikes_a_tick(self, encoder: Any) -> list[np.ndarray]:
        """The input spikes on each tick of each recording that is searched for bursts."""
        return [np.bincount(encoder.encode(one)[0], minlength=1) for one in self._seen]

    def draft(self, estimator: SpikingClassifier) -> Recogniser:
        """A model whose readout is of no use, and whose network is like the trained one."""
        settings, rng = estimator._checked(), np.random.default_rng(estimator.random_state)
        encoder = self.encoder(settings)
        samples = settings._augmented(self.recordings, encoder, rng)
        if settings._network_learns_labels(len(samples)):  # which so few would not bring about
            settings = with_keys(settings, s2_learning="refined")
        truth = self.labels[samples.originals]
        chosen = np.arange(len(truth)) < _SAMPLES_A_DRAFT
        chosen[np.unique(truth, return_index=True)[1]] = True  # a readout needs every class
        classes = tuple(self.classes.tolist())
        with one_thread():
            model, _ = settings._learn(encoder, samples[chosen], truth[chosen], classes, rng)
        return model

    def sample(self, model: Recogniser, n_jobs: int) -> list[Activity]:
        """Every layer's spikes on the recordings with the strongest bursts of input."""
        encoder = model.frontend.encoder
        if encoder not in self._busiest:
            counts = self.spikes_a_tick(encoder)
            bursts = [np.convolve(own, np.ones(_BURST_TICKS)).max() + own.max() for own in counts]
            order = np.argsort(bursts, kind="stable")[::-1][:_BUSIEST]
            ticks = np.array([len(counts[place]) for place in order])
            within = order[ticks.cumsum() - ticks < _MOST_TICKS]
            self._busiest[encoder] = [self._seen[place] for place in within]
        return list(model.simulate(self._busiest[encoder], Fast(n_jobs)))
