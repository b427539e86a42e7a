"""S2 and C2 without time: a convolution of C1's counts and a max, and their gradients.

`maps` is float32, (maps, side, side, features), and `weights` is (prototypes, patch * patch *
features). Each map's patches are used while they are in the cache, and none are kept.
"""

import numpy as np
from numba import njit

DEAD_ZONE = 0.5
"""The drive, in thresholds, that a neuron's leak takes from each count."""


@njit(cache=True, nogil=True)
def strongest(
    maps: np.ndarray, weights: np.ndarray, patch: int, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The largest drive in each cell and its position, both (maps, cells, prototypes)."""
    best = np.full((len(maps), len(cells), len(weights)), -np.inf, np.float32)
    winners = np.zeros(best.shape, np.int32)
    columns = np.ascontiguousarray(weights.T)
    for n in range(len(maps)):
        drive = patches_of(maps[n], patch) @ columns
        for cell in range(len(cells)):
            top, where = best[n, cell], winners[n, cell]
            for position in cells[cell]:
                values = drive[position]
                for k in range(len(values)):
                    where[k] = position if values[k] > top[k] else where[k]
                    top[k] = max(values[k], top[k])
    return best, winners


@njit(cache=True, nogil=True, fastmath=True)
def gradient_of(maps: np.ndarray, winners: np.ndarray, back: np.ndarray, patch: int) -> np.ndarray:
    """By the weights, given the gradient `back` by each cell's drive. Only winners have a say."""
    gradient = np.zeros((winners.shape[2], patch * patch * maps.shape[3]), np.float32)
    for n in range(len(maps)):
        patches = patches_of(maps[n], patch)
        for k, own in enumerate(gradient):
            for cell in range(winners.shape[1]):
                factor, winner = back[n, cell, k], patches[winners[n, cell, k]]
                if factor != 0:
                    for i in range(len(own)):
                        own[i] += factor * winner[i]
    return gradient


def spikes_of(maps: np.ndarray, weights: np.ndarray, patch: int) -> tuple[float, np.ndarray]:
    """All of S2's spikes on these maps, and their gradient by the weights."""
    patches = np.concatenate([patches_of(one, patch) for one in maps])
    excess = patches @ weights.T - DEAD_ZONE
    return float(np.maximum(excess, 0).sum()), (excess > 0).T.astype(np.float32) @ patches


@njit(cache=True, nogil=True)
def patches_of(counts: np.ndarray, patch: int) -> np.ndarray:
    """One map's patches, shape (positions, patch * patch * features)."""
    side, _, features = counts.shape
    across, rows = side - patch + 1, counts.reshape(side, side * features)
    patches = np.empty((across, across, patch, patch * features), np.float32)
    for y, x, row in np.ndindex(across, across, patch):
        source, target = rows[y + row, x * features :], patches[y, x, row]
        for i in range(len(target)):
            target[i] = source[i]
    return patches.reshape(across * across, -1)
