"""Orders of a layer's neurons in which any run of them makes a compact tile.

Neighbours hear the same sources, so a compact tile fetches few rows and hears few cores. Which
shape is best depends on the kernels and on where the sensor is busy, so several orders are offered
and the cut tries them all.
"""

import numpy as np

from spinnhmax.network.layers import Shape

_BANDS = 2, 3, 5
"""Stripes suit a layer of 4 to 25 cores, on which a Hilbert curve's runs come out ragged."""
_CHANNEL_GROUPS = 1, 2, 4, 8
"""Channels that hear different sources, as in pooling, are cheaper apart."""


def hilbert(height: int, width: int) -> np.ndarray:
    """Positions, numbered by rows, along a Hilbert curve stretched over the rectangle."""
    side = 1 << (max(height, width) - 1).bit_length()
    y, x = np.indices((height, width)).reshape(2, -1)
    y, x = y * side // height, x * side // width
    distance = np.zeros_like(x)
    while side := side // 2:
        right, up = (x & side) > 0, (y & side) > 0
        distance += side * side * ((3 * right) ^ up)
        x, y = (np.where(right & ~up, ~axis, axis) for axis in (x, y))
        x, y = np.where(up, x, y), np.where(up, y, x)
    return np.argsort(distance, kind="stable")


def stripes(height: int, width: int, count: int) -> np.ndarray:
    """Positions along `count` bands of rows, column by column, turning at each band's end."""
    y, x = np.indices((height, width)).reshape(2, -1)
    band = y * count // height
    return np.lexsort((y, np.where(band % 2, -x, x), band))


def neuron_orders(shape: Shape) -> list[np.ndarray]:
    """Each curve over all channels at once, and over groups of channels, one after another."""
    height, width, channels = shape
    curves = [hilbert(height, width)]
    curves += [stripes(height, width, count) for count in _BANDS if count <= min(height, width)]
    orders = {}  # by their bytes, as small shapes give some orders twice
    for groups in sorted({min(count, channels) for count in (*_CHANNEL_GROUPS, channels)}):
        for curve in curves if groups == 1 else curves[:1]:
            runs = [
                (curve[:: (-1) ** number, None] * channels + group).ravel()
                for number, group in enumerate(np.array_split(np.arange(channels), groups))
            ]
            order = np.concatenate(runs)
            orders[order.tobytes()] = order
    return list(orders.values())
