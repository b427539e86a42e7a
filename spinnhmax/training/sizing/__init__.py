"""Sizes a recipe so that its network fits a board and keeps up with the sensor.

`room` says what passes, and `drafts` makes the quick models that are tried in place of trained
ones. `search` goes through the `keys` that may change, and `largest` picks each next size.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spinnhmax.backends.spinnaker.virtual import Refusal, place
from spinnhmax.errors import FitError
from spinnhmax.events import Recording
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.cost.estimate import Estimate
from spinnhmax.training.estimator import SpikingClassifier
from spinnhmax.training.fitted import training_set
from spinnhmax.training.folds import partition
from spinnhmax.training.sizing import keys
from spinnhmax.training.sizing.largest import smaller
from spinnhmax.training.sizing.room import Room as Room
from spinnhmax.training.sizing.search import Search
from spinnhmax.verdict.fit import Fit

_TRAININGS = 4
_PRESSURE_OF_A_REFUSAL = 1.1
"""sPyNNaker does not say by how much a network that it cannot place is too large."""


@dataclass(frozen=True)
class Sizing:
    """A recipe that has been sized, and what was changed.

    Attributes:
        estimator: a copy of the recipe with the new values; trained, if `trainings` is not 0.
        changes: each changed key's value before and after.
        estimate: the plan for the busiest training recordings, with the spare cores dead.
        drafts, trainings: how many quick and how many full trainings it took.

    >>> from spinnhmax import HMAX, events
    >>> from spinnhmax.training.sizing import size_recipe
    >>> X, y = events.object_dataset(["egg", "fish"], per_class=4, size=32)
    >>> recipe = HMAX(input_size=20, c1_stages=0, c2_spiking=False, copies=0)
    >>> size_recipe(recipe, X, y, "spin2", grow=False).lines()[0]
    "Sized for 65 of spin2's 68 cores: the recipe is unchanged."
    """

    estimator: SpikingClassifier
    room: Room
    changes: dict[str, tuple[int, int]]
    estimate: Estimate
    drafts: int
    trainings: int = 0

    def figures(self) -> dict[str, Any]:
        """Everything as JSON data."""
        return {
            "board": self.room.board.name,
            "cores": self.estimate.plan.cores,
            "most_cores": self.room.cores,
            "spare_cores": self.room.spare_cores,
            "real_time": self.estimate.real_time,
            "changes": {key: {"from": old, "to": new} for key, (old, new) in self.changes.items()},
            "drafts": self.drafts,
            "trainings": self.trainings,
        }

    def lines(self) -> list[str]:
        """What was chosen and checked, in sentences."""
        changes = [f"{key} = {new} (was {old})" for key, (old, new) in self.changes.items()]
        board = self.room.board
        subject = "The trained model" if self.trainings else "A draft of it"
        return [
            f"Sized for {self.room}: {', '.join(changes) or 'the recipe is unchanged'}.",
            f"{subject} needs {self.estimate.plan.cores} of {board.name}'s cores to keep up with "
            f"the sensor on the busiest training recordings (estimated).",
        ]


def size_recipe(
    estimator: SpikingClassifier,
    X: Any,
    y: ArrayLike,
    room: Room | Board | str | PathLike[str],
    *,
    grow: bool = True,
    keep: Collection[str] = (),
) -> Sizing:
    """The largest recipe whose draft fits and keeps up, untrained. `fit_to_board` also trains it.

    >>> from spinnhmax import HMAX, events
    >>> X, y = events.object_dataset(["egg", "fish"], per_class=4, size=32)
    >>> recipe = HMAX(input_size=20, c1_stages=0, c2_spiking=False, copies=0, focus=False)
    >>> list(size_recipe(recipe, X, y, "spin2", grow=False).changes)
    ['max_events']
    """
    search = Search(estimator, *_labelled(X, y), Room.of(room), keep)
    sized = search.best(grow)
    return _sizing(search, sized, search.trial(sized).estimate)


def fit_to_board(
    estimator: SpikingClassifier,
    X: Any,
    y: ArrayLike,
    room: Room | Board | str | PathLike[str],
    *,
    grow: bool = True,
    keep: Collection[str] = (),
    groups: ArrayLike | None = None,
) -> Sizing:
    """Train the largest version of a recipe that fits a board and keeps up with the sensor.

    `room` is a board, or a `Room` for fewer cores. Without `grow`, the recipe is only ever made
    smaller. `keep` names keys that must not change, and `groups` is as in `fit`. The trained model
    is planned, and placed by sPyNNaker; if it fails where its draft passed, a smaller one is
    trained. FitError is raised if none passes.

    >>> from spinnhmax import HMAX, events
    >>> X, y = events.object_dataset(["egg", "fish"], per_class=4, size=32)
    >>> fit_to_board(HMAX(), X, y, "spin2").estimator.save("model.npz")  # doctest: +SKIP
    """
    recordings, targets = _labelled(X, y)
    if groups is not None:
        partition(recordings, targets, groups=groups)  # refuses unusable ones before the search
    search = Search(estimator, recordings, targets, Room.of(room), keep)
    sized = search.best(grow)
    for trainings in range(1, _TRAININGS + 1):
        trial = search.judge(sized.fit(recordings, targets, groups).recogniser_)
        pressure, fault = trial.pressure, "it does not keep up"
        if trial.passes:
            placed = place(sized.network_, trial.estimate.plan, search.room.board)
            pressure = _PRESSURE_OF_A_REFUSAL
            if isinstance(placed, Refusal):
                fault = f"sPyNNaker reports: {placed.reason}"
            else:  # what the routers drop depends on where the cores really are
                sample = search.drafts.sample(sized.recogniser_, sized._jobs)
                fit = Fit(sized.network_, search.room.board, sample, trial.estimate, placed)
                if (estimate := fit.as_placed().estimate).real_time:
                    return replace(_sizing(search, sized, estimate), trainings=trainings)
        key = "max_events" if search.key in search.keep else search.key
        if key in search.keep or not (value := smaller(getattr(sized, key), pressure, trainings)):
            break
        sized = keys.with_keys(sized, **{key: value})
    raise FitError(
        f"A draft of this recipe fits {search.room}, but the trained model does not: {fault}. "
        f"Give it more cores, or start from a smaller recipe."
    )


def _labelled(X: Any, y: ArrayLike) -> tuple[Sequence[Recording], np.ndarray]:
    recordings, labels, classes = training_set(X, y)
    return recordings, np.array(classes)[labels]


def _sizing(search: Search, sized: SpikingClassifier, estimate: Estimate) -> Sizing:
    recipe, changes = search.recipe, {}
    for key in dict.fromkeys([search.key, *keys.INPUT_KEYS]):
        old, new = getattr(recipe, key), getattr(sized, key)
        if old != new:
            changes[key] = search.drafts.encoder(recipe).tick_us if old is None else old, new
    return Sizing(sized, search.room, changes, estimate, drafts=len(search.trials))
