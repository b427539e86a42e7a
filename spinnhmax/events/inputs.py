"""What Python callers may pass in place of recordings."""

import re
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

    >>> events = np.rec.fromarrays([[0, 900], [3, 4], [1, 1]], names="t,x,y")
    >>> as_recordings(events)
    [<Recording X[0]: 2 events, 5 x 2, 0.9 ms>]
    """
    return [recording for recording, _ in _samples(X, options or ReadOptions())]


def from_tonic(dataset: Any, options: ReadOptions | None = None) -> tuple[np.ndarray, np.ndarray]:
    """(X, y) as `load_dataset` gives them, from any sequence of (events, target) pairs.

    Numbered targets are named from the data set's `classes`, if it has them.

    >>> events = np.rec.fromarrays([[0, 900], [3, 4], [1, 1]], names="t,x,y")
    >>> from_tonic([(events, "cat"), (events, "dog")])[1].tolist()
    ['cat', 'dog']
    """
    samples = list(_samples(dataset, options or ReadOptions()))
    if any(target is None for _, target in samples):
        raise InputError("dataset has samples without a target; use as_recordings for those.")
    names = _class_names(dataset)
    labels = [names.get(str(target), str(target)) for _, target in samples]
    return object_array(recording for recording, _ in samples), np.array(labels, str)


def _class_names(dataset: Any) -> dict[str, str]:
    """Each numbered target's name, as `load_dataset` would give it for the same data."""
    from spinnhmax.events.synthetic.gestures import GESTURES

    classes = getattr(dataset, "classes", None)
    names = [str(name) for name in classes] if isinstance(classes, list | tuple) else []
    if len(names) == len(GESTURES) and names[0].lower().replace(" ", "_") == GESTURES[0]:
        names = list(GESTURES)
    # N-MNIST's classes are called "0 - zero" and so on.
    return {str(index): re.sub(r"^(\d+) - .*", r"\1", name) for index, name in enumerate(names)}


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
