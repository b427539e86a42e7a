"""Where to look in a sample, so that its object is seen in one place and at one size."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.filters import HotPixelFilter
from spinnhmax.events.options import MAX_SIDE
from spinnhmax.events.recording import Recording
from spinnhmax.events.ties import with_ties_mixed
from spinnhmax.events.transforms import points_of
from spinnhmax.model.background import without_background
from spinnhmax.model.camera import scale_of
from spinnhmax.model.extent import extent_of
from spinnhmax.model.parts import check_whole

_SURVEYED = 300
"""Training recordings on which the usual object is measured."""
_MARGIN = 1.45
"""The view's side, over the longer side of a fairly long object."""
_MOST_ZOOM = 2.5
"""The most by which a view is wider or narrower than the usual one."""
_PARTLY = 0.7
"""How far a place or a size is undone, if it may be a cue."""
_UNLIKE_SIZES = 1.8
"""Size may be a cue if large training objects are this many times the size of small ones."""
_CELLS_ACROSS = 44
"""About this many of the noise filter's cells span the usual view."""


@dataclass(frozen=True, eq=False, repr=False)
class Nudged(Recording):
    """A training copy. A gaze would undo a change to its events, so the view is changed instead."""

    matrix: np.ndarray = field(default_factory=lambda: np.eye(2))
    offset: np.ndarray = field(default_factory=lambda: np.zeros(2))  # in sides of the view


class Sight(NamedTuple):
    """A sample's events without their background, and the map from its pixels into the view."""

    events: Recording
    matrix: np.ndarray  # (2, 2)
    offset: np.ndarray  # (2,)

    def places(self, chosen: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of some of the events. The view runs from 0 to 1."""
        x, y = points_of(self.events.select(chosen))
        (xx, xy), (yx, yy) = self.matrix
        return xx * x + xy * y + self.offset[0], yx * x + yy * y + self.offset[1]

    def in_view(self) -> "Sight":
        """Without the events that lie outside the view."""
        x, y = self.places(slice(None))
        inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < 1)
        return self if inside.all() else self._replace(events=self.events.select(inside))


class _Object(NamedTuple):
    events: Recording
    middle: np.ndarray  # x and y
    sides: np.ndarray  # width and height


@dataclass(frozen=True)
class Gaze:
    """Lengths are in pixels of the training sensor. `follow` and `zoom` are a recipe's keys."""

    sensor: tuple[int, int]
    sensor_known: bool
    middle: tuple[float, float]  # of the usual object
    size: float  # its diagonal
    view: float  # the side of the square in which it is seen
    follow: float
    zoom: float

    def __post_init__(self) -> None:
        check_whole("the sensor's size", self.sensor, 1, MAX_SIDE)
        lengths = *self.middle, self.size, self.view
        if len(lengths) != 4 or not all(0 < length < 8 * MAX_SIDE for length in lengths):
            raise InputError("the usual object must lie on the sensor")
        if not (0 <= self.follow <= 1 and 0 <= self.zoom <= 1):
            raise InputError("follow and zoom must be from 0 to 1")

    @classmethod
    def fit(
        cls,
        recordings: Sequence[Recording],
        sensor: tuple[int, int],
        sensor_known: bool,
        follow: float | None,
        zoom: float | None,
    ) -> "Gaze":
        """Measure the usual object, twice, since the noise filter's cells depend on its size.

        By default, place and size are wholly undone unless they vary so much among these
        recordings that they may be what tells the classes apart.
        """
        side = float(max(sensor))
        gaze = cls(sensor, sensor_known, (side / 2, side / 2), side, side, follow=1.0, zoom=1.0)
        seen = [at for at, recording in enumerate(recordings) if recording.n_events]
        for _ in range(2 if seen else 0):
            objects = [gaze._object(recordings[at]) for at in seen[:: len(seen) // _SURVEYED + 1]]
            sides = np.array([one.sides for one in objects])
            sizes = np.hypot(*sides.T)
            size = float(np.median(sizes))
            middles = np.array([one.middle for one in objects])
            first, last = np.quantile(middles, (0.1, 0.9), axis=0)
            small, large = np.quantile(sizes, (0.1, 0.9))
            usual_follow = _PARTLY if (last - first).max() > size else 1.0
            usual_zoom = _PARTLY if large > _UNLIKE_SIZES * small else 1.0
            gaze = replace(
                gaze,
                follow=usual_follow if follow is None else follow,
                zoom=usual_zoom if zoom is None else zoom,
            )
            longest = sides.max(1) * (size / sizes) ** gaze.zoom
            x, y = np.median(middles, axis=0).tolist()
            view = _MARGIN * float(np.quantile(longest, 0.75))
            gaze = replace(gaze, middle=(x, y), size=size, view=view)
        return gaze

    def __call__(self, recording: Recording) -> Sight:
        events, middle, sides = self._object(recording)
        growth = (np.hypot(*sides) / self.size) ** self.zoom
        matrix = np.eye(2) / (self.view * min(max(growth, 1 / _MOST_ZOOM), _MOST_ZOOM))
        # What is not followed is kept in proportion to the sensor, so the object stays in view.
        offset = (1 - self.follow) * (middle - self.middle) / max(self.sensor)
        if isinstance(recording, Nudged):
            matrix, offset = recording.matrix @ matrix, offset + recording.offset
        scale = scale_of(recording, self.sensor, self.sensor_known)
        return Sight(events, matrix / scale, 0.5 + offset - matrix @ middle)

    def foreground(self, recording: Recording) -> Recording | None:
        """The events that stand out from the noise and from hot pixels; None if none do."""
        events = HotPixelFilter()(with_ties_mixed(recording))
        return without_background(events, self._cell(recording))

    def _cell(self, recording: Recording) -> int:
        """The side of the noise filter's cells, in this recording's pixels."""
        across, _ = scale_of(recording, self.sensor, self.sensor_known)
        return max(round(across * self.view / _CELLS_ACROSS), 1)

    def _object(self, recording: Recording) -> _Object:
        scale, cell = scale_of(recording, self.sensor, self.sensor_known), self._cell(recording)
        events = self.foreground(recording) or with_ties_mixed(recording)
        if not events.n_events:
            return _Object(events, np.array(self.middle), np.ones(2))
        middle, sides = extent_of(events.x // cell, events.y // cell)
        return _Object(events, middle * cell / scale, sides * cell / scale)
