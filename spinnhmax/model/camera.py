"""The camera that training saw: its size, its active part, and how later input relates to it."""

from collections.abc import Iterator, Sequence

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.options import MAX_SIDE
from spinnhmax.events.recording import Recording
from spinnhmax.events.strays import most_strays

_SURVEYED = 1000
"""Training recordings from which the size and the active region are found."""
_EDGE = 0.005
"""The share of the activity that may lie beyond each side of the active region."""
_MARGIN = 1.15
_ROW = MAX_SIDE + 2
"""Pixels are numbered in rows of this length, so that no pixel's neighbour is in another row."""


def survey(recordings: Sequence[Recording]) -> np.ndarray:
    """The activity in each column and row, shape (2, MAX_SIDE). Each recording counts alike.

    Hot pixels count for little, and stray ones, which have no active neighbour, for nothing.
    """
    activity = np.zeros((2, MAX_SIDE))
    for pixels, counts in _active_pixels(recordings[:: len(recordings) // _SURVEYED + 1]):
        counts = np.minimum(counts, np.quantile(counts, 0.95))
        rows, columns = np.divmod(pixels, _ROW)
        activity[0] += np.bincount(columns, counts / counts.sum(), MAX_SIDE)
        activity[1] += np.bincount(rows, counts / counts.sum(), MAX_SIDE)
    return activity


def _active_pixels(recordings: Sequence[Recording]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    steps = np.array([1, _ROW - 1, _ROW, _ROW + 1])
    for recording in recordings:
        numbers = recording.y.astype(np.int64) * _ROW + recording.x
        pixels, counts = np.unique(numbers, return_counts=True)
        neighbours = pixels[:, None] + np.concatenate([steps, -steps])
        joined = (pixels.take(pixels.searchsorted(neighbours), mode="clip") == neighbours).any(1)
        if joined.sum() > len(pixels) / 2:  # in a sparser recording, lone pixels are the scene
            pixels, counts = pixels[joined], counts[joined]
        if len(pixels):
            yield pixels, counts


def sensor_of(
    recordings: Sequence[Recording], activity: np.ndarray
) -> tuple[tuple[int, int], bool]:
    """The (width, height) of the training sensor, and whether it was stated and not guessed."""
    stated = {(r.width, r.height): r.name for r in recordings if r.size_known}
    if len(stated) > 1:
        sizes = " and ".join(f"{w} x {h} ({name})" for (w, h), name in stated.items())
        raise InputError(f"The recordings come from sensors of {sizes}. Train on one kind.")
    if stated:
        return next(iter(stated)), True
    return (_reach(activity[0]), _reach(activity[1])), False


def _reach(activity: np.ndarray) -> int:
    """The first silent column, or row, beyond nearly all activity."""
    edge = _edges(activity)[1]
    return max(edge + int(np.argmin(np.append(activity[edge:], 0) > 0)), 1)


def _edges(activity: np.ndarray) -> tuple[int, int]:
    low, high = np.searchsorted(activity.cumsum(), np.array([_EDGE, 1 - _EDGE]) * activity.sum())
    return int(low), int(high)


def active_region(activity: np.ndarray, sensor: tuple[int, int], side: int) -> tuple[int, int, int]:
    """Left, top and side of the square that holds nearly all activity, at least `side` wide."""
    if max(sensor) <= side:
        return (sensor[0] - side) // 2, (sensor[1] - side) // 2, side
    edges = [_edges(activity[0]), _edges(activity[1])]
    widest = max(high - low + 1 for low, high in edges)
    extent = int(np.clip(_MARGIN * widest, side, max(sensor)))

    def start(low: int, high: int, pixels: int) -> int:
        if pixels < extent:
            return (pixels - extent) // 2
        return int(np.clip((low + high + 1 - extent) // 2, 0, pixels - extent))

    return start(*edges[0], pixels=sensor[0]), start(*edges[1], pixels=sensor[1]), extent


def scale_of(
    recording: Recording, sensor: tuple[int, int], sensor_known: bool
) -> tuple[float, float]:
    """The recording's pixels for one of the training sensor's, in x and in y.

    Only two stated sizes can show that the cameras differ. A guessed one says where events
    happened to be, so it can rule a camera out but never gives a scale.
    """
    width, height = recording.width, recording.height
    scale = width / sensor[0], height / sensor[1]
    if scale == (1, 1):
        return scale
    theirs = f"{recording.name} comes from a {width} x {height} sensor"
    ours = f"the model's is {'' if sensor_known else 'at least '}{sensor[0]} x {sensor[1]}"
    # A .bin file states no size: its reader offers N-MNIST's for any events that fit it.
    offered = recording.how_read.format == "bin" and "sensor" not in recording.how_read.stated
    if (offered and min(scale) >= 1) or not recording.size_known:
        if sensor_known and max(scale) > 1:
            beyond = np.count_nonzero((recording.x >= sensor[0]) | (recording.y >= sensor[1]))
            if beyond > max(most_strays(recording.n_events), 3):
                raise InputError(
                    f"{theirs} or a larger one, and {ours}. Give its size with --sensor."
                )
        return 1.0, 1.0
    if sensor_known and max(scale) > 1.05 * min(scale):
        raise InputError(f"{theirs} and {ours}, another shape. Crop it, or train on this one.")
    if min(scale) < 1:
        raise InputError(f"{theirs} and {ours}: detail is missing. Train on this sensor.")
    return scale if sensor_known else (1.0, 1.0)
