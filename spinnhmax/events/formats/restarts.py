"""Finds where a table's clock starts again. Sorting such a table would overlay its scenes."""

from collections.abc import Iterable

import numpy as np

FEWEST_ROWS = 50
"""Shorter runs of rising times are disorder or strays, and no scenes."""
SHORT_CLOCKS = 2**16, 2**24


def restart_in(t: np.ndarray, first: int, others: Iterable[np.ndarray | None]) -> int | None:
    """The index at which these times fall back to about the table's `first`, or wrap round.

    Args:
        others: x, y and p. A table that is sorted by one of them starts again for that reason.
    """
    falls = np.flatnonzero(t[1:] < t[:-1]) + 1
    if not 0 < len(falls) <= len(t) / FEWEST_ROWS:
        return None
    before, after = t[falls - 1], t[falls]
    # Packets that overlap a little also fall back to the start, but only near it.
    risen = before - first
    restarts = (10 * np.abs(after - first) < risen) & (10 * risen > t.max() - first)
    for period in SHORT_CLOCKS:
        restarts |= (before < period) & (before - after > 0.99 * period)
    long_runs = np.diff(falls, prepend=0, append=len(t)) >= FEWEST_ROWS
    restarts &= long_runs[:-1] & long_runs[1:]
    if not restarts.any() or any(_is_sorted(column) for column in others if column is not None):
        return None
    return int(falls[restarts][0])


def _is_sorted(column: np.ndarray) -> bool:
    steps = np.diff(column.astype(np.float64))
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))
