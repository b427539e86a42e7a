"""What Python callers may pass in place of recordings."""

from collections.abc import Iterator
from os import PathLike, fspath
from typing import Any

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.alike import made_like
from spinnhmax.events.formats.columns import to_recording
from spinnhmax.events.formats.containers import array_chunks
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.reading import assemble, naming, read
from spinnhmax.events.recording import Recording, object_array


def as_recordings(X: Any, options: ReadOptions | None = None) -> list[Recording]:
    """Recordings from one or many Recordings, paths or event arrays, or from a Tonic data set.

    An event array is structured, with the fields t, x, y and perhaps p, or a matrix of them.
    The options apply to paths and arrays; of them, only `like` applies to Recordings.
    """
    return [recording for recording, _ in _samples(X, options or ReadOptions())]


def from_tonic(dataset: Any, options: ReadOptions | None = None) -> tuple[np.ndarray, np.ndarray]:
    """(X, y) as `load_dataset` gives them, from any sequence of (events, target) pairs."""
    samples = list(_samples(dataset, options or ReadOptions()))
    if any(target is None for _, target in samples):
        raise InputError("dataset has samples without a target; use as_recordings for those.")
    return object_array(x for x, _ in samples), np.array([str(y) for _, y in samples], str)


def _samples(X: Any, options: ReadOptions) -> Iterator[tuple[Recording, Any]]:
    if isinstance(X, Recording | str | PathLike) or _is_one_array(X):
        X = [X]
    if hasattr(X, "__iter__"):
        items = iter(X)
    elif hasattr(X, "__getitem__") and hasattr(X, "__len__"):
        items = (X[index] for index in range(len(X)))
    else:
        raise InputError(f"X is {type(X).__name__}; give recordings, paths or event arrays.")
    # Tonic's data sets state (width, height, polarities), or None where the size varies.
    stated = getattr(X, "sensor_size", None)
    size = (int(stated[0]), int(stated[1])) if isinstance(stated, tuple | list) else None
    for index, item in enumerate(items):
        events, target = item if isinstance(item, tuple) and len(item) == 2 else (item, None)
        yield _recording(events, f"X[{index}]", size, options), target


def _is_one_array(X: Any) -> bool:
    if not isinstance(X, np.ndarray):
        return False
    return X.ndim == 1 if X.dtype.names else X.ndim == 2 and X.dtype.kind in "iuf"


def _recording(
    item: Any, name: str, size: tuple[int, int] | None, options: ReadOptions
) -> Recording:
    if isinstance(item, Recording):
        return next(made_like([item], options.like))
    if isinstance(item, str | PathLike):
        return read(fspath(item), options)
    if not isinstance(item, np.ndarray):
        raise InputError(f"{name} is {type(item).__name__}; give a Recording, path or event array.")
    with naming(name):
        chunks = (to_recording(part, name, options) for part in array_chunks(item, options, size))
        return assemble(chunks, options)
