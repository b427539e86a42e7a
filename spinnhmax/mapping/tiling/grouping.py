"""Groups a layer's tiles into parts, each of which becomes one population.

All tiles of a population have one size, so smaller ones are padded with neurons that never fire.
Few parts are better, since each pair needs a projection, which slows the toolchain. But padding
costs cycles, and every core stores a row for each neuron of a part that feeds it. So the widest
tile takes along those nearly as wide, up to a limit, and that is repeated with the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spinnhmax.mapping.cost.costs import NEURONS_A_CORE
from spinnhmax.mapping.plan import Part

_CORES_A_PART = 16
"""More would waste the SDRAM of the cores that they feed on empty rows."""
_MOST_PADDING = 12
"""Neurons a tile: 1% of a 1 ms tick. A layer of few tiles can afford more parts, and pads by 1."""


def likely_parts(neurons: int) -> int:
    """A generous guess for a layer that is not yet tiled, since each part takes memory to hear.

    There is at most a part for each step of padding, and two more for each full one's neurons.
    """
    widths = math.ceil(NEURONS_A_CORE / _MOST_PADDING) + 2
    return widths + 2 * neurons // (_CORES_A_PART * NEURONS_A_CORE)


def grouped(tiles: Sequence[np.ndarray], like: Part) -> list[Part]:
    """The parts that hold these tiles' neurons. Their layer and settings are those of `like`."""
    sizes = np.array([len(tile) for tile in tiles])
    padding = 1 if len(tiles) <= _CORES_A_PART else _MOST_PADDING
    parts, left = [], np.arange(len(tiles))
    while left.size:
        width = int(sizes[left].max())
        alike = sizes[left] >= width - padding
        members, left = left[alike], left[~alike]
        for some in np.array_split(members, math.ceil(len(members) / _CORES_A_PART)):
            neurons = np.full((len(some), width), -1)
            for row, number in zip(neurons, some, strict=True):
                row[: sizes[number]] = tiles[number]
            parts.append(replace(like, neurons=neurons.ravel(), per_core=(width,)))
    return parts
