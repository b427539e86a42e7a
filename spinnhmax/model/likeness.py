"""How near a sample's features lie to those of the known classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spinnhmax.model.parts import check_finite

_NEAREST = 0.01
"""Nearer to a centre than this is no better."""


@dataclass(frozen=True, eq=False)
class Lens:
    """Shows features so that what tells classes apart stands out.

    It takes away what all classes share, damps the directions in which recordings of one class
    differ, such as place and size, and scales the rest to unit length.
    """

    mean: np.ndarray  # (features,)
    directions: np.ndarray  # (directions, features), float16; a squared length is the share removed

    def __post_init__(self) -> None:
        size = self.mean.size
        check_finite("the lens's means", self.mean, (size,))
        check_finite("the lens's directions", self.directions, (len(self.directions), size))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """For rows of features, shape (samples, features)."""
        own = features - self.mean
        own -= _product(_product(own, self._directions.T), self._directions)
        return own / np.maximum(np.linalg.norm(own, axis=1, keepdims=True), 1e-9)

    @cached_property
    def _directions(self) -> np.ndarray:
        return self.directions.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Likeness:
    """Two measures for rows of features, against a few centres of each class."""

    centres: np.ndarray  # (centres, features), float16
    lens: Lens | None

    def distances(self, features: np.ndarray) -> np.ndarray:
        """To the nearest centre. They show another kind of scene, but grow with any noise too."""
        centres, lengths = self._centres
        squares = (lengths - 2 * _product(features, centres.T)).min(1)
        return np.sqrt(np.maximum(squares + np.einsum("sf,sf->s", features, features), 0))

    def cosines(self, features: np.ndarray) -> np.ndarray:
        """(samples, centres), through the lens. They show another class in the same scene."""
        assert self.lens
        return _product(self.lens(features), self._seen_centres.T)

    @cached_property
    def _centres(self) -> tuple[np.ndarray, np.ndarray]:
        """As float32, and their squared lengths."""
        centres = self.centres.astype(np.float32)
        return centres, (centres**2).sum(1)

    @cached_property
    def _seen_centres(self) -> np.ndarray:
        assert self.lens
        return np.concatenate([self.lens(centre[None]) for centre in self._centres[0]])


def matches(cosines: np.ndarray, weights: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Both measures in one: each sample's best weighted cosine, over its distance."""
    return (cosines * weights).max(1) / np.maximum(distances, _NEAREST)


def _product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """One sample's product avoids BLAS, whose threads would change the last bits and add lag."""
    return np.einsum("sf,fd->sd", rows, matrix) if len(rows) == 1 else rows @ matrix
