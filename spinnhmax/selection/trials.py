"""One network's results on an exam, fold by fold, for several readouts at once.

Simulation is what costs, so the readouts share it. A network that is made without the labels, on
the first fold's training samples, is also shared by the folds; one that learns from them is
trained again for each.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spinnhmax.backends.fast import Fast
from spinnhmax.events import Recording
from spinnhmax.events.datasets.loading import spread_sample
from spinnhmax.model.baseline import ViewCounts
from spinnhmax.model.frontend import Frontend, Inputs
from spinnhmax.model.readout import Features
from spinnhmax.network import Activity, Network
from spinnhmax.progress import track
from spinnhmax.selection.exam import Exam
from spinnhmax.selection.windows import cut_up
from spinnhmax.training.augmentation import Augmented, copies_for
from spinnhmax.training.balance import even_offsets, is_uneven
from spinnhmax.training.baseline import fit_baseline, strongest_counts
from spinnhmax.training.estimator import SpikingClassifier
from spinnhmax.training.watching import Watched

Rows = dict[int, np.ndarray]
"""For each number of time bins, the features of some samples, a row each."""
_MOST_WINDOWS = 600
_SAMPLES = 1200
"""Recordings and copies in a trial: half of a full training's, which is enough to rank by."""


@dataclass(frozen=True, eq=False)
class _Counter:
    """A trained network without its readout."""

    frontend: Frontend
    network: Network
    kinds: Sequence[Features]  # one for each number of time bins

    @property
    def layers(self) -> list[str]:
        return self.kinds[0].layers

    def empty(self, samples: int) -> Rows:
        return {
            kind.bins: np.zeros((samples, kind.size(self.network)), np.float32)
            for kind in self.kinds
        }

    def fill(self, rows: Rows, places: np.ndarray, runs: Iterable[Activity]) -> None:
        """Put the features of the runs in these rows."""
        for place, activity in zip(places, track(runs, "Trying a model", len(places)), strict=True):
            for kind in self.kinds:
                rows[kind.bins][place] = kind(activity)


class Trial:
    """Trains on windows of `window_us`, which then vote for each held-out paper."""

    def __init__(self, estimator: SpikingClassifier, exam: Exam, window_us: int | None = None):
        self.exam, self.window_us = exam, window_us
        self.rng = np.random.default_rng(estimator.random_state)
        windows, owners = cut_up(exam.recordings, window_us)
        kept = spread_sample(exam.labels[owners], max(_MOST_WINDOWS, len(exam.labels)))
        self.windows = [windows[at] for at in kept]
        copies = min(copies_for(len(kept)), max(_SAMPLES // len(kept) - 1, 1))
        # Left to itself, a recipe would look at every fold's labels to choose its time bins.
        self.estimator = replace(estimator._checked(), copies=copies, time_bins=1)
        self.encoder = self.estimator._encoder(self.windows)
        self.samples: Augmented = self.estimator._augmented(self.windows, self.encoder, self.rng)
        self.labels = exam.labels[owners[kept]]
        self.owners = owners[kept][self.samples.originals]
        self.truth = exam.labels[self.owners]

    def folds(self, readouts: Sequence[dict[str, Any]]) -> Iterator[list[np.ndarray]]:
        """For each fold, each readout's scores, shape (papers, held-out recordings, classes).

        A readout is a set of changes to the recipe's `time_bins`, `readout` and `penalty`.
        """
        variants = [replace(self.estimator, **changes) for changes in readouts]
        bins = sorted({variant.time_bins or 1 for variant in variants})
        shared = not self.estimator._network_learns_labels(len(self.samples))
        counter = None
        for split in self.exam.parts.splits:
            seen = split.seen[self.owners]
            if counter is None or not shared:
                (counter, all_rows), counted = self._trained(seen, bins), seen
            self._count(counter, all_rows, seen & ~counted)
            counted = counted | seen
            windows, papers = self.exam.windows(split.held, self.window_us)
            unseen, scores = counter.empty(len(windows)), []
            inputs = Inputs(counter.frontend, windows)
            runs = Fast(self.estimator._jobs).run(counter.network, inputs, counter.layers)
            counter.fill(unseen, np.arange(len(windows)), runs)
            for variant in variants:
                rows = all_rows[variant.time_bins or 1]
                weights, bias = variant._fit_readout(rows, self.truth, self.rng, among=seen)
                own = unseen[variant.time_bins or 1] @ weights.T + bias
                scores.append(self._voted(own, windows, papers, split.held))
            yield scores

    def baseline_marks(self) -> list["Marks"]:
        """Those of the two baselines, which are trained on the same recordings and copies."""
        ways = strongest_counts(self.windows, self.labels, self.encoder)
        return [Marks.of(self.exam, list(self._baseline_folds(counts))) for counts in ways]

    def _baseline_folds(self, counts: ViewCounts) -> Iterator[np.ndarray]:
        for split in self.exam.parts.splits:
            seen = split.seen[self.owners]
            baseline = fit_baseline(counts, self.samples[seen], self.truth[seen], seed=0)
            windows, papers = self.exam.windows(split.held, self.window_us)
            yield self._voted(np.array(list(map(baseline, windows))), windows, papers, split.held)

    def _trained(self, seen: np.ndarray, bins: Sequence[int]) -> tuple[_Counter, Rows]:
        """A network made from these samples, and rows for all in which theirs are filled."""
        inputs = Inputs(Frontend(self.encoder), self.samples[seen])
        network, taps, host, watched = self.estimator._design(inputs, self.truth[seen], self.rng)
        frontend = Frontend.covering(self.encoder, network, host)
        counter = _Counter(frontend, network, [Features(taps, count) for count in bins])
        rows = counter.empty(len(seen))
        self._count(counter, rows, seen, watched)
        return counter, rows

    def _count(
        self, counter: _Counter, rows: Rows, chosen: np.ndarray, watched: Watched | None = None
    ) -> None:
        """Fill the rows of some training samples, which are run as in the final training."""
        inputs = Inputs(counter.frontend, self.samples[chosen])
        runs = self.estimator._watch(counter.network, inputs, counter.layers, watched)
        counter.fill(rows, np.flatnonzero(chosen), runs)

    def _voted(
        self, scores: np.ndarray, windows: Sequence[Recording], papers: np.ndarray, held: np.ndarray
    ) -> np.ndarray:
        """Each paper's mean over its windows, which count by their events, as in `predict`."""
        events = np.array([max(window.n_events, 1) for window in windows])
        totals = np.zeros((papers[-1] + 1, scores.shape[1]))
        np.add.at(totals, papers, scores * events[:, None])
        means = totals / np.bincount(papers, events)[:, None]
        return means.reshape(len(self.exam.papers), held.sum(), -1)


@dataclass(frozen=True, eq=False)
class Marks:
    """How a candidate did on each recording that has been held out so far."""

    places: np.ndarray  # in the exam
    clean: np.ndarray  # 1 if the recording itself was right
    disturbed: np.ndarray  # the share of its disturbed copies that were

    @classmethod
    def of(cls, exam: Exam, folds: Sequence[np.ndarray]) -> "Marks":
        """From the scores of the first folds."""
        splits = exam.parts.splits[: len(folds)]
        places = np.concatenate([np.flatnonzero(split.held) for split in splits])
        scores, truth = np.concatenate(folds, axis=1), exam.labels[places]
        if is_uneven(exam.labels) and len(folds) > 1:
            # Training will even the classes out. Here, the other folds say by how much.
            clean = scores[0].copy()
            for own in (split.held[places] for split in splits):
                scores[:, own] += even_offsets(clean[~own], truth[~own])
        right = scores.argmax(2) == truth
        return cls(places, right[0].astype(float), right[1:].mean(0))

    def merit(self, exam: Exam) -> np.ndarray:
        """For each recording: it counts as much as all its copies."""
        return self.disturbed if exam.stand_ins else (self.clean + self.disturbed) / 2
