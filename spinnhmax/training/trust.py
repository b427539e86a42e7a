"""What makes a model's answers trustworthy: its confidence, familiarity, baseline and origin.

Confidence and the limit of familiarity come from trials, in which a model is made without one
fold of the training recordings and then meets that fold.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast import Fast
from spinnhmax.events import Recording, ways_read
from spinnhmax.model.confidence import Confidence
from spinnhmax.model.familiarity import Familiarity, Signs
from spinnhmax.model.likeness import matches
from spinnhmax.model.origin import Origin, fingerprint
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.progress import track
from spinnhmax.training.baseline import fit_baseline, strongest_counts
from spinnhmax.training.folds import Split, partition
from spinnhmax.training.likeness import (
    ClassLikeness,
    cosine_weights,
    farthest,
    fit_likeness,
    least_and_usual,
)
from spinnhmax.training.repeatable import one_thread

_SURVEYED = 1000
"""Samples on which the signs of familiar input are measured."""


class Trial(NamedTuple):
    """How held-out samples fared with a model that was made without them."""

    scores: np.ndarray  # (samples, classes)
    truth: np.ndarray  # class numbers
    distances: np.ndarray  # from the nearest centre of that model's training data
    cosines: np.ndarray  # (samples, classes), with each class's likest centre
    real: np.ndarray  # False for altered copies

    @classmethod
    def of(
        cls,
        likeness: ClassLikeness,
        features: np.ndarray,
        scores: np.ndarray,
        truth: np.ndarray,
        real: np.ndarray | None = None,
    ) -> "Trial":
        real = np.ones(len(truth), bool) if real is None else real
        cosines = likeness.class_cosines(features, scores.shape[1])
        return cls(scores, truth, likeness.distances(features), cosines, real)

    @classmethod
    def joined(cls, trials: Sequence["Trial"]) -> "Trial":
        return cls(*map(np.concatenate, zip(*trials, strict=True)))


def with_trust(
    model: Recogniser, recordings: Sequence[Recording], labels: np.ndarray | None = None
) -> Recogniser:
    """Give a model that was trained elsewhere its familiarity and origin, from a sample.

    With `labels`, the recordings' class numbers, it gets a confidence and a baseline too.
    """
    pieces = [model.pieces([recording]) for recording in recordings]
    samples = [sample for group in pieces for sample in group]
    scores, features = observe(model, samples)
    truth: np.ndarray = np.zeros(len(samples), int)
    if labels is not None:
        truth = np.repeat(labels, [len(group) for group in pieces])
    groups = scores.argmax(1) if labels is None else truth
    splits = partition(samples, groups).splits

    def attempt(split: Split) -> Trial:
        seen, held = split
        likeness = fit_likeness(features, groups, among=seen)
        return Trial.of(likeness, features[held], scores[held], groups[held])

    with one_thread():
        trial = run_trials(attempt, splits, enough=len(samples))
        likeness = fit_likeness(features, groups)
        model = with_familiarity(model, samples, likeness, trial)
        if labels is None:
            return model
        model = replace(model, confidence=Confidence.fit(scores, truth))
        if len(np.unique(truth)) < len(model.classes):
            return model
        baseline, rival = (
            fit_baseline(counts, samples, truth, seed=0)
            for counts in strongest_counts(samples, truth, model.frontend.encoder)
        )
        return replace(model, baseline=baseline, rival=rival)


def observe(
    model: Recogniser, samples: Sequence[Recording], jobs: int = -1
) -> tuple[np.ndarray, np.ndarray]:
    """The samples' scores and the readout's features, a row each."""
    runs = Fast(jobs).run(model.network, model.inputs(samples), model.readout.layers)
    rows = [
        (model.readout(activity), model.readout.features(activity))
        for activity in track(runs, "Trying the model", len(samples))
    ]
    return np.array([scores for scores, _ in rows]), np.array([features for _, features in rows])


def run_trials(
    attempt: Callable[[Split], Trial], splits: Sequence[Split], enough: int
) -> Trial | None:
    """Call `attempt` with each split in turn, until `enough` real samples were held out."""
    trials: list[Trial] = []
    for split in splits:
        if sum(trial.real.sum() for trial in trials) < enough:
            trials.append(attempt(split))
    return Trial.joined(trials) if trials else None


def with_familiarity(
    model: Recogniser,
    recordings: Sequence[Recording],
    likeness: ClassLikeness,
    held_out: Trial | None,
    stand_ins: bool = False,
) -> Recogniser:
    """Add the familiarity and the origin. Without trials, only the signs can turn input away.

    `stand_ins` says that the trial was on copies of the training recordings themselves.
    """
    surveyed, frontend = recordings[:: len(recordings) // _SURVEYED + 1], model.frontend
    signs = np.array([Signs.of(frontend.encoder, one, frontend.encode(one)) for one in surveyed])
    events = np.array([recording.n_events for recording in surveyed])
    in_view, spikes, *_ = signs.T
    origin = Origin(
        like=ways_read(recordings),
        fingerprints=np.unique([fingerprint(recording) for recording in recordings]),
        in_view=float((in_view * events).sum() / max(events.sum(), 1)),
        became_spikes=float(spikes.sum() / max(events.sum(), 1)),
    )
    # No unit vectors are farther apart than 2.
    familiarity = Familiarity(_least(signs), likeness.centres, 2.0, likeness.lens)
    if held_out:
        weights = cosine_weights(held_out.cosines, held_out.truth)
        matched = matches(held_out.cosines, weights, held_out.distances)
        familiarity = replace(
            familiarity,
            farthest=farthest(held_out.distances),
            cosines=least_and_usual(matched, held_out.real, stand_ins),
            weights=weights[likeness.owners],
        )
    return replace(model, familiarity=familiarity, origin=origin)


def _least(signs: np.ndarray) -> tuple[float, ...]:
    """Limits well below nearly all training recordings, which a few odd ones do not lower."""
    low = Signs(*np.quantile(signs, 0.02, axis=0, method="higher").tolist())
    usual = Signs(*np.median(signs, axis=0).tolist())
    least = Signs(
        in_view=low.in_view / 2,
        spikes=max(low.spikes / 4, usual.spikes / 100),
        # Noise measures up to 0.05, so a lower limit would turn recordings away by chance.
        coherence=low.coherence / 2 if low.coherence > 0.1 else 0.0,
        spread=0.6 * low.spread,
    )
    return tuple(least)
