"""A training set with shifted and rescaled copies, made only when they are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spinnhmax.events.recording import Recording, object_array
from spinnhmax.events.transforms import rescale, shift
from spinnhmax.model.encoder import Encoder


@dataclass(frozen=True, eq=False)
class Augmented(Sequence[Recording]):
    """Indexing with a slice or a mask gives another such sequence."""

    recordings: np.ndarray
    originals: np.ndarray  # where each stood in the training set
    moves: np.ndarray  # (n, 2) pixels in x and y
    scales: np.ndarray
    unchanged: np.ndarray  # True for the recordings themselves, and False for their copies
    sensor: tuple[int, int]

    @classmethod
    def of(
        cls,
        recordings: Sequence[Recording],
        encoder: Encoder,
        copies: int,
        most_shift: float,
        most_rescale: float,
        rng: np.random.Generator,
    ) -> "Augmented":
        """Every recording and its copies, shuffled. The limits are shares of the active region."""
        copy, originals = np.divmod(
            rng.permutation(len(recordings) * (1 + copies)), len(recordings)
        )
        reach = round(most_shift * encoder.region[2])
        moves = rng.integers(-reach, reach + 1, (len(copy), 2)) * (copy > 0)[:, None]
        scales = 1 + rng.uniform(-most_rescale, most_rescale, len(copy)) * (copy > 0)
        return cls(
            object_array(recordings)[originals], originals, moves, scales, copy == 0, encoder.sensor
        )

    def __len__(self) -> int:
        return len(self.recordings)

    def __getitem__(self, index: Any) -> Any:
        recording, move, scale = self.recordings[index], self.moves[index], self.scales[index]
        if isinstance(index, slice | np.ndarray):
            originals, unchanged = self.originals[index], self.unchanged[index]
            return Augmented(recording, originals, move, scale, unchanged, self.sensor)
        if not (self.unchanged[index] or recording.size_known):
            # A copy moves on the sensor, whose middle and edges one file's own guess misplaces.
            width, height = self.sensor
            inside = recording.select((recording.x < width) & (recording.y < height))
            recording = replace(inside, width=width, height=height)
        if scale != 1:
            recording = rescale(recording, scale)
        return shift(recording, *move.tolist()) if move.any() else recording
