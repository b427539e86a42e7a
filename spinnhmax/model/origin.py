"""What a model remembers of its training data."""

import zlib
from dataclasses import dataclass

import numpy as np

from spinnhmax.events.how_read import HowRead
from spinnhmax.events.recording import Recording
from spinnhmax.model.parts import check_finite, check_whole

FEWEST_EVENTS = 10
"""Two samples with fewer events can be the same by chance."""


def fingerprint(sample: Recording) -> int:
    """63 bits that depend on a sample's events alone, and not on its name, format or clock."""
    times = sample.t - sample.t[:1]
    pixels = sample.x.astype(np.uint32) << 16 | sample.y
    return zlib.crc32(times.astype("<i8").data) << 31 ^ zlib.crc32(pixels.astype("<u4").data)


@dataclass(frozen=True, eq=False)
class Origin:
    """How the training recordings were read, which they were, and how much of them was used."""

    like: tuple[HowRead, ...]
    fingerprints: np.ndarray  # sorted
    in_view: float  # the share of the events that lay in view
    became_spikes: float  # the share that became input spikes

    def __post_init__(self) -> None:
        check_whole("the fingerprints", self.fingerprints, 0, 2**63 - 1)
        check_finite("the shares of events", [self.in_view, self.became_spikes], (2,))

    def holds(self, sample: Recording) -> bool:
        """Whether the model was trained on these very events."""
        if sample.n_events < FEWEST_EVENTS:
            return False
        mark = fingerprint(sample)
        return mark in self.fingerprints[self.fingerprints.searchsorted(mark) :][:1]
