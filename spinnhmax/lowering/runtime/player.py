"""What the builders for the board and for NEST share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .blueprint import Blueprint, Population

Layers = dict[str, tuple[np.ndarray, np.ndarray]]
"""Spikes by layer name, as a pair of integer arrays: ticks, and neuron numbers within the layer."""


class Circuit(NamedTuple):
    """PyNN populations by label, their projections, and the ticks by which each layer trails."""

    populations: dict[str, Any]
    projections: list[Any]
    lags: dict[str, int]


class Recorded(NamedTuple):
    """One recording's spikes, and by layer the described mV after each tick: (ticks, neurons)."""

    spikes: Layers
    voltages: dict[str, np.ndarray]


def is_nest(sim: Any) -> bool:
    return hasattr(sim, "nest")


def spike_trains(part: Population, ticks: np.ndarray, neurons: np.ndarray) -> list[np.ndarray]:
    """The ticks of each cell of a population, given the spikes of its whole layer."""
    order = np.lexsort((ticks, neurons))
    ticks, neurons, held = ticks[order], neurons[order], part.neurons.ravel()
    starts = np.searchsorted(neurons, held, "left").tolist()
    ends = np.searchsorted(neurons, held, "right").tolist()
    return [ticks[start:end] for start, end in zip(starts, ends, strict=True)]


class BasePlayer(ABC):
    """A blueprint on a simulator that `setup` has started. Each recording finds it as it was built.

    It records the spikes of the layers in `record` or `voltages`, and the latter's voltages.

    Attributes:
        sources, neurons, recorded, probed: pairs of a blueprint's population and the PyNN one.
        run_s: the seconds spent simulating so far.
    """

    def __init__(
        self,
        sim: Any,
        blueprint: Blueprint,
        circuit: Circuit,
        record: Sequence[str],
        voltages: Sequence[str] = (),
    ) -> None:
        self.sim, self.blueprint, self.circuit = sim, blueprint, circuit
        self.run_s = 0.0
        pairs = [(part, circuit.populations[part.label]) for part in blueprint.populations]
        self.sources = [(part, built) for part, built in pairs if part.cells is None]
        self.neurons = [(part, built) for part, built in pairs if part.cells is not None]
        self.recorded = [pair for pair in self.neurons if pair[0].layer in (*record, *voltages)]
        self.probed = [pair for pair in self.neurons if pair[0].layer in voltages]

    @abstractmethod
    def play(self, recordings: Sequence[tuple[int, Layers]]) -> list[Recorded]:
        """What is recorded for each (duration in ticks, source layers' spikes)."""

    def by_layer(self, spikes: list[tuple[np.ndarray, np.ndarray]], duration: int) -> Layers:
        """Join the (ticks, cell indices) of the recorded populations."""
        pieces: dict[str, list[np.ndarray]] = {}
        for (part, _), (ticks, indices) in zip(self.recorded, spikes, strict=True):
            piece = np.stack([ticks, part.neurons.ravel()[indices]]).astype(np.int32)
            pieces.setdefault(part.layer, []).append(piece[:, ticks < duration])
        return {name: tuple(np.hstack(parts)) for name, parts in pieces.items()}

    def voltages_by_layer(self, voltages: list[np.ndarray]) -> dict[str, np.ndarray]:
        """Join the (ticks, cells) of the probed populations."""
        layers: dict[str, np.ndarray] = {}
        for (part, _), own in zip(self.probed, voltages, strict=True):
            if part.layer not in layers:
                layers[part.layer] = np.zeros((len(own), self.blueprint.layers[part.layer]))
            held = part.neurons.ravel()
            layers[part.layer][:, held[held >= 0]] = own[:, held >= 0]
        return layers
