"""What the builders for the board and for NEST share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .blueprint import Blueprint, Cells, Population

Layers = dict[str, tuple[np.ndarray, np.ndarray]]
"""Spikes by layer name, as a pair of integer arrays: ticks, and neuron numbers within the layer."""


class Circuit(NamedTuple):
    """PyNN populations by label, their projections, and the ms by which each layer trails."""

    populations: dict[str, Any]
    projections: list[Any]
    lags: dict[str, int]


def is_nest(sim: Any) -> bool:
    return hasattr(sim, "nest")


def cell_type(sim: Any, cells: Cells) -> Any:
    """The PyNN cell type, with its parameters."""
    return getattr(sim, cells.model)(v_thresh=cells.threshold, **cells.parameters)


def spike_trains(part: Population, ticks: np.ndarray, neurons: np.ndarray) -> list[np.ndarray]:
    """The ticks of each cell of a population, given the spikes of its whole layer."""
    order = np.lexsort((ticks, neurons))
    ticks, neurons, held = ticks[order], neurons[order], part.neurons.ravel()
    starts = np.searchsorted(neurons, held, "left").tolist()
    ends = np.searchsorted(neurons, held, "right").tolist()
    return [ticks[start:end] for start, end in zip(starts, ends, strict=True)]


class BasePlayer(ABC):
    """A blueprint on a simulator that `setup` has started. Each recording finds it at rest.

    Attributes:
        sources, neurons, recorded: pairs of a blueprint's population and the PyNN one.
        run_s: the seconds spent simulating so far.
    """

    def __init__(
        self, sim: Any, blueprint: Blueprint, circuit: Circuit, record: Sequence[str]
    ) -> None:
        self.sim, self.blueprint, self.circuit = sim, blueprint, circuit
        self.run_s = 0.0
        pairs = [(part, circuit.populations[part.label]) for part in blueprint.populations]
        self.sources = [(part, built) for part, built in pairs if part.cells is None]
        self.neurons = [(part, built) for part, built in pairs if part.cells is not None]
        self.recorded = [(part, built) for part, built in self.neurons if part.layer in record]

    @abstractmethod
    def play(self, recordings: Sequence[tuple[int, Layers]]) -> list[Layers]:
        """The recorded layers' spikes for each (duration in ticks, source layers' spikes)."""

    def by_layer(self, spikes: list[tuple[np.ndarray, np.ndarray]], duration: int) -> Layers:
        """Join the (ticks, cell indices) of the recorded populations."""
        pieces: dict[str, list[np.ndarray]] = {}
        for (part, _), (ticks, indices) in zip(self.recorded, spikes, strict=True):
            piece = np.stack([ticks, part.neurons.ravel()[indices]]).astype(np.int32)
            pieces.setdefault(part.layer, []).append(piece[:, ticks < duration])
        return {name: tuple(np.hstack(parts)) for name, parts in pieces.items()}
