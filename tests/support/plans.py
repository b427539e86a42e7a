"""Odd plans for the networks of `networks`."""

import numpy as np
from networks import random_neuron

from spinnhmax.lowering.lower import flat_plan
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.network import Convolution, Layer, Network


def grids(layer, tile, convolution=False, corner=(0, 0)):
    """A 2-D part a channel, padded at the corner and then up to whole tiles."""
    parts = []
    for channel in np.moveaxis(np.arange(layer.size).reshape(layer.shape), 2, 0):
        edges = [(c, -(n + c) % t) for c, n, t in zip(corner, channel.shape, tile, strict=True)]
        padded = np.pad(channel, edges, constant_values=-1)
        parts.append(Part(layer.name, padded, tile, convolution))
    return parts


def random_plan(network, seed):
    """Shuffled, padded and 2-D parts, some with synapse cores. Many layers get fewer parts each."""
    rng, parts, crowded = np.random.default_rng(seed), [], len(network.layers) > 4
    for layer, whole in zip(network.layers, flat_plan(network).parts, strict=True):
        if rng.random() < 0.4 and not (crowded and layer.shape[2] > 2):
            parts += grids(layer, (int(rng.integers(6, 10)), int(rng.integers(7, 12))))
            continue
        shuffled = rng.permutation(np.append(np.arange(layer.size), [-1, -1]))
        for piece in np.array_split(shuffled, 1 if crowded else 2):
            share = min(whole.per_core[0], int(rng.integers(60, 200)))
            split = int(rng.integers(0, 3)) * (not (layer.neuron and layer.neuron.floor))
            parts.append(Part(layer.name, piece, (share,), synapse_cores=split))
    return Plan(tuple(parts), slowdown=round(2 / network.tick_ms))


def convolutional(seed):
    """Two layers on convolution cores, with even, oblong and lopsided kernels, and its plan."""
    rng = np.random.default_rng(seed)
    network = Network((Layer("input", (9, 12, 2)),))
    for name, window, padding, delay in ("a", (4, 2), 1, 3), ("b", (3, 5), 0, 1):
        pre, neuron = network.input, random_neuron(rng, "IF_curr_exp")
        kernel = rng.normal(0.12, 0.25, (*window, 2, 2))
        kernel[0, :, 0, 0] = kernel[:, :, 1, 1] = 0
        shape = (*(np.array(pre.shape[:2]) + 2 * padding - window + 1).tolist(), 2)
        layer = Layer(name, shape, neuron, neuron.v_rest + rng.uniform(0.4, 0.8, shape))
        network = network.add(layer, Convolution(pre.name, name, kernel, 1, padding, delay))
    parts = (
        *grids(network["input"], (5, 7), corner=(1, 0)),
        *grids(network["a"], (4, 7), True),
        *grids(network["b"], (7, 6), True, corner=(0, 2)),
    )
    return network, Plan(parts, slowdown=2)
