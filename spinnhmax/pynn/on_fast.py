"""A simulation on `fast`."""

from typing import Any

import numpy as np

from spinnhmax.backends.fast import Simulation
from spinnhmax.network import Network
from spinnhmax.pynn import translation
from spinnhmax.pynn.engine import Engine, rounded_like
from spinnhmax.pynn.loading import uncollected
from spinnhmax.pynn.models import TRACES
from spinnhmax.pynn.simulator import state


class FastEngine(Engine):
    """`fast`, which can go on from any tick with a changed network."""

    annotations = {"backend": "fast"}  # noqa: RUF012

    def __init__(self) -> None:
        super().__init__()
        self.simulation: Simulation | None = None
        self._running: Network | None = None
        self._voltages: list[tuple[Any, np.ndarray, np.ndarray]] = []

    def reset(self) -> None:
        super().reset()
        self.simulation, self._voltages = None, []

    def set_voltages(self, population: Any, cells: np.ndarray, voltages: np.ndarray) -> None:
        self._voltages.append((population, cells, voltages))

    def _advance(self, network: Network, start: int, stop: int) -> None:
        if self.simulation is None:
            with uncollected():  # Numba loads the rest of itself
                self.simulation = Simulation(network)
        elif network is not self._running:
            self.simulation.switch(rounded_like(self.simulation.network, network))
        simulation, self._running = self.simulation, network
        for population, cells, voltages in self._voltages:
            present = simulation.voltages(population.layer)
            present[cells] = voltages
            simulation.set_voltages(population.layer, present)
        self._voltages = []

        recorders = {cells.layer: cells.recorder for cells in state.populations}
        traced = {name: own.traced for name, own in recorders.items() if len(own.traced)}
        synaptic = any(own.cells.keys() & TRACES[1:] for own in recorders.values())
        simulation.trace(traced, synaptic)
        before = {name: simulation.voltages(name)[cells] for name, cells in traced.items()}
        simulation.advance(translation.given_spikes(start, stop) or stop)

        recording = [name for name, recorder in recorders.items() if recorder.cells]
        for name, spikes in simulation.activity(recording, since=start).items():
            recorders[name].take_spikes(spikes.tick, spikes.neuron)
            if name in traced:
                rows = np.vstack([before[name], np.asarray(spikes.voltages)])
                recorders[name].take_trace("v", start, rows, traced[name])
            if name in traced and synaptic:
                inputs = simulation.synaptic_inputs(name, since=start)
                for variable, rows in zip(TRACES[1:], inputs, strict=True):
                    # The last sample is the next tick's, and stands in for it until that has run.
                    recorders[name].take_trace(
                        variable, start, np.vstack([rows, rows[-1]]), traced[name]
                    )
