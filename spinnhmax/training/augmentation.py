"""A training set with changed copies of its recordings, made only when they are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spinnhmax.events.disturbances import add_noise, thin
from spinnhmax.events.recording import Recording
from spinnhmax.events.ties import with_ties_mixed
from spinnhmax.events.transforms import rotation, shift, warp
from spinnhmax.model.encoder import Encoder
from spinnhmax.model.focus import Focus
from spinnhmax.model.gaze import Nudged
from spinnhmax.sequences import Selection

ENOUGH_SAMPLES = 2400
"""Recordings and copies together."""
_MOST_COPIES = 16
_PLENTY = 10_000
"""Recordings that need no copies."""


def copies_for(recordings: int) -> int:
    """How many copies of each suit a training set of this size."""
    return min(max(ENOUGH_SAMPLES // recordings - 1, int(recordings < _PLENTY)), _MOST_COPIES)


class Variety(NamedTuple):
    """The most that a copy differs from its recording. docs/recipes.md describes these keys."""

    shift: float
    rescale: float
    rotate: float = 0
    stretch: float = 0
    trim: float = 0
    noise: float = 0


@dataclass(frozen=True, eq=False)
class Augmented(Sequence[Recording]):
    """Indexing with a slice or a mask gives another such sequence."""

    recordings: Sequence[Recording]
    originals: np.ndarray  # where each stood in the training set
    unchanged: np.ndarray  # True for the recordings themselves, and False for their copies
    moves: np.ndarray  # (n, 2) in x and y: pixels, or for a `Focus` shares of its view
    scales: np.ndarray
    seeds: np.ndarray  # of each copy's other changes
    variety: Variety
    encoder: Encoder

    @classmethod
    def of(
        cls,
        recordings: Sequence[Recording],
        encoder: Encoder,
        copies: int,
        variety: Variety,
        rng: np.random.Generator,
    ) -> "Augmented":
        """Every recording and its copies, shuffled."""
        order = rng.permutation(len(recordings) * (1 + copies))
        copy, originals = np.divmod(order, len(recordings))
        moves: np.ndarray
        if isinstance(encoder, Focus):
            moves = rng.uniform(-variety.shift, variety.shift, (len(copy), 2))
        else:
            reach = round(variety.shift * encoder.region[2])
            moves = rng.integers(-reach, reach + 1, (len(copy), 2))
        scales = 1 + rng.uniform(-variety.rescale, variety.rescale, len(copy))
        return cls(
            recordings=Selection(recordings, originals),
            originals=originals,
            unchanged=copy == 0,
            moves=moves,
            scales=scales,
            seeds=rng.spawn(1)[0].integers(2**63, size=len(copy)),
            variety=variety,
            encoder=encoder,
        )

    def __len__(self) -> int:
        return len(self.recordings)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice | np.ndarray):
            each = "originals", "unchanged", "moves", "scales", "seeds"
            # A slice of an array of all the numbers would keep that whole array alive.
            every = len(self)
            numbers = range(every)[index] if isinstance(index, slice) else np.arange(every)[index]
            return replace(
                self,
                recordings=Selection(self.recordings, numbers),
                **{name: getattr(self, name)[index] for name in each},
            )
        recording = self.recordings[index]
        if self.unchanged[index]:
            return recording
        if not recording.size_known:
            # A copy moves on the sensor, whose middle and edges one file's own guess misplaces.
            width, height = self.encoder.sensor
            inside = recording.select((recording.x < width) & (recording.y < height))
            recording = replace(inside, width=width, height=height)
        rng = np.random.default_rng(self.seeds[index])
        recording = with_ties_mixed(recording)  # events are left out and moved by their number
        recording, matrix = self._degraded(recording, rng), self.scales[index] * self._bend(rng)
        if isinstance(self.encoder, Focus):
            return Nudged(**vars(recording), matrix=matrix, offset=self.moves[index])
        if (matrix != np.eye(2)).any():
            recording = warp(recording, matrix)
        dx, dy = self.moves[index].tolist()
        return shift(recording, dx, dy) if dx or dy else recording

    def _bend(self, rng: np.random.Generator) -> np.ndarray:
        """A turn, and a stretch along any direction that keeps the area."""
        turn, stretch, direction = rng.uniform(-1, 1, 3)
        wide = np.diag([1, -1]) @ rotation(180 * direction)
        amount = np.log1p(self.variety.stretch) * stretch
        stretching = np.cosh(amount) * np.eye(2) + np.sinh(amount) * wide
        return rotation(self.variety.rotate * turn) @ stretching

    def _degraded(self, recording: Recording, rng: np.random.Generator) -> Recording:
        """Without some events at each end; every other copy is also fainter and noisier."""
        head, tail = (self.variety.trim / 2 * recording.n_events * rng.random(2)).astype(int)
        recording = recording.select(slice(head, recording.n_events - tail))
        if self.variety.noise and rng.random() < 0.5:
            recording = thin(recording, rng.uniform(0.4, 1), rng)
            recording = add_noise(recording, self.variety.noise * rng.random(), rng)
        return recording
