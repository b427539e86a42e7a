"""The spikes of one layer during one recording."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spinnhmax.errors import InputError
from spinnhmax.network.layers import MAX_NEURONS
from spinnhmax.network.values import whole

MAX_TICKS = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Spikes:
    """Spikes sorted by tick, then by neuron. Only an input can fire more than once on a tick.

    `tick` and `neuron` are int32 arrays. `size` is the layer's number of neurons and `duration`
    the number of ticks simulated. If a run was asked for this layer's `voltages`, they are the mV
    after each tick, shape (duration, size). On a tick that fires, that is always `v_reset`.

    >>> spikes = Spikes.of(tick=[3, 0, 3], neuron=[1, 2, 1], size=3, duration=4, repeats=True)
    >>> spikes.tick.tolist(), spikes.counts().tolist()
    ([0, 3, 3], [[0, 2, 1]])
    """

    tick: np.ndarray
    neuron: np.ndarray
    size: int
    duration: int
    voltages: np.ndarray | None = None

    @classmethod
    def of(
        cls, tick: ArrayLike, neuron: ArrayLike, size: int, duration: int, repeats: bool = False
    ) -> "Spikes":
        """Sort spikes, leave out those outside the duration, and merge repeats unless `repeats`."""
        size = int(whole(size, "the size of a layer", 1, MAX_NEURONS))
        duration = int(whole(duration, "a duration in ticks", 0, MAX_TICKS))
        ticks = whole(tick, "the ticks of spikes", -(2**62), 2**62)
        neurons = whole(neuron, f"neuron numbers in a layer of {size}", 0, size - 1)
        if ticks.ndim and neurons.ndim and ticks.shape != neurons.shape:
            raise InputError(f"{ticks.size} ticks do not pair with {neurons.size} neurons")
        keys = np.ravel(ticks.astype(np.int64).clip(-1, duration) * size + neurons)
        keys = np.sort(keys[(keys >= 0) & (keys < duration * size)])
        if not repeats:
            keys = keys[np.diff(keys, prepend=-1) > 0]
        ticks, neurons = np.divmod(keys, size)
        return cls(ticks.astype(np.int32), neurons.astype(np.int32), size, duration)

    def __len__(self) -> int:
        return len(self.tick)

    def counts(self, bins: int = 1) -> np.ndarray:
        """Spikes a neuron in equal parts of the duration, shape (bins, size)."""
        part = self.tick.astype(np.int64) * bins // self.duration
        counts = np.bincount(part * self.size + self.neuron, minlength=bins * self.size)
        return counts.reshape(bins, self.size)

    def differences(self, other: "Spikes") -> int:
        """The number of spikes that only one of the two has, repeats included."""
        keys = np.concatenate([s.tick.astype(np.int64) * s.size + s.neuron for s in (self, other)])
        signs = np.repeat([1, -1], [len(self), len(other)])
        _, place = np.unique(keys, return_inverse=True)
        return int(np.abs(np.bincount(place, signs)).sum())


Activity = dict[str, Spikes]
"""Spikes by layer name."""

Stimulus = Spikes | Mapping[str, Spikes] | int
"""What a run is given: one input's spikes, several by name, or with none a duration in ticks."""
