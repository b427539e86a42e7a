"""Which recordings belong together, as far as their names and events show.

A *source* is a whole recording with its windows and its copies. A *group* is something wider that
spans classes, such as a person or a sitting.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events import Recording, source_of
from spinnhmax.events.datasets.names import group_in
from spinnhmax.model.origin import FEWEST_EVENTS, fingerprint


def originals(recordings: Sequence[Recording]) -> np.ndarray:
    """Each recording's place or, if it is an exact copy, that of the first like it.

    Nearly empty windows match by chance. One is a copy only if the rest of its recording is.
    """
    places = np.arange(len(recordings))
    first_with: dict[int, int] = {}
    full, sparse = defaultdict(list), defaultdict(list)
    for at, one in enumerate(recordings):
        if one.n_events < FEWEST_EVENTS:
            sparse[_source(at, one)].append(at)
        else:
            full[_source(at, one)].append(at)
            places[at] = first_with.setdefault(fingerprint(one), at)
    for source, windows in sparse.items():
        rest = full[source]
        if rest and np.all(places[rest] != rest):
            places[windows] = places[rest[0]]
    return places


def sources_of(recordings: Sequence[Recording]) -> np.ndarray:
    """Each recording's source, numbered in the order of their names, with 9 before 10."""
    own = [_source(at, one) for at, one in enumerate(recordings)]
    keys = [own[at] for at in originals(recordings)]
    order = sorted(set(keys), key=lambda key: (_natural(key[0]), key))
    numbers = {key: number for number, key in enumerate(order)}
    return np.array([numbers[key] for key in keys], int)


def _source(place: int, recording: Recording) -> tuple[str, int]:
    """Whole recordings that were made in memory may all have one name, and are still apart."""
    name = source_of(recording)
    return name, (place if name == recording.name else -1)


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def numbered(names: Sequence[object] | np.ndarray) -> np.ndarray:
    """Each name's place among the distinct names, with 9 before 10."""
    texts = [str(name) for name in names]
    order = sorted(set(texts), key=lambda text: (_natural(text), text))
    numbers = {text: number for number, text in enumerate(order)}
    return np.array([numbers[text] for text in texts], int)


def likely_groups(recordings: Sequence[Recording], labels: np.ndarray) -> Iterator[np.ndarray]:
    """The groupings that the paths suggest, as numbers, with the likeliest first.

    They are a name such as user07 or session_2, a level of folders, and the file itself. Only
    groupings in which most groups hold several classes are given.
    """
    paths = [PurePath(source_of(recording)) for recording in recordings]
    shared = _shared_depth(paths)
    own = [path.parts[shared:] for path in paths]
    candidates = [[group_in(parts) for parts in own]]
    for level in range(min(map(len, own)) - 1):
        candidates.append([parts[level] for parts in own])
    if all(source_of(recording) != recording.name for recording in recordings):
        candidates.append([str(path) for path in paths])
    for names in candidates:
        if all(names) and _spans_classes(groups := numbered(names), labels):
            yield groups


def _shared_depth(paths: Sequence[PurePath]) -> int:
    """How many folders, from the top, all the paths have in common."""
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    alike = [len(set(names)) == 1 for names in levels]
    return [*alike, False].index(False)


def _spans_classes(groups: np.ndarray, labels: np.ndarray) -> bool:
    pairs = np.unique(np.column_stack([groups, labels]), axis=0)
    return bool(groups.max() > 0 and np.mean(np.bincount(pairs[:, 0]) > 1) > 0.5)


def groups_by_pattern(recordings: Sequence[Recording], pattern: str) -> list[str]:
    """What a regular expression's first group, or else all of it, matches in each path."""
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise InputError(f"--group-pattern is {pattern!r}: {error}. Correct it.") from None
    groups = []
    for path in map(source_of, recordings):
        if not (match := search(path)):
            raise InputError(f"--group-pattern matches no part of {path}. Correct it.")
        groups.append(match[1] if match.re.groups else match[0])
    return groups
