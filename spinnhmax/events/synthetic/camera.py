"""A simulated event camera: each pixel reports steps in its log intensity."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.recording import Recording, in_time_order

DARK = 0.02
"""Intensity added before the logarithm, as a photodiode's dark current is."""


@dataclass(frozen=True)
class EventCamera:
    """A dynamic vision sensor.

    Attributes:
        threshold: the change in natural-log intensity that makes one event.
        mismatch: the spread of that threshold among pixels, as a fraction of it.
        noise_hz: background events a second at each pixel.

    >>> dark, bright = np.full((1, 1), 0.2), np.full((1, 1), 0.8)
    >>> EventCamera(mismatch=0, noise_hz=0).record([dark, bright], frame_us=1000).p.tolist()
    [1, 1, 1, 1]
    """

    threshold: float = 0.3
    mismatch: float = 0.1
    noise_hz: float = 0.2

    def __post_init__(self) -> None:
        if not (self.threshold >= 0.01 and 0 <= self.mismatch <= 1 and self.noise_hz >= 0):
            raise InputError(
                f"{self} needs threshold >= 0.01, mismatch from 0 to 1 and noise_hz >= 0."
            )

    def record(
        self,
        frames: Iterable[np.ndarray],
        frame_us: int,
        random_state: int | np.random.Generator = 0,
        name: str = "simulated",
    ) -> Recording:
        """Film a scene. Log intensity is taken to change linearly from frame to frame.

        Args:
            frames: (height, width) intensities from 0 to 1, the first at time 0.
            frame_us: the time between frames.
        """
        rng = np.random.default_rng(random_state)
        frames = iter(frames)
        first: np.ndarray = next(frames, np.empty(0))
        if first.ndim != 2 or frame_us < 1:
            raise InputError("Give frames of shape (height, width), and frame_us of at least 1.")
        height, width = first.shape
        spread = np.exp(self.mismatch * rng.standard_normal(first.size, np.float32))
        origin, gain = _log(first), 1 / (self.threshold * spread)
        # Both are in thresholds from the first frame; `level` is where the pixel last fired.
        before, level = np.zeros((2, first.size), np.float32)
        parts, now = [], 0
        for frame in frames:
            if frame.shape != first.shape:
                raise InputError(f"A frame has the shape {frame.shape}, after {first.shape}.")
            after = (_log(frame) - origin) * gain
            pixel, fraction, on = _crossings(before, after, level)
            parts.append((now + (fraction * (frame_us - 1)).astype(np.int64), pixel, on))
            before, now = after, now + frame_us
        n = rng.poisson(self.noise_hz * first.size * now / 1e6)
        parts.append((rng.integers(0, now, n), rng.integers(0, first.size, n), rng.random(n) < 0.5))
        t, pixel, on = map(np.concatenate, zip(*parts, strict=True))
        y, x = (axis.astype(np.uint16) for axis in np.divmod(pixel, width))
        p = on.view(np.uint8)
        return in_time_order(Recording(t, x, y, p, width, height, name=name, span_us=(0, now)))


def _log(frame: np.ndarray) -> np.ndarray:
    if not -DARK < frame.min() <= frame.max() < np.inf:
        raise InputError("A frame has intensities that are negative or not finite; use 0 to 1.")
    return np.log(frame.ravel() + DARK, dtype=np.float32)


def _crossings(
    before: np.ndarray, after: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixel, fraction of the interval and polarity of each whole level passed; updates `level`."""
    change = after - level
    active = np.flatnonzero(np.abs(change) >= 1)
    steps = np.trunc(change[active])
    counts = np.abs(steps).astype(int)
    pixel, sign = np.repeat(active, counts), np.repeat(np.sign(steps), counts)
    nth = np.arange(1, len(pixel) + 1) - np.repeat(np.cumsum(counts) - counts, counts)
    distance = np.abs(level[pixel] + sign * nth - before[pixel])
    travelled = np.maximum(np.abs(after[pixel] - before[pixel]), 1e-6)
    level[active] += steps
    return pixel, np.minimum(distance / travelled, 1), sign > 0
