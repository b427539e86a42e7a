"""Folds for trying a model on training recordings that it has not seen."""

from collections.abc import Sequence

import numpy as np

from spinnhmax.events import Recording, source_of
from spinnhmax.model.origin import fingerprint

FOLDS = 3
NEVER = -1
"""The fold of a class's only recording, which cannot be held out."""


def sources_of(recordings: Sequence[Recording]) -> list[str]:
    """A name for each, which the windows of one file share, and so do a file and its copies."""
    first_with: dict[int, str] = {}
    return [
        first_with.setdefault(fingerprint(one), _name(at, one)) for at, one in enumerate(recordings)
    ]


def _name(place: int, recording: Recording) -> str:
    """Whole recordings that were made in memory may all have one name, and are still apart."""
    source = source_of(recording)
    return source if source != recording.name else f"{place} {source}"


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
