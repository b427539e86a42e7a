"""Telling a sample's object from a sensor's noise.

An event's support is the number of events in the 8 cells round its own, among those that come
shortly before or after it. The same count at probes, which are spread evenly over the picture and
the events, gives the level of the noise, whose support follows Poisson's law. The threshold is the
lowest support that is seldom noise's. It thus adapts to each sample: a clean one loses only its
lone events, whatever its speed or contrast.

Real noise is uneven: a dark corner has more, a lamp flickers on one wall, a flash fires every
pixel. The level is therefore that of the noisiest part of the picture or of the time.
"""

import math

import numpy as np
from numba import njit

from spinnhmax.events.recording import Recording
from spinnhmax.events.transforms import EVEN_X, EVEN_Y

_EVEN_SUPPORT = 6.0
"""Support is counted among so many events that evenly spread ones would have this much."""
_PRICE_OF_NOISE = 4
"""A support is high enough if at most one in this many events that have it is noise."""
_LEAST_KEPT = 0.02
"""If a smaller share of the events stands out, that is chance."""
_MOST_SUPPORT = 64
_SUPPORTS = np.arange(_MOST_SUPPORT + 1)
_OUTLYING = 0.002
"""The share of events at each side that has no say in how far the noise reaches."""
_UNEVEN = 0.5
"""A part's level counts if it exceeds the whole's by this share, and by at least this much."""
_CONTRAST = 3
"""It does not count unless the best supported events have this many times as much."""
_LEAST_HUMP, _MOST_VARIANCE = 0.7, 1.3
"""In noise, most probes lie in the lowest hump, and its variance is about its mean."""

_PROBES = 2000
_ACROSS, _DOWN = (np.arange(_PROBES) * step % 1 for step in (EVEN_X, EVEN_Y))
"""Where each probe lies, from 0 to 1. Their order is that of time."""


def _parts() -> np.ndarray:
    """Which probes lie in the whole, in 25 overlapping ninths of the picture, and in 8 times."""
    middles = np.arange(1, 6)[:, None] / 6
    columns, rows = (np.abs(axis - middles) < 1 / 6 for axis in (_ACROSS, _DOWN))
    times = np.arange(_PROBES) * 8 // _PROBES == np.arange(8)[:, None]
    ninths = (columns & rows[:, None]).reshape(-1, _PROBES)
    return np.vstack([np.ones(_PROBES, bool), ninths, times])


_PARTS = _parts()


def without_background(recording: Recording, cell: int) -> Recording | None:
    """The events that stand out, on cells of `cell` pixels; None if none do."""
    if not recording.n_events:
        return None
    columns, rows = recording.x // cell, recording.y // cell
    (left, width), (top, height) = _reach(columns), _reach(rows)
    span = min(math.ceil(_EVEN_SUPPORT * width * height / 8), recording.n_events)
    probes = left + (_ACROSS * width).astype(int), top + (_DOWN * height).astype(int)
    near = np.zeros((int(rows.max()) + 3, int(columns.max()) + 3), np.int32)
    support, probed = _support(columns, rows, *probes, span, near)
    events = np.bincount(support)
    level = _highest_level(_histograms(probed, _PARTS), events)
    noise_events = min(level * width * height / (8 * span), 1) * recording.n_events
    kept = support >= _threshold(events, level, noise_events)
    return recording.select(kept) if kept.mean() >= _LEAST_KEPT else None


def _reach(cells: np.ndarray) -> tuple[int, int]:
    """The first cell and the number of cells that hold nearly all events."""
    running = np.bincount(cells).cumsum()
    first = np.searchsorted(running, _OUTLYING * len(cells), side="right")
    last = np.searchsorted(running, (1 - _OUTLYING) * len(cells))
    return int(first), int(last - first + 1)


@njit(cache=True, nogil=True)
def _support(
    columns: np.ndarray,
    rows: np.ndarray,
    probe_columns: np.ndarray,
    probe_rows: np.ndarray,
    span: int,
    near: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The support of each event and of each probe, among the `span` events nearest in order.

    `near` is zeros, in which those events are counted: one for each cell, with a border of one.
    """
    events, probes = len(rows), len(probe_rows)
    support, probed = np.empty(events, np.int32), np.empty(probes, np.int32)
    for event in range(span):
        near[rows[event] + 1, columns[event] + 1] += 1
    probe = 0
    for event in range(events):
        gone = event - span // 2 - 1
        if 0 <= gone < events - span:
            near[rows[gone] + 1, columns[gone] + 1] -= 1
            near[rows[gone + span] + 1, columns[gone + span] + 1] += 1
        support[event] = _neighbours(near, rows[event] + 1, columns[event] + 1)
        while probe * events < (event + 1) * probes:
            probed[probe] = _neighbours(near, probe_rows[probe] + 1, probe_columns[probe] + 1)
            probe += 1
    return support, probed


@njit(cache=True, nogil=True, inline="always")
def _neighbours(counts: np.ndarray, row: int, column: int) -> int:
    total = -counts[row, column]
    for r in range(row - 1, row + 2):
        total += counts[r, column - 1] + counts[r, column] + counts[r, column + 1]
    return min(total, _MOST_SUPPORT)


@njit(cache=True, nogil=True)
def _histograms(probed: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """How many of each part's probes have each support."""
    counts = np.zeros((len(parts), _MOST_SUPPORT + 1), np.int64)
    for part in range(len(parts)):
        for probe in range(len(probed)):
            if parts[part, probe]:
                counts[part, probed[probe]] += 1
    return counts


def _highest_level(probes: np.ndarray, events: np.ndarray) -> float:
    """The level of the noisiest part, or of the whole. A part that the object fills has no say.

    Both are histograms of support: `probes` has one for each of `_PARTS`.
    """
    # The probes that met only noise make the lowest hump, and the object makes the long tail.
    running = probes.cumsum(1)
    levels = (running < 0.2 * running[:, -1:]).sum(1)
    for _ in range(4):
        humps = probes * ((levels + 2 * np.sqrt(levels) + 1)[:, None] >= _SUPPORTS)
        sizes = humps.sum(1)
        levels = humps @ _SUPPORTS / sizes
    variances = humps @ _SUPPORTS**2 / sizes - levels**2
    like_noise = (sizes >= _LEAST_HUMP * running[:, -1]) & (variances <= _MOST_VARIANCE * levels)
    whole, well_supported = levels[0], events.cumsum().searchsorted(0.95 * events.sum())
    least, most = whole + _UNEVEN * max(whole, 1), well_supported / _CONTRAST
    return levels[like_noise & (least < levels) & (levels < most)].max(initial=whole)


def _threshold(events: np.ndarray, level: float, noise_events: float) -> int:
    """The least support that keeps an event. It is above them all if none stands out."""
    chances = math.exp(-level) * np.append(1, level / _SUPPORTS[1 : len(events)]).cumprod()
    passing, noise_passing = events.sum() - events.cumsum(), noise_events * (1 - chances.cumsum())
    worth = passing - _PRICE_OF_NOISE * noise_passing
    return int(worth.argmax()) + 1 if worth.max() > 0 else _MOST_SUPPORT + 1
