"""A linear classifier on spike counts."""

from dataclasses import dataclass

import numpy as np

from spinnhmax.model.parts import check_finite, check_whole
from spinnhmax.network import Activity, Network


@dataclass(frozen=True, eq=False)
class Tap:
    """A layer that the readout counts: neuron by neuron, or the largest count of each group."""

    layer: str
    groups: np.ndarray | None = None  # (groups, members) of neuron numbers

    def counts(self, activity: Activity, bins: int) -> np.ndarray:
        """Shape (bins, neurons or groups)."""
        counts = activity[self.layer].counts(bins)
        return counts if self.groups is None else counts[:, self.groups].max(-1)


@dataclass(frozen=True, eq=False)
class Features:
    """Square roots of counts in equal parts of a recording, scaled to unit length.

    Each tap gets the same share of that length, however many spikes it has.
    """

    taps: tuple[Tap, ...]
    bins: int

    @property
    def layers(self) -> list[str]:
        return list(dict.fromkeys(tap.layer for tap in self.taps))

    def size(self, network: Network) -> int:
        sizes = (network[t.layer].size if t.groups is None else len(t.groups) for t in self.taps)
        return self.bins * sum(sizes)

    def __call__(self, activity: Activity) -> np.ndarray:
        counts = (tap.counts(activity, self.bins).ravel().astype(np.float32) for tap in self.taps)
        return np.sqrt(np.concatenate([c / (max(c.sum(), 1) * len(self.taps)) for c in counts]))


@dataclass(frozen=True, eq=False)
class Readout:
    """Class scores that are linear in the features."""

    features: Features
    weights: np.ndarray  # (classes, features)
    bias: np.ndarray  # (classes,)

    @property
    def layers(self) -> list[str]:
        return self.features.layers

    @property
    def n_weights(self) -> int:
        return int(np.count_nonzero(self.weights))

    def check(self, network: Network, n_classes: int) -> None:
        check_whole("time_bins", self.features.bins, 1, 64)
        for tap in self.features.taps:
            if tap.groups is not None:
                check_whole("the readout's neurons", tap.groups, 0, network[tap.layer].size - 1)
        shape = n_classes, self.features.size(network)
        check_finite("the readout's weights", self.weights, shape)
        check_finite("the readout's biases", self.bias, (n_classes,))

    def __call__(self, activity: Activity) -> np.ndarray:
        """One score a class; the largest wins."""
        return np.einsum("cf,f->c", self.weights, self.features(activity)) + self.bias
