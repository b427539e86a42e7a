"""What the script has built, as a `Network` and its input spikes. A population becomes a layer."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from spinnhmax.network import Layer, Network, Poisson, Sparse, Spikes
from spinnhmax.network.firmware import exact
from spinnhmax.pynn.models import IF_cond_exp, IF_curr_delta, IF_curr_exp, SpikeSourceArray
from spinnhmax.pynn.models import SpikeSourcePoisson as PoissonType
from spinnhmax.pynn.projections import parts
from spinnhmax.pynn.simulator import state

_CELLS = IF_curr_delta, IF_curr_exp, IF_cond_exp


def injected(tick: int) -> dict[Any, np.ndarray]:
    """The nA that flow into the cells of each population on a tick, where any do."""
    totals: dict[Any, np.ndarray] = {}
    for current in state.currents:
        if amplitude := exact(current.at(tick)):  # the firmware rounds each on its own
            for part in current.targets:
                totals.setdefault(part.whole, np.zeros(part.whole.size))[part.indices] += amplitude
    return totals


def to_network(currents: dict[Any, np.ndarray]) -> Network:
    """The network as it stands, with those injected currents."""
    layers = tuple(
        _layer(population, number, currents.get(population, 0.0))
        for number, population in enumerate(state.populations)
    )
    for projection in state.projections:
        if projection.links is None:
            projection.links = tuple(_links(projection))
    links = tuple(link for projection in state.projections for link in projection.links)
    return Network(layers, links, tick_ms=state.dt)


def _layer(population: Any, number: int, current: np.ndarray | float) -> Layer:
    name = population.layer
    if isinstance(population.celltype, SpikeSourceArray):
        return Layer(name, population.size)
    values = dict(population.parameters)
    if isinstance(population.celltype, PoissonType):
        origin = (state.seed, number) if population.seed is None else (population.seed,)
        entropy = np.random.SeedSequence(origin, spawn_key=(state.segment_counter,))
        poisson = Poisson(
            rate=_compact(values["rate"]),
            seed=int(entropy.generate_state(1)[0]) >> 1,
            start=_compact(state.first_tick(values["start"])),
            stop=_compact(state.first_tick(values["start"] + values["duration"])),
        )
        return Layer(name, population.size, poisson=poisson)
    values["i_offset"] = values["i_offset"] + current
    return Layer.from_pynn(
        name,
        population.size,
        cell=next(kind.__name__ for kind in _CELLS if isinstance(population.celltype, kind)),
        parameters={key: _compact(value) for key, value in values.items()},
        v_init=_compact(population.v_init),
    )


def _compact(values: np.ndarray) -> Any:
    """One number if all are the same, which cores and `fast` handle more cheaply."""
    return float(values[0]) if (values == values[0]).all() else values


def _links(projection: Any) -> Iterator[Sparse]:
    """A projection's synapses between each pair of populations."""
    weights = np.abs(projection.weights) * (-1 if projection.receptor_type == "inhibitory" else 1)
    columns = projection.sources, projection.targets, weights, projection.delays
    pieces = list(product(_spans(projection.pre), _spans(projection.post)))
    for (pre, first_source), (post, first_target) in pieces:
        sources, targets, weights_here, delays = columns
        if len(pieces) > 1:
            sources, targets = sources - first_source, targets - first_target
            here = (sources >= 0) & (sources < pre.size) & (targets >= 0) & (targets < post.size)
            sources, targets = sources[here], targets[here]
            weights_here, delays = weights_here[here], delays[here]
        if len(sources):
            yield Sparse.listed(
                pre.whole.layer,
                post.whole.layer,
                sources if pre is pre.whole else pre.indices[sources],
                targets if post is post.whole else post.indices[targets],
                weights_here,
                delay=int(delays[0]) if (delays == delays[0]).all() else delays,
                size=pre.whole.size,
            )


def _spans(cells: Any) -> list[tuple[Any, int]]:
    """Each part of one end of a projection, and the index there of its first cell."""
    firsts = np.cumsum([0, *(part.size for part in parts(cells))]).tolist()
    return list(zip(parts(cells), firsts, strict=False))


def scheduled(population: Any) -> tuple[np.ndarray, np.ndarray]:
    """The ticks and cells of all that a SpikeSourceArray is set to fire, in order of time."""
    trains = [train.value for train in population.parameters["spike_times"]]
    ticks = state.first_tick(np.concatenate(trains))
    cells = np.repeat(np.arange(population.size), [len(train) for train in trains])
    order = np.argsort(ticks, kind="stable")
    return ticks[order], cells[order]


def given_spikes(start: int, stop: int) -> dict[str, Spikes]:
    """What each SpikeSourceArray fires from tick `start` up to `stop`, by layer name."""
    given = {}
    for population in state.populations:
        if isinstance(population.celltype, SpikeSourceArray):
            if population.schedule is None:
                population.schedule = scheduled(population)
            ticks, cells = population.schedule
            span = slice(*np.searchsorted(ticks, [start, stop]))
            given[population.layer] = Spikes.of(
                ticks[span], cells[span], population.size, stop, repeats=True
            )
    return given
