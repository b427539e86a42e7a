"""Data sets on disk, as arrays of recordings and labels."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.datasets.folders import entries
from spinnhmax.events.datasets.layouts import Sample, find_samples, locate_data
from spinnhmax.events.datasets.windowing import Store, Window, store_windows, stretch
from spinnhmax.events.formats.compressed import stem_and_suffix
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.parts import read_parts
from spinnhmax.events.reading import DisorderError, read, stream
from spinnhmax.events.recording import Recording, object_array, source_of
from spinnhmax.events.transforms import cut
from spinnhmax.progress import track
from spinnhmax.sequences import Spool

LONG_US = 2_000_000
"""A shorter recording is taken for one sample, unless windows are asked for."""
log = logging.getLogger(__name__)


def load_dataset(
    source: str | Path,
    options: ReadOptions | None = None,
    limit: int | None = None,
    *,
    require_labels: bool = False,
    long_files_are_classes: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Read a data set in any of the layouts of docs/datasets.md.

    Args:
        source: a path, or a name such as "nmnist/train" under $SPINNHMAX_DATA.
        limit: read only this many samples, a fixed choice spread over the classes.
        require_labels: refuse recordings that have no class, in place of labelling them "".
        long_files_are_classes: as with `window_ms`, take a folder such as cat.aedat, dog.aedat
            for one recording a class. It is for callers that will cut them into windows.

    Returns:
        (n,) Recordings, and (n,) class names.

    >>> from spinnhmax.events import write_gesture_trials
    >>> write_gesture_trials("gestures", train_people=1, test_people=1, duration_ms=20)
    >>> X, y = load_dataset("gestures/train", limit=2)
    >>> y.tolist()
    ['air_drums', 'air_guitar']
    """
    labels, samples = _opened(source, options, limit, store=[] if limit is None else Spool())
    labels, each = _with_classes(source, labels, samples, require_labels, long_files_are_classes)
    return object_array(each), labels


def spool_dataset(
    source: str | Path, options: ReadOptions, limit: int | None, long_files_are_classes: bool
) -> tuple[Spool[Recording], np.ndarray]:
    """As `load_dataset` with `require_labels`, but the recordings wait in a temporary file."""
    labels, samples = open_dataset(source, options, limit)
    labels, each = _with_classes(source, labels, samples, True, long_files_are_classes)
    return Spool(each), labels


def _with_classes(
    source: str | Path,
    labels: np.ndarray,
    samples: Iterable[Recording],
    required: bool,
    long_files_are_classes: bool,
) -> tuple[np.ndarray, Iterable[Recording]]:
    samples = track(samples, "Reading", len(labels))
    if long_files_are_classes and not labels[0]:
        samples = Spool(samples)
        labels = _named_by_file(samples)
    if required and not labels[0]:
        raise InputError(
            f"{source} has no classes. Give a folder with a folder for each class, a folder with "
            "one long recording a class and --window-ms, --labels FILE, or --label-pattern."
        )
    return labels, samples


def _named_by_file(recordings: Sequence[Recording]) -> np.ndarray:
    """No classes, if any is short or if names differ only in numbers, as a class's takes do."""
    names = [stem_and_suffix(source_of(recording))[0] for recording in recordings]
    long = all(recording.duration_us >= LONG_US for recording in recordings)
    return np.array(names if long and _differ_in_words(names) else [""] * len(names))


def _differ_in_words(names: Collection[str]) -> bool:
    return len({re.sub(r"\d+", "", name) for name in names}) == len(names) > 1


def named_after(source: str | Path, classes: Collection[str]) -> bool:
    """Whether a folder has a file for each of several of these classes, as cat.aedat, dog.aedat."""
    path = locate_data(source)
    names = {stem_and_suffix(entry.name)[0] for entry in entries(path)} if path.is_dir() else set()
    return _differ_in_words(names.intersection(classes))


def open_dataset(
    source: str | Path, options: ReadOptions | None = None, limit: int | None = None
) -> tuple[np.ndarray, Iterator[Recording]]:
    """The labels of `load_dataset`, and its recordings, which are read as they are asked for.

    Recordings to be cut into windows are read at once, since that settles how many there are.
    The windows then wait in a temporary file.
    """
    return _opened(source, options, limit, store=Spool())


def _opened(
    source: str | Path, options: ReadOptions | None, limit: int | None, store: Store
) -> tuple[np.ndarray, Iterator[Recording]]:
    samples, options = find_samples(source, options or ReadOptions())
    labels = np.array([sample.label for sample in samples])
    chosen = spread_sample(labels, limit)
    labels, samples = labels[chosen], [samples[index] for index in chosen]
    if options.window_ms is None:
        recordings = _read(samples, options, _OneUnit())
        return labels, (stretch(one, options) for one in recordings) if options.span else recordings
    by_sample = _read_windows(samples, round(options.window_ms * 1000), options, store)
    own_windows = list(track(by_sample, "Reading", len(samples)))
    every = [window for own in own_windows for window in own]
    if not every:
        raise InputError(
            f"{source} has no events in any window; check its label file, and any --span."
        )
    labels = labels.repeat([len(own) for own in own_windows])
    chosen = spread_sample(labels, limit)
    return labels[chosen], (every[index].fetched(store) for index in chosen)


class _OneUnit:
    """Passes recordings on, so long as tables of one kind turn out to share their unit of time."""

    def __init__(self) -> None:
        self._first_of_kind: dict[str | None, tuple[str, str | None]] = {}

    def __call__(self, recording: Recording) -> Recording:
        how = recording.how_read
        name, unit = self._first_of_kind.setdefault(how.table, (recording.name, how.time_unit))
        if how.time_unit != unit:
            raise InputError(
                f"{name} seems to count time in {unit}, and {recording.name} in {how.time_unit}. "
                "Give the unit with --time-unit, or name it in each header."
            )
        return recording


def _by_file(samples: list[Sample]) -> Iterator[list[Sample]]:
    return (list(own) for _, own in groupby(samples, lambda sample: (sample.path, sample.labels)))


def _read(samples: list[Sample], options: ReadOptions, checked: _OneUnit) -> Iterator[Recording]:
    """Each file is read once."""
    for own in _by_file(samples):
        yield from map(checked, _read_file(own, options))


def _read_windows(
    samples: list[Sample], length_us: int, options: ReadOptions, store: Store
) -> Iterator[list[Window]]:
    """Each sample's windows. A file that is one sample is streamed, as it may be of any length."""
    checked = _OneUnit()
    for own in _by_file(samples):
        if not own[0].part and own[0].labels is None:
            with suppress(DisorderError):  # such a file has to be read whole, and sorted
                chunks = map(checked, stream(own[0].path, options))
                yield store_windows(chunks, length_us, options, store)
                continue
        for recording in _read(own, options, checked):
            yield store_windows([recording], length_us, options, store)


def _read_file(samples: list[Sample], options: ReadOptions) -> Iterator[Recording]:
    path, labels = samples[0].path, samples[0].labels
    if samples[0].part:
        for part in read_parts(path, [sample.part for sample in samples], options):
            if not part.n_events:
                raise InputError(f"{part.name} holds no events; leave it out with --group.")
            yield part
        return
    whole = read(path, options)
    if labels is None:
        yield whole
        return
    spans = labels.spans_us(whole)
    for sample in samples:
        part = cut(whole, *spans[sample.row])
        if not part.n_events:
            log.warning("%r, labelled %r, has no events.", part.name, sample.label)
        # A copy, so that the unlabelled rest of the recording can be freed.
        yield part.select(np.arange(part.n_events))


def spread_sample(labels: np.ndarray, limit: int | None) -> np.ndarray:
    """Sorted indices of at most `limit` samples, shared equally among and along the classes."""
    if limit is None or limit >= len(labels):
        return np.arange(len(labels))
    if limit < 1:
        raise InputError(f"--limit is {limit}; it must be at least 1.")
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    # Deal to the classes in turn, passing over those that have run out.
    turn = np.concatenate([np.arange(len(indices)) for indices in members])
    owner = np.repeat(np.arange(len(members)), [len(indices) for indices in members])
    shares = np.bincount(owner[np.argsort(turn, kind="stable")[:limit]], minlength=len(members))
    picks = [m[np.arange(n) * len(m) // n] for m, n in zip(members, shares, strict=True) if n]
    return np.sort(np.concatenate(picks))
