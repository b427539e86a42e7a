"""What differs from one sitting to the next, done to recordings on purpose to test a model."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.recording import Recording, concatenate, in_time_order, object_array
from spinnhmax.events.transforms import rescale, rotate, shift

Seed = int | np.random.Generator
Part = tuple[float, float]

_WHOLE = 0, 1
_MOST_SHIFT = 0.12
"""Of the sensor's longer side: 4 pixels of N-MNIST's 34."""
_TURN = 10
"""Degrees."""
_MOST_NOISE = 100


def change_speed(recording: Recording, factor: float) -> Recording:
    """Play `factor` times as fast, from the same start and with the same events.

    >>> from spinnhmax.events import Recording
    >>> t, x = np.array([1000, 2000, 5000]), np.uint16([2, 3, 7])
    >>> change_speed(Recording(t, x, x, None, width=8, height=8), 2).t.tolist()
    [1000, 1500, 3000]
    """
    if not 1e-6 <= factor <= 1e6:
        raise InputError(f"factor is {factor}; it must be from 1e-6 to 1e6.")
    start = recording.start_us
    t = start + ((recording.t - start) / factor).astype(np.int64)
    if recording.span_us is None:
        return replace(recording, t=t)
    end = start + int(np.ceil(recording.duration_us / factor))
    return replace(recording, t=t, span_us=(start, end))


def thin(recording: Recording, share: float, random_state: Seed = 0) -> Recording:
    """Keep that share of the events, drawn at random, much as a scene of lower contrast would.

    >>> from spinnhmax.events import Recording
    >>> x = np.zeros(10, np.uint16)
    >>> thin(Recording(np.arange(10), x, x, None, width=8, height=8), 0.5).n_events
    5
    """
    if not 0 <= share <= 1:
        raise InputError(f"share is {share}; it must be from 0 to 1.")
    order = np.random.default_rng(random_state).permutation(recording.n_events)
    kept = recording.select(order < round(share * recording.n_events))
    return replace(kept, span_us=recording.whole_span_us)


def add_noise(
    recording: Recording,
    ratio: float,
    random_state: Seed = 0,
    *,
    x: Part = _WHOLE,
    y: Part = _WHOLE,
    t: Part = _WHOLE,
) -> Recording:
    """Add `ratio` events for each that it has, at random pixels, times and polarities.

    `x`, `y` and `t` confine them to a part of the width, the height and the time, as for a lamp or
    a flash. A part is its start and its end, in shares from 0 to 1.

    >>> from spinnhmax.events import Recording
    >>> x = np.zeros(10, np.uint16)
    >>> add_noise(Recording(np.arange(10), x, x, None, width=8, height=8), 1).n_events
    20
    """
    if not 0 <= ratio <= _MOST_NOISE:
        raise InputError(f"ratio is {ratio}; it must be from 0 to {_MOST_NOISE}.")
    count, span = round(ratio * recording.n_events), recording.whole_span_us
    if not count or span is None:
        return recording
    rng = np.random.default_rng(random_state)
    noise = replace(
        recording,
        t=span[0] + np.sort(rng.integers(*_limits(t, span[1] - span[0]), count)),
        x=rng.integers(*_limits(x, recording.width), count, np.uint16),
        y=rng.integers(*_limits(y, recording.height), count, np.uint16),
        p=None if recording.p is None else rng.integers(2, size=count, dtype=np.uint8),
    )
    return in_time_order(concatenate([recording, noise]))


def _limits(part: Part, length: int) -> tuple[int, int]:
    if not 0 <= part[0] < part[1] <= 1:
        raise InputError(f"{part} is no part; give a start and a later end, from 0 to 1.")
    return math.floor(part[0] * length), math.ceil(part[1] * length)


def _shifted(recording: Recording, rng: np.random.Generator) -> Recording:
    reach = round(_MOST_SHIFT * max(recording.width, recording.height))
    dx, dy = rng.integers(-reach, reach + 1, 2).tolist()
    return shift(recording, dx, dy)


DISTURBANCES: dict[str, Callable[[Recording, np.random.Generator], Recording]] = {
    "half speed": lambda recording, _: change_speed(recording, 0.5),
    "twice the speed": lambda recording, _: change_speed(recording, 2),
    "half the events": lambda recording, rng: thin(recording, 0.5, rng),
    "0.8 times the size": lambda recording, _: rescale(recording, 0.8),
    "1.25 times the size": lambda recording, _: rescale(recording, 1.25),
    "as much noise again": lambda recording, rng: add_noise(recording, 1, rng),
    "shifted": _shifted,
    "rotated": lambda recording, rng: rotate(recording, rng.choice([-_TURN, _TURN])),
}
"""The standard tests of tolerance, by name. Each takes a recording and a random generator."""


def disturb(recordings: Iterable[Recording], name: str, random_state: Seed = 0) -> np.ndarray:
    """The recordings under one of `DISTURBANCES`, as an array.

    "shifted" moves each by up to 12% of the sensor in x and in y, and "rotated" turns each by 10
    degrees one way or the other.

    >>> from spinnhmax.events import object_dataset
    >>> X, y = object_dataset(["fish"], per_class=1)
    >>> disturb(X, "half speed")[0].duration_us
    300000
    """
    if name not in DISTURBANCES:
        raise InputError(f"There is no disturbance {name!r}; choose from {list(DISTURBANCES)}.")
    rng = np.random.default_rng(random_state)
    return object_array(DISTURBANCES[name](recording, rng) for recording in recordings)
