"""C2: each prototype's max over the cells of a grid, or of a pyramid of grids."""

from collections.abc import Callable, Sequence

import numpy as np

from spinnhmax.hmax.max_circuit import EXACTING, Timing, add_max
from spinnhmax.hmax.pooling import Pool
from spinnhmax.model.readout import Tap
from spinnhmax.network import Network, Spikes


def pyramid(shape: tuple[int, int, int], grids: Sequence[int]) -> np.ndarray:
    """The S2 neurons of every cell, finest grid first, shape (cells, members).

    Each grid pools the one before. Cells with fewer members repeat theirs.
    """
    levels = [np.arange(np.prod(shape), dtype=np.int32)[:, None]]
    for cells in sorted(set(grids), reverse=True):
        pool = Pool.grid(shape[0], cells)
        members = pool.members(shape)
        levels.append(levels[-1][members].reshape(len(members), -1))
        shape = pool.shape(shape)
    widest = levels[-1].shape[1]
    return np.concatenate([np.tile(level, widest // level.shape[1]) for level in levels[1:]])


def add_c2(
    network: Network,
    grids: Sequence[int],
    stages: int | None,
    sample: Callable[[Network, str], Sequence[Spikes] | None],
    timing: Timing = EXACTING,
) -> tuple[Network, tuple[Tap, ...]]:
    """Add a spiking max for each grid. `sample` gives a layer's spikes on some recordings."""
    source, taps = "s2", list[Tap]()
    for cells in sorted(set(grids), reverse=True):
        name = f"c2x{cells}" if taps else "c2"
        pool = Pool.grid(network[source].shape[0], cells)
        network = add_max(network, source, name, pool, stages, sample(network, source), timing)
        taps.append(Tap(name))
        source = name
    return network, tuple(taps)
