"""From a recording's events to a network's input spikes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit

from spinnhmax.errors import InputError
from spinnhmax.events.filters import HotPixelFilter
from spinnhmax.events.recording import Recording

SLOW_MOTION_RUN = 150
"""Ticks to which the median recording is stretched, if it lasts under 100 ms."""
LONGEST_RUN = 100_000
"""Ticks that one training recording may last."""


@dataclass(frozen=True)
class Encoder:
    """Where and how fast the network looks. `fit` finds both in the training recordings."""

    sensor: tuple[int, int]  # width, height
    sensor_known: bool  # False if the training files gave no size
    region: tuple[int, int, int]  # left, top and side of a square, which may overhang the sensor
    side: int  # of the input layer
    polarity: bool  # OFF and ON as channels 0 and 1, or one channel for both
    tick_us: int
    max_events: int | None  # spikes a tick; busier ticks are thinned evenly
    window_us: int  # the median training recording's length
    longest_us: int  # recordings longer than this are classified window by window

    @classmethod
    def fit(
        cls,
        recordings: Sequence[Recording],
        side: int,
        polarity: bool,
        tick_us: int | None,
        max_events: int | None,
    ) -> "Encoder":
        declared = {(r.width, r.height): r.name for r in recordings if r.size_known}
        if len(declared) > 1:
            sizes = " and ".join(f"{w} x {h} ({name})" for (w, h), name in declared.items())
            raise InputError(f"The recordings come from sensors of {sizes}. Train on one kind.")
        sensor = max(r.width for r in recordings), max(r.height for r in recordings)
        durations = np.array([max(r.duration_us, 1) for r in recordings])
        window_us = int(np.median(durations))
        tick_us = tick_us or (1000 if window_us >= 100_000 else window_us // SLOW_MOTION_RUN or 1)
        if durations.max() > LONGEST_RUN * tick_us:
            raise InputError(
                f"{recordings[int(durations.argmax())].name} lasts {durations.max() / 1e6:g} s, "
                f"over {LONGEST_RUN} ticks of {tick_us} us. Cut it into samples with --window-ms."
            )
        return cls(
            *(sensor, bool(declared), _active_region(recordings, sensor, side), side),
            polarity and all(r.p is not None for r in recordings),
            *(tick_us, max_events, window_us, int(1.5 * durations.max())),
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.side, self.side, 1 + self.polarity

    def ticks(self, recording: Recording) -> int:
        """How many ticks a recording fills."""
        return max(recording.duration_us - (recording.span_us is not None), 0) // self.tick_us + 1

    def encode(
        self, recording: Recording, hot_pixels: HotPixelFilter | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ticks and input neurons of its spikes, sorted, with hot pixels silenced.

        A recording may be given in pieces of whole ticks that share its start and one filter.
        """
        if self.polarity and recording.p is None:
            raise InputError(
                f"{recording.name} has no polarity, and this model tells ON from OFF events. "
                f"Train with polarity = false in the recipe."
            )
        columns, rows = self._cells(recording)
        start_us, recording = recording.start_us, (hot_pixels or HotPixelFilter())(recording)
        return _spikes(
            *(recording.t, recording.x, recording.y, recording.p if self.polarity else None),
            *(start_us, self.tick_us, columns, rows, self.side),
            self.max_events or 2 * self.side**2,
        )

    def check_in_view(self, recording: Recording) -> None:
        """Refuse a whole recording whose activity is elsewhere: any label would be a guess."""
        left, top, side = self.region
        if recording.span_us is not None:
            return
        few = recording.select(slice(None, None, recording.n_events // 256 + 1))
        across, down = self._scale(recording)
        x, y = few.x / across - left, few.y / down - top
        if np.count_nonzero((x >= 0) & (x < side) & (y >= 0) & (y < side)) <= 0.02 * len(x):
            raise InputError(
                f"{recording.name} has next to no events in the {side} x {side} pixels from "
                f"({left}, {top}) that the model watches. Train on recordings like this one."
            )

    def _scale(self, recording: Recording) -> tuple[float, float]:
        """The recording's pixels for one of the training sensor's, in x and in y."""
        width, height = recording.width, recording.height
        scale = width / self.sensor[0], height / self.sensor[1]
        theirs = f"{recording.name} comes from a {width} x {height} sensor"
        ours = f"the model's is {self.sensor[0]} x {self.sensor[1]}"
        # A size taken from the largest coordinates can fall a little short of the true one.
        slack = 1.0 if self.sensor_known else 1.25
        if max(scale) <= slack and (min(scale) >= 1 or not recording.size_known):
            return 1.0, 1.0
        if not recording.size_known:
            raise InputError(f"{theirs} or a larger one, and {ours}. Give its size with --sensor.")
        if max(scale) > 1.05 * min(scale):
            raise InputError(f"{theirs} and {ours}, another shape. Crop it, or train on this one.")
        if min(scale) < 1:
            raise InputError(f"{theirs} and {ours}: detail is missing. Train on this sensor.")
        return scale

    def _cells(self, recording: Recording) -> list[np.ndarray]:
        """The input column of each x and row of each y; -1 for those that are not looked at."""
        axes = zip(
            (recording.width, recording.height),
            self._scale(recording),
            self.region[:2],
            strict=True,
        )
        return [_axis(*axis, self.region[2], self.side) for axis in axes]


@lru_cache(maxsize=256)
def _axis(pixels: int, scale: float, start: int, extent: int, side: int) -> np.ndarray:
    # Of a finer sensor, one pixel stands for each of ours, which keeps the event rate.
    own = (np.arange(pixels) / scale).astype(np.int64)
    cell = (own - start) * side // extent
    return np.where((np.diff(own, prepend=-1) > 0) & (cell >= 0) & (cell < side), cell, -1)


def _active_region(
    recordings: Sequence[Recording], sensor: tuple[int, int], side: int
) -> tuple[int, int, int]:
    """The square that holds nearly all activity, and at least one pixel for each input."""
    if max(sensor) <= side:
        return (sensor[0] - side) // 2, (sensor[1] - side) // 2, side
    activity = [np.zeros(sensor[0]), np.zeros(sensor[1])]
    for recording in recordings[:: len(recordings) // 1000 + 1]:
        pixel = recording.y.astype(np.int64) * sensor[0] + recording.x
        pixels, counts = np.unique(pixel, return_counts=True)
        if len(pixels):
            counts = np.minimum(counts, np.quantile(counts, 0.95))  # hot pixels count for little
            for total, at in zip(activity, np.divmod(pixels, sensor[0])[::-1], strict=True):
                total += np.bincount(at, counts / counts.sum(), len(total))
    low, high = np.transpose(
        [np.searchsorted(a.cumsum(), np.array([0.005, 0.995]) * a.sum()) for a in activity]
    )
    extent = int(np.clip(1.15 * (high - low + 1).max(), side, max(sensor)))
    left, top = (
        np.clip((a + b + 1 - extent) // 2, 0, n - extent) if n >= extent else (n - extent) // 2
        for a, b, n in zip(low, high, sensor, strict=True)
    )
    return int(left), int(top), extent


@njit(cache=True, nogil=True)
def _sort(values: np.ndarray, start: int, stop: int) -> None:
    """Most ticks have a few spikes, for which insertion beats setting up a quicksort."""
    if stop - start > 100:
        values[start:stop].sort()
        return
    for at in range(start + 1, stop):
        value = values[at]
        while at > start and values[at - 1] > value:
            values[at], at = values[at - 1], at - 1
        values[at] = value


@njit(cache=True, nogil=True)
def _spikes(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray | None,
    start_us: int,
    tick_us: int,
    columns: np.ndarray,
    rows: np.ndarray,
    side: int,
    limit: int,
) -> tuple[np.ndarray, np.ndarray]:
    ticks, neurons = np.empty(len(t), np.int32), np.empty(len(t), np.int32)
    last_fired = np.full(2 * side * side, -1, np.int64)
    event = count = 0
    while event < len(t):
        tick, first = (t[event] - start_us) // tick_us, count
        while event < len(t) and t[event] - start_us < (tick + 1) * tick_us:
            if x[event] < len(columns) and y[event] < len(rows):
                column, row = columns[x[event]], rows[y[event]]
                neuron = row * side + column
                if p is not None:
                    neuron = 2 * neuron + (p[event] > 0)
                if column >= 0 and row >= 0 and last_fired[neuron] != tick:
                    last_fired[neuron], neurons[count] = tick, neuron
                    count += 1
            event += 1
        found = count - first
        _sort(neurons, first, count)
        if found > limit:
            phase = tick * 0.6180339887498949 % 1  # so that no neuron is always left out
            for kept in range(limit):
                neurons[first + kept] = neurons[first + int((kept + phase) * found / limit)]
            count = first + limit
        ticks[first:count] = tick
    return ticks[:count].copy(), neurons[:count].copy()
