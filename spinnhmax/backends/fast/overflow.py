"""What the firmware's numbers cannot hold, found exactly from what really arrived.

A sum of weights that overflows is mended, by making room for twice the peak. A synaptic current
that overflows is refused, and so are weights that carry spikes and have been rounded too far.
"""

import math
from dataclasses import replace

import numpy as np

from spinnhmax.backends.fast.lanes import WIDTH
from spinnhmax.errors import InputError
from spinnhmax.network import Network
from spinnhmax.network.cells import Cell, realise
from spinnhmax.network.firmware import CONDUCTANCE_BITS, LARGEST_STATE, ONE
from spinnhmax.network.fixed_point import LARGEST_SUM
from spinnhmax.network.rounding import LONGEST_MEMORY
from spinnhmax.network.routes import NEVER_MV

_WORST_ERROR = 0.2
"""The share of the way to its threshold by which rounding may move a neuron's mean voltage."""


_WITH_BOTH = np.array([[1.0, 0, 0, 0], [0, 1, 0, 1], [0, 0, 1, 1]])
"""Adds a column with the sum of the two currents."""


def watched_sums(network: Network, repeats: bool) -> set[str]:
    """The layers whose sums can overflow, with or without repeated input spikes."""
    given = {layer.name for layer in network.inputs if repeats and not layer.poisson}
    fed = {link.post for link in network.connections if link.pre in given}
    return fed | {one.name for one in network.neural if realise(network, one.name).may_saturate}


def _current_limits(cell: Cell) -> tuple[float, float]:
    """The most that each synaptic current, and both together, can be before anything wraps."""
    numbers = cell.numbers
    resistance = max(np.max(numbers.resistance) / ONE, 1)
    bias = np.max(np.abs(numbers.i_offset)) * resistance
    room = (NEVER_MV - 1) * ONE - bias - np.max(np.abs(numbers.v_rest))
    room /= resistance * max(numbers.input_scale / ONE, 1)
    if cell.type == "IF_cond_exp":
        voltages = numbers.e_exc, numbers.e_inh, numbers.v_rest, numbers.v_reset, numbers.v
        widest = max(map(np.max, voltages)) - min(map(np.min, voltages))
        room *= 2**CONDUCTANCE_BITS * ONE / max(widest, 1)
    return min(room, LARGEST_STATE), room if np.any(numbers.leak) else math.inf


class Watch:
    """The checks on a run of one network."""

    def __init__(self, network: Network, sums: set[str]) -> None:
        self.network = network
        self.cells = {layer.name: realise(network, layer.name) for layer in network.neural}
        self._limits = np.full((len(network.layers), 4), math.inf)  # sum, each current, both
        for limits, name in zip(self._limits, network.names, strict=True):
            if name in self.cells:
                each, both = _current_limits(self.cells[name])
                limits[:] = LARGEST_SUM - 1 if name in sums else math.inf, each, each, both
        self.can_widen = bool(sums)
        self._errors = {
            name: self._error_matrices(cell) for name, cell in self.cells.items() if cell.doubtful
        }
        self.counted = {pre for matrices in self._errors.values() for pre, _ in matrices}
        """The layers whose spike counts `check_rounding` needs."""

    def _error_matrices(self, cell: Cell) -> list[tuple]:
        """Each source's spike on every tick adds this error to each target, over its span."""
        weights, matrices = cell.weights, []
        for link, errors in zip(weights.links, weights.errors(cell.exponent), strict=True):
            for sign, reach in zip((1, -1), weights.reach(cell.exponent), strict=True):
                own = replace(link, weights=errors * (sign * link.weights > 0))
                matrices.append((link.pre, (self.network.matrix(own) * reach).tocsc().T))
        return matrices

    def widened(self, highs: np.ndarray) -> Network:
        """The network itself if a run with these `State.highs` was sound, or one with more room."""
        most = highs.view(np.uint32).reshape(-1, 3, WIDTH).max(2) @ _WITH_BOTH
        over = most > self._limits
        if not over.any():
            return self.network
        names = np.array(self.network.names)
        if not over[:, 0].any():
            raise InputError(
                f"layer {names[over.any(1)][0]}: its synaptic current outgrew what the firmware "
                f"can hold; lower its weights and thresholds, or shorten its time constants or "
                f"the recording"
            )
        peaks = {name: self._doubled_peak(name) for name in names[over[:, 0]].tolist()}
        return self.network.with_layers(
            *(replace(self.network[name], peak=peak) for name, peak in peaks.items())
        )

    def _doubled_peak(self, name: str) -> float:
        cell = self.cells[name]
        if cell.shift == cell.weights.highest_shift and not cell.weights.route.scalable:
            raise InputError(
                f"layer {name}: more input arrived on one tick than a core can add up; lower its "
                f"weights, or shorten tau_m"
            )
        return cell.weights.peak(cell.exponent + 1)

    def check_rounding(self, counts: dict[str, np.ndarray], ticks: int) -> None:
        """Refuse a run in which badly rounded synapses carried enough spikes to matter."""
        for name, matrices in self._errors.items():
            error = sum(matrix @ counts[pre] for pre, matrix in matrices)
            share = np.abs(error).max() / max(ticks, LONGEST_MEMORY)
            if share > _WORST_ERROR:
                raise InputError(
                    f"layer {name}: 16 bits cannot hold both its weak weights and the most that "
                    f"arrives on one tick, and rounding would move a voltage by {share:.0%} of the "
                    f"way to its threshold; drop the strongest synapses, or lower its peak"
                )
