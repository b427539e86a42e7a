"""The lengths of window that are worth trying, and cutting recordings into them."""

from collections.abc import Sequence

import numpy as np

from spinnhmax.events import Recording, windows
from spinnhmax.events.datasets.loading import LONG_US
from spinnhmax.events.datasets.windowing import Store
from spinnhmax.events.strays import without_strays
from spinnhmax.sequences import Spool

_QUARTER_US, _SECOND_US = 250_000, 1_000_000
_WHOLE_UP_TO_US = 10_000_000
"""A longer recording is never one sample."""
_PIECES = 5
"""The fewest windows that leave enough to train on beside a held-out one and its gaps."""


def window_choices(recordings: Sequence[Recording], labels: np.ndarray) -> list[int | None]:
    """Lengths in microseconds, shortest first. None is the recordings as they are."""
    durations = np.array([recording.duration_us for recording in recordings])
    usual_us = np.median(durations)
    cut_already = all(r.span_us for r in recordings) and np.mean(durations == usual_us) > 0.8
    if cut_already or usual_us < LONG_US:
        return [None]
    if usual_us <= _WHOLE_UP_TO_US and np.median(np.bincount(labels)) > 2:
        return [_SECOND_US, None]
    return [_QUARTER_US, _SECOND_US] if usual_us >= _PIECES * _SECOND_US else [_QUARTER_US]


def cut_up(
    recordings: Sequence[Recording], window_us: int | None
) -> tuple[Sequence[Recording], np.ndarray]:
    """The windows, as `--window-ms` cuts them, and the place of each one's recording.

    Those of a spool go into another.
    """
    if window_us is None:
        return recordings, np.arange(len(recordings))
    samples: Store = Spool() if isinstance(recordings, Spool) else []
    owners = []
    for place, recording in enumerate(recordings):
        for window in list(windows(without_strays(recording), window_us)) or [recording]:
            samples.append(window)
            owners.append(place)
    return samples, np.array(owners)


def in_pieces(recordings: Sequence[Recording]) -> tuple[Sequence[Recording], np.ndarray]:
    """As `cut_up`, into windows that are short enough for a split in time."""
    shortest_us = min(without_strays(recording).duration_us for recording in recordings)
    return cut_up(recordings, max(min(_SECOND_US, shortest_us // _PIECES), 1000))
