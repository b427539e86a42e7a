"""What every candidate is tested on: the same folds, and the same disturbed copies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spinnhmax.events import Recording, add_noise, change_speed, object_array, shift, thin
from spinnhmax.events.datasets.loading import spread_sample
from spinnhmax.events.strays import without_strays
from spinnhmax.events.transforms import rotation, warp
from spinnhmax.model.camera import active_region, sensor_of, survey
from spinnhmax.selection.windows import cut_up
from spinnhmax.training.folds import Partition, Split, partition

_DISTURBED_COPIES, _DISTURBED_EVENTS, _MOST_COPIES = 400, 10_000_000, 8
"""Disturbed copies, or their events, to aim for in all; and the most copies of one recording."""
_SIZE, _SPEED = 1.25, 1.5
"""The largest factors, either way."""
_SHIFT, _TURN_DEGREES, _FEWEST_EVENTS, _MOST_NOISE = 0.12, 10, 0.5, 1.0


@dataclass(frozen=True, eq=False)
class Exam:
    """Labelled recordings, their folds, and `papers` of shape (1 + copies, recordings).

    The first row of papers is the recordings themselves. If none can be held out, there is one
    split that trains on them all, and only their disturbed copies count.
    """

    papers: np.ndarray
    labels: np.ndarray
    parts: Partition
    stand_ins: bool

    @classmethod
    def of(
        cls,
        samples: Sequence[Recording],
        labels: np.ndarray,
        owners: np.ndarray,
        groups: np.ndarray | None,
        most: int,
        rng: np.random.Generator,
    ) -> "Exam":
        """On about `most` of the samples, spread over the classes.

        `labels` and `groups` are those of whole recordings, and `owners` gives each sample's.
        """
        chosen = spread_sample(labels[owners], max(most, 6 * (labels.max() + 1)))
        if groups is not None:
            chosen = _with_two_groups(chosen, labels[owners], groups[owners])
        labels, groups = labels[owners[chosen]], None if groups is None else groups[owners[chosen]]
        parts = partition([samples[at] for at in chosen], labels, groups=groups)
        own = [without_strays(samples[at]) for at in chosen]
        if stand_ins := not parts.splits:
            everything = np.ones(len(own), bool)
            parts = replace(parts, splits=[Split(everything, everything)])
        events = sum(recording.n_events for recording in own)
        wanted = min(_DISTURBED_COPIES / len(own), _DISTURBED_EVENTS / max(events, 1))
        copies = int(np.clip(round(wanted), 1, _MOST_COPIES))
        disturbed = disturbed_copies(own, copies, rng)
        papers = object_array([*own, *disturbed]).reshape(1 + copies, len(own))
        return cls(papers, labels, parts, stand_ins)

    @property
    def recordings(self) -> list[Recording]:
        return list(self.papers[0])

    def windows(
        self, held: np.ndarray, window_us: int | None
    ) -> tuple[Sequence[Recording], np.ndarray]:
        """The held-out papers' windows, and the place of each one's paper in `papers[:, held]`."""
        return cut_up(list(self.papers[:, held].ravel()), window_us)


def _with_two_groups(chosen: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add a sample from another group to each class whose chosen ones all lie in one."""
    for label in np.unique(labels):
        own = np.unique(groups[chosen[labels[chosen] == label]])
        if len(own) == 1:
            others = np.flatnonzero((labels == label) & (groups != own[0]))
            chosen = np.union1d(chosen, others[:1])
    return chosen


def disturbed_copies(
    recordings: list[Recording], copies: int, rng: np.random.Generator
) -> list[Recording]:
    """A copy of each recording in turn, as from `another_sitting`, so many times over."""
    activity = survey(recordings)
    sensor = sensor_of(recordings, activity)[0]
    region = active_region(activity, sensor, side=1)
    return [another_sitting(one, sensor, region, rng) for one in recordings * copies]


def another_sitting(
    recording: Recording,
    sensor: tuple[int, int],
    region: tuple[int, int, int],
    rng: np.random.Generator,
) -> Recording:
    """A copy of another size, place, tilt, speed, event rate and noise, all drawn at once.

    It grows and turns about the middle of the active `region`, which may be far from the sensor's.
    """
    if not recording.size_known:
        width, height = sensor
        inside = recording.select((recording.x < width) & (recording.y < height))
        recording = replace(inside, width=width, height=height)
    left, top, side = region
    off_centre = np.array([2 * left + side - sensor[0], 2 * top + side - sensor[1]]) // 2
    matrix = _SIZE ** rng.uniform(-1, 1) * rotation(rng.uniform(-_TURN_DEGREES, _TURN_DEGREES))
    move = off_centre + np.rint(rng.uniform(-_SHIFT, _SHIFT, 2) * side).astype(int)
    copy = shift(warp(shift(recording, *(-off_centre).tolist()), matrix), *move.tolist())
    copy = thin(
        change_speed(copy, _SPEED ** rng.uniform(-1, 1)), rng.uniform(_FEWEST_EVENTS, 1), rng
    )
    return add_noise(copy, rng.uniform(0, _MOST_NOISE), rng)
