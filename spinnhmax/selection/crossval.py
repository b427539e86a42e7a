"""Cross-validation of whole recipes, beside the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from spinnhmax.backends.fast import Fast
from spinnhmax.catalogue import from_recipe
from spinnhmax.errors import InputError
from spinnhmax.events import object_array
from spinnhmax.model.evaluation import baseline_right
from spinnhmax.selection.auto import Auto, means_auto
from spinnhmax.selection.intervals import grouped_interval
from spinnhmax.selection.windows import in_pieces
from spinnhmax.training.estimator import SpikingClassifier
from spinnhmax.training.fitted import training_set
from spinnhmax.training.folds import Folds, Partition, partition

Recipe = str | PathLike[str] | SpikingClassifier | Auto


@dataclass(frozen=True, eq=False)
class Result:
    """One recipe's figures over all held-out samples.

    Attributes:
        accuracy, baseline: the shares that the network and the baseline got right.
        interval, baseline_interval: their 95% intervals, which respect the grouping.
        folds: the accuracy of each fold.
        n: how many samples were held out.
        held_out: what a fold left out, in words.

    >>> from spinnhmax.selection.crossval import Result
    >>> Result("gesture", 0.9, (0.8, 0.95), 0.7, (0.6, 0.8), (0.9, 0.9), 80, "whole recordings").n
    80
    """

    recipe: str
    accuracy: float
    interval: tuple[float, float]
    baseline: float
    baseline_interval: tuple[float, float]
    folds: tuple[float, ...]
    n: int
    held_out: str


def crossval(
    recipes: Recipe | Sequence[Recipe],
    X: Any,
    y: ArrayLike,
    *,
    folds: int = 5,
    groups: ArrayLike | None = None,
    n_jobs: int = -1,
) -> list[Result]:
    """Train and test each recipe on the same folds, which `Folds` makes.

    A recipe is a name, a file, "auto" or an untrained estimator. `groups` names each recording's
    person or sitting, where the paths do not. If every class is one uncut recording, it is cut.

    >>> from spinnhmax import GestureNet, events
    >>> X, y = events.object_dataset(["egg", "fish"], per_class=2, size=32)
    >>> small = GestureNet(input_size=16, reservoir_size=0, copies=0)
    >>> [result.n for result in crossval(small, X, y, folds=2)]
    [4]
    """
    listed = (
        recipes if isinstance(recipes, Sequence) and not isinstance(recipes, str) else [recipes]
    )
    if not listed:
        raise InputError("There is no recipe to try. Name at least one, such as gesture.")
    estimators = [estimator_for(recipe, n_jobs) for recipe in listed]
    recordings, labels, classes = training_set(X, y)
    if groups is None and not partition(recordings, labels).splits:
        recordings, owners = in_pieces(recordings)
        labels = labels[owners]
    parts = Folds(folds).partition(recordings, labels, groups)
    samples, targets = object_array(recordings), np.array(classes)[labels]
    given = None if groups is None else np.asarray(groups)
    return [
        _tried(_name(recipe), estimator, samples, targets, parts, given)
        for recipe, estimator in zip(listed, estimators, strict=True)
    ]


def estimator_for(recipe: Recipe, n_jobs: int = -1) -> SpikingClassifier | Auto:
    if isinstance(recipe, SpikingClassifier | Auto):
        return recipe
    return Auto(n_jobs=n_jobs) if means_auto(recipe) else from_recipe(str(recipe), n_jobs=n_jobs)


def _name(recipe: Recipe) -> str:
    return " ".join(str(recipe).split())


def _if_usable(groups: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """A fold's training groups, unless holding them out in turn would leave a class empty."""
    try:
        return partition(list(X), y, groups=groups).groups
    except InputError:
        return None


def _tried(
    name: str,
    estimator: SpikingClassifier | Auto,
    X: np.ndarray,
    y: np.ndarray,
    parts: Partition,
    groups: np.ndarray | None,
) -> Result:
    answers = np.empty(len(y), object)
    for seen, held in parts.splits:
        fresh = clone(estimator)
        if not isinstance(fresh, Auto):
            fresh.set_params(calibrate=False)  # no label depends on it
        inner = None if groups is None else _if_usable(groups[seen], X[seen], y[seen])
        fresh.fit(X[seen], y[seen], inner)
        audited = fresh.recogniser_.answers(X[held], Fast(fresh._jobs), audit=True)
        answers[held] = object_array(audited)
    tested, right = np.any([split.held for split in parts.splits], axis=0), np.zeros(len(y), bool)
    right[tested] = np.array([answer.best for answer in answers[tested]]) == y[tested]
    no_network = baseline_right(list(answers[tested]), y[tested])
    return Result(
        recipe=name,
        accuracy=float(right[tested].mean()),
        interval=grouped_interval(right[tested], parts, tested),
        baseline=float(no_network.mean()),
        baseline_interval=grouped_interval(no_network, parts, tested),
        folds=tuple(float(right[split.held].mean()) for split in parts.splits),
        n=int(tested.sum()),
        held_out=parts.held_out,
    )
