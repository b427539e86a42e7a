"""The order of `auto`'s work, and its clock: first the window, then each network in turn."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spinnhmax.errors import CalibrationError, FitError, InputError, SpinnhmaxError
from spinnhmax.events import Recording
from spinnhmax.selection import candidates
from spinnhmax.selection.candidates import Candidate
from spinnhmax.selection.choice import Choice, Tried
from spinnhmax.selection.exam import Exam
from spinnhmax.selection.intervals import grouped_interval
from spinnhmax.selection.race import Entry, is_beaten, preferred, unflattered
from spinnhmax.selection.trials import Marks, Trial
from spinnhmax.selection.windows import cut_up, window_choices
from spinnhmax.training.augmentation import copies_for
from spinnhmax.training.estimator import SpikingClassifier
from spinnhmax.training.sizing import Room, size_recipe

_EXAMINED, _EXAMINED_FOR_THE_WINDOW = 600, 240
"""The most recordings that an exam holds."""
_WINDOW_S = 60
"""With less time than this, the window is not chosen by trial."""
_TRAINING_COST = 2.0
"""The final training's time, with baseline and confidence, over a first fold's of its size."""
_FAULTS = FitError, CalibrationError, InputError
"""What passes one candidate over, and leaves the others a chance."""


class Findings(NamedTuple):
    """The choice, its untrained estimator, and the samples to train it on."""

    choice: Choice
    estimator: SpikingClassifier
    samples: Sequence[Recording]
    owners: np.ndarray  # the place of each sample's recording


class _Run(NamedTuple):
    """How one network's trial went."""

    network: Candidate
    entries: list[Entry]  # one for each readout
    stopped: str = ""  # why it did not sit every fold
    training_s: float = 0.0  # a guess at its final training
    sized: bool = False  # whether it has been made to fit the board
    timed: bool = True  # whether the clock may stop it


class Search:
    """One use only. The clock starts when it is made."""

    def __init__(self, room: Room | None, seconds: float, random_state: int | None, jobs: int):
        self.room, self.deadline = room, time.monotonic() + seconds
        self.keys = {"random_state": random_state, "n_jobs": jobs}
        self.rng = np.random.default_rng(random_state)
        self.runs: list[_Run] = []
        self.errors: list[SpinnhmaxError] = []
        self.longest_s = 0.0
        self.sizes: list[tuple[Candidate, dict[str, Any]]] = []  # the keys that each had to change
        self.cramped = False  # whether the board has been too small for a network

    def run(
        self, recordings: Sequence[Recording], labels: np.ndarray, groups: np.ndarray | None
    ) -> Findings:
        window_us = self._window(recordings, labels, groups)
        samples, owners = cut_up(recordings, window_us)
        exam = Exam.of(samples, labels, owners, groups, _EXAMINED, self.rng)
        for network in self._networks(exam):
            if self._finishers and self._is_late(self.longest_s + self._leader(exam)[0].training_s):
                self.runs.append(_Run(network, [], stopped="not tried: no time"))
                continue
            was_cramped = self.cramped
            self._attempt(network, exam, len(samples))
            if self.cramped and not was_cramped:
                self._attempt(candidates.light(_usual_us(exam)), exam, len(samples), timed=False)
        if not self._finishers:
            raise self.errors[0]
        chosen = self._leader(exam)[1].candidate
        choice = replace(self._choice(exam), window_ms=window_us and window_us / 1000)
        return Findings(choice, chosen.estimator(**self.keys), samples, owners)

    def _window(
        self, recordings: Sequence[Recording], labels: np.ndarray, groups: np.ndarray | None
    ) -> int | None:
        """Each length's windows vote on samples of the longest, so that all see the same events."""
        choices = window_choices(recordings, labels)
        if len(choices) == 1 or self._is_late(_WINDOW_S):
            return choices[0]
        longest, owners = cut_up(recordings, choices[-1])
        exam = Exam.of(longest, labels, owners, groups, _EXAMINED_FOR_THE_WINDOW, self.rng)
        candidate, entries = self._networks(exam)[0], []
        for window_us in choices:
            trial = Trial(candidate.estimator(**self.keys), exam, window_us)
            folds = [scores for (scores,) in trial.folds([{}])]
            entries.append(Entry(candidate, Marks.of(exam, folds)))
        return choices[entries.index(preferred(entries, exam))]

    def _networks(self, exam: Exam) -> list[Candidate]:
        return candidates.networks(self.room.cores if self.room else None, _usual_us(exam))

    @property
    def _finishers(self) -> list[Entry]:
        return [entry for run in self.runs if not run.stopped for entry in run.entries]

    def _leader(self, exam: Exam) -> tuple[_Run, Entry]:
        entry = preferred(self._finishers, exam)
        return next(run for run in self.runs if entry in run.entries), entry

    def _attempt(self, network: Candidate, exam: Exam, samples: int, timed: bool = True) -> None:
        run, start = _Run(network, [], timed=timed), time.monotonic()
        try:
            run = self._sit(run, exam, samples)
        except _FAULTS as error:
            run = self._failed(run, error)
        self.runs.append(run)
        self._size_the_leader(exam, samples)
        self.longest_s = max(self.longest_s, time.monotonic() - start)

    def _size_the_leader(self, exam: Exam, samples: int) -> None:
        """Sizing costs more than an exam, so it waits until a network leads.

        One that had to shrink sits the exam again, and may then lose the lead to another.
        """
        while self._finishers and not (run := self._leader(exam)[0]).sized:
            place, run = self.runs.index(run), run._replace(sized=True)
            try:
                if (sized := self._sized(run.network, exam)) != run.network:
                    self.cramped = True
                    run = self._sit(run._replace(network=sized), exam, samples)
            except _FAULTS as error:
                run = self._failed(run, error)
            self.runs[place] = run

    def _failed(self, run: _Run, error: SpinnhmaxError) -> _Run:
        self.errors.append(error)
        self.cramped |= isinstance(error, FitError)
        fault = "does not fit" if isinstance(error, FitError) else "cannot take this data"
        return run._replace(entries=[], stopped=f"not tried: it {fault}")

    def _sized(self, candidate: Candidate, exam: Exam) -> Candidate:
        """The search starts where it ended for a network of the same weight."""
        if self.room is None:
            return candidate
        keys = next((keys for other, keys in self.sizes if other.weighs_as(candidate)), {})
        estimator = candidate.with_keys(keys).estimator(**self.keys)
        sizing = size_recipe(estimator, exam.recordings, exam.labels, self.room, grow=False)
        keys = keys | {key: new for key, (_, new) in sizing.changes.items()}
        self.sizes.append((candidate, keys))
        return candidate.with_keys(keys)

    def _sit(self, run: _Run, exam: Exam, samples: int) -> _Run:
        """Fold by fold, until it is beaten or would not be trained in time, unless it has led."""
        candidate, start, splits = run.network, time.monotonic(), exam.parts.splits
        racing = self._finishers and not run.sized
        leading, leader = self._leader(exam) if racing else (None, None)
        trial, folds = Trial(candidate.estimator(**self.keys), exam), []
        for scores in trial.folds(candidates.READOUTS):
            folds.append(scores)
            entries = [
                Entry(candidate.with_keys(readout), Marks.of(exam, own))
                for readout, own in zip(candidates.READOUTS, zip(*folds, strict=True), strict=True)
            ]
            if len(folds) == 1:
                first_fold_s = time.monotonic() - start
                growth = samples * (1 + copies_for(samples)) / len(trial.samples)
                training_s = _TRAINING_COST * growth * first_fold_s
            run = run._replace(entries=entries, training_s=training_s)
            if leader is None or leading is None or len(folds) == len(splits):
                continue
            if all(is_beaten(entry.marks, leader, exam) for entry in entries):
                return run._replace(stopped=f"dropped after fold {len(folds)}")
            if run.timed and self._is_late(first_fold_s + max(training_s, leading.training_s)):
                return run._replace(stopped=f"stopped after fold {len(folds)}: no time")
        return run

    def _is_late(self, needed_s: float) -> bool:
        return time.monotonic() + needed_s > self.deadline

    def _choice(self, exam: Exam) -> Choice:
        winner, entry = self._leader(exam)
        marks, chosen = unflattered(self._finishers, exam), entry.candidate
        baselines = Trial(chosen.estimator(**self.keys), exam).baseline_marks()
        seed = self.keys["random_state"]
        choice = Choice(
            recipe=chosen.recipe,
            changes=chosen.changes | ({"random_state": seed} if seed else {}),
            disturbed=float(marks.disturbed.mean()),
            baseline_disturbed=max(float(own.disturbed.mean()) for own in baselines),
            tried=tuple(_tried(run, entry if run is winner else None, exam) for run in self.runs),
        )
        if exam.stand_ins:
            return choice
        parts, places = exam.parts, marks.places
        return replace(
            choice,
            accuracy=float(marks.clean.mean()),
            interval=grouped_interval(marks.clean, parts, places),
            baseline=max(float(own.clean.mean()) for own in baselines),
            n=len(places),
            held_out=parts.held_out,
            new_groups=parts.groups is not None,
        )


def _usual_us(exam: Exam) -> int:
    return int(np.median([recording.duration_us for recording in exam.recordings]))


def _tried(run: _Run, chosen: Entry | None, exam: Exam) -> Tried:
    if not run.entries:
        return Tried(run.network.recipe, run.network.changes, None, None, run.stopped)
    marks = (chosen or preferred(run.entries, exam)).marks
    return Tried(
        recipe=run.network.recipe,
        changes=run.network.changes,
        accuracy=None if exam.stand_ins else float(marks.clean.mean()),
        disturbed=float(marks.disturbed.mean()),
        outcome="chosen" if chosen else run.stopped or "no clear gain",
    )
