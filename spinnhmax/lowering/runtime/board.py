"""Builds a blueprint on `pyNN.spiNNaker`, and plays recordings through it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .blueprint import Blueprint, Kernel, Population, Projection
from .internals import populations, simulator
from .player import BasePlayer, Circuit, Layers, cell_type, spike_trains

LEAD = 1
"""Silent ticks before a recording: on its first, a synapse core can hand its input over early."""


def setup(sim: Any, blueprint: Blueprint, **settings: Any) -> None:
    """Start a simulation with the clock that the blueprint needs."""
    sim.setup(timestep=blueprint.tick_ms, **settings)
    set_clock(blueprint)
    populations.start_sources_with_the_tick()


def set_clock(blueprint: Blueprint) -> None:
    """Give the blueprint's clock to a simulation that has been started, and is still empty."""
    simulator.set_clock(blueprint.tick_ms, wall_ms=blueprint.tick_ms * blueprint.slowdown)


def build(sim: Any, blueprint: Blueprint, source: Callable[[], Any] | None = None) -> Circuit:
    """Make the populations and projections. `source` makes the inputs' cell type."""
    parts = blueprint.populations
    built = [_population(sim, part, source or sim.SpikeSourceArray) for part in parts]
    projections = [
        sim.Projection(built[link.pre], built[link.post], *_synapses(sim, link, parts))
        for link in blueprint.projections
    ]
    return Circuit(
        populations={population.label: population for population in built},
        projections=projections,
        lags={part.layer: 0 for part in parts},
    )


def _population(sim: Any, part: Population, source: Callable[[], Any]) -> Any:
    from .internals.synapses import Grid

    settings: dict[str, Any] = {"neurons_per_core": part.per_core[::-1]}
    initial_values = {}
    if part.cells is not None:
        initial_values["v"] = part.cells.parameters["v_rest"]
        settings |= {
            # The toolchain gives a weight the step at which this sum takes 15 bits.
            "max_expected_summed_weight": [0.75 * 2**15 * part.cells.step] * 2,
            "incoming_spike_buffer_size": part.spike_buffer,
            "n_synapse_cores": part.synapse_cores,
            "allow_delay_extensions": False,
        }
    return sim.Population(
        part.neurons.size,
        source() if part.cells is None else cell_type(sim, part.cells),
        label=part.label,
        initial_values=initial_values,
        additional_parameters=settings,
        structure=Grid(*part.neurons.shape) if part.neurons.ndim == 2 else None,
    )


def _synapses(sim: Any, link: Projection, parts: Sequence[Population]) -> tuple[Any, Any]:
    """A projection's connector and synapse type."""
    from .internals.synapses import AnyShapeKernel, Rows, Static

    pre, post = parts[link.pre], parts[link.post]
    assert post.cells is not None
    if isinstance(link, Kernel):
        flipped = link.weights[::-1, ::-1] * post.cells.step
        connector = AnyShapeKernel(flipped, padding=link.padding[::-1])
        return connector, sim.Convolution(delay=float(link.delay))
    connector = Rows(link, pre, post, weight_step=post.cells.step, tick_ms=1.0)
    return connector, Static(delay=float(link.delays.max()))


class Player(BasePlayer):
    """Plays one recording a run, and resets the board in between."""

    def __init__(self, sim: Any, blueprint: Blueprint, record: Sequence[str]) -> None:
        super().__init__(sim, blueprint, build(sim, blueprint), record)
        for _, population in self.recorded:
            population.record("spikes")
        silence = np.zeros(0, int), np.zeros(0, int)
        self.feed(0, {part.layer: silence for part, _ in self.sources})

    def play(self, recordings: Sequence[tuple[int, Layers]]) -> list[Layers]:
        return [self._play(duration, inputs) for duration, inputs in recordings]

    def feed(self, ticks: int, inputs: Layers) -> None:
        """Give the sources the spikes of a run of that many ticks."""
        for part, population in self.sources:
            # A core's send buffer is sized once, for its busiest tick, and a recording that
            # outgrows it is cut short. So every source also fires just after the run has ended.
            trains = spike_trains(part, *inputs[part.layer])
            populations.set_spike_ticks(population, [np.append(t + LEAD, ticks) for t in trains])

    def _play(self, duration: int, inputs: Layers) -> Layers:
        if self.sim.get_current_time():
            self.sim.reset()
            for _, population in self.neurons:
                populations.clear_handovers(population)
        # A reset does not empty a convolution core's delay buffers, so let them run dry.
        delays = (link.delay for link in self.blueprint.projections if isinstance(link, Kernel))
        ticks = LEAD + duration + max(delays, default=0)
        # Nor does it rewind the 4-bit clock that stamps spikes, so end when that has come round.
        ticks += -ticks % 16
        self.feed(ticks, inputs)
        self.sim.run(ticks)
        self._check_unbroken(ticks)
        self.run_s += ticks * self.blueprint.slowdown / 1000
        spikes = (built.spinnaker_get_data("spikes").astype(int).T for _, built in self.recorded)
        return self.by_layer([(times - LEAD, indices) for indices, times in spikes], duration)

    def _check_unbroken(self, ticks: int) -> None:
        """sPyNNaker pauses a run that outgrows the memory, and only plain cores resume right."""
        most = simulator.longest_unbroken_run()
        if ticks > most and any(part.synapse_cores or part.convolution for part, _ in self.neurons):
            raise ValueError(
                f"a recording takes {ticks} ticks, and the board's memory holds {most}; "
                f"cut it into shorter windows"
            )
