"""What a linear classifier makes of the events themselves: the figure that a network must beat.

Events are counted in 16 x 16 cells, by polarity, in one of three views:

- gazing: without background noise, and with the object in one place and at one size;
- centred on the recording's median event, which undoes shifts alone;
- fixed over the region in which the training recordings are active.

A model holds a classifier for the first, and one for the better of the others. Training chooses
for each whether to count in bins of equal time, in bins of equally many events, which undoes
changes of speed, or in just one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from spinnhmax.errors import InputError
from spinnhmax.events.options import MAX_SIDE
from spinnhmax.events.recording import Recording
from spinnhmax.events.ties import with_ties_mixed
from spinnhmax.model.camera import scale_of
from spinnhmax.model.gaze import Gaze
from spinnhmax.model.parts import check_finite, check_whole

CELLS, BINS = 16, 8
VIEWS = "gazing", "centred", "fixed"
BINNINGS = "events", "whole", "time"
_IGNORED = 0.05
"""The share of events at each side that has no say in where the centre is."""


class Seen(NamedTuple):
    """Events, and their places in a view that runs from 0 to 1."""

    events: Recording
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class ViewCounts:
    """A recording's features: square roots of each cell's share of the events.

    Each block of 2 x 2 cells is counted too, which helps where there are few recordings.
    """

    gaze: Gaze
    region: tuple[int, int, int]  # left, top and side of the fixed view
    polarity: bool
    view: str  # one of VIEWS
    binning: str  # one of BINNINGS

    def __post_init__(self) -> None:
        check_whole("the baseline's side", self.region[2], 1, MAX_SIDE)
        check_whole("the baseline's corner", self.region[:2], -MAX_SIDE, MAX_SIDE)
        if self.view not in VIEWS or self.binning not in BINNINGS:
            raise InputError(f"a baseline cannot count by {self.view!r} and {self.binning!r}")

    @property
    def size(self) -> int:
        return self._bins * (CELLS**2 + (CELLS // 2) ** 2) * (1 + self.polarity)

    def __call__(self, recording: Recording) -> np.ndarray:
        return self.count(self.look(recording))

    def look(self, recording: Recording) -> Seen:
        """The dear half of the work, which does not depend on the binning."""
        if self.view == "gazing":
            sight = self.gaze(recording)
            return Seen(sight.events, *sight.places(slice(None)))
        events = with_ties_mixed(recording)
        across, down = scale_of(recording, self.gaze.sensor, self.gaze.sensor_known)
        x, y = (events.x + 0.5) / across, (events.y + 0.5) / down
        left, top, side = self.region
        if self.view == "centred" and events.n_events:
            return Seen(events, (x - np.median(x)) / side + 0.5, (y - np.median(y)) / side + 0.5)
        return Seen(events, (x - left) / side, (y - top) / side)

    def count(self, seen: Seen) -> np.ndarray:
        """The features of what `look` gave."""
        events, bins = seen.events, self._bins
        if self.binning == "time":
            shares = (events.t - events.start_us) / (events.duration_us + 1)
        else:
            shares = np.arange(events.n_events) / max(events.n_events, 1)
        fine = np.zeros((bins, CELLS, CELLS, 1 + self.polarity), np.float32)
        _add((shares * bins).astype(int), seen.x, seen.y, events.p if self.polarity else None, fine)
        coarse = fine.reshape(bins, CELLS // 2, 2, CELLS // 2, 2, -1).sum((2, 4))
        counts = np.concatenate([fine.ravel(), coarse.ravel()])
        return np.sqrt(counts / np.float32(max(events.n_events, 1)))

    @property
    def _bins(self) -> int:
        return 1 if self.binning == "whole" else BINS


@dataclass(frozen=True)
class EventCounts:
    """The features of models from before `ViewCounts`: a fixed and a centred grid, side by side."""

    sensor: tuple[int, int]
    sensor_known: bool
    region: tuple[int, int, int]  # left, top and side of the fixed grid
    polarity: bool

    def __post_init__(self) -> None:
        check_whole("the baseline's sizes", [*self.sensor, self.region[2]], 1, MAX_SIDE)
        check_whole("the baseline's corner", self.region[:2], -MAX_SIDE, MAX_SIDE)

    @property
    def size(self) -> int:
        return 2 * BINS * CELLS**2 * (1 + self.polarity)

    def __call__(self, recording: Recording) -> np.ndarray:
        left, top, side = self.region
        across, down = scale_of(recording, self.sensor, self.sensor_known)
        width, height = side * across, side * down
        fixed = left * across, top * down
        centred = _centre(recording.x) - width / 2, _centre(recording.y) - height / 2
        p, events = recording.p if self.polarity else None, recording.n_events
        bins = np.arange(BINS).repeat(np.diff(np.arange(BINS + 1) * events // BINS))
        counts = np.zeros((2, BINS, CELLS, CELLS, 1 + self.polarity), np.float32)
        for grid, (x, y) in zip(counts, (fixed, centred), strict=True):
            columns = (recording.x + 0.5 - x) * (CELLS / width)
            rows = (recording.y + 0.5 - y) * (CELLS / height)
            _add(bins, columns / CELLS, rows / CELLS, p, grid)
        return np.sqrt(counts.ravel() / np.float32(max(recording.n_events, 1)))


@dataclass(frozen=True, eq=False)
class Baseline:
    """Class scores that are linear in a recording's event counts."""

    counts: ViewCounts | EventCounts
    weights: np.ndarray  # (classes, features)
    bias: np.ndarray  # (classes,)

    def check(self, n_classes: int) -> None:
        check_finite("the baseline's weights", self.weights, (n_classes, self.counts.size))
        check_finite("the baseline's biases", self.bias, (n_classes,))

    def __call__(self, recording: Recording) -> np.ndarray:
        return np.einsum("cf,f->c", self.weights, self.counts(recording)) + self.bias


@njit(cache=True, nogil=True)
def _centre(coordinates: np.ndarray) -> float:
    """The mean of the pixels' middles, without the outermost events."""
    if not len(coordinates):
        return 0.0
    low, high = _IGNORED * len(coordinates), (1 - _IGNORED) * len(coordinates)
    before, total = 0, 0.0
    for pixel, count in enumerate(np.bincount(coordinates)):
        total += (pixel + 0.5) * max(min(before + count, high) - max(before, low), 0)
        before += count
    return total / (high - low)


@njit(cache=True, nogil=True)
def _add(
    bins: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray | None, counts: np.ndarray
) -> None:
    """Count the events whose x and y lie from 0 to 1. One without polarity is shared out."""
    channels = counts.shape[-1]
    for event in range(len(bins)):
        if not (0 <= x[event] < 1 and 0 <= y[event] < 1):
            continue
        cell = counts[bins[event], int(y[event] * CELLS), int(x[event] * CELLS)]
        if p is None:
            for channel in range(channels):
                cell[channel] += 1 / channels
        else:
            cell[int(p[event] > 0)] += 1
