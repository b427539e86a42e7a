"""The label of a network from elsewhere: its most active output."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from spinnhmax.errors import InputError
from spinnhmax.model.encoder import LONGEST_RUN
from spinnhmax.model.parts import check_finite, check_whole
from spinnhmax.network import Activity, Network, Sparse


@dataclass(frozen=True, eq=False)
class Outputs:
    """A readout without training. Each output is a trace, with x the weighted spikes of a tick:

        i = synapse * i + x + bias
        v = membrane * v + i + offset

    Without decays and with weights of one, that is a layer's spikes. Otherwise it is a
    non-spiking last layer, whose voltages a board could not send while it runs.
    """

    links: tuple[Sparse, ...]  # from layers to the outputs
    lags: tuple[int, ...]  # ticks by which each link's spikes are behind the input
    dynamics: (
        np.ndarray
    )  # rows: synapse, membrane, bias, offset and the first v; a column an output
    pooling: str  # over time: "mean", "max", "last", or "first" for the earliest spike
    classes: np.ndarray  # the class of each output; a class's outputs are averaged
    tail: int  # ticks at the end of a run that are not the recording's
    ticks: int | None = None  # the most that are read

    def __post_init__(self) -> None:
        check_finite("the outputs' dynamics", self.dynamics, (5, len(self.classes)))
        check_whole("an output's class", self.classes, 0, len(self.classes) - 1)
        check_whole("a lag", self.lags, -LONGEST_RUN, LONGEST_RUN)
        check_whole("the readout's ticks", [self.tail, self.ticks or 0], 0, 2**62)
        if self.pooling not in ("mean", "max", "last", "first"):
            raise InputError(f"the outputs have the unknown pooling {self.pooling!r}")

    @property
    def layers(self) -> list[str]:
        return list(dict.fromkeys(link.pre for link in self.links))

    @property
    def n_weights(self) -> int:
        """How many weights the host applies. Counting spikes needs none."""
        return sum(len(link.weights) for link in self.links if (link.weights != 1).any())

    def check(self, network: Network, n_classes: int) -> None:
        size = len(self.classes)
        for link in self.links:
            link.check(network[link.pre].shape, (1, 1, size))
        if len(self.lags) != len(self.links) or set(self.classes.tolist()) != set(range(n_classes)):
            raise InputError("the readout does not match the network")

    def features(self, activity: Activity) -> np.ndarray:
        """How the spikes of the layers that are read are shared out, with unit length."""
        counts = np.concatenate([activity[name].counts()[0] for name in self.layers])
        return np.sqrt(counts / max(counts.sum(), 1)).astype(np.float32)

    def traces(self, activity: Activity) -> np.ndarray:
        """Each output on each tick of the recording, shape (ticks, outputs)."""
        ticks = max(activity[self.layers[0]].duration - self.tail, 1)
        traces = np.zeros((min(ticks, self.ticks or ticks), len(self.classes)))
        for link, lag in zip(self.links, self.lags, strict=True):
            spikes = activity[link.pre]
            _add(traces, spikes.tick - lag, spikes.neuron, link.starts, link.targets, link.weights)
        _integrate(traces, self.dynamics)
        return traces

    def __call__(self, activity: Activity) -> np.ndarray:
        """One score a class; the largest wins."""
        traces = self.traces(activity)
        if self.pooling == "first":
            pooled = ((traces > 0) * np.linspace(1, 0, len(traces), False)[:, None]).max(0)
        elif self.pooling == "last":
            pooled = traces[-1]
        else:
            pooled = traces.max(0) if self.pooling == "max" else traces.mean(0)
        return np.bincount(self.classes, pooled) / np.bincount(self.classes)


@njit(cache=True, nogil=True)
def _add(
    traces: np.ndarray,
    ticks: np.ndarray,
    neurons: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> None:
    for spike, tick in enumerate(ticks):
        if 0 <= tick < len(traces):
            for synapse in range(starts[neurons[spike]], starts[neurons[spike] + 1]):
                traces[tick, targets[synapse]] += weights[synapse]


@njit(cache=True, nogil=True)
def _integrate(traces: np.ndarray, dynamics: np.ndarray) -> None:
    for output in range(traces.shape[1]):
        synapse, membrane, bias, offset, voltage = dynamics[:, output]
        current = 0.0
        for tick in range(len(traces)):
            current = synapse * current + traces[tick, output] + bias
            voltage = membrane * voltage + current + offset
            traces[tick, output] = voltage
