"""Which recordings belong together, as far as their names and events show.

A *source* is a whole recording with its windows and its copies. A *group* is something wider that
spans classes, such as a person or a sitting.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from statistics import median_low
from typing import NamedTuple

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events import Recording, source_of
from spinnhmax.events.datasets.names import group_in
from spinnhmax.model.origin import FEWEST_EVENTS, fingerprint

_Content = dict[int, int]
"""A whole recording's windows, unless nearly empty: when each fingerprint first starts."""


class Kinship(NamedTuple):
    """For each recording, its source, its original and its start."""

    sources: np.ndarray  # numbered in the order of their names, with 9 before 10
    originals: np.ndarray  # its own place or, if it is an exact copy, that of the first by name
    starts: np.ndarray  # on its source's clock, in microseconds


def kinship(recordings: Sequence[Recording]) -> Kinship:
    """Find the copies among recordings and their windows, whatever their order and clocks.

    Nearly empty windows match by chance. One is a copy only if its recording is.
    """
    names, prints, full, own_starts = [], [], [], []
    for place, one in enumerate(recordings):  # just once, as they may be read from disk
        names.append(_source(place, one))
        prints.append(fingerprint(one))
        full.append(one.n_events >= FEWEST_EVENTS)
        own_starts.append(one.start_us)
    order = sorted(set(names), key=lambda name: (_natural(name[0]), name))
    numbers = {name: number for number, name in enumerate(order)}
    wholes = np.array([numbers[name] for name in names], int)

    contents: list[_Content] = [{} for _ in order]
    for at in np.flatnonzero(full):
        content, start = contents[wholes[at]], own_starts[at]
        content[prints[at]] = min(start, content.get(prints[at], start))
    firsts, offsets = _joined(contents)
    sources, starts = firsts[wholes], offsets[wholes] + np.array(own_starts, np.int64)

    originals = np.empty(len(recordings), int)
    first_with: dict[object, int] = {}
    for at in np.argsort(wholes, kind="stable"):
        key = prints[at] if full[at] else (sources[at], starts[at], prints[at])
        originals[at] = first_with.setdefault(key, at)
    return Kinship(np.unique(sources[originals], return_inverse=True)[1], originals, starts)


def _joined(contents: list[_Content]) -> tuple[np.ndarray, np.ndarray]:
    """The first whole recording that each is linked to, and what puts it on that one's clock."""
    links = _links(contents)
    firsts, offsets = np.full(len(contents), -1), np.zeros(len(contents), np.int64)
    for first in range(len(contents)):
        if firsts[first] >= 0:
            continue
        firsts[first], waiting = first, [first]
        while waiting:
            one = waiting.pop()
            for other in links[one]:
                if firsts[other] < 0:
                    firsts[other] = first
                    offsets[other] = offsets[one] + _lead(contents[one], contents[other])
                    waiting.append(other)
    return firsts, offsets


def _links(contents: list[_Content]) -> dict[int, list[int]]:
    """Two whole recordings are linked if most of the shorter is in the other."""
    first_with: dict[int, int] = {}
    shared = Counter(
        (first_with.setdefault(window, whole), whole)
        for whole, content in enumerate(contents)
        for window in content
    )
    links = defaultdict(list)
    for (one, other), count in shared.items():
        if one != other and 2 * count > min(len(contents[one]), len(contents[other])):
            links[one].append(other)
            links[other].append(one)
    return links


def _lead(one: _Content, other: _Content) -> int:
    """How far one clock is ahead of the other, by the first showing of each shared window."""
    shared = one.keys() & other.keys()
    return median_low(one[window] - other[window] for window in shared)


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
