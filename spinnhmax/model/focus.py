"""An encoder that takes a sample whole, and so undoes its place, size, speed, rate and noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spinnhmax.events.filters import HotPixelFilter
from spinnhmax.events.recording import Recording
from spinnhmax.model.camera import scale_of
from spinnhmax.model.encoder import GOLDEN, LONGEST_RUN, Encoder, usual_lengths
from spinnhmax.model.gaze import Gaze
from spinnhmax.model.parts import check_whole
from spinnhmax.network import Spikes

_SURVEYED = 100
_USUAL_REPEATS, _MOST_REPEATS = 2, 4
"""Spikes made of one event: of a usual sample, and of any, so that near-empty stays near-empty."""
_DENSEST = 8
"""A tick has at most one spike for this many places of the input."""
_SLOWEST = 2.2
"""A recording is taken whole up to this many times the length of the longest usual one."""


@dataclass(frozen=True)
class Focus(Encoder):
    """The events in the `gaze`, dealt out in their order: `max_events` to each of `length` ticks.

    A tick thus stands for a share of the sample's events, and not for a time. `tick_us` is how long
    a board may take over one, if it is to finish each window while the next is filmed.
    """

    gaze: Gaze
    length: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("ticks", self.length, 1, LONGEST_RUN)
        check_whole("max_events", self.max_events, 1, 2 * self.side**2)

    @classmethod
    def of(
        cls, fixed: Encoder, recordings: Sequence[Recording], gaze: Gaze, most_ticks: int
    ) -> "Focus":
        """In place of the fixed encoder of these recordings, and with no more ticks than it."""
        length = min(max(fixed.window_us // fixed.tick_us, 1), most_ticks)
        surveyed = recordings[:: len(recordings) // _SURVEYED + 1]
        events = np.median([gaze(recording).events.n_events for recording in surveyed])
        rate = min(int(_USUAL_REPEATS * events / length) + 1, fixed.side**2 // _DENSEST)
        paced = replace(
            fixed,
            max_events=min(rate, fixed.max_events or rate),
            tick_us=fixed.window_us // length,
            longest_us=int(_SLOWEST * usual_lengths(recordings)[1]),
        )
        return cls(**vars(paced), gaze=gaze, length=length)

    def followed_by(self, tail: int) -> "Focus":
        """With ticks so short that a window's length holds a silent tail too."""
        return replace(self, tick_us=max(self.window_us // (self.length + tail), 1))

    def ticks(self, recording: Recording) -> int:
        """How many ticks a recording fills, which is the same for all."""
        return self.length

    def encode(
        self, recording: Recording, hot_pixels: HotPixelFilter | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ticks and input neurons of a whole sample's spikes, sorted. It takes no pieces."""
        self._check_polarity(recording)
        sight = self.gaze(recording).in_view()
        ticks, chosen = self._deal(sight.events.n_events)
        columns, rows = (np.floor(self.side * axis).astype(int) for axis in sight.places(chosen))
        neurons = rows * self.side + columns
        if self.polarity:
            neurons = 2 * neurons + sight.events.on[chosen]
        # Each use of an event has another point in its pixel, which can lie across the view's edge.
        seen = (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < self.side)
        spikes = Spikes.of(ticks[seen], neurons[seen], int(np.prod(self.shape)), self.length)
        return spikes.tick, spikes.neuron

    def share_in_view(self, recording: Recording) -> float:
        """All, since it looks wherever the events are."""
        scale_of(recording, self.sensor, self.sensor_known)  # refuses another camera
        return float(recording.n_events > 0)

    def _deal(self, events: int) -> tuple[np.ndarray, np.ndarray]:
        """Each spike's tick and event. A tick with too few events borrows its neighbours'."""
        used = min(self.length, _MOST_REPEATS * events)
        if not used:
            return np.zeros(0, int), np.zeros(0, int)
        rate = min(self.max_events or 0, _MOST_REPEATS * events // used, events)
        width = max(events / used, rate)
        steps = np.arange(used)[:, None]
        first = np.clip((steps + 0.5) * events / used - width / 2, 0, events - width)
        phase = steps * GOLDEN % 1  # so that no place in a frame is always left out
        chosen = first + (np.arange(rate) + phase) * width / rate
        ticks = (steps * self.length // used).repeat(rate)
        return ticks, np.minimum(chosen.ravel().astype(int), events - 1)
