"""The one type that every reader, transform and model shares."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.how_read import HowRead

UNREAD = HowRead()


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Events of one camera, in time order. `as_recordings` builds one from unchecked arrays.

    Attributes:
        t: (n,) int64 microseconds, sorted, on the source's own clock.
        x, y: (n,) uint16 pixels, with the origin at the top left.
        p: (n,) uint8, 1 where the pixel got brighter; None if the source has no polarity.
        width, height: the sensor's size in pixels.
        size_known: True if the file, its format or the user gave that size; False if it is
            only one more than the largest coordinates seen.
        name: the source, for messages.
        span_us: for a window, its (start, end) with the end excluded, so that silence at its
            edges counts. None if the recording runs from its first event to its last.
        how_read: the options that made it from its file, such as a flip or denoising.

    >>> t, x, y = np.array([0, 2500]), np.uint16([3, 4]), np.uint16([1, 1])
    >>> Recording(t, x, y, p=None, width=8, height=8)
    <Recording recording: 2 events, 8 x 8, 2.5 ms>
    """

    t: np.ndarray
    x: np.ndarray
    y: np.ndarray
    p: np.ndarray | None
    width: int
    height: int
    size_known: bool = True
    name: str = "recording"
    span_us: tuple[int, int] | None = None
    how_read: HowRead = UNREAD

    @property
    def n_events(self) -> int:
        """How many events it holds."""
        return len(self.t)

    @property
    def on(self) -> np.ndarray:
        """(n,) bool, True for ON events. Without polarity there is no answer."""
        if self.p is None:
            raise InputError(f"{self.name} has no polarity; keep it in a table or array format.")
        return self.p > 0

    @property
    def start_us(self) -> int:
        """The window's start, or the first event's time."""
        if self.span_us is not None:
            return self.span_us[0]
        return int(self.t[0]) if self.n_events else 0

    @property
    def end_us(self) -> int:
        """The window's end, or the last event's time."""
        if self.span_us is not None:
            return self.span_us[1]
        return int(self.t[-1]) if self.n_events else 0

    @property
    def duration_us(self) -> int:
        """From `start_us` to `end_us`."""
        return self.end_us - self.start_us

    @property
    def whole_span_us(self) -> tuple[int, int] | None:
        """The `span_us` of a window that holds all of this recording; None if it has no extent."""
        if self.span_us is None and self.n_events:
            return self.start_us, self.end_us + 1
        return self.span_us

    def select(self, index: slice | np.ndarray) -> "Recording":
        """The events that a slice, mask or index array picks; everything else is kept."""
        p = None if self.p is None else self.p[index]
        return replace(self, t=self.t[index], x=self.x[index], y=self.y[index], p=p)

    def __repr__(self) -> str:
        return (
            f"<Recording {self.name}: {self.n_events} events, {self.width} x {self.height}, "
            f"{self.duration_us / 1000:g} ms>"
        )


def concatenate(parts: Sequence[Recording]) -> Recording:
    """Join consecutive parts of one recording.

    >>> from spinnhmax.events import Recording
    >>> pixels = np.uint16([1, 2])
    >>> whole = Recording(np.array([0, 900]), pixels, pixels, None, 8, 8)
    >>> concatenate([whole.select(slice(1)), whole.select(slice(1, 2))]).t.tolist()
    [0, 900]
    """
    if not parts:
        raise InputError("There are no parts to concatenate; give at least one.")
    if len(parts) == 1:
        return parts[0]
    first, last = parts[0], parts[-1]
    polarities = [part.p for part in parts if part.p is not None]
    if polarities and sum(map(len, polarities)) != sum(part.n_events for part in parts):
        if any(map(len, polarities)):
            raise InputError(f"Only some parts of {first.name} have polarity; join like with like.")
        polarities = []
    return replace(
        first,
        t=np.concatenate([part.t for part in parts]),
        x=np.concatenate([part.x for part in parts]),
        y=np.concatenate([part.y for part in parts]),
        p=np.concatenate(polarities) if polarities else None,
        width=max(part.width for part in parts),
        height=max(part.height for part in parts),
        span_us=(first.start_us, last.end_us) if first.span_us and last.span_us else None,
    )


def in_time_order(recording: Recording) -> Recording:
    """Sort by time, keeping the order of simultaneous events."""
    t = recording.t
    return recording.select(np.argsort(t, kind="stable")) if (t[1:] < t[:-1]).any() else recording


def object_array(recordings: Iterable[Recording]) -> np.ndarray:
    """A 1-D array of recordings, which scikit-learn can index and split.

    >>> from spinnhmax.events import object_dataset
    >>> object_array(list(object_dataset(["fish"], per_class=2)[0])).shape
    (2,)
    """
    return np.fromiter(recordings, dtype=object)


def source_of(recording: Recording) -> str:
    """The name of the recording that a window was cut from, for keeping its windows in one fold.

    >>> from spinnhmax.events import cut, object_dataset
    >>> (recording,), _ = object_dataset(["fish"], per_class=1)
    >>> source_of(cut(recording, 0, 50_000))
    'synthetic fish 0'
    """
    return re.sub(r" \[-?[\d.]+ to -?[\d.]+ s\]$", "", recording.name)
