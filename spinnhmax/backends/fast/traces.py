"""Voltages and synaptic inputs, recorded tick by tick."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinnhmax.backends.fast import tables
from spinnhmax.backends.fast.program import Compiled
from spinnhmax.errors import InputError
from spinnhmax.network import Network
from spinnhmax.network.cells import realise
from spinnhmax.network.firmware import ONE
from spinnhmax.network.values import whole

Chosen = Sequence[str] | Mapping[str, ArrayLike]
"""Whole layers by name, or the numbers of some neurons by their layer's name."""

_ROWS = tables.VOLTAGE, tables.SEEN_EXC, tables.SEEN_INH


class _Piece(NamedTuple):
    start: int
    neurons: np.ndarray
    values: np.ndarray  # (ticks, 1 or 3 of _ROWS, neurons)


class Traces:
    """The neurons that are being recorded, and all that has been so far."""

    def __init__(self) -> None:
        self.neurons: dict[str, np.ndarray] = {}
        self.rows = 1
        self._pieces: dict[str, list[_Piece]] = {}

    def choose(self, network: Network, chosen: Chosen, synaptic: bool) -> None:
        neurons = {}
        for name in chosen:
            if (layer := network[name]).neuron is None:
                raise InputError(f"layer {name} is an input and has no voltages")
            numbers = chosen[name] if isinstance(chosen, Mapping) else np.arange(layer.size)
            neurons[name] = whole(numbers, f"neuron numbers in {name}", 0, layer.size - 1).ravel()
        self.neurons, self.rows = neurons, len(_ROWS) if synaptic else 1

    def probes(self, network: Network, compiled: Compiled) -> np.ndarray:
        """What the kernel must copy from State.neurons."""
        places = [
            compiled.place(network.names.index(name), row).start + neurons.astype(np.int64)
            for name, neurons in self.neurons.items()
            for row in _ROWS[: self.rows]
        ]
        return np.concatenate(places) if places else np.zeros(0, np.int64)

    def keep(self, network: Network, start: int, trace: np.ndarray) -> None:
        """Store what the kernel copied, shape (ticks, probes), in the description's units."""
        for name, neurons in self.neurons.items():
            own, trace = np.hsplit(trace, [self.rows * len(neurons)])
            values = own.reshape(len(own), self.rows, len(neurons)) / ONE
            cell, layer = realise(network, name), network[name]
            values[:, 0] -= layer.each(cell.offset)[neurons]
            values[:, 0] /= layer.each(cell.gain)[neurons]
            self._pieces.setdefault(name, []).append(_Piece(start, neurons, values))

    def between(self, name: str, start: int, stop: int) -> np.ndarray:
        """Shape (ticks, rows, neurons) for the present choice; NaN where it was not recorded."""
        neurons = self.neurons[name]
        values = np.full((stop - start, self.rows, len(neurons)), np.nan)
        for piece in reversed(self._pieces.get(name, [])):
            if piece.start + len(piece.values) <= start:
                break
            kept = piece.values[max(start - piece.start, 0) :, : self.rows]
            into = values[max(piece.start - start, 0) :][: len(kept), : kept.shape[1]]
            if piece.neurons is neurons:
                into[:] = kept
            else:
                _, mine, theirs = np.intersect1d(neurons, piece.neurons, return_indices=True)
                into[..., mine] = kept[..., theirs]
        return values
