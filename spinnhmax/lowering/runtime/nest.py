"""Builds a blueprint on `pyNN.nest`.

NEST's exponential synapses first move the voltage a step after their spike arrives, and the
firmware's at once. So delays onto such cells are a tick shorter here. No delay can be under one
tick; where one would be, the layer runs behind by a `lag`, which is taken off its spikes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .blueprint import Blueprint, Kernel, Population, Reference, SynapseList, Values
from .player import Circuit

_PYNN_CELLS = {
    "iaf_psc_delta": "IF_curr_delta",
    "iaf_psc_exp": "IF_curr_exp",
    "iaf_cond_exp": "IF_cond_exp",
}
_ANSWER_LATE = "iaf_psc_exp", "iaf_cond_exp"
THRESHOLDS = {"V_th", "V_T_star"}
NEVER_MV = 1e12
"""A threshold that no neuron reaches."""


def setup(sim: Any, blueprint: Blueprint, **settings: Any) -> None:
    """Start a simulation with the clock that the blueprint needs."""
    sim.setup(timestep=blueprint.tick_ms, spike_precision="on_grid", **settings)
    if sim.num_processes() == 1:
        # Before it sets anything, NEST would fetch each node's whole status to learn this.
        local = property(lambda nodes: len(nodes) == 1 or (True,) * len(nodes))
        sim.nest.NodeCollection.local = local


def build(sim: Any, blueprint: Blueprint) -> Circuit:
    """Make the populations and projections."""
    parts, lags = blueprint.populations, _lags(blueprint)
    built = [_population(sim, part, blueprint.references.get(part.layer)) for part in parts]
    projections = []
    for link in blueprint.projections:
        pre, post = parts[link.pre], parts[link.post]
        reference = blueprint.references[post.layer]
        synapses = link.as_list(pre, post) if isinstance(link, Kernel) else link
        gained = lags[post.layer] - lags[pre.layer] - (reference.model in _ANSWER_LATE)
        excitation, inhibition = (
            pick(unit, post.neurons.ravel()[synapses.targets])
            for unit in (reference.excitation, reference.inhibition)
        )
        projections += _projections(
            sim,
            built[link.pre],
            built[link.post],
            synapses,
            weights=synapses.weights * np.where(synapses.weights > 0, excitation, inhibition),
            delays=np.maximum(np.add(synapses.delays, gained, dtype=float), 1) * blueprint.tick_ms,
        )
    return Circuit({population.label: population for population in built}, projections, lags)


def pick(values: Values, neurons: np.ndarray) -> Any:
    """A layer's value for some of its neurons. Padding takes the last neuron's."""
    return values[neurons] if isinstance(values, np.ndarray) else float(values)


def set_parameters(population: Any, part: Population, values: Mapping[str, Values]) -> None:
    """Set NEST's own parameters. Padding never fires, whatever its bias."""
    held = part.neurons.ravel()
    chosen = {name: pick(value, held) for name, value in values.items()}
    for name in chosen.keys() & THRESHOLDS if held.min() < 0 else ():
        chosen[name] = np.where(held < 0, NEVER_MV, chosen[name])
    population.node_collection.set(
        {name: np.squeeze(value).tolist() for name, value in chosen.items()}
    )


def _population(sim: Any, part: Population, reference: Reference | None) -> Any:
    if part.cells is None or reference is None:
        return sim.Population(part.neurons.size, sim.SpikeSourceArray(), label=part.label)
    standard = _PYNN_CELLS.get(reference.model)
    cell = getattr(sim, standard) if standard else sim.native_cell_type(reference.model)
    population = sim.Population(part.neurons.size, cell(), label=part.label)
    set_parameters(population, part, reference.parameters)
    return population


def slowed_loops(blueprint: Blueprint) -> list[str]:
    """The layers onto which a delay is longer on NEST, as their loop is too short for a lag."""
    lags = _lags(blueprint)
    return sorted(
        {post for pre, post, least in _needs(blueprint) if lags[post] < lags[pre] + least}
    )


def _needs(blueprint: Blueprint) -> set[tuple[str, str, int]]:
    """Source and target layers, with the least that the target must trail the source by."""
    parts, needs = blueprint.populations, set()
    for link in blueprint.projections:
        pre, post = parts[link.pre].layer, parts[link.post].layer
        shortest = link.delay if isinstance(link, Kernel) else int(link.delays.min())
        late = blueprint.references[post].model in _ANSWER_LATE
        needs.add((pre, post, late + 1 - shortest))
    return needs


def _lags(blueprint: Blueprint) -> dict[str, int]:
    """The ticks by which each layer must trail for its delays to stay at one tick or more.

    Layers are pushed back until every delay has room. That never ends for a loop that is too short,
    and then only the delays from earlier layers count.
    """
    order = list(blueprint.layers).index
    between = [(pre, post, least) for pre, post, least in _needs(blueprint) if pre != post]
    forward = [(pre, post, least) for pre, post, least in between if order(pre) < order(post)]
    for needs in between, forward:
        lags = dict.fromkeys(blueprint.layers, 0)
        for _ in blueprint.layers:
            for pre, post, least in needs:
                lags[post] = max(lags[post], lags[pre] + least)
        if all(lags[post] >= lags[pre] + least for pre, post, least in needs):
            break
    return lags


def _projections(
    sim: Any, pre: Any, post: Any, synapses: SynapseList, weights: np.ndarray, delays: np.ndarray
) -> list[Any]:
    """One projection for each sign of weight. `weights` and `delays` are in NEST's units."""

    class Arrays(sim.connectors.Connector):
        """Connects in one call, where PyNN's lists make one for each target."""

        def __init__(self, chosen: np.ndarray) -> None:
            super().__init__()
            self.chosen = chosen

        def connect(self, projection: Any) -> None:
            senders = synapses.sources[self.chosen].astype(np.int64) + int(pre.first_id)
            receivers = synapses.targets[self.chosen].astype(np.int64) + int(post.first_id)
            synapse = {
                "synapse_model": projection.nest_synapse_model,
                "synapse_label": projection.nest_synapse_label,
                "weight": weights[self.chosen],
                "delay": delays[self.chosen],
            }
            sim.nest.Connect(senders, receivers, "one_to_one", synapse)
            projection._sources.update(np.unique(senders).tolist())

    static = sim.StaticSynapse(delay=sim.get_time_step())
    signs = {"excitatory": weights > 0, "inhibitory": weights < 0}
    return [
        sim.Projection(pre, post, Arrays(chosen), static, receptor_type=name)
        for name, chosen in signs.items()
        if chosen.any()
    ]
