"""From a sensor's pixels to a graph's Input."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spinnhmax.model.encoder import LONGEST_RUN
from spinnhmax.model.frames import Frames
from spinnhmax.nir.circuit import selection
from spinnhmax.nir.graph import GraphError
from spinnhmax.nir.linear import Shape
from spinnhmax.nir.semantics import Semantics

CHANNELS = {
    "off-on": (0, 1),
    "on-off": (1, 0),
    "signed": (0, 1),
    "merged": (0, 0),
    "on": (-1, 0),
    "off": (0, -1),
}
"""The input layer's channel for OFF and for ON events; -1 leaves them out."""


@dataclass(frozen=True)
class Camera:
    """What is known of the recordings. Without a sample, that may be nothing."""

    sensor: tuple[int, int] | None = None  # width, height
    sensor_known: bool = True  # False if the size is only that of the events seen
    polarity: bool = True
    window_us: int = 300_000
    longest_us: int = 10_000_000


def framing(
    tensor: Shape, semantics: Semantics, camera: Camera, parts: int = 1
) -> tuple[Frames, sparse.csr_array]:
    """The encoder, with `parts` ticks a frame, and the matrix from its spikes to the tensor."""
    planes = 2 if semantics.polarity in ("off-on", "on-off") else 1
    rows, columns = _picture(tensor, planes, semantics, camera)
    y_first = semantics.axes in ("pyx", "yxp")
    size = (columns, rows) if y_first else (rows, columns)
    width, height = camera.sensor or size
    if not camera.sensor_known:
        width, height = _likely_side(width, size[0]), _likely_side(height, size[1])
    channels = CHANNELS[semantics.polarity]
    depth = max(channels) + 1
    strides = (depth, columns * depth) if y_first else (columns * depth, depth)
    tick_us = frame_us(semantics) // parts
    frames = Frames(
        sensor=(width, height),
        shape=(rows, columns, depth),
        by_x=_axis(width, size[0], semantics, "x") * strides[0],
        by_y=_axis(height, size[1], semantics, "y") * strides[1],
        channels=channels,
        binary=semantics.frames == "binary",
        tick_us=tick_us,
        frame_ticks=parts,
        window_us=min(camera.window_us, LONGEST_RUN * tick_us),
        longest_us=min(camera.longest_us, LONGEST_RUN * tick_us),
        sensor_known=camera.sensor_known,
    )
    places = np.arange(planes * rows * columns)
    if semantics.axes.startswith("p"):
        places = places.reshape(planes, -1).T.ravel()
    wiring = selection(places)
    if semantics.polarity == "signed":
        wiring = sparse.kron(wiring, [[-1], [1]], format="csr")
    return frames, wiring


def _likely_side(reached: int, cells: int) -> int:
    """Events seldom reach a sensor's edge. Its side is likely a whole number of the input's."""
    whole = -(-reached // cells) * cells
    return whole if reached <= cells or whole <= 1.15 * reached else reached


def frame_us(semantics: Semantics) -> int:
    return round(semantics.frame_ms * 1000)


def _picture(tensor: Shape, planes: int, semantics: Semantics, camera: Camera) -> tuple[int, int]:
    """The tensor's two axes of space, in its own order."""
    pixels, spare = divmod(math.prod(tensor), planes)
    if len(tensor) == 3 and tensor[:2] != (1, 1):  # Rockpool leaves those before a flat input
        first = semantics.axes.startswith("p")
        if tensor[0 if first else 2] == planes:
            return (tensor[1], tensor[2]) if first else (tensor[0], tensor[1])
    elif len(tensor) == 2 and planes == 1 and tensor[0] > 2:
        return tensor[0], tensor[1]
    elif not spare:
        width, height = camera.sensor or (1, 1)
        side = math.isqrt(pixels)
        rows = max(round(math.sqrt(pixels * height / width)), 1) if height > 1 else 1
        if camera.sensor is None or pixels % rows:
            rows = side if side * side == pixels else int(camera.sensor is None)
        if rows:
            y_first = semantics.axes in ("pyx", "yxp")
            return (rows, pixels // rows) if y_first else (pixels // rows, rows)
    sensor = "any" if camera.sensor is None else "a {} x {}".format(*camera.sensor)
    raise GraphError(
        f"its Input, of shape {tensor}, is no picture of {sensor} sensor with the polarity "
        f"{semantics.polarity} and the axes {semantics.axes}. Check --polarity and --axes, and "
        "that the network was trained on events of this camera."
    )


def _axis(pixels: int, cells: int, semantics: Semantics, name: str) -> np.ndarray:
    """The input's place for each pixel along one axis; negative if it has none."""
    pixel = np.arange(pixels)[:: -1 if name in semantics.flip else 1]
    if semantics.resize == "scale":
        return pixel * cells // pixels
    cell = pixel - ((pixels - cells) // 2 if semantics.resize == "centre" else 0)
    return np.where(cell < cells, cell, -1)
