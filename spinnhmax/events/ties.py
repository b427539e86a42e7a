"""One order for simultaneous events, whatever order they were saved in.

A coarse clock, or a conversion from video, gives many events the same time, and files often keep
those row by row. Whatever cuts a recording by event count would take that for a downward sweep.
"""

from dataclasses import replace

import numpy as np
from numba import njit

from spinnhmax.events.recording import Recording

_X, _Y, _TIME = 1, 17, 33
"""The lowest bit of each field in an event's sorting key. Bit 0 is the polarity."""


def with_ties_mixed(recording: Recording) -> Recording:
    """The same events, with those of each time in an order that looks random but is fixed.

    It depends only on which events there are: not on their order, their clock or their speed.
    """
    keys = _keys(recording.t, recording.x, recording.y, recording.p)
    keys.sort()
    _shuffle(keys)
    p = None if recording.p is None else (keys & 1).astype(np.uint8)
    return replace(
        recording, x=(keys >> _X).astype(np.uint16), y=(keys >> _Y).astype(np.uint16), p=p
    )


@njit(cache=True, nogil=True)
def _keys(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray | None) -> np.ndarray:
    """In place of its time, an event has the index of the first event with that time."""
    keys, first = np.empty(len(t), np.int64), 0
    for event in range(len(t)):
        if t[event] != t[first]:
            first = event
        keys[event] = first << _TIME | np.int64(y[event]) << _Y | np.int64(x[event]) << _X
        if p is not None:
            keys[event] |= p[event] > 0
    return keys


@njit(cache=True, nogil=True)
def _shuffle(keys: np.ndarray) -> None:
    """Fisher and Yates's shuffle within each time, by a generator that no library can change."""
    state = 0
    for event in range(len(keys)):
        state = (1664525 * state + 1013904223) & 0xFFFFFFFF
        first = keys[event] >> _TIME
        other = first + (state * (event - first + 1) >> 32)
        keys[event], keys[other] = keys[other], keys[event]
