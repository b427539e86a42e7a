"""Refining S2's prototypes with labels, by gradient descent through a rate model of S2 and C2.

The model keeps what limits the spiking network: its counts are small and noisy, and S2 may fire
only so often in all. Prototypes therefore learn to spend spikes where they tell classes apart.
A stand-in readout learns beside them, with the squared hinge of the SVM that will replace it.
"""

from collections.abc import Iterator

import numpy as np

from spinnhmax.hmax.rate_model import DEAD_ZONE, gradient_of, spikes_of, strongest
from spinnhmax.hmax.s2 import USUAL_GAIN, prune
from spinnhmax.progress import track
from spinnhmax.training.optimiser import Adam

BATCH = 50
_RATE = 0.02
_PROTOTYPE_RATE = 4
"""Times `_RATE`, as a share of a prototype's length."""
_DECAY, _BIAS_RATE = 0.05, 0.3
_NOISE = 0.2  # spikes
_DROPOUT = 0.1
_SMOOTHING = 0.02
"""The weight of one step in a running mean."""
_AUDITED = 3
"""Samples of a batch on which S2's spikes are counted."""


def refine(
    prototypes: np.ndarray,
    counts: np.ndarray,
    labels: np.ndarray,
    patch: int,
    cells: np.ndarray,
    spikes: float,
    density: float,
    steps: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Better prototypes of the same shape, of which a share `density` of weights is left.

    `counts` is C1's activity, (recordings, time bins, height, width, features); `cells` holds the
    S2 positions of each C2 cell, (cells, members); S2 fires `spikes` for each spike of C1.
    """
    bins = counts.shape[1]
    budget = _AUDITED * spikes * counts.sum(dtype=np.float64) / len(counts)
    weights, gain, price = prototypes.astype(np.float32), USUAL_GAIN, 0.0
    adam = Adam(weights, memory=100)
    readout = _StandIn(bins * len(cells) * len(weights), labels.max() + 1)
    batches = track(_batches(len(counts), steps, rng), "Refining the prototypes", steps)
    for step, batch in enumerate(batches):
        rate = _RATE * float(np.cos(np.pi / 2 * step / steps)) ** 2
        # Pruning sets in gradually, and is complete half way.
        kept = prune(weights, max(density, 1 - 2 * step / steps * (1 - density)))
        maps = counts[batch].astype(np.float32).reshape(-1, *counts.shape[2:])

        drive, winners = strongest(maps, gain * kept, patch, cells)
        fired = np.maximum(drive - DEAD_ZONE + _NOISE * rng.standard_normal(drive.shape, "f"), 0)
        back = readout.learn(fired.reshape(BATCH, -1), labels[batch], rate, rng)
        gradient = gradient_of(maps, winners, back.reshape(fired.shape) * (fired > 0), patch)

        # The price of a spike is what the loss would gain from one more, at a higher gain.
        used, cost = spikes_of(maps[: _AUDITED * bins], gain * kept, patch)
        price += _SMOOTHING * (-np.vdot(gradient, kept) / max(np.vdot(cost, kept), 1) - price)
        gain *= float(np.clip(budget / (used + 1), 0.5, 2)) ** max(0.05, 1 / (step + 1))

        direction = adam.direction(gradient + max(price, 0) * cost)
        weights -= rate * _PROTOTYPE_RATE / weights.shape[1] ** 0.5 * direction
        weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-6)
    return prune(weights, density)


def _batches(samples: int, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Every sample has its turn before any has another."""
    order = np.concatenate([rng.permutation(samples) for _ in range(steps * BATCH // samples + 1)])
    return iter(order[: steps * BATCH].reshape(steps, BATCH))


class _StandIn:
    """A linear readout of the counts' roots at unit length, one class against the rest."""

    def __init__(self, features: int, classes: int) -> None:
        self._weights = np.zeros((features, classes), np.float32)
        self._bias = np.full(classes, -1, np.float32)
        self._centre = np.zeros(features, np.float32)
        self._adam = Adam(self._weights, memory=100)
        self._steps = 0

    def learn(
        self, counts: np.ndarray, labels: np.ndarray, rate: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Take a step, and give the loss's gradient by the counts, (samples, features)."""
        roots = np.sqrt(counts + 0.25)  # a plain root would be infinitely steep at 0
        length = np.linalg.norm(roots - 0.5, axis=1, keepdims=True) + 1e-3
        features = (roots - 0.5) / length
        self._steps += 1
        self._centre += max(_SMOOTHING, 1 / self._steps) * (features.mean(0) - self._centre)
        present = rng.random(features.shape, "f") > _DROPOUT
        seen = (features - self._centre) * present

        signs = np.where(labels[:, None] == np.arange(len(self._bias)), 1, -1).astype(np.float32)
        error = -signs * np.maximum(1 - signs * (seen @ self._weights + self._bias), 0)
        back = (error @ self._weights.T) * present
        self._bias -= _BIAS_RATE * error.mean(0)
        self._weights -= rate * (self._adam.direction(seen.T @ error) + _DECAY * self._weights)
        return (back - features * (back * features).sum(1, keepdims=True)) / (2 * length * roots)
