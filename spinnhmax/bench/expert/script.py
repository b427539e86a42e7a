"""A layout as a PyNN script of stock parts, and its run on the emulated board.

Cells and weights are ours to the last bit, so the script must give the spikes of `fast`.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pyNN.space import Grid2D

from spinnhmax.backends.fast import Fast, with_room
from spinnhmax.backends.spinnaker.connection import as_activity
from spinnhmax.bench.expert.layouts import Layout
from spinnhmax.bench.stock import Script, try_script
from spinnhmax.bench.trials import Outcome
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime.blueprint import Blueprint, Kernel, Population, SynapseList
from spinnhmax.lowering.runtime.board import cell_type, core_settings
from spinnhmax.lowering.runtime.board_player import allow_for_handovers
from spinnhmax.lowering.runtime.player import Layers, Recorded, spike_trains
from spinnhmax.network import Stimulus


def try_layout(layout: Layout, stimulus: Stimulus) -> Outcome:
    """What becomes of it on the emulated board."""
    network, duration = with_room(layout.network, [stimulus]), layout.network.duration(stimulus)
    [expected] = Fast().run(network, [stimulus], network.names)
    given = (layer.name for layer in network.inputs)
    inputs = {name: (expected[name].tick, expected[name].neuron) for name in given}
    blueprint = lower(network, layout.plan)
    outcome, spikes = try_script(
        Script(
            build=partial(build, blueprint=blueprint, inputs=inputs),
            labels=blueprint.labels,
            cores=layout.plan.cores,
            ticks=duration + 1,
            tick_ms=network.tick_ms,
            slowdown=layout.plan.slowdown,
            read=partial(_spikes, blueprint=blueprint),
        )
    )
    activity = as_activity(Recorded(spikes or {}, {}), network, duration)
    differences = sum(own.differences(expected[name]) for name, own in activity.items())
    return replace(outcome, differences=differences)


def _spikes(built: list[Any], blueprint: Blueprint) -> Layers:
    pieces: dict[str, list[np.ndarray]] = {}
    for part, population in zip(blueprint.populations, built, strict=True):
        if part.cells:
            cells, times = population.spinnaker_get_data("spikes").T
            own = np.rint(times / blueprint.tick_ms), part.neurons.ravel()[cells.astype(int)]
            pieces.setdefault(part.layer, []).append(np.array(own, int))
    return {name: tuple(np.hstack(own)) for name, own in pieces.items()}


def build(sim: Any, blueprint: Blueprint, inputs: Layers) -> list[Any]:
    """The populations, with their projections. Nothing here is beyond sPyNNaker's manual."""
    allow_for_handovers(blueprint)  # which sets the option transfer_overhead_clocks
    built = [
        _neurons(sim, part) if part.cells else _source(sim, part, inputs, blueprint.tick_ms)
        for part in blueprint.populations
    ]
    for link in blueprint.projections:
        cells = blueprint.populations[link.post].cells
        assert cells is not None
        connect: Any = _convolve if isinstance(link, Kernel) else _list
        connect(sim, built[link.pre], built[link.post], link, cells.step, blueprint.tick_ms)
    return built


def _source(sim: Any, part: Population, inputs: Layers, tick_ms: float) -> Any:
    times = [(ticks * tick_ms).tolist() for ticks in spike_trains(part, *inputs[part.layer])]
    return sim.Population(
        part.neurons.size,
        sim.SpikeSourceArray(spike_times=times if any(times) else []),  # it trips on silent cells
        label=part.label,
        structure=_grid(part),
        additional_parameters=core_settings(part),
    )


def _neurons(sim: Any, part: Population) -> Any:
    cells = part.cells
    assert cells is not None
    population = sim.Population(
        part.neurons.size,
        cell_type(sim, cells),
        label=part.label,
        initial_values=cells.initial,
        structure=_grid(part),
        additional_parameters=core_settings(part),
    )
    population.record("spikes")
    return population


def _grid(part: Population) -> Grid2D | None:
    """PyNN refuses an aspect ratio that gives a width a rounding error too large."""
    if part.neurons.ndim == 1:
        return None
    height, width = part.neurons.shape
    ratio = width / height
    while math.sqrt(part.neurons.size * ratio) > width:
        ratio = math.nextafter(ratio, 0)
    return Grid2D(ratio)


def _list(sim: Any, pre: Any, post: Any, link: SynapseList, step: float, tick_ms: float) -> None:
    columns = link.sources, link.targets, np.abs(link.weights) * step, link.delays * tick_ms
    rows = np.column_stack(columns)
    for receptor, own in ("excitatory", link.weights > 0), ("inhibitory", link.weights < 0):
        if own.any():
            connector = sim.FromListConnector(rows[own])
            sim.Projection(pre, post, connector, sim.StaticSynapse(), receptor_type=receptor)


def _convolve(sim: Any, pre: Any, post: Any, link: Kernel, step: float, tick_ms: float) -> None:
    connector = sim.ConvolutionConnector(
        link.weights[::-1, ::-1] * step, padding=link.padding[::-1]
    )
    sim.Projection(pre, post, connector, sim.Convolution(delay=float(link.delay * tick_ms)))
