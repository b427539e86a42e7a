"""Folds for trying a model on training recordings that it has not seen."""

from collections.abc import Sequence

import numpy as np

FOLDS = 3
NEVER = -1
"""The fold of a class's only recording, which cannot be held out."""


def folds_of(sources: Sequence[str], labels: np.ndarray) -> np.ndarray:
    """Each recording's fold, given the names of their sources and their class numbers.

    A fold is an unbroken run of each class's sources, since neighbouring files tend to share a
    session or a person, and would flatter each other. The windows of one source stay together,
    unless it is all that its class has.
    """
    folds = np.full(len(labels), NEVER)
    for label in np.unique(labels):
        (members,) = np.nonzero(labels == label)
        places: dict[str, int] = {}
        units = np.array([places.setdefault(sources[at], len(places)) for at in members])
        if len(places) == 1:
            units = np.arange(len(members))
        if units.max():
            folds[members] = units * FOLDS // (units.max() + 1)
    return folds
