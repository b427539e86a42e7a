"""Events as the frames on which a network from elsewhere was trained."""

import math
from dataclasses import dataclass

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.filters import HotPixelFilter
from spinnhmax.events.recording import Recording
from spinnhmax.model.camera import scale_of
from spinnhmax.model.parts import check_whole


@dataclass(frozen=True, eq=False)
class Frames:
    """An encoder that keeps every event: it crops, filters and thins only as the trainer did."""

    sensor: tuple[int, int]  # width, height
    shape: tuple[int, int, int]  # of the input layer
    by_x: np.ndarray  # an event's input neuron is by_x[x] + by_y[y] + its channel,
    by_y: np.ndarray  # and it has none if one of them is negative
    channels: tuple[int, int]  # of OFF and of ON events
    binary: bool  # whether only an input's first event in each frame counts
    tick_us: int
    frame_ticks: int
    window_us: int  # a typical recording's length
    longest_us: int  # recordings longer than this are classified window by window
    sensor_known: bool = True  # False if the sample's files gave no size

    def __post_init__(self) -> None:
        check_whole("the frames' sizes", [*self.sensor, *self.shape, self.frame_ticks], 1, 2**25)
        check_whole("tick_us", self.tick_us, 1, 10**9)
        parts = self.by_x, self.by_y, np.array(self.channels)
        last = math.prod(self.shape) - 1
        for part in parts:
            check_whole("an input neuron", part, -(2**25), last)
        if tuple(map(len, parts)) != (*self.sensor, 2) or sum(map(max, parts)) > last:
            raise InputError("the frames do not match their sensor and their input layer")

    def ticks(self, recording: Recording) -> int:
        """How many ticks a recording fills, in whole frames."""
        last_us = max(recording.duration_us - (recording.span_us is not None), 0)
        return (last_us // (self.tick_us * self.frame_ticks) + 1) * self.frame_ticks

    def encode(
        self, recording: Recording, hot_pixels: HotPixelFilter | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ticks and input neurons of its spikes, sorted. A neuron can repeat on a tick."""
        neuron, seen = self._neurons(recording)
        tick = (recording.t[seen] - recording.start_us) // self.tick_us
        neuron, size = neuron[seen], int(np.prod(self.shape))
        if self.binary:
            _, first = np.unique(tick // self.frame_ticks * size + neuron, return_index=True)
            tick, neuron = tick[first], neuron[first]
        tick, neuron = np.divmod(np.sort(tick * size + neuron), size)
        return tick.astype(np.int32), neuron.astype(np.int32)

    def share_in_view(self, recording: Recording) -> float:
        """The share of a recording's events that reach the network."""
        return float(self._neurons(recording)[1].mean()) if recording.n_events else 0.0

    def _neurons(self, recording: Recording) -> tuple[np.ndarray, np.ndarray]:
        """Each event's input neuron, and whether it has one."""
        self._check(recording)
        x = np.append(self.by_x, -1).take(recording.x, mode="clip")  # strays lie beyond the sensor
        y = np.append(self.by_y, -1).take(recording.y, mode="clip")
        off, on = self.channels
        channel = on if recording.p is None else np.where(recording.p, on, off)
        return x + y + channel, (x | y | channel) >= 0

    def _check(self, recording: Recording) -> None:
        width, height = self.sensor
        if scale_of(recording, self.sensor, self.sensor_known) != (1, 1):
            raise InputError(
                f"{recording.name} comes from a {recording.width} x {recording.height} sensor, and "
                f"the model was imported for {width} x {height}. Import it again with --sample, "
                f"on recordings like this one."
            )
        if recording.p is None and self.channels[0] != self.channels[1]:
            raise InputError(
                f"{recording.name} has no polarity, and this network tells ON from OFF events. "
                f"Give recordings with polarity."
            )
