"""Dense connections as rows: a source has a weight for every target, in 4, 8 or 16 bits.

A large reservoir's weights are small, and reading them from memory is most of its work. A row is
cut into stretches of `STRETCH` targets, whose sums stay in registers while all of a tick's rows
are added. A stretch is 16-bit words. With 4 bits, word i has the weights of target i of each of
its four pieces, the first lowest; with 8 bits, of two pieces.
"""

from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast.caching import compiled
from spinnhmax.backends.fast.lanes import PIECE
from spinnhmax.backends.fast.tables import STRETCH


class Rows(NamedTuple):
    """The rows of the sources that have one, end to end."""

    words: np.ndarray  # int16
    bits: int


def of_synapses(
    starts: np.ndarray, targets: np.ndarray, weights: np.ndarray, used: np.ndarray, size: int
) -> Rows | None:
    """Rows onto `size` targets for the sources that are `used`; None if a synapse is doubled."""
    most = weights.max() if weights.min() >= 0 else np.inf
    bits = 4 if most < 2**4 else 8 if most < 2**8 else 16
    length = -(-size // STRETCH) * STRETCH * bits // 16
    words = np.zeros((np.count_nonzero(used), length), np.int16)
    row = used.cumsum() - used
    if not _fill(words, row, bits, starts, targets, weights):
        return None
    return Rows(words.ravel(), bits)


@compiled()
def _fill(
    words: np.ndarray,
    row: np.ndarray,
    bits: int,
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> bool:
    for source in range(len(row)):
        for synapse in range(starts[source], starts[source + 1]):
            if weights[synapse] == 0:
                continue
            piece, lane = divmod(targets[synapse], PIECE)
            vector, shift = divmod(piece * bits, 16)
            word = words[row[source], vector * PIECE + lane]
            if word >> shift & (1 << bits) - 1:
                return False
            words[row[source], vector * PIECE + lane] = word | weights[synapse] << shift
    return True
