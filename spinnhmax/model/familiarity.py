"""How like the training data a sample is, whatever its class.

Five checks turn away what is no recording of this kind. Four are signs in the input: enough of its
events must lie in view, it must have enough spikes, neighbouring inputs must fire together, as
they do for any object and never for noise, and it must not be far smaller than the training data,
as it is from a coarser camera. The fifth is the distance from the readout's features to the
nearest of some centres of the training data.

Input that passes them is ranked by its match: its cosine with the likest centre, over that
distance. This tells a known class from an unknown one. Each measure gives a ratio that is 1 at its
limit. Familiarity falls from 1 to 0 as the ratio grows, and is one half at the limit.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from spinnhmax.errors import InputError
from spinnhmax.events.recording import Recording
from spinnhmax.model.focus import Focus
from spinnhmax.model.likeness import Lens, Likeness, matches
from spinnhmax.model.parts import AnyEncoder, check_finite
from spinnhmax.network import Spikes

FAMILIAR = 0.5
"""The least familiarity that earns a label."""
_USUAL_ODDS = 9
"""The median held-out recording has a familiarity of 0.9."""
_LEAST_LEAD = -100
"""Keeps the odds against a sample finite."""
_PARTS = 4
"""Coherence is measured in this many parts of a sample, so that motion does not smear it."""
_CELLS, _CHANCE = 64, 2
"""In at most so many cells across, a scene's coherence is so many standard errors above none."""


class Signs(NamedTuple):
    """What a sample's input shows, before the network sees it."""

    in_view: float  # the share of its events
    spikes: float
    coherence: float  # the correlation between the spike counts of neighbouring inputs
    spread: float  # the diagonal of the box that holds the middle half of the spikes on each axis

    @classmethod
    def of(cls, encoder: AnyEncoder, sample: Recording, spikes: Spikes) -> "Signs":
        rows, columns, channels = encoder.shape
        pictures = _pictures(spikes.neuron, rows, columns, channels)
        only_noise = isinstance(encoder, Focus) and _is_chance(encoder, sample)
        return cls(
            in_view=encoder.share_in_view(sample),
            spikes=len(spikes),
            coherence=0.0 if only_noise else _coherence(pictures),
            spread=_spread(pictures),
        )


_LACKS = (
    "its events lie out of view",
    "it has too few events",
    "it looks like noise",
    "it covers too little of the sensor",
)
_DISTANT = "it is unlike the training recordings"
_UNKNOWN = "it is like none of the classes"
IDLE = _LACKS[:3]
"""The doubts which mean that nothing is happening where the model looks."""
LEAST_EVIDENCE = Signs(in_view=0.02, spikes=10, coherence=0, spread=0)
"""The limits of a model that has seen no training data."""


def lack(signs: Signs, least: Signs) -> tuple[float, str]:
    """The worst sign's ratio, and what it means. A limit of 0 is none.

    The ratios are squared, so that among ordinary samples the distance decides the order.
    """
    ratios = [
        (limit / max(value, 1e-6)) ** 2 if limit else 0.0
        for value, limit in zip(signs, least, strict=True)
    ]
    # Each failed sign explains those after it.
    failed = [meaning for ratio, meaning in zip(ratios, _LACKS, strict=True) if ratio > 1]
    return max(ratios), failed[0] if failed else _DISTANT


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The limits that training found."""

    least: tuple[float, ...]  # of the `Signs`
    centres: np.ndarray  # (centres, features), float16
    farthest: float  # from the nearest centre
    lens: Lens | None = None  # without one, the worst of the five checks ranks all input
    cosines: tuple[float, float] = (-1.0, 1.0)  # the least that earns a label, and the usual one
    weights: np.ndarray | None = None  # (centres,); with them, `cosines` are limits of the match

    def __post_init__(self) -> None:
        check_finite("the least signs", self.least, (len(Signs._fields),))
        check_finite("the familiar centres", self.centres)
        if self.centres.ndim != 2 or not len(self.centres) or not 0 < self.farthest < 1e15:
            raise InputError("familiarity needs centres, and a finite distance from them")
        check_finite("the familiar matches", self.cosines, (2,))
        if self.cosines[1] - self.cosines[0] < 0.01:
            raise InputError("the usual match must exceed the least")
        if self.weights is not None:
            check_finite("the centres' weights", self.weights, (len(self.centres),))
        if self.lens and self.lens.mean.size != self.centres.shape[1]:
            raise InputError("the familiarity's lens does not match its centres")

    def __call__(self, signs: Signs | None, features: np.ndarray) -> tuple[float, str]:
        """A sample's familiarity, and the reason if it is low. Without signs, distance decides."""
        ratio, reason = lack(signs, Signs(*self.least)) if signs else (0.0, _DISTANT)
        distances = self._likeness.distances(features[None])
        ratio = max(ratio, float(distances[0]) / self.farthest)
        if self.lens is None:
            return 1 / (1 + ratio**4), reason
        cosines, (least, usual) = self._likeness.cosines(features[None]), self.cosines
        match = cosines if self.weights is None else matches(cosines, self.weights, distances)
        lead = (float(match.max()) - least) / (usual - least)
        odds_against = _USUAL_ODDS ** -max(lead, _LEAST_LEAD)
        if ratio > 1:
            return 1 / (1 + max(ratio**4, odds_against)), reason
        return 1 / (1 + odds_against), _UNKNOWN

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self.centres, self.lens)


def _is_chance(focus: Focus, sample: Recording) -> bool:
    """Whether nothing stands out but chance clumps, which a focus would magnify into blobs."""
    return _structure(sample) < _CHANCE or not focus.gaze.foreground(sample)


def _structure(sample: Recording) -> float:
    """The coherence of all events on the sensor, in standard errors. Hot pixels are capped."""
    cell = -(-max(sample.width, sample.height) // _CELLS)
    rows, columns = -(-sample.height // cell), -(-sample.width // cell)
    cells = sample.y.astype(np.int32) // cell * columns + sample.x // cell
    counts = np.bincount(cells, minlength=rows * columns)
    picture = np.minimum(counts, 2 * np.quantile(counts, 0.9) + 4).reshape(1, rows, columns)
    return _coherence(picture) * math.sqrt(2 * rows * columns)


@njit(cache=True, nogil=True)
def _pictures(neurons: np.ndarray, rows: int, columns: int, channels: int) -> np.ndarray:
    """Spike counts, shape (parts, rows, columns); each part has as many spikes."""
    counts = np.zeros((_PARTS, rows * columns))
    for part in range(_PARTS):
        for neuron in neurons[part * len(neurons) // _PARTS : (part + 1) * len(neurons) // _PARTS]:
            counts[part, neuron // channels] += 1
    return counts.reshape(_PARTS, rows, columns)


@njit(cache=True, nogil=True)
def _coherence(pictures: np.ndarray) -> float:
    """Within the box that holds the spikes: the edge of a patch of noise is no object."""
    rows, columns = np.nonzero(pictures.sum(0))
    if not len(rows):
        return 0.0
    roots = np.sqrt(pictures[:, rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])
    roots -= roots.mean()
    variance = (roots**2).mean()
    if min(roots.shape[1:]) < 2 or variance < 1e-12:
        return 0.0
    down = (roots[:, 1:] * roots[:, :-1]).mean()
    across = (roots[:, :, 1:] * roots[:, :, :-1]).mean()
    return (down + across) / (2 * variance)


@njit(cache=True, nogil=True)
def _spread(pictures: np.ndarray) -> float:
    picture = pictures.sum(0)
    return math.hypot(_middle_half(picture.sum(0)), _middle_half(picture.sum(1)))


@njit(cache=True, nogil=True)
def _middle_half(counts: np.ndarray) -> float:
    """The interquartile range of a histogram, in bins."""
    low, high, before, width = 0.25 * counts.sum(), 0.75 * counts.sum(), 0.0, 0.0
    for count in counts:
        if count:
            width += max(min(before + count, high) - max(before, low), 0) / count
        elif low < before < high:
            width += 1
        before += count
    return width
