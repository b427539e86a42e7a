"""What the two places where a simulation can run have in common: see `on_fast` and `on_board`.

An engine is told of each change before it is made, and hands what it simulates to the recorders.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from spinnhmax.network import Network
from spinnhmax.network.cells import realise
from spinnhmax.pynn import translation
from spinnhmax.pynn.refusals import UnsupportedError
from spinnhmax.pynn.simulator import state


class Engine(ABC):
    """Runs what `state` holds. A trial is all that it runs from one reset to the next."""

    annotations: dict[str, Any]
    """What Neo's blocks say of where they come from."""

    def __init__(self) -> None:
        self._network: Network | None = None
        self._currents: dict[Any, np.ndarray] = {}

    def run_until(self, stop: int) -> None:
        """Go on from `state.tick`, in pieces within which the injected currents are steady."""
        steps = np.concatenate([[], *(current.steps[0] for current in state.currents)])
        within = np.unique(steps[(steps > state.tick) & (steps < stop)]).astype(int).tolist()
        for current in state.currents:
            current.flowed(stop)
        for start, end in pairwise([state.tick, *within, stop]):
            currents = translation.injected(start)
            if not _same(currents, self._currents):
                self.change("an injected current")
                self._currents = currents
            self._network = self._network or translation.to_network(currents)
            self._advance(self._network, start, end)
            state.tick = end

    @abstractmethod
    def _advance(self, network: Network, start: int, stop: int) -> None: ...

    def outdate(self) -> None:
        """Poisson rates or initial voltages are changing, which any engine allows."""
        self._network = None

    def change(self, what: str, layout: bool = False) -> None:
        """Neurons or synapses are about to change; with `layout`, so are the layers."""
        if layout and state.tick:
            raise UnsupportedError(
                "as on sPyNNaker, a population cannot be added between runs; call reset() first"
            )
        self.outdate()

    def reset(self) -> None:
        """Go back to time 0. An unchanged network is kept, so that it is not compiled again."""
        if self._currents or (self._network and any(k.poisson for k in self._network.inputs)):
            self._network, self._currents = None, {}

    def catch_up(self) -> None:  # noqa: B027
        """Simulate what has been put off, as its records are needed."""

    def end(self) -> None:
        """The script has called `end`."""
        self.catch_up()

    @abstractmethod
    def set_voltages(self, population: Any, cells: np.ndarray, voltages: np.ndarray) -> None: ...

    def can_record(self, variable: str) -> bool:
        return True

    def check_recordable(self, variable: str) -> None:
        if not self.can_record(variable):
            raise UnsupportedError(
                f"spinnhmax.pynn cannot record {variable} on a board. Record it on `fast`, whose "
                "spikes are the same, or use `spinnhmax emulate SCRIPT.py`"
            )


def _same(first: dict[Any, np.ndarray], second: dict[Any, np.ndarray]) -> bool:
    return first.keys() == second.keys() and all((first[k] == second[k]).all() for k in first)


def with_given_inputs(network: Network) -> Network:
    """The same network, with its Poisson sources as inputs that are told when to fire."""
    given = (replace(layer, poisson=None) for layer in network.inputs)
    return rounded_like(network, network.with_layers(*given))


def rounded_like(earlier: Network, network: Network) -> Network:
    """`network`, with each layer's weights rounded as in `earlier` if they are the same weights.

    The rounding would otherwise depend on how fast the Poisson sources are set to fire.
    """
    layers = []
    for layer in network.neural:
        if network.incoming(layer.name) == earlier.incoming(layer.name):
            cell = realise(earlier, layer.name)
            layers.append(replace(layer, peak=cell.weights.peak(cell.exponent)))
    return network.with_layers(*layers)
