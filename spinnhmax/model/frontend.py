"""What the host does to a recording before the network sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from spinnhmax.backends.fast import Simulation
from spinnhmax.events.recording import Recording
from spinnhmax.model.encoder import Encoder
from spinnhmax.network import Network, Sparse, Spikes


@dataclass(frozen=True, eq=False)
class HostMax:
    """First layers that end in max cells which no firmware has, so that the host runs them.

    A cell counts the spikes of each of its sources. With a `threshold` it fires and clears its
    counters when one reaches it. With none it fires whenever the largest count grows.
    """

    network: Network
    windows: Sparse  # from the network's last layer to the cells
    size: int
    threshold: int | None

    def __post_init__(self) -> None:
        self.windows.check(self.network.layers[-1].shape, (1, 1, self.size))

    def __call__(self, inputs: Spikes) -> Spikes:
        last = self.network.names[-1]
        sources = Simulation(self.network).advance(inputs).activity([last])[last]
        fired = _count(
            *(sources.tick, sources.neuron, self.windows.starts, self.windows.targets),
            *(self.size, self.threshold or 0),
        )
        return Spikes.of(fired // self.size, fired % self.size, self.size, inputs.duration)


@njit(cache=True, nogil=True)
def _count(
    ticks: np.ndarray,
    neurons: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    size: int,
    threshold: int,
) -> np.ndarray:
    fired = []
    counters, counted_at = np.zeros(len(targets), np.int64), np.zeros(len(targets), np.int64)
    total = np.zeros(size, np.int64)
    for spike in range(len(ticks)):
        for synapse in range(starts[neurons[spike]], starts[neurons[spike] + 1]):
            cell = targets[synapse]
            if threshold and counted_at[synapse] != total[cell]:  # the cell has fired since
                counters[synapse], counted_at[synapse] = 0, total[cell]
            counters[synapse] += 1
            if counters[synapse] >= (threshold or total[cell] + 1):
                total[cell] += 1
                fired.append((ticks[spike] + 1) * np.int64(size) + cell)
    return np.array(fired, np.int64)


@dataclass(frozen=True, eq=False)
class Frontend:
    """Turns a recording into the spikes of a network's input layer."""

    encoder: Encoder
    host: HostMax | None = None
    tail: int = 24  # silent ticks after a recording, in which its last spikes cross the network

    def __call__(self, recording: Recording) -> Spikes:
        size, duration = int(np.prod(self.encoder.shape)), self.encoder.ticks(recording) + self.tail
        spikes = Spikes(*self.encoder.encode(recording), size, duration)
        return self.host(spikes) if self.host else spikes


@dataclass(frozen=True, eq=False)
class Inputs(Sequence[Spikes]):
    """Recordings as input spikes, worked out when they are asked for."""

    frontend: Frontend
    recordings: Sequence[Recording]

    def __len__(self) -> int:
        return len(self.recordings)

    def __getitem__(self, index: Any) -> Any:
        chosen: Any = self.recordings[index]
        return Inputs(self.frontend, chosen) if isinstance(index, slice) else self.frontend(chosen)
