"""Chooses semantics by their score on a labelled sample.

One question is taken at a time, and again until no answer changes. A question's candidates run a
race against the present answer: all take a few recordings, and only the best go on to more. The
answer changes only for a clear gain, so a sample that cannot tell two apart leaves the default.

Candidates are judged by their log loss, which separates them on far fewer recordings than right
and wrong would. A good answer can only be beaten where it goes wrong, so each heat takes its
hardest recordings as well as a fair share of the others, and weighs the two accordingly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import log_softmax

from spinnhmax.events.recording import Recording
from spinnhmax.nir.assembly import Assembly
from spinnhmax.nir.candidates import Candidates
from spinnhmax.nir.graph import GraphError
from spinnhmax.nir.semantics import Semantics
from spinnhmax.progress import track


class Heat(NamedTuple):
    fair: int  # recordings from the start of the sample
    hardest: int  # those with the present answer's largest losses
    places: int  # rivals that go on
    lead: float  # standard errors by which they must be ahead to do so; negative if behind will do


HEATS = (
    Heat(fair=30, hardest=16, places=8, lead=-1),
    Heat(fair=120, hardest=40, places=3, lead=0),
    Heat(fair=800, hardest=0, places=1, lead=1),
)
ROUNDS = 4
LARGEST_LOSS = 4.0
"""For one recording, so that a few wrong labels do not decide."""
SHARPNESSES = np.geomspace(0.1, 20, 24)
"""Scores of unit spread are multiplied by whichever of these gives the least loss."""
MOST_COMBINATIONS = 200


class Tried(NamedTuple):
    """A candidate that was not chosen.

    Attributes:
        changes: how it differs from the chosen semantics.
        n: the recordings that it ran on before it dropped out.
        accuracy: its accuracy on those, in floating point.
        chosen_accuracy: that of the chosen semantics on the same.
    """

    changes: dict[str, Any]
    n: int
    accuracy: float
    chosen_accuracy: float


@dataclass
class _Record:
    classes: np.ndarray
    scores: np.ndarray  # (recordings, classes); NaN for those not yet run
    fair: int = 0  # how many recordings from the start of the sample it has been scored on


@dataclass
class Search:
    """`recordings` are in an order of which every beginning is a fair sample."""

    candidates: Candidates
    recordings: Sequence[Recording]
    labels: np.ndarray  # text
    jobs: int
    _records: dict[Semantics, _Record] = field(default_factory=dict)

    def run(self) -> tuple[Semantics, list[Tried]]:
        """The best semantics, and how the first guess and each of their neighbours scored."""
        first = self.candidates.first
        best, n = self._climb(first), self._size
        if self._accuracy(best, n) < (1 + 1 / len(self.candidates.labels)) / 2:
            rivals = self.candidates.combinations(best)[:MOST_COMBINATIONS]
            best = self._climb(self._race(best, rivals, "combinations"))
        if self._accuracy(best, n) <= self._accuracy(first, n):
            best = first
        rivals = [rival for own in self.candidates.questions(best).values() for rival in own]
        tried = []
        for rival in dict.fromkeys([first, *rivals]):
            if rival in self._records and (changes := rival.differences(best)):
                n = self._records[rival].fair
                tried.append(Tried(changes, n, self._accuracy(rival, n), self._accuracy(best, n)))
        return best, tried

    def scores(self, semantics: Semantics, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The classes, and their scores for some recordings, shape (chosen, classes)."""
        record = self._records.get(semantics)
        missing = chosen if record is None else chosen[np.isnan(record.scores[chosen, 0])]
        if len(missing):
            assembly = Assembly(self.candidates.circuit, semantics, self.candidates.camera)
            unknown = np.full((len(self.recordings), len(assembly.classes)), np.nan)
            record = record or _Record(np.array(assembly.classes), unknown)
            scores = assembly.scores([self.recordings[index] for index in missing], self.jobs)
            record.scores[missing] = np.nan_to_num(scores, posinf=0, neginf=0)
        assert record is not None
        self._records[semantics] = record
        return record.classes, record.scores[chosen]

    @property
    def _size(self) -> int:
        return min(len(self.recordings), HEATS[-1].fair)

    def _accuracy(self, semantics: Semantics, n: int) -> float:
        """On the first `n` recordings, which is noted for the table of those that were tried."""
        classes, scores = self.scores(semantics, np.arange(n))
        self._records[semantics].fair = max(self._records[semantics].fair, n)
        return float(np.mean(classes[scores.argmax(1)] == self.labels[:n]))

    def _losses(self, semantics: Semantics, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each chosen recording's, at the sharpness that gives the least weighted sum."""
        classes, scores = self.scores(semantics, chosen)
        logits = np.multiply.outer(SHARPNESSES, scores / (scores.std(1).mean() or 1))
        losses = -log_softmax(logits, axis=2)[:, classes == self.labels[chosen, None]]
        losses = np.minimum(losses, LARGEST_LOSS)
        return losses[np.argmin(losses @ weights)] + self.candidates.handicap(semantics)

    def _climb(self, best: Semantics) -> Semantics:
        """Take the questions in turn, until no answer changes."""
        for _ in range(ROUNDS):
            before = best
            for question in self.candidates.questions(best):
                if "classes" not in self.candidates.given:
                    best = self._race(best, self._reordered(best), "classes")
                best = self._race(best, self.candidates.questions(best)[question], question)
            if best == before:
                break
        return best

    def _race(self, holder: Semantics, rivals: list[Semantics], question: str) -> Semantics:
        """The rival that comes through all heats, or else the holder."""
        if not rivals:
            return holder
        n = self._size
        held = self._losses(holder, np.arange(n), np.full(n, 1 / n))
        self._accuracy(holder, n)
        for heat in HEATS:
            hardest = np.argsort(-held)[: min(heat.hardest, n // 4)]
            others = np.setdiff1d(np.arange(min(heat.fair, n)), hardest)
            chosen = np.concatenate([hardest, others])
            share = (n - len(hardest)) / max(len(others), 1)
            weights = np.repeat([1, share], [len(hardest), len(others)]) / n
            standard = self._losses(holder, chosen, weights)
            gains, doubts = {}, {}  # each rival's mean gain in loss, and its standard error
            for rival in track(rivals, f"Trying {question} on {len(chosen)}", len(rivals)):
                try:
                    gain = standard - self._losses(rival, chosen, weights)
                except GraphError:
                    continue  # the graph is unstable, or has no neurons, under this rival
                self._accuracy(rival, min(heat.fair, n))
                gains[rival] = gain @ weights
                doubts[rival] = np.linalg.norm((gain - gains[rival]) * weights)
            hopeful = (rival for rival in gains if gains[rival] > heat.lead * doubts[rival])
            rivals = sorted(hopeful, key=lambda rival: -gains[rival])[: heat.places]
        return rivals[0] if rivals else holder

    def _reordered(self, semantics: Semantics) -> list[Semantics]:
        """The classes in another order, if most of each one's recordings then come out right."""
        classes, scores = self.scores(semantics, np.arange(self._size))
        true = classes == self.labels[: len(scores), None]
        confusion = np.eye(len(classes))[scores.argmax(1)].T @ true
        outputs, order = linear_sum_assignment(confusion, maximize=True)
        right, counts = confusion[outputs, order], true.sum(0)[order]
        if (outputs == order).all() or counts.min() < 5 or (right < 0.5 * counts).any():
            return []
        renamed = dict(zip(classes.tolist(), classes[order].tolist(), strict=True))
        return [replace(semantics, classes=tuple(renamed[old] for old in semantics.classes or ()))]
