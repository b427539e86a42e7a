"""The flat arrays through which Python and the kernel describe a network and its state."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from spinnhmax.backends.fast.lanes import PIECE
from spinnhmax.network.firmware import Numbers

GIVEN, POISSON, DELTA, CURRENT, CONDUCTANCE, FLOORED = range(6)
"""The kinds of layer."""
CELLS = {
    "IF_curr_delta": DELTA,
    "IF_curr_exp": CURRENT,
    "IF_cond_exp": CONDUCTANCE,
    "IF_trunc_delta": FLOORED,
}

PARAMETERS = Numbers._fields[: Numbers._fields.index("v")]
LEAK, RESISTANCE, INPUT_SCALE, DECAY_EXC, DECAY_INH, INTAKE_EXC, INTAKE_INH = range(7)
REFRACTORY, THRESHOLD, V_REST, V_RESET, I_OFFSET, E_EXC, E_INH = range(7, len(PARAMETERS))

VOLTAGE, WAIT, EXC, INH, SEEN_EXC, SEEN_INH = range(ROWS := 6)
"""The rows of `State.neurons`: the voltage, the refractory ticks left, the synaptic currents for
the next tick, and those of the last tick."""

LAYER = np.dtype(
    [
        ("kind", np.int64),
        ("size", np.int64),
        ("padded", np.int64),  # the size, with spare lanes up to a whole number of stretches
        ("first", np.int64),  # where it starts in a row of State.neurons
        ("ring", np.int64),  # where it starts in State.sums; for POISSON, in State.counts
        ("slots", np.int64),  # the ticks that its ring holds
        ("links", np.int64, 2),  # the range of its incoming links
        ("block", np.int64),  # its first in State.blocks
        ("shift", np.int64),
        ("plain", np.int64),  # whether the quick update applies
        ("signed", np.int64),  # whether both receptors share the first one's sums
        ("seen", np.int64),  # whether the SEEN rows are wanted
        ("rests", np.int64),  # whether a neuron can be refractory
        ("parameter", np.int64, len(PARAMETERS)),  # where each starts in Program.parameters
        ("varies", np.int64, len(PARAMETERS)),  # -1, or 0 if all neurons share one vector
        ("steps", np.int64, 2),  # this and the next are ranges of Program.poisson
        ("window", np.int64, 2),
        ("most", np.int64),
        ("seed", np.int64),
    ]
)
"""A ring of sums has shape (slots, 2 receptors, padded), and one of counts (slots, padded)."""

PIECES, ROWS_OF_WEIGHTS, SCATTERED, PAIRED = range(4)
"""How a link's synapses are laid out.

`pieces` and `rows` describe the first two. SCATTERED lists each synapse's place in the ring, so
each can have its own delay. PAIRED joins a Poisson input to the neuron of the same number.
"""

LINK = np.dtype(
    [
        ("pre", np.int64),
        ("delay", np.int64),  # the shortest
        ("form", np.int64),
        ("bits", np.int64),  # of a weight
        ("receptor", np.int64),  # where its sums start in a slot
        ("firsts", np.int64),  # where it starts in Program.firsts
        ("pixels", np.int64),  # and in Program.pixels
        ("per_source", np.float64),  # pixels; multiplying by it is quicker than dividing
        ("weights", np.int64),  # in Program.weights, or for PIECES of 8 bits in narrow_weights
        ("places", np.int64),  # in Program.places
    ]
)

PIXEL = np.dtype([("shift", np.int32), ("origin", np.int32)])
"""Source i of a pixel has the pieces of entry i + shift, whose places count from `origin`."""

STRETCH = 4 * PIECE
"""The targets of a row that are added at a time."""

BLOCK = 1024
"""The neurons whose vectors have a bit each in one integer."""
BLOCK_STATE = np.dtype([("busy", np.int64), ("moving", np.int64)])
"""A block's busy vectors, and whether any of its voltages may still change with no input."""

QUEUE = 1024
"""Pieces that are queued at a time, as two numbers each. One more source's must fit too."""


class Program(NamedTuple):
    """What does not change during a run."""

    layers: np.ndarray  # LAYER
    links: np.ndarray  # LINK
    firsts: np.ndarray  # uint32: entry i of a link has its pieces, rows or synapses [i] to [i + 1]
    pixels: np.ndarray  # PIXEL
    places: np.ndarray  # int32: places in a ring of sums; for a piece, then its first weight
    weights: np.ndarray  # int16
    narrow_weights: np.ndarray  # uint8
    parameters: np.ndarray  # int32
    poisson: np.ndarray  # uint32


class State(NamedTuple):
    """What a run changes. `sums` and `counts` follow from the spikes so far."""

    neurons: np.ndarray  # int32 (ROWS * row), flat
    sums: np.ndarray  # int16: the weights that have arrived for this tick and later ones
    marks: np.ndarray  # uint8: for each vector of `sums`, whether a weight has reached it
    blocks: np.ndarray  # BLOCK_STATE
    counts: np.ndarray  # uint8: the spikes of Poisson inputs on recent ticks
    highs: np.ndarray  # int32 (layers, 3, WIDTH), flat: the largest sum and currents so far
    queue: np.ndarray  # int32, for scratch like the next two
    fired: np.ndarray  # int32
    bits: np.ndarray  # uint32


class Pool:
    """Arrays end to end, each starting on a whole piece."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype, self.length = dtype, 0
        self._arrays: list[np.ndarray] = []

    def add(self, array: np.ndarray) -> int:
        """Append a flat array, and return where it starts."""
        start, gap = self.length, np.zeros(-len(array) % PIECE, self.dtype)
        self._arrays += [array.astype(self.dtype, copy=False), gap]
        self.length += len(array) + len(gap)
        return start

    def joined(self) -> np.ndarray:
        """All of them, and room for a vector that starts on the last element."""
        arrays = [*self._arrays, np.zeros(PIECE, self.dtype)]
        return np.concatenate(arrays, out=aligned(self.length + PIECE, self.dtype))


def aligned(size: int, dtype: DTypeLike) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    raw = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    array: np.ndarray = raw[-raw.ctypes.data % 64 :][: len(raw) - 64].view(dtype)
    return array
