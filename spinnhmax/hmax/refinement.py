"""Refining S2's prototypes with labels, by gradient descent through a rate model of S2 and C2.

The model keeps what limits the spiking network: its counts are small, whole and noisy, and S2 may
fire only so often in all. Prototypes therefore learn to spend spikes where they tell classes apart.
"""

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from spinnhmax.hmax.s2 import prune
from spinnhmax.progress import track
from spinnhmax.training.optimiser import Adam

_BATCH = 50
_DEAD_ZONE = 0.5  # drive, in thresholds, that the leak takes from each count
_NOISE = 0.5  # spikes
_DROPOUT = 0.3
_LOGIT_SCALE = 12.0
_RATE = 0.02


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
    bins, number = counts.shape[1], len(prototypes)
    views = sliding_window_view(counts, (1, 1, patch, patch, counts.shape[-1]))
    budget = spikes * counts[:1000].sum(dtype=np.float64) / len(counts[:1000])
    weights, gain, price = prototypes.copy(), 0.3, 0.0
    readout = np.zeros((bins * len(cells) * number, labels.max() + 1), np.float32)
    adam, readout_adam = Adam(weights, memory=100), Adam(readout, memory=100)
    for step in track(range(steps), "Refining the prototypes", steps):
        batch = rng.integers(len(counts), size=_BATCH)
        patches = views[batch].astype(np.float32).reshape(-1, weights.shape[1])
        kept = prune(weights, max(density, 1 - 2 * step / steps * (1 - density)))
        drive = (patches @ (gain * kept).T).reshape(_BATCH * bins, -1, number)
        best, winners = _pool(drive, cells)

        fired = np.maximum(best - _DEAD_ZONE + _NOISE * rng.standard_normal(best.shape, "f"), 0)
        roots = np.sqrt(fired + 0.25).reshape(_BATCH, -1)
        length = np.linalg.norm(roots - 0.5, axis=1, keepdims=True) + 1e-3
        features = (roots - 0.5) / length
        mask = (rng.random(features.shape, "f") > _DROPOUT) * np.float32(_LOGIT_SCALE)
        error = softmax((features * mask) @ readout, axis=1)
        error[np.arange(_BATCH), labels[batch]] -= 1
        back = (error @ readout.T) * mask
        back = (back - features * (back * features).sum(1, keepdims=True)) / (2 * length * roots)
        gradient = _gather(patches, winners, back.reshape(best.shape) * (fired > 0), drive.shape[1])

        # The price of a spike is what the loss would gain from one more, at a higher gain.
        excess = drive.reshape(-1, number)[::5] - _DEAD_ZONE
        cost = (excess > 0).T.astype(np.float32) @ patches[::5]
        price += 0.02 * (-np.vdot(gradient, kept) / max(np.vdot(cost, kept), 1) - price)
        used = 5 * np.maximum(excess, 0).sum() / _BATCH
        gain *= float(np.clip(budget / (used + 1), 0.5, 2)) ** max(0.05, 1 / (step + 1))

        rate = _RATE * float(np.cos(np.pi / 2 * step / steps)) ** 2
        readout -= rate * (readout_adam.direction((features * mask).T @ error) + 0.05 * readout)
        direction = adam.direction(gradient + max(price, 0) * cost)
        weights -= rate * 4 / weights.shape[1] ** 0.5 * direction
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return prune(weights, density)


@njit(cache=True)
def _pool(drive: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest drive in each cell and its position, both (maps, cells, prototypes)."""
    best = np.full((len(drive), len(cells), drive.shape[2]), -np.inf, np.float32)
    winners = np.zeros(best.shape, np.int32)
    for n in range(len(drive)):
        for cell in range(len(cells)):
            top, where = best[n, cell], winners[n, cell]
            for position in cells[cell]:
                values = drive[n, position]
                for k in range(len(values)):
                    where[k] = position if values[k] > top[k] else where[k]
                    top[k] = max(values[k], top[k])
    return best, winners


@njit(cache=True, fastmath=True)
def _gather(
    patches: np.ndarray, winners: np.ndarray, back: np.ndarray, positions: int
) -> np.ndarray:
    """The gradient for each prototype: only the patches that won a cell have a say."""
    gradient = np.zeros((winners.shape[2], patches.shape[1]), np.float32)
    for n, cell, k in np.ndindex(winners.shape):
        factor, row = back[n, cell, k], n * positions + winners[n, cell, k]
        if factor != 0:
            for i in range(patches.shape[1]):
                gradient[k, i] += factor * patches[np.uint64(row), i]
    return gradient
