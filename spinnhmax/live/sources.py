"""Where a live stream comes from: a recording played against the clock, or a camera."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from spinnhmax.errors import BackendError
from spinnhmax.events import ReadOptions, Recording, concatenate, cut
from spinnhmax.events.reading import filtered
from spinnhmax.events.strays import stream_without_strays

STEP_S = 0.002
"""How long events are gathered before they are passed on."""
_LONGEST_CHUNK_US = 100_000


def silence(sensor: tuple[int, int]) -> Recording:
    """An instant without events, on a sensor of that (width, height)."""
    x, y = np.zeros((2, 0), np.uint16)
    return Recording(np.zeros(0, np.int64), x, y, np.zeros(0, np.uint8), *sensor, span_us=(0, 1))


class Source(ABC):
    """Iterating gives adjoining chunks with `span_us`, each as soon as its time has passed.

    Attributes:
        speed: seconds of the stream for each second on the wall clock.
        limit_s: the stream ends after this much of it.
        stopped: set it, from anywhere, to end the stream.
        watch: is called with each chunk.
    """

    speed = 1.0
    limit_s = float("inf")
    stopped = False
    watch: Callable[[Recording], None] | None = None
    _seen = 0, 0.0  # a time in the stream, and `perf_counter` when it passed

    @abstractmethod
    def _chunks(self) -> Generator[Recording, None, None]: ...

    def __iter__(self) -> Generator[Recording, None, None]:
        left = self.limit_s * 1e6
        with closing(self._chunks()) as chunks:
            for chunk in chunks:
                if chunk.duration_us > left:
                    chunk = cut(chunk, chunk.start_us, chunk.start_us + round(left))
                yield chunk
                if self.watch:
                    self.watch(chunk)
                left -= chunk.duration_us
                if self.stopped or left < 1:
                    return

    def age_s(self, time_us: int) -> float:
        """The wall-clock seconds since a time in the stream passed; negative before it has."""
        return time.perf_counter() - self._seen[1] - (time_us - self._seen[0]) / 1e6 / self.speed


class Replay(Source):
    """Plays the consecutive chunks of one recording, such as those of `events.stream`.

    Stray events before and after the rest are left out.

    >>> from spinnhmax.events import Recording
    >>> t, x = np.arange(3) * 1000, np.zeros(3, np.uint16)
    >>> sum(chunk.n_events for chunk in Replay([Recording(t, x, x, None, width=8, height=8)]))
    3
    """

    def __init__(self, chunks: Iterable[Recording]) -> None:
        self.recording = chunks

    def _chunks(self) -> Generator[Recording, None, None]:
        spans, step = self._spans(), max(round(STEP_S * 1e6 * self.speed), 1)
        with ThreadPoolExecutor(1) as reader:  # reading and decoding must not hold up a label
            if (span := next(spans, None)) is not None:
                self._seen = span.start_us, time.perf_counter()
            while span is not None:
                coming, now = reader.submit(next, spans, None), span.start_us
                while now < span.end_us:
                    behind = min(round(self.age_s(now) * 1e6 * self.speed), _LONGEST_CHUNK_US)
                    until = min(now + max(step, behind), span.end_us)
                    time.sleep(max(-self.age_s(until), 0))
                    yield cut(span, now, until)
                    now = until
                span = coming.result()

    def _spans(self) -> Iterator[Recording]:
        """The chunks with spans. Events at a chunk's last instant wait for the next chunk."""
        held: Recording | None = None
        for chunk in stream_without_strays(self.recording):
            start = (held or chunk).start_us
            joined = concatenate([held, chunk]) if held else chunk
            yield cut(joined, start, chunk.end_us)
            held = cut(joined, chunk.end_us, chunk.end_us + (chunk.span_us is None))
        if held:
            yield held


class Camera(Source):
    """The first camera that `neuromorphic_drivers` finds.

    If its sensor has another shape than `sensor`, the model's (width, height), the largest centred
    part of that shape is used; with None, all of it. Of `options`, the noise filters apply.
    """

    def __init__(self, sensor: tuple[int, int] | None, options: ReadOptions | None = None) -> None:
        try:
            import neuromorphic_drivers
        except ImportError:
            raise BackendError(
                "A camera needs drivers: pip install neuromorphic-drivers."
            ) from None
        self.drivers, self.sensor = neuromorphic_drivers, sensor
        self.options = options or ReadOptions()

    def _chunks(self) -> Generator[Recording, None, None]:
        # The filters are compiled before the camera starts to fill the driver's queue.
        next(filtered([silence(self.sensor or (1, 1))], self.options))
        try:
            with self.drivers.open(iterator_timeout=0.1) as device:
                yield from filtered(self._read(device), self.options)
        except RuntimeError as error:
            raise BackendError(
                f"The camera cannot be read: {error}. Check its cable and that no other program "
                f"has it; on Linux, run neuromorphic-drivers-install-udev-rules once."
            ) from None

    def _read(self, device: Any) -> Iterator[Recording]:
        size = device.properties().width, device.properties().height
        shape = self.sensor or size
        scale = min(theirs / ours for theirs, ours in zip(size, shape, strict=True))
        width, height = (round(side * scale) for side in shape)
        left, top = (size[0] - width) // 2, (size[1] - height) // 2
        held, now = replace(silence((width, height)), name="The camera", span_us=None), None
        opened = time.perf_counter()
        for status, packet in device:
            if self.stopped:
                return
            if now is None and time.perf_counter() - opened > self.limit_s:
                return  # the stream's own clock starts with its first event
            if status.ring is None:
                continue
            if packet.polarity_events_overflow_indices is not None:
                raise BackendError(
                    "The camera's driver has dropped events, because this computer fell behind. "
                    "Use a smaller model or a longer --step-ms, or make the camera less sensitive."
                )
            if (events := packet.polarity_events) is not None:
                t, x, y, on = (events[name] for name in events.dtype.names)
                inside = (x >= left) & (x < left + width) & (y >= top) & (y < top + height)
                t = np.maximum.accumulate(np.maximum(t[inside].astype(np.int64), now or 0))
                new = {"x": x[inside] - left, "y": y[inside] - top, "p": on[inside].view(np.uint8)}
                held = concatenate([held, replace(held, t=t, **new)])
            if now is None and held.n_events:
                now = held.start_us
            if now is not None and (until := status.ring.current_t) > now:
                self._seen = until, time.perf_counter() - status.delay()
                yield cut(held, now, until)
                held, now = held.select(slice(held.t.searchsorted(until), None)), until
