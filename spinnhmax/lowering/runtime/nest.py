"""Builds a blueprint on `pyNN.nest`, and plays recordings through it."""

import math
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .blueprint import Blueprint, Cells, Kernel, Population, SynapseList
from .player import BasePlayer, Circuit, Layers, Recorded, spike_trains


def setup(sim: Any, blueprint: Blueprint, **settings: Any) -> None:
    """Start a simulation with the clock that the blueprint needs."""
    sim.setup(timestep=1.0, spike_precision="on_grid", **settings)
    if sim.num_processes() == 1:
        # Before it sets anything, NEST would fetch each node's whole status to learn this.
        local = property(lambda nodes: len(nodes) == 1 or (True,) * len(nodes))
        sim.nest.NodeCollection.local = local


def build(sim: Any, blueprint: Blueprint) -> Circuit:
    """Make the populations and projections."""
    parts, lags = blueprint.populations, _lags(blueprint)
    built = [_population(sim, part) for part in parts]
    projections = []
    for link in blueprint.projections:
        pre, post = parts[link.pre], parts[link.post]
        synapses = link.as_list(pre, post) if isinstance(link, Kernel) else link
        gained = lags[post.layer] - lags[pre.layer] - _answers_late(_cells(post))
        projections += _projections(
            sim,
            built[link.pre],
            built[link.post],
            synapses,
            weight_step=_weight_step(_cells(post)),
            delays=np.maximum(np.add(synapses.delays, gained, dtype=float), 1),
        )
    return Circuit({population.label: population for population in built}, projections, lags)


def _cells(part: Population) -> Cells:
    assert part.cells is not None
    return part.cells


def _population(sim: Any, part: Population) -> Any:
    if part.cells is None:
        return sim.Population(part.neurons.size, sim.SpikeSourceArray(), label=part.label)
    v_rest = part.cells.parameters["v_rest"]
    population = sim.Population(
        part.neurons.size,
        getattr(sim, part.cells.model)(**part.cells.parameters),
        label=part.label,
        initial_values={"v": v_rest},
    )
    if part.cells.model == "IF_curr_delta":  # PyNN drops its initial value
        population.node_collection.set(V_m=v_rest)
    return population


def _answers_late(cells: Cells) -> bool:
    """On NEST, an exponential synapse moves the voltage a tick after its spike arrives."""
    return cells.model != "IF_curr_delta"


def _lags(blueprint: Blueprint) -> dict[str, int]:
    """How far each layer must trail for its forward delays to stay at 1 ms or more."""
    parts, lags = blueprint.populations, dict.fromkeys(blueprint.layers, 0)
    order = list(lags).index
    for link in sorted(blueprint.projections, key=lambda link: order(parts[link.post].layer)):
        pre, post = parts[link.pre], parts[link.post]
        if order(pre.layer) < order(post.layer):
            shortest = link.delay if isinstance(link, Kernel) else int(link.delays.min())
            needed = lags[pre.layer] + _answers_late(_cells(post)) + 1 - shortest
            lags[post.layer] = max(lags[post.layer], needed)
    return lags


def _weight_step(cells: Cells) -> float:
    """What a weight of 1 is in NEST's mV, pA or nS, so that it moves the voltage as on a board."""
    if cells.model == "IF_cond_exp":
        return 1000 * cells.step
    if cells.model == "IF_curr_delta":
        return cells.step_mv
    tau_m, tau_syn, cm = (cells.parameters[name] for name in ("tau_m", "tau_syn_E", "cm"))
    gap = 1 / tau_m - 1 / tau_syn
    mv_a_pa = math.exp(-1 / tau_m) * (math.expm1(gap) / gap if gap else 1) / (1000 * cm)
    return cells.step_mv * -math.expm1(-1 / tau_syn) / mv_a_pa


def _projections(
    sim: Any, pre: Any, post: Any, synapses: SynapseList, weight_step: float, delays: np.ndarray
) -> list[Any]:
    """One projection for each sign of weight. `delays` has each synapse's, in ms."""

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
                "weight": synapses.weights[self.chosen] * weight_step,
                "delay": delays[self.chosen],
            }
            sim.nest.Connect(senders, receivers, "one_to_one", synapse)
            projection._sources.update(np.unique(senders).tolist())

    signs = {"excitatory": synapses.weights > 0, "inhibitory": synapses.weights < 0}
    return [
        sim.Projection(pre, post, Arrays(chosen), sim.StaticSynapse(delay=1.0), receptor_type=name)
        for name, chosen in signs.items()
        if chosen.any()
    ]


class Player(BasePlayer):
    """Plays recordings one after another in one simulation, and brings it to rest in between."""

    def __init__(
        self, sim: Any, blueprint: Blueprint, record: Sequence[str], voltages: Sequence[str] = ()
    ) -> None:
        super().__init__(sim, blueprint, build(sim, blueprint), record, voltages)

    @cached_property
    def _recorders(self) -> list[Any]:
        """NEST's own: PyNN's make an object of every neuron's spikes."""
        recorders = [self.sim.nest.Create("spike_recorder") for _ in self.recorded]
        for (_, population), recorder in zip(self.recorded, recorders, strict=True):
            self.sim.nest.Connect(population.node_collection, recorder)
        self.sim.run(1.0)  # PyNN wires up its sources on the first run
        return recorders

    def play(self, recordings: Sequence[tuple[int, Layers]]) -> list[Recorded]:
        nest, recorders, lags = self.sim.nest, self._recorders, self.circuit.lags
        waits = [_cells(part).parameters["tau_refrac"] for part, _ in self.neurons]
        gap = int(nest.max_delay + max(waits, default=0)) + 2
        # A generator's spike at start + 1 leaves its population at start + 2: that is tick 0.
        lengths = [duration + max(lags.values()) + 2 for duration, _ in recordings]
        starts = nest.biological_time + np.cumsum([0] + [length + gap for length in lengths])
        for part, population in self.sources:
            given = [inputs[part.layer] for _, inputs in recordings]
            times = [ticks + start + 1 for (ticks, _), start in zip(given, starts, strict=False)]
            trains = spike_trains(part, np.hstack(times), np.hstack([n for _, n in given]))
            population.node_collection_source.set([{"spike_times": train} for train in trains])
        results = []
        for (duration, _), start, length in zip(recordings, starts, lengths, strict=False):
            began = time.perf_counter()
            nest.Simulate(float(length))
            self.run_s += time.perf_counter() - began
            spikes = []
            for (part, population), recorder in zip(self.recorded, recorders, strict=True):
                events = recorder.get("events")
                ticks = np.rint(np.asarray(events["times"]) - start - 2 - lags[part.layer])
                indices = np.asarray(events["senders"], int) - int(population.first_id)
                spikes.append((ticks, indices))
                recorder.set(n_events=0)
            results.append(Recorded(self.by_layer(spikes, duration), {}))
            self._rest(gap)
        return results

    def _rest(self, gap: int) -> None:
        """NEST has no reset: stop all firing until no spike is under way, then set the state."""
        for part, population in self.neurons:
            quiet = {"V_th": 1e12}
            if _cells(part).model == "IF_curr_exp":  # its currents can only be made to vanish
                quiet |= {"tau_syn_ex": 1e-4, "tau_syn_in": 1e-4}
            population.node_collection.set(quiet)
        self.sim.nest.Simulate(float(gap))
        for part, population in self.neurons:
            cells = _cells(part)
            given = cells.parameters
            rest = {"V_th": np.asarray(given["v_thresh"]).tolist(), "V_m": given["v_rest"]}
            if cells.model == "IF_curr_exp":
                rest |= {"tau_syn_ex": given["tau_syn_E"], "tau_syn_in": given["tau_syn_I"]}
            elif cells.model == "IF_cond_exp":
                rest |= {"g_ex": 0.0, "g_in": 0.0}
            population.node_collection.set(rest)
