"""Stray events: the few that lie far before or after the rest of a recording.

A recording runs from its first event to its last, so one such event would stretch its time frame.
Each event at an end is allowed to add some time to the frame: the length of the recording's core
over twice the root of the number of events, which is 2.5 ms for 3,600 events in 300 ms. Events
that add clearly more than their allowance are strays.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from spinnhmax.events.recording import Recording, concatenate

_CONTEXT = 100_000
"""An end is judged among this many events, so that a stream gives the same as a whole file."""
_HARMLESS = 0.04
"""The share of the core's length by which an end may exceed its allowance."""


def most_strays(n_events: int) -> int:
    """How many of so many events can be strays at one end. More are part of the scene."""
    return min(64, n_events // 10)


def without_strays(recording: Recording) -> Recording:
    """Leave out the stray events at both ends. A window keeps its frame, and so its events.

    >>> t = np.append(np.arange(0, 300_000, 1000), 60_000_000)
    >>> x = np.zeros(len(t), np.uint16)
    >>> without_strays(Recording(t, x, x, None, width=8, height=8))
    <Recording recording: 300 events, 8 x 8, 299 ms>
    """
    if recording.span_us is not None:
        return recording
    early, late = _early(recording.t), _late(recording.t)
    return recording.select(slice(early, recording.n_events - late)) if early or late else recording


def stream_without_strays(chunks: Iterable[Recording]) -> Iterator[Recording]:
    """As `without_strays`, for a recording's consecutive chunks."""
    held: list[Recording] = []
    count, begun = 0, False
    for chunk in chunks:
        if chunk.span_us is not None:
            yield chunk
            continue
        if count > 2 * _CONTEXT:
            joined = concatenate(held)
            yield joined.select(slice(0 if begun else _early(joined.t), -_CONTEXT))
            held, count, begun = [joined.select(slice(-_CONTEXT, None))], _CONTEXT, True
        held.append(chunk)
        count += chunk.n_events
    if held:
        rest = concatenate(held)
        yield rest.select(slice(count - _late(rest.t))) if begun else without_strays(rest)


def _early(times: np.ndarray) -> int:
    return _leading(times[:_CONTEXT])


def _late(times: np.ndarray) -> int:
    return _leading(times[::-1][:_CONTEXT])


def _leading(times: np.ndarray) -> int:
    """The number of strays with which rising or falling times begin."""
    most = most_strays(len(times))
    core_us = abs(int(times[-1 - most] - times[most])) if most else 0
    if not core_us:
        return 0
    allowance_us = core_us / (2 * len(times) ** 0.5)
    saved_us = np.abs(times[: most + 1] - times[0])  # by leaving out 0, 1, 2, ... events
    excess_us = saved_us - allowance_us * np.arange(most + 1)
    return int(np.argmax(excess_us >= excess_us.max() - _HARMLESS * core_us))
