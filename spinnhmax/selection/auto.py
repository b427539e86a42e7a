"""`Auto`: the estimator that chooses its own model, window and settings."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from spinnhmax.selection.search import Search
from spinnhmax.training.fitted import FittedClassifier, training_set
from spinnhmax.training.folds import partition
from spinnhmax.training.recipes import check_parameters
from spinnhmax.training.repeatable import one_thread
from spinnhmax.training.sizing import Room, fit_to_board


def means_auto(recipe: str | PathLike[str]) -> bool:
    """Whether a recipe's name asks for `Auto`. A file of that name comes first."""
    return str(recipe) == "auto" and not Path(recipe).is_file()


@dataclass(eq=False, repr=False, kw_only=True)
class Auto(FittedClassifier):
    """Tries models and settings on held-out and disturbed recordings, and trains the best.

    Args:
        board: a board's name or file, a `Board` or a `Room`. The chosen model is made small
            enough to keep real time on it.
        minutes: the time for choosing and training. Candidates that it leaves no room for are
            passed over, but the first is always tried and trained.

    Attributes:
        choice_: a `Choice`, with the recipe and the accuracy to expect.
        estimator_: the trained `HMAX` or `GestureNet`, which is what `save` writes.
        sizing_: its `Sizing` for the board, or None.

    >>> from spinnhmax import events
    >>> X, y = events.object_dataset(["egg", "fish"], per_class=6)
    >>> Auto(board="spin2", minutes=2).fit(X, y).choice_.recipe  # doctest: +SKIP
    'gesture'
    """

    board: Any = None
    minutes: Annotated[float, Field(gt=0)] = 8.0
    random_state: Annotated[int, Field(ge=0, lt=2**32)] | None = 0
    n_jobs: int | None = -1

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose and train. `groups` names each recording's person or sitting, if paths do not."""
        settings = check_parameters(Auto, self.get_params(deep=False), "Auto")
        room = None if self.board is None else Room.of(self.board)
        recordings, labels, classes = training_set(X, y)
        if groups is not None:
            groups = partition(recordings, labels, groups=groups).groups
        search = Search(room, 60 * settings["minutes"], settings["random_state"], self._jobs)
        with one_thread():
            choice, estimator, samples, owners = search.run(recordings, labels, groups)
        targets, self.sizing_ = np.array(classes)[labels[owners]], None
        groups = None if groups is None else groups[owners]
        if room:
            self.sizing_ = fit_to_board(
                estimator, samples, targets, room, grow=False, groups=groups
            )
            smaller = {key: new for key, (_, new) in self.sizing_.changes.items()}
            choice = replace(choice, changes=choice.changes | smaller, shrunk=bool(smaller))
        self.estimator_ = (
            self.sizing_.estimator if self.sizing_ else estimator.fit(samples, targets, groups)
        )
        self.choice_, self.recogniser_ = choice, self.estimator_.recogniser_
        return self
