"""Builds a blueprint on `pyNN.spiNNaker`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .blueprint import Blueprint, Cells, Kernel, Population, Projection
from .internals import simulator, sources
from .player import Circuit


def setup(sim: Any, blueprint: Blueprint, **settings: Any) -> None:
    """Start a simulation with the clock that the blueprint needs."""
    sim.setup(timestep=blueprint.tick_ms, **settings)
    set_clock(blueprint)
    sources.spread()


def set_clock(blueprint: Blueprint) -> None:
    """Give the blueprint's clock to a simulation that has been started, and is still empty."""
    simulator.set_clock(blueprint.tick_ms, wall_ms=blueprint.tick_ms * blueprint.slowdown)


def build(sim: Any, blueprint: Blueprint, source: Callable[[], Any] | None = None) -> Circuit:
    """Make the populations and projections. `source` makes the inputs' cell type."""
    parts = blueprint.populations
    ends = np.cumsum([0, *(part.cores.max() + 1 for part in parts)]).tolist()
    firsts = dict(zip(blueprint.labels, ends, strict=False))
    built = [_population(sim, part, source or sim.SpikeSourceArray, firsts) for part in parts]
    projections = [
        sim.Projection(built[link.pre], built[link.post], *_synapses(sim, link, blueprint, built))
        for link in blueprint.projections
    ]
    return Circuit(
        populations={population.label: population for population in built},
        projections=projections,
        lags={part.layer: 0 for part in parts},
    )


def _population(
    sim: Any, part: Population, source: Callable[[], Any], firsts: dict[str, int]
) -> Any:
    from .internals.dealing import Dealer
    from .internals.synapses import Grid, widen

    settings = core_settings(part)
    if part.cells is None:
        cells, initial_values = source(), {}
    else:
        cells, initial_values = cell_type(sim, part.cells), part.cells.initial
        if part.synapse_cores:
            settings["splitter"] = Dealer(firsts)
    population = sim.Population(
        part.neurons.size,
        cells,
        label=part.label,
        initial_values=initial_values,
        additional_parameters=settings,
        structure=Grid(*part.neurons.shape) if part.neurons.ndim == 2 else None,
    )
    if part.cells is not None and not part.convolution:
        widen(population, part)
    return population


def cell_type(sim: Any, cells: Cells) -> Any:
    """sPyNNaker's, with the parameters."""
    has_floor = cells.model == "IF_trunc_delta"
    model = sim.extra_models.IFTruncDelta if has_floor else getattr(sim, cells.model)
    return model(**cells.parameters)


def core_settings(part: Population) -> dict[str, Any]:
    """A population's `additional_parameters`, which are all in sPyNNaker's manual."""
    settings = {"neurons_per_core": part.per_core[::-1]}
    if part.cells is None:
        return settings
    return settings | {
        # The toolchain gives a weight the step at which this sum takes 15 bits.
        "max_expected_summed_weight": [0.75 * 2**15 * part.cells.step] * 2,
        "incoming_spike_buffer_size": part.spike_buffer,
        "n_synapse_cores": part.synapse_cores,
        "allow_delay_extensions": False,
    }


def _synapses(sim: Any, link: Projection, blueprint: Blueprint, built: list) -> tuple[Any, Any]:
    """A projection's connector and synapse type."""
    from .internals.synapses import AnyShapeKernel, Rows, Static

    pre, post = blueprint.populations[link.pre], blueprint.populations[link.post]
    tick_ms = blueprint.tick_ms
    assert post.cells is not None
    if isinstance(link, Kernel):
        flipped = link.weights[::-1, ::-1] * post.cells.step
        connector = AnyShapeKernel(flipped, padding=link.padding[::-1])
        return connector, sim.Convolution(delay=link.delay * tick_ms)
    connector = Rows(link, pre, post, weight_step=post.cells.step, tick_ms=tick_ms)
    return connector, Static(built[link.post], delay_ms=int(link.delays.max()) * tick_ms)
