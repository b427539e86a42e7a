"""Connections as pieces: a piece is one vector of weights, and the vector of sums that it joins.

A piece starts on a whole vector of targets and has zeros where there is no synapse. Adding one
then takes no mask and no branch, and never straddles two earlier stores, which stalls a processor.
"""

from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast.caching import compiled
from spinnhmax.backends.fast.lanes import PIECE
from spinnhmax.backends.fast.tables import PIXEL
from spinnhmax.network import Convolution


class Pieces(NamedTuple):
    """Pixels may share their pieces. Where nothing is shared, all sources are one pixel."""

    pixels: np.ndarray  # PIXEL
    counts: np.ndarray  # the pieces of each entry
    places: np.ndarray  # each piece's first target
    offsets: np.ndarray  # each piece's first weight
    weights: np.ndarray  # (vectors, PIECE)


class _Runs(NamedTuple):
    """Adjacent weights onto adjacent targets. The arrays have one entry for each run."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    length: np.ndarray


def of_convolution(
    link: Convolution, kernel: np.ndarray, pre: tuple[int, ...], post: tuple[int, ...]
) -> Pieces:
    """Sources that lie alike to the stride, the edges and the vectors share their pieces."""
    channels = pre[2]
    examples, kinds, origins = _kinds_of_pixel(link, pre, post)
    lines = _lines(kernel, stride=link.strides[1])
    runs = _runs(link, lines, *np.divmod(examples, pre[1]), post)
    runs = runs._replace(target=runs.target - origins[examples[runs.source // channels]])
    owners, places, offsets, weights = _cut(runs, lines.ravel())

    pixels = np.empty(len(kinds), PIXEL)
    pixels["shift"], pixels["origin"] = (kinds - np.arange(len(kinds))) * channels, origins
    counts = np.bincount(owners, minlength=len(examples) * channels)
    return Pieces(pixels, counts, places, offsets, weights)


def _kinds_of_pixel(
    link: Convolution, pre: tuple[int, ...], post: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One source pixel of each kind, and every pixel's kind and origin."""
    traits, corner = [], np.zeros(1, np.int64)
    for axis, position in enumerate(np.divmod(np.arange(pre[0] * pre[1]), pre[1])):
        reach = -(-link.weights.shape[axis] // link.strides[axis])
        last, phase = np.divmod(position + link.paddings[axis], link.strides[axis])
        traits += [phase, np.minimum(last, reach - 1), np.maximum(last, post[axis] - 1)]
        corner = corner * post[axis] + last
    corner *= post[2]
    levels = [trait - trait.min() for trait in (*traits, corner % PIECE)]
    keys = np.ravel_multi_index(levels, [level.max() + 1 for level in levels])
    _, examples, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return examples, kinds, corner - corner % PIECE


def _lines(kernel: np.ndarray, stride: int) -> np.ndarray:
    """What a source adds to one row of targets, shape (stride, channels, kernel rows, targets)."""
    rows, columns, inputs, outputs = kernel.shape
    reach = -(-columns // stride)
    # A source in column `phase` of one window is `stride` columns further into the one before.
    padded = np.pad(kernel, [(0, 0), (0, reach * stride - columns), (0, 0), (0, 0)])
    lines = padded.reshape(rows, reach, stride, inputs, outputs)[:, ::-1].transpose(2, 3, 0, 1, 4)
    return lines.reshape(stride, inputs, rows, reach * outputs)


def _runs(
    link: Convolution, lines: np.ndarray, y: np.ndarray, x: np.ndarray, post: tuple[int, ...]
) -> _Runs:
    """The lines of each channel of these pixels, without zeros at their ends or targets outside."""
    stride, inputs, rows, line = lines.shape
    used, row_length = lines != 0, post[1] * post[2]
    first_used = used.argmax(-1)
    last_used = np.where(used.any(-1), line - used[..., ::-1].argmax(-1), 0)

    pixel, channel, row = np.ogrid[: len(y), :inputs, :rows]
    target_y, miss = np.divmod(y[pixel] + link.paddings[0] - row, link.strides[0])
    last_x, phase = np.divmod(x[pixel] + link.paddings[1], stride)
    line_start = (last_x + 1) * post[2] - line
    start = np.maximum(first_used[phase, channel, row], -line_start)
    length = np.minimum(last_used[phase, channel, row], row_length - line_start) - start
    real = (miss == 0) & (target_y >= 0) & (target_y < post[0]) & (length > 0)
    runs = _Runs(
        source=pixel * inputs + channel,
        target=target_y * row_length + line_start + start,
        weight=((phase * inputs + channel) * rows + row) * line + start,
        length=length,
    )
    return _Runs._make(np.broadcast_to(column, real.shape)[real] for column in runs)


def _cut(runs: _Runs, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each piece's source, place and offset, and the vectors of weights, each kept once."""
    lead = runs.target % PIECE
    counts = -(-(lead + runs.length) // PIECE)
    run = np.repeat(np.arange(len(counts)), counts)
    into_run = (np.arange(len(run)) - (counts.cumsum() - counts)[run]) * PIECE - lead[run]

    low, high = np.maximum(-into_run, 0), np.minimum(runs.length[run] - into_run, PIECE)
    first, sizes = runs.weight[run] + into_run + low, (len(weights), PIECE, PIECE + 1)
    keys, vector = np.unique(np.ravel_multi_index((first, low, high), sizes), return_inverse=True)
    first, low, high = np.unravel_index(keys, sizes)

    lane = np.arange(PIECE)[:, None]
    vectors = weights.take(first - low + lane, mode="clip") * ((low <= lane) & (lane < high))
    return runs.source[run], runs.target[run] + into_run, vector * PIECE, vectors.T


def of_synapses(starts: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Pieces:
    """Pieces of its own for each source, from compressed rows."""
    counts = count_pieces(starts, targets, weights)
    places, vectors = np.zeros(counts.sum(), np.int32), np.zeros((counts.sum(), PIECE), np.int16)
    _walk(starts, targets, weights, places, vectors)
    return Pieces(np.zeros(1, PIXEL), counts, places, np.arange(len(places)) * PIECE, vectors)


def count_pieces(starts: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How many pieces each source would have."""
    return _walk(starts, targets, weights, np.zeros(0, np.int32), np.zeros((0, PIECE), np.int16))


@compiled()
def _walk(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    places: np.ndarray,
    vectors: np.ndarray,
) -> np.ndarray:
    """Count each source's pieces, and fill `places` and `vectors` unless they are empty.

    A second synapse onto a target starts another piece.
    """
    counts, piece = np.zeros(len(starts) - 1, np.int64), -1
    for source in range(len(counts)):
        previous = -1
        for synapse in range(starts[source], starts[source + 1]):
            target = targets[synapse]
            if weights[synapse] == 0:
                continue
            if target <= previous or target // PIECE != previous // PIECE:
                counts[source] += 1
                piece += 1
            if len(places):
                places[piece] = target - target % PIECE
                vectors[piece, target % PIECE] = weights[synapse]
            previous = target
    return counts
