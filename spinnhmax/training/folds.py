"""The one rule for holding recordings out, which `crossval`, `auto` and the confidence share.

Whatever is alike for another reason than its class would flatter a model, so it stays on one side:

1. If the recordings come in groups, such as people, whole groups are held out.
2. Otherwise a fold is an unbroken run of each class's recordings, since neighbouring files tend to
   share a sitting. The windows of a recording, and its copies, go with it.
3. A class that is all one recording is split in time, and a gap beside the held-out stretch is
   used by neither side.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinnhmax.errors import InputError
from spinnhmax.events import Recording, as_recordings
from spinnhmax.training.groups import Kinship, kinship, likely_groups, numbered

FOLDS = 3
_GAP = 0.05
"""The gap's share of a recording's length, unless one window is longer."""
_LOTS = 100


class Split(NamedTuple):
    """Masks over the recordings. Every class has some in `seen`."""

    seen: np.ndarray
    held: np.ndarray

    def of(self, places: np.ndarray) -> "Split":
        """The same split for samples, such as copies, that come from these recordings."""
        return Split(self.seen[places], self.held[places])


@dataclass(frozen=True, eq=False)
class Partition:
    """Splits that hold no recording out twice, and which recordings are not independent."""

    splits: list[Split]
    units: np.ndarray  # each recording's source or, if that is split in time, its stretch
    groups: np.ndarray | None  # if whole groups are held out
    in_time: bool  # whether some class is split in time

    @property
    def held_out(self) -> str:
        """What a fold leaves out, in words."""
        if self.groups is not None:
            return f"whole groups, of {self.groups.max() + 1}"
        return "stretches of time, with a gap" if self.in_time else "whole recordings"


def partition(
    recordings: Sequence[Recording],
    labels: np.ndarray,
    folds: int = FOLDS,
    groups: ArrayLike | None = None,
) -> Partition:
    """At most `folds` splits of recordings with these class numbers; none if none can be spared.

    Without `groups`, they are looked for in the recordings' paths.
    """
    kin = kinship(recordings)
    if groups is not None and np.shape(groups) != labels.shape:
        raise InputError(f"groups has shape {np.shape(groups)}; give {len(labels)} names.")
    # A copy that lies in another group goes with the first like it. Only groups that are given
    # may part the windows of a recording.
    groupings: Iterable[np.ndarray]
    if groups is None:
        _, firsts, owners = np.unique(kin.sources, return_index=True, return_inverse=True)
        groupings = (found[firsts][owners] for found in likely_groups(recordings, labels))
    else:
        groupings = [np.asarray(groups)[kin.originals]]
    for numbers in map(numbered, groupings):
        for fold in [_runs(numbers, folds)] if groups is None else _deals(numbers, folds):
            splits = [Split(fold != one, fold == one) for one in np.unique(fold)]
            if all(set(labels[split.seen]) == set(labels) for split in splits):
                return Partition(splits, kin.sources, numbers, in_time=False)
    if groups is not None:
        raise InputError(
            "Holding these groups out would leave a class with no training recording. Record each "
            "class in more groups, or give no groups."
        )
    return _by_class(recordings, labels, kin, folds)


def _deals(groups: np.ndarray, folds: int) -> Iterator[np.ndarray]:
    """Ways to give each group a fold, since a class may lie within one: runs, turns and lots."""
    yield _runs(groups, folds)
    yield groups % folds
    rng = np.random.default_rng(0)
    for _ in range(_LOTS):
        drawn = rng.permutation(groups.max() + 1)[groups]
        yield drawn % folds
        yield _runs(drawn, folds)


def _runs(numbers: np.ndarray, folds: int) -> np.ndarray:
    """A fold for each number: the distinct numbers, in order, make runs of equal length."""
    distinct, ranks = np.unique(numbers, return_inverse=True)
    return ranks * min(folds, len(distinct)) // len(distinct)


def _by_class(
    recordings: Sequence[Recording], labels: np.ndarray, kin: Kinship, folds: int
) -> Partition:
    seen, held = np.ones((folds, len(labels)), bool), np.zeros((folds, len(labels)), bool)
    units, in_time = kin.sources * folds, False
    for label in np.unique(labels):
        (members,) = np.nonzero(labels == label)
        if np.ptp(kin.sources[members]):
            fold = _runs(kin.sources[members], folds)
            held[fold, members], seen[fold, members] = True, False
            continue
        starts = kin.starts[members]
        ends = starts + [recordings[at].end_us - recordings[at].start_us for at in members]
        if not np.ptp(starts) or any(recordings[at].span_us is None for at in members):
            continue
        fold = _runs(starts, folds)
        units[members] += fold
        for one in np.unique(fold):
            apart = _apart(starts, ends, fold == one)
            if apart.any():
                held[one, members], seen[one, members], in_time = fold == one, apart, True
    splits = [Split(*masks) for masks in zip(seen, held, strict=True) if masks[1].any()]
    return Partition(splits, units, groups=None, in_time=in_time)


def _apart(starts: np.ndarray, ends: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The windows that lie at least the gap before or after the held-out stretch."""
    gap = max(np.median(ends - starts), _GAP * (ends.max() - starts.min()))
    return (ends <= starts[held].min() - gap) | (starts >= ends[held].max() + gap)


@dataclass(frozen=True)
class Folds:
    """A `cv` for scikit-learn that keeps groups, recordings and neighbouring windows apart.

    There are fewer than `n_splits` folds if the recordings allow no more.

    >>> from spinnhmax.events import object_dataset
    >>> X, y = object_dataset(["egg", "fish"], per_class=3, size=32)
    >>> [y[test].tolist() for _, test in Folds(3).split(X, y)]
    [['egg', 'fish'], ['egg', 'fish'], ['egg', 'fish']]
    """

    n_splits: int = 5

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the places of each fold's training and test recordings."""
        labels = np.unique(y, return_inverse=True)[1]
        for split in self.partition(as_recordings(X), labels, groups).splits:
            yield np.flatnonzero(split.seen), np.flatnonzero(split.held)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """How many folds these recordings give."""
        return self.n_splits if X is None else len(list(self.split(X, y, groups)))

    def partition(
        self, recordings: Sequence[Recording], labels: np.ndarray, groups: Any = None
    ) -> Partition:
        """The splits for class numbers, with what an interval needs to know of them."""
        if not isinstance(self.n_splits, int | np.integer) or not 2 <= self.n_splits <= 1000:
            raise InputError(f"There are to be {self.n_splits!r} folds; ask for 2 to 1,000.")
        parts = partition(recordings, labels, self.n_splits, groups)
        if not parts.splits:
            raise InputError(
                "No recording can be held out, as each class has just one. Add more, or cut each "
                "into at least three windows with --window-ms."
            )
        return parts
