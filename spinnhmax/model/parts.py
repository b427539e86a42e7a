"""What a recogniser needs of its encoder and its readout, and checks on their stored numbers."""

from typing import Any, Protocol

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.filters import HotPixelFilter
from spinnhmax.events.recording import Recording
from spinnhmax.network import Activity, Network


class AnyEncoder(Protocol):
    """Turns events into a network's input spikes."""

    @property
    def sensor(self) -> tuple[int, int]:
        """The width and height of the camera that it expects."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """The input layer's rows, columns and channels."""

    @property
    def tick_us(self) -> int:
        """Microseconds of recording in one tick."""

    @property
    def frame_ticks(self) -> int:
        """A stream can be encoded in pieces of a multiple of this many ticks."""

    @property
    def window_us(self) -> int:
        """The length of a typical sample."""

    @property
    def longest_us(self) -> int:
        """Recordings longer than this are classified window by window."""

    def ticks(self, recording: Recording) -> int:
        """How many ticks a recording fills."""

    def encode(
        self, recording: Recording, hot_pixels: HotPixelFilter | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ticks and input neurons of its spikes: int32, sorted, from `recording.start_us`."""

    def share_in_view(self, recording: Recording) -> float:
        """The share of a recording's events that lie where the network looks."""


class AnyReadout(Protocol):
    """Turns a network's activity into class scores."""

    @property
    def layers(self) -> list[str]:
        """The layers whose activity it needs."""

    @property
    def n_weights(self) -> int:
        """The number of weights that it holds on the host."""

    def features(self, activity: Activity, /) -> np.ndarray:
        """What the scores are made from: a float32 vector of about unit length."""

    def __call__(self, activity: Activity) -> np.ndarray:
        """One score a class, which does not grow with the recording's length. The largest wins."""

    def check(self, network: Network, n_classes: int) -> None:
        """Raise InputError unless it suits this network and this many classes."""


def check_whole(name: str, value: Any, low: int, high: int) -> None:
    """Refuse anything but whole numbers from `low` to `high`."""
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "iu" or not ((numbers >= low) & (numbers <= high)).all():
        shown = f" is {value!r}, and" if numbers.size < 5 else ""
        raise InputError(f"{name}{shown} must be whole, from {low:,} to {high:,}")


def check_finite(name: str, value: Any, shape: tuple[int, ...] | None = None) -> None:
    """Refuse NaN, numbers so large that sums of them overflow, and another shape."""
    if shape is not None and np.shape(value) != shape:
        raise InputError(f"{name} have the shape {np.shape(value)}, and not {shape}")
    if not (np.abs(value) < np.float64(1e15)).all():
        raise InputError(f"{name} must be finite")
