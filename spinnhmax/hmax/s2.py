"""S2: neurons tuned to prototypes, which are patches of C1 activity seen in training."""

from collections.abc import Sequence

import numpy as np

from spinnhmax.hmax.pooling import Pool
from spinnhmax.network import Convolution, Network, Neuron, Spikes
from spinnhmax.training.calibration import calibrate
from spinnhmax.training.layers import trained_layer

_PATCHES_A_PROTOTYPE = 100
_MOST_MAPS = 3000
USUAL_GAIN = 0.3


def _tuned(patches: np.ndarray) -> np.ndarray:
    """Weights that answer to a patch's pattern and not to its overall activity."""
    centred = patches - patches.mean(-1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-6)


def sample_prototypes(
    counts: np.ndarray, patch: int, number: int, rng: np.random.Generator
) -> np.ndarray:
    """Patches around randomly drawn C1 spikes, shape (number, patch * patch * features).

    `counts` is C1's activity, shape (..., height, width, features).
    """
    maps = counts.reshape(-1, *counts.shape[-3:])[:_MOST_MAPS]
    activity = maps.sum(-1, dtype=np.float64)
    drawn = rng.choice(activity.size, number, p=activity.ravel() / activity.sum())
    which, *centre = np.unravel_index(drawn, activity.shape)
    top, left = (
        np.clip(at - patch // 2, 0, side - patch)
        for at, side in zip(centre, maps.shape[1:3], strict=True)
    )
    patches = [
        maps[m, y : y + patch, x : x + patch] for m, y, x in zip(which, top, left, strict=True)
    ]
    return _tuned(np.reshape(patches, (number, -1)).astype(np.float32))


def cluster_prototypes(
    counts: np.ndarray, patch: int, number: int, rng: np.random.Generator
) -> np.ndarray:
    """The k-means centres of many sampled patches."""
    from sklearn.cluster import MiniBatchKMeans

    patches = sample_prototypes(counts, patch, number * _PATCHES_A_PROTOTYPE, rng)
    means = MiniBatchKMeans(number, init="random", n_init=1, random_state=int(rng.integers(2**31)))
    return _tuned(means.fit(patches).cluster_centers_)


def prune(prototypes: np.ndarray, density: float) -> np.ndarray:
    """Keep that share of the weights, the strongest."""
    return prototypes * (abs(prototypes) >= np.quantile(abs(prototypes), 1 - density))


def add_s2(
    network: Network,
    prototypes: np.ndarray,
    patch: int,
    neuron: Neuron,
    sample: Sequence[Spikes] | None,
    spikes: float,
) -> Network:
    """Add S2, which fires `spikes` for each spike of C1 in `sample`, if there is one."""
    height, width, features = Pool(patch, 1).shape(network["c1"].shape)
    kernel = prototypes.T.reshape(patch, patch, features, -1)
    layer = trained_layer("s2", (height, width, len(prototypes)), neuron)

    def scaled(gain: float) -> Network:
        return network.add(layer, Convolution("c1", "s2", (gain * kernel).astype(np.float32)))

    if not sample:
        return scaled(USUAL_GAIN)
    wanted = spikes * sum(map(len, sample))
    gain, _ = calibrate(lambda gain: scaled(gain).between("c1"), sample, wanted, USUAL_GAIN)
    return scaled(gain)
