"""Filters for sensor noise.

Each looks only at the past and keeps its state between calls, so that the consecutive chunks
of one recording give the same events as the whole. Use a new filter for each recording.
"""

from dataclasses import replace

import numba
import numpy as np

from spinnhmax.events.recording import Recording

NEVER = -(2**62)
HOT_CHARGE, FULL_CHARGE, NEIGHBOUR_DRAIN, LEAK_PER_US = 12.0, 48.0, 0.5, 5e-6


class NoiseFilter:
    """Keeps an event only if one of the 8 pixels round it fired in the last `window_us`.

    >>> from spinnhmax.events import Recording
    >>> t, x, y = np.array([0, 500, 900]), np.uint16([2, 3, 7]), np.uint16([4, 4, 4])
    >>> NoiseFilter(1000)(Recording(t, x, y, None, 8, 8)).x.tolist()
    [3]
    """

    def __init__(self, window_us: int) -> None:
        self.window_us = window_us
        self._support = np.empty((0, 0), np.int64)

    def __call__(self, chunk: Recording) -> Recording:
        self._support = _grown(self._support, chunk, NEVER)
        kept = chunk.select(_supported(chunk.t, chunk.x, chunk.y, self._support, self.window_us))
        return replace(kept, how_read=replace(chunk.how_read, denoise_ms=self.window_us / 1000))


class HotPixelFilter:
    """Silences pixels that keep firing while their neighbours do not.

    A pixel gains one unit of charge with each of its events. It loses half a unit with each
    event of a neighbour, and 5 units a second. Above 12 units its events are dropped.

    >>> from spinnhmax.events import Recording
    >>> pixel = np.zeros(100, np.uint16)
    >>> HotPixelFilter()(Recording(np.arange(100) * 1000, pixel, pixel, None, 8, 8)).n_events
    12
    """

    def __init__(self) -> None:
        self._charge = np.empty((0, 0))
        self._last = np.empty((0, 0), np.int64)

    def __call__(self, chunk: Recording) -> Recording:
        self._charge = _grown(self._charge, chunk, 0)
        self._last = _grown(self._last, chunk, NEVER)
        return chunk.select(_cool(chunk.t, chunk.x, chunk.y, self._charge, self._last))


def _grown(state: np.ndarray, chunk: Recording, fill: int) -> np.ndarray:
    """A map of the pixels with a border of one; an inferred sensor size can grow mid-stream."""
    rows, columns = chunk.height + 2 - state.shape[0], chunk.width + 2 - state.shape[1]
    if rows <= 0 and columns <= 0:
        return state
    return np.pad(state, [(0, max(rows, 0)), (0, max(columns, 0))], constant_values=fill)


@numba.njit(cache=True, nogil=True, boundscheck=True)
def _supported(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, support: np.ndarray, window: int
) -> np.ndarray:
    keep = np.empty(len(t), np.bool_)
    for i in range(len(t)):
        row, column = np.int64(y[i]) + 1, np.int64(x[i]) + 1
        own = support[row, column]
        keep[i] = own >= t[i] - window
        for r in range(row - 1, row + 2):
            for c in range(column - 1, column + 2):
                support[r, c] = t[i]
        support[row, column] = own
    return keep


@numba.njit(cache=True, nogil=True, boundscheck=True)
def _cool(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, charge: np.ndarray, last: np.ndarray
) -> np.ndarray:
    keep = np.empty(len(t), np.bool_)
    for i in range(len(t)):
        row, column = np.int64(y[i]) + 1, np.int64(x[i]) + 1
        leaked = charge[row, column] - (t[i] - last[row, column]) * LEAK_PER_US
        own = min(max(leaked, 0.0) + 1, FULL_CHARGE)
        keep[i] = own <= HOT_CHARGE
        if keep[i]:
            for r in range(row - 1, row + 2):
                for c in range(column - 1, column + 2):
                    charge[r, c] -= NEIGHBOUR_DRAIN
        charge[row, column], last[row, column] = own, t[i]
    return keep
