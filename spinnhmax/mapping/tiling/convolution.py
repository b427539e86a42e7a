"""Convolution cores: one channel a population, a shared kernel, and nearly 700 neurons a core."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Convolution, Layer

_FEWEST_NEURONS = 128
"""Smaller tiles gain nothing over lists."""


class Kernel(NamedTuple):
    source: int  # the input's channel
    weights: np.ndarray
    padding: np.ndarray  # rows and columns


def square_kernel(kernel: np.ndarray, offset: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The smallest odd square that holds a 2-D kernel's weights, and its padding.

    `offset` is the padding before, for both axes or each. The firmware's cannot be negative.
    """
    taps = np.argwhere(kernel) if kernel.any() else np.zeros((1, 2), int)
    first = np.minimum(taps.min(axis=0), offset)
    square = np.zeros((int((taps - first).max() + 1) | 1,) * 2, kernel.dtype)
    square[tuple((taps - first).T)] = kernel[tuple(taps.T)]
    return square, offset - first


def kernels(wiring: Wiring, name: str, channel: int) -> list[Kernel]:
    """The kernels onto one channel of a layer."""
    return [
        Kernel(source, *square_kernel(link.weights[:, :, source, channel], link.padding))
        for link in wiring.links(name)
        if isinstance(link, Convolution)
        for source in np.flatnonzero(link.weights[..., channel].any(axis=(0, 1))).tolist()
    ]


def convolvable(wiring: Wiring, layer: Layer) -> bool:
    """Whether convolution cores can hold this layer, and would be full enough to be worth it."""
    network = wiring.network
    links = network.incoming(layer.name)
    return (
        wiring.convolution_cores
        and layer.neuron is not None
        and layer.neuron.cell == "IF_curr_exp"
        and layer.size >= _FEWEST_NEURONS * layer.shape[2]
        and {link.pre for link in links} == {network.input.name}
        and all(isinstance(link, Convolution) and link.stride == 1 for link in links)
        and all(link.weights.any(axis=(0, 1, 2)).all() for link in wiring.links(layer.name))
    )


def _channel_map(layer: Layer, channel: int, tile: tuple[int, ...]) -> np.ndarray:
    """One channel's neurons, padded below and to the right to a whole number of tiles."""
    numbers = np.arange(channel, layer.size, layer.shape[2]).reshape(layer.shape[:2])
    extra = [(0, -side % length) for side, length in zip(numbers.shape, tile, strict=True)]
    return np.pad(numbers, extra, constant_values=-1)


def source_parts(layer: Layer) -> list[Part]:
    """The input as convolution cores need it: one grid a channel."""
    shape = layer.shape[:2]
    return [Part(layer.name, _channel_map(layer, c, shape), shape) for c in range(layer.shape[2])]


def memory_counts(found: list[Kernel], neurons: int, delay: int, buffer: int) -> dict[str, float]:
    sources = len({kernel.source for kernel in found})
    weights = sum(kernel.weights.size for kernel in found)
    return costs.memory_counts(neurons, delay, buffer, sources, len(found), weights)


def tilings(wiring: Wiring, layer: Layer, channel: int, buffer: int) -> list[Part]:
    """For each number of cores on which a channel boots, its best tiling; fewest cores first."""
    found, delay = kernels(wiring, layer.name, channel), wiring.delay(layer.name)
    height, width, _ = layer.shape
    rows, columns = ({math.ceil(side / n) for n in range(1, side + 1)} for side in (height, width))
    best: dict[int, tuple[int, int]] = {}
    shapes = [(tall, wide) for tall in rows for wide in columns if tall * wide >= _FEWEST_NEURONS]
    for tall, wide in sorted(shapes, key=lambda tile: math.prod(tile) + 2 * sum(tile)):
        if tall * wide <= costs.neurons_within_delay(delay):
            counts = memory_counts(found, tall * wide, delay, buffer)
            if costs.dtcm(costs.CONVOLUTION, counts) <= costs.DTCM_LIMIT:
                best.setdefault(math.ceil(height / tall) * math.ceil(width / wide), (tall, wide))
    return [
        Part(layer.name, _channel_map(layer, channel, tile), tile, True, spike_buffer=buffer)
        for _, tile in sorted(best.items())
    ]


def spike_counts(wiring: Wiring, part: Part) -> dict[str, csr_array]:
    """What one spike of each neuron makes each of a part's cores do, shapes (neurons, cores).

    For each `kernel` the firmware visits every `line`, every `tap` of the lines that fall on its
    tile, and looks up the weight of those `inside` the tile; a `synapse` is one that is not zero.
    """
    source = wiring.network.input
    names = "kernel", "line", "tap", "inside", "synapse"
    counts = {name: np.zeros((*source.shape, part.cores), np.float32) for name in names}
    for channel, weights, padding in kernels(wiring, part.layer, int(part.neurons[0, 0])):
        # Whether a source's kernel row (or column) falls on a tile: (sources, tiles, side).
        on_row, on_column = (
            (np.arange(length)[:, None, None] + pad - np.arange(len(weights))) // tile
            == np.arange(extent // tile)[:, None]
            for length, pad, tile, extent in zip(
                source.shape[:2], padding, part.per_core, part.neurons.shape, strict=True
            )
        )
        for name, columns, mask in (
            ("tap", np.ones_like(on_column), np.ones(weights.shape)),
            ("inside", on_column, np.ones(weights.shape)),
            ("synapse", on_column, 1.0 * (weights != 0)),
        ):
            found = np.tensordot(on_row @ mask, columns, (2, 2))
            counts[name][:, :, channel] += found.swapaxes(1, 2).reshape(*source.shape[:2], -1)
        counts["kernel"][:, :, channel] += 1
        counts["line"][:, :, channel] += len(weights)
    matrices = {name: csr_array(array.reshape(source.size, -1)) for name, array in counts.items()}
    for matrix in matrices.values():
        matrix.resize(wiring.size, part.cores)
    return matrices
