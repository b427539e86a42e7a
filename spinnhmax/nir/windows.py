"""Finds the convolution in a folded matrix, so that the planner can tile it and a file is small."""

import numpy as np
from scipy import sparse

from spinnhmax.network import Connection, Convolution, Layer, Sparse

LARGEST_STRIDE = 16


def connect(pre: Layer, post: Layer, weights: sparse.csr_array, delay: int) -> Connection:
    """These synapses as a Convolution, if they are exactly one, and otherwise as a list."""
    weights = sparse.csr_array(weights, dtype=np.float32, copy=True)
    weights.eliminate_zeros()
    if weights.nnz and post.shape[:2] != (1, 1):
        link = _convolution(pre, post, weights, delay)
        if link is not None and not (link.matrix(pre.shape, post.shape) != weights).nnz:
            return link
    return Sparse.of(pre.name, post.name, weights, delay)


def _convolution(
    pre: Layer, post: Layer, weights: sparse.csr_array, delay: int
) -> Convolution | None:
    """The only convolution that the synapses could be: that of the narrowest window.

    Along each axis, a synapse's tap in the window is its source less its target times the stride.
    The stride is the one that keeps those closest together, and the padding follows from them.
    """
    synapses = weights.tocoo()
    *sources, inward = np.unravel_index(synapses.row, pre.shape)
    *targets, outward = np.unravel_index(synapses.col, post.shape)
    strides, paddings, taps = [], [], []
    for source, target, before, after in zip(sources, targets, pre.shape, post.shape, strict=False):
        joined = np.zeros((before, after), bool)
        joined[source, target] = True
        start, end = np.nonzero(joined)
        stride = min(range(1, LARGEST_STRIDE + 1), key=lambda own: np.ptp(start - end * own))
        first = max(-int((start - end * stride).min()), 0)
        taps.append(source - target * stride + first)
        last = (after - 1) * stride + int(taps[-1].max()) + 1 - before - first
        if last <= -stride:
            return None
        strides.append(stride)
        paddings.append((first, max(last, 0)))
    shape = (taps[0].max() + 1, taps[1].max() + 1, pre.shape[2], post.shape[2])
    if np.prod(shape) > weights.nnz:
        return None
    kernel = np.zeros(shape, np.float32)
    kernel[taps[0], taps[1], inward, outward] = synapses.data
    (down, across), (rows, columns) = strides, paddings
    return Convolution(pre.name, post.name, kernel, (down, across), (rows, columns), delay)
