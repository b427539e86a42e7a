"""The pairs of cells that a connector picks, as arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np

Pairs = tuple[np.ndarray, np.ndarray]
"""Sources and targets, as indices into a projection's two ends."""

_BLOCK = 2**18
"""Pairs of cells to consider at a time, so that memory grows only with the synapses."""


def allowed(projection: Any, pairs: Pairs, self_connections: bool | str) -> Pairs:
    """The pairs that `allow_self_connections` leaves."""
    if self_connections is True:
        return pairs
    pre, post = (cells.all_cells.astype(int) for cells in (projection.pre, projection.post))
    compare = np.greater if self_connections == "NoMutual" else np.not_equal
    kept = compare(pre[pairs[0]], post[pairs[1]])
    return pairs[0][kept], pairs[1][kept]


def target_blocks(projection: Any) -> list[np.ndarray]:
    """The targets, a few at a time."""
    sources, targets = projection.shape
    return np.array_split(np.arange(targets), min(targets, 1 + sources * targets // _BLOCK))


def joined(pieces: Iterable[Pairs]) -> Pairs:
    sources, targets = map(np.concatenate, zip(*pieces, strict=True))
    return sources, targets


def allowed_moves(
    projection: Any, sources: np.ndarray, targets: np.ndarray, self_connections: bool | str
) -> tuple[np.ndarray, np.ndarray]:
    """Which of these new pairs are allowed, and their targets."""
    size = projection.post.size
    good_sources, good_targets = allowed(projection, (sources, targets), self_connections)
    kept = np.isin(sources * size + targets, good_sources * size + good_targets)
    return kept, targets[kept]
