"""The middle and the size of an object, from its events' cells, whatever else is in the picture.

The kernels are plain loops, which Numba compiles several times as fast as array expressions.
"""

import math

import numpy as np
from numba import njit

_BUSY = 0.7
"""No cell weighs more than this quantile of those that have events."""
_FENCE = 1.0
"""What lies this many times the side of the object's middle half beyond that half has no say."""
_OUTLYING = 0.04
"""The share of the rest, at each side, that counts as if it lay no further out than the others."""


def extent_of(columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle (x, y) and the (width, height), in cells, of at least one event."""
    weights = _weights(columns, rows)
    for _ in range(2):
        _fence(weights, weights.sum(0), weights.sum(1))
    middle, sides = np.transpose([_bar(weights.sum(0)), _bar(weights.sum(1))])
    return middle, sides


def _weights(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each cell's count, capped so that one busy edge does not outweigh the rest of the outline."""
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    counts = np.bincount(rows * np.intp(width) + columns, minlength=height * width)
    cells = np.bincount(counts)  # how many have each count
    cells[0] = 0
    median_event = (cells * np.arange(len(cells))).cumsum().searchsorted(len(rows) / 2)
    busy_cell = cells.cumsum().searchsorted(_BUSY * cells.sum())  # in case a lamp has most events
    return np.minimum(counts, float(min(median_event / 2, busy_cell))).reshape(height, width)


@njit(cache=True, nogil=True)
def _fence(weights: np.ndarray, by_column: np.ndarray, by_row: np.ndarray) -> None:
    """Clear what lies far beyond the middle half, such as a lamp or a clump of hot pixels."""
    left, right = _quantile(by_column, 0.25), _quantile(by_column, 0.75)
    top, bottom = _quantile(by_row, 0.25), _quantile(by_row, 0.75)
    reach = _FENCE * max(right - left, bottom - top)
    for row in range(len(by_row)):
        near_row = top - reach - 1 < row <= bottom + reach
        for column in range(len(by_column)):
            if not (near_row and left - reach - 1 < column <= right + reach):
                weights[row, column] = 0


@njit(cache=True, nogil=True)
def _bar(weights: np.ndarray) -> tuple[float, float]:
    """The middle and the length of an even bar with the same mean and variance, outliers aside."""
    low, high = _quantile(weights, _OUTLYING), _quantile(weights, 1 - _OUTLYING)
    total = first = second = 0.0
    for cell in range(len(weights)):
        place = min(max(cell + 0.5, low), high)
        total += weights[cell]
        first += weights[cell] * place
        second += weights[cell] * place**2
    middle = first / total
    return middle, math.sqrt(12 * (second / total - middle**2) + 1)


@njit(cache=True, nogil=True)
def _quantile(weights: np.ndarray, share: float) -> float:
    """The place before which that share of the weight lies, if each cell's is spread evenly."""
    cell, left = 0, share * weights.sum()
    while weights[cell] <= left:
        left -= weights[cell]
        cell += 1
    return cell + left / weights[cell]
