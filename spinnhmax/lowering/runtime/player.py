"""Builds a spinnhmax blueprint on a PyNN simulator and plays recordings through it.

This file needs only NumPy and PyNN, with `pyNN.nest` or `pyNN.spiNNaker` as `sim`.
Spikes are a pair of integer arrays: 1 ms ticks, and neuron numbers within their layer.
"""

import math
import time
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

Blueprint = dict[str, Any]
Layers = dict[str, tuple[np.ndarray, np.ndarray]]
"""Spikes by layer name."""


LEAD = 1
"""Silent ticks before a recording: on its first, a synapse core can hand its input over early."""


class Circuit(NamedTuple):
    """Populations by label, their projections, and the ms by which each layer's spikes trail."""

    populations: dict[str, Any]
    projections: list[Any]
    lags: dict[str, int]


def is_nest(sim: Any) -> bool:
    return hasattr(sim, "nest")


def setup(sim: Any, blueprint: Blueprint, **settings: Any) -> None:
    """Start a simulation with the clock that the blueprint needs."""
    if is_nest(sim):
        sim.setup(timestep=1.0, spike_precision="on_grid", **settings)
        if sim.num_processes() == 1:
            # Before it sets anything, NEST would fetch each node's whole status to learn this.
            local = property(lambda nodes: len(nodes) == 1 or (True,) * len(nodes))
            sim.nest.NodeCollection.local = local
    else:
        sim.setup(timestep=1.0, time_scale_factor=blueprint["slowdown"], **settings)
        from spinn_front_end_common.utility_models import ReverseIPTagMulticastSourceMachineVertex

        # Sources start later in the tick with every core and load, by a share of this count.
        ReverseIPTagMulticastSourceMachineVertex._n_vertices = math.inf  # type: ignore[assignment]


def build(sim: Any, blueprint: Blueprint, source: Callable[[], Any] | None = None) -> Circuit:
    """Make the populations and projections. `source` makes the inputs' cell type."""
    parts = blueprint["populations"]
    populations = []
    for part in parts:
        if part["cell"] is None:
            cell = source() if source else sim.SpikeSourceArray()
            settings = {}
        else:
            cell = getattr(sim, part["cell"])(v_thresh=part["threshold"], **part["parameters"])
            settings = {"initial_values": {"v": part["parameters"]["v_rest"]}}
        if not is_nest(sim):
            settings |= _core_settings(part)
        size = part["neurons"].size
        populations.append(sim.Population(size, cell, label=part["label"], **settings))
        if is_nest(sim) and part["cell"] == "IF_curr_delta":  # PyNN drops its initial value
            populations[-1].node_collection.set(V_m=part["parameters"]["v_rest"])
    lags = _lags(blueprint) if is_nest(sim) else {part["layer"]: 0 for part in parts}
    projections = []
    for link in blueprint["projections"]:
        pre, post = parts[link["pre"]], parts[link["post"]]
        ends = populations[link["pre"]], populations[link["post"]]
        if is_nest(sim):
            gained = lags[post["layer"]] - lags[pre["layer"]] - _answers_late(post)
            delay = np.maximum(np.add(link["delay"], gained, dtype=float), 1)
            projections += _nest_projections(sim, ends, link, pre, post, delay)
        else:
            projections.append(_board_projection(sim, ends, link, pre, post))
    return Circuit({p.label: p for p in populations}, projections, lags)


# ---------------------------------------------------------------------------------- SpiNNaker


def _core_settings(part: dict[str, Any]) -> dict[str, Any]:
    from pyNN.space import Grid2D

    class Grid(Grid2D):
        def calculate_size(self, n: int) -> tuple[int, ...]:  # PyNN's trips on rounding errors
            return part["neurons"].shape[::-1]

    settings: dict[str, Any] = {"neurons_per_core": tuple(part["per_core"][::-1])}
    if part["cell"] is not None:
        # The toolchain gives a weight the step at which this sum takes 15 bits.
        settings |= {
            "max_expected_summed_weight": [0.75 * 2**15 * part["step"]] * 2,
            "incoming_spike_buffer_size": part["spike_buffer"],
            "n_synapse_cores": part["synapse_cores"],
            "allow_delay_extensions": False,
        }
    return {
        "additional_parameters": settings,
        "structure": Grid() if part["neurons"].ndim == 2 else None,
    }


def row_lengths(link: dict[str, Any], post: dict[str, Any]) -> np.ndarray:
    """How many synapses each source has on each of the target's cores, shape (sources, cores)."""
    shape = int(link["sources"].max()) + 1, int(post["cores"].max()) + 1
    rows = link["sources"] * shape[1] + post["cores"][link["targets"]]
    return np.bincount(rows, minlength=math.prod(shape)).reshape(shape)


@cache
def _board_classes(sim: Any) -> tuple[type, type, type]:
    class Rows(sim.FromListConnector):
        """Synapses of both signs in one row, which halves what a spike costs a core.

        The plain list misjudges, and then cuts, the rows of 2-D targets.
        """

        def __init__(self, link: dict, pre: dict, post: dict) -> None:
            super().__init__([])
            self.link, self.pre, self.post = link, pre, post
            rows = row_lengths(link, post)
            self.longest = int(rows.max())
            sources, targets = rows.nonzero()
            self.pairs = np.zeros((pre["cores"].max() + 1, rows.shape[1]), bool)
            self.pairs[pre["cores"][sources], targets] = True

        def number(self, held: Any) -> int:
            return held.lo_atom // math.prod(self.post["per_core"])

        def get_n_connections_from_pre_vertex_maximum(self, *_: Any) -> int:
            return self.longest

        def get_connected_vertices(self, info: Any, source: Any, target: Any) -> list:
            senders = source.splitter.get_out_going_vertices(info.partition_id)
            heard = [[senders[at] for at in np.flatnonzero(column)] for column in self.pairs.T]
            return [
                (core, heard[self.number(core.vertex_slice)])
                for core in target.splitter.get_in_coming_vertices(info.partition_id)
            ]

        def create_synaptic_block(self, _: Any, held: Any, __: int, info: Any) -> np.ndarray:
            here = np.flatnonzero(self.post["cores"][self.link["targets"]] == self.number(held))
            block: Any = np.zeros(len(here), self.NUMPY_SYNAPSES_DTYPE)
            block["source"] = info.pre_vertex.get_key_ordered_indices(self.link["sources"][here])
            block["target"] = held.get_relative_indices(self.link["targets"][here])
            block["weight"] = np.abs(self.link["weights"][here]) * self.post["step"]
            block["synapse_type"] = self.link["weights"][here] < 0
            block["delay"] = self.link["delay"][here]
            return block

    class Static(sim.StaticSynapse):
        """Sorts synapses into rows, where the original searches them all for each row."""

        def convert_per_connection_data_to_rows(
            self, rows: np.ndarray, count: int, data: np.ndarray, _: int
        ) -> list[np.ndarray]:
            flat = data[np.argsort(rows, kind="stable")].ravel()
            ends = (np.bincount(rows, minlength=count).cumsum() * data.shape[1]).tolist()
            return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    class Kernel(sim.ConvolutionConnector):
        """The firmware takes a target of any shape."""

        def validate_connection(self, *_: Any) -> None:
            pass

    return Rows, Static, Kernel


def _board_projection(sim: Any, ends: tuple, link: dict, pre: dict, post: dict) -> Any:
    rows, static, kernel = _board_classes(sim)
    delay = float(np.max(link["delay"]))
    if "kernel" not in link:
        return sim.Projection(*ends, rows(link, pre, post), static(delay=delay))
    flipped = link["kernel"][::-1, ::-1] * post["step"]
    connector = kernel(flipped, padding=tuple(link["padding"][::-1]))
    return sim.Projection(*ends, connector, sim.Convolution(delay=delay))


# --------------------------------------------------------------------------------------- NEST


def _answers_late(part: dict[str, Any]) -> bool:
    """On NEST, an exponential synapse moves the voltage a tick after its spike arrives."""
    return part["cell"] != "IF_curr_delta"


def _lags(blueprint: Blueprint) -> dict[str, int]:
    """How far each layer must trail for its forward delays to stay at 1 ms or more."""
    parts, lags = blueprint["populations"], dict.fromkeys(blueprint["layers"], 0)
    order = list(lags).index
    pairs = [(parts[p["pre"]], parts[p["post"]], p["delay"]) for p in blueprint["projections"]]
    for pre, post, delay in sorted(pairs, key=lambda pair: order(pair[1]["layer"])):
        if order(pre["layer"]) < order(post["layer"]):
            needed = lags[pre["layer"]] + _answers_late(post) + 1 - int(np.min(delay))
            lags[post["layer"]] = max(lags[post["layer"]], needed)
    return lags


def _nest_step(part: dict[str, Any]) -> float:
    """What a weight of 1 is in NEST's mV, pA or nS, so that it moves the voltage as on a board."""
    if part["cell"] == "IF_cond_exp":
        return 1000 * part["step"]
    if part["cell"] == "IF_curr_delta":
        return part["step_mv"]
    tau_m, tau_syn, cm = (part["parameters"][name] for name in ("tau_m", "tau_syn_E", "cm"))
    gap = 1 / tau_m - 1 / tau_syn
    mv_a_pa = math.exp(-1 / tau_m) * (math.expm1(gap) / gap if gap else 1) / (1000 * cm)
    return part["step_mv"] * -math.expm1(-1 / tau_syn) / mv_a_pa


def _expand(link: dict, pre: tuple[int, ...], post: tuple[int, ...]) -> list[np.ndarray]:
    """A kernel's sources, targets and weights."""
    taps = link["kernel"].nonzero()
    y, x = (
        at.reshape(-1, 1) + tap - padding
        for at, tap, padding in zip(np.indices(post), taps, link["padding"], strict=True)
    )
    inside = (y >= 0) & (y < pre[0]) & (x >= 0) & (x < pre[1])
    targets, tap = inside.nonzero()
    return [(y * pre[1] + x)[inside], targets, link["kernel"][taps][tap]]


def _nest_projections(sim: Any, ends: tuple, link: dict, pre: dict, post: dict, delay: Any) -> list:
    class Arrays(sim.connectors.Connector):
        """Connects in one call, where PyNN's lists make one for each target."""

        def __init__(self, chosen: np.ndarray) -> None:
            super().__init__()
            self.chosen = chosen

        def connect(self, projection: Any) -> None:
            senders = sources[self.chosen].astype(np.int64) + int(ends[0].first_id)
            receivers = targets[self.chosen].astype(np.int64) + int(ends[1].first_id)
            synapse = {
                "synapse_model": projection.nest_synapse_model,
                "synapse_label": projection.nest_synapse_label,
                "weight": weights[self.chosen] * _nest_step(post),
                "delay": np.broadcast_to(delay, weights.shape)[self.chosen],
            }
            sim.nest.Connect(senders, receivers, "one_to_one", synapse)
            projection._sources.update(np.unique(senders).tolist())

    if "kernel" in link:
        sources, targets, weights = _expand(link, pre["neurons"].shape, post["neurons"].shape)
    else:
        sources, targets, weights = link["sources"], link["targets"], link["weights"]
    return [
        sim.Projection(*ends, Arrays(chosen), sim.StaticSynapse(delay=1.0), receptor_type=name)
        for name, chosen in (("excitatory", weights > 0), ("inhibitory", weights < 0))
        if chosen.any()
    ]


# ------------------------------------------------------------------------------------ Playing


class Player:
    """A blueprint on a simulator that `setup` has started. Each recording finds it at rest."""

    def __init__(self, sim: Any, blueprint: Blueprint, record: Sequence[str]) -> None:
        self.sim, self.blueprint = sim, blueprint
        self.circuit = build(sim, blueprint)
        self.run_s = 0.0
        parts = list(zip(blueprint["populations"], self.circuit.populations.values(), strict=True))
        self.sources = [pair for pair in parts if pair[0]["cell"] is None]
        self.neurons = [pair for pair in parts if pair[0]["cell"] is not None]
        self.recorded = [pair for pair in self.neurons if pair[0]["layer"] in record]
        if not is_nest(sim):
            for _, population in self.recorded:
                population.record("spikes")
            self.feed(0, {part["layer"]: np.zeros((2, 0), int) for part, _ in self.sources})

    def play(self, recordings: Sequence[tuple[int, Layers]]) -> list[Layers]:
        """The recorded layers' spikes for each (duration in ticks, source layers' spikes)."""
        if is_nest(self.sim):
            return self._play_on_nest(recordings)
        return [self._play_on_board(*recording) for recording in recordings]

    def feed(self, ticks: int, inputs: Any) -> None:
        """Give a board's sources the spikes of a run of that many ticks."""
        for part, population in self.sources:
            # A core's send buffer is sized once, for its busiest tick, and a recording that
            # outgrows it is cut short. So every source also fires just after the run has ended.
            trains = self._trains(part, *inputs[part["layer"]])
            times = np.empty(len(trains), object)
            for at, train in enumerate(trains):
                times[at] = np.append(train + LEAD, ticks)
            population._vertex.send_buffer_times = times  # set() fails on a loaded population

    def _trains(self, part: dict, ticks: np.ndarray, neurons: np.ndarray) -> list[np.ndarray]:
        """The ticks of each neuron of a population."""
        order = np.lexsort((ticks, neurons))
        ticks, held = ticks[order], part["neurons"].ravel()
        bounds = (
            np.searchsorted(neurons[order], held, side).tolist() for side in ("left", "right")
        )
        return [ticks[start:end] for start, end in zip(*bounds, strict=True)]

    def _by_layer(self, found: list[tuple[np.ndarray, np.ndarray]], duration: int) -> Layers:
        """Join the (ticks, indices) of the recorded populations."""
        pieces: dict[str, list[np.ndarray]] = {}
        for (part, _), (ticks, indices) in zip(self.recorded, found, strict=True):
            spikes = np.stack([ticks, part["neurons"].ravel()[indices]]).astype(np.int32)
            pieces.setdefault(part["layer"], []).append(spikes[:, ticks < duration])
        return {name: tuple(np.hstack(parts)) for name, parts in pieces.items()}

    def _play_on_board(self, duration: int, inputs: Layers) -> Layers:
        if self.sim.get_current_time():
            self.sim.reset()
            self._clear_handovers()
        # A reset does not empty a convolution core's delay buffers, so let them run dry.
        delays = (link["delay"] for link in self.blueprint["projections"] if "kernel" in link)
        ticks = LEAD + duration + max(delays, default=0)
        # Nor does it rewind the 4-bit clock that stamps spikes, so end when that has come round.
        ticks += -ticks % 16
        self.feed(ticks, inputs)
        self.sim.run(ticks)
        self._check_unbroken(ticks)
        self.run_s += ticks * self.blueprint["slowdown"] / 1000
        found = (p.spinnaker_get_data("spikes").astype(int).T for _, p in self.recorded)
        return self._by_layer([(times - LEAD, indices) for indices, times in found], duration)

    def _check_unbroken(self, ticks: int) -> None:
        """sPyNNaker pauses a run that outgrows the memory, and only plain cores resume right."""
        from spynnaker.pyNN.data import SpynnakerDataView as Board

        most = Board.get_max_run_time_steps()
        if ticks > most and any(p["synapse_cores"] or p["convolution"] for p, _ in self.neurons):
            raise ValueError(
                f"a recording takes {ticks} ticks, and the board's memory holds {most}; "
                f"cut it into shorter windows"
            )

    def _clear_handovers(self) -> None:
        """Erase the input that synapse cores left for their neurons' next tick."""
        from spynnaker.pyNN.data import SpynnakerDataView as Board

        for _, population in self.neurons:
            for shared in population._vertex.splitter.get_internal_sdram_partitions():
                at = Board.get_placement_of_vertex(next(iter(shared.pre_vertices)))
                zeros = bytes(shared.total_sdram_requirements())
                Board.write_memory(at.x, at.y, shared.sdram_base_address, zeros)

    @cached_property
    def _recorders(self) -> list[Any]:
        """NEST's own: PyNN's make an object of every neuron's spikes."""
        recorders = [self.sim.nest.Create("spike_recorder") for _ in self.recorded]
        for (_, population), recorder in zip(self.recorded, recorders, strict=True):
            self.sim.nest.Connect(population.node_collection, recorder)
        self.sim.run(1.0)  # PyNN wires up its sources on the first run
        return recorders

    def _play_on_nest(self, recordings: Sequence[tuple[int, Layers]]) -> list[Layers]:
        nest, recorders, lags = self.sim.nest, self._recorders, self.circuit.lags
        waits = [part["parameters"]["tau_refrac"] for part, _ in self.neurons]
        gap = int(nest.max_delay + max(waits, default=0)) + 2
        # A generator's spike at start + 1 leaves its population at start + 2: that is tick 0.
        lengths = [duration + max(lags.values()) + 2 for duration, _ in recordings]
        starts = nest.biological_time + np.cumsum([0] + [length + gap for length in lengths])
        for part, population in self.sources:
            given = [inputs[part["layer"]] for _, inputs in recordings]
            times = [ticks + start + 1 for (ticks, _), start in zip(given, starts, strict=False)]
            trains = self._trains(part, np.hstack(times), np.hstack([n for _, n in given]))
            population.node_collection_source.set([{"spike_times": train} for train in trains])
        results = []
        for (duration, _), start, length in zip(recordings, starts, lengths, strict=False):
            began = time.perf_counter()
            nest.Simulate(float(length))
            self.run_s += time.perf_counter() - began
            found = []
            for (part, population), recorder in zip(self.recorded, recorders, strict=True):
                events = recorder.get("events")
                ticks = np.rint(np.asarray(events["times"]) - start - 2 - lags[part["layer"]])
                found.append((ticks, np.asarray(events["senders"], int) - int(population.first_id)))
                recorder.set(n_events=0)
            results.append(self._by_layer(found, duration))
            self._rest_on_nest(gap)
        return results

    def _rest_on_nest(self, gap: int) -> None:
        """NEST has no reset: stop all firing until no spike is under way, then set the state."""
        for part, population in self.neurons:
            quiet = {"V_th": 1e12}
            if part["cell"] == "IF_curr_exp":  # its currents cannot be set, only made to vanish
                quiet |= {"tau_syn_ex": 1e-4, "tau_syn_in": 1e-4}
            population.node_collection.set(quiet)
        self.sim.nest.Simulate(float(gap))
        for part, population in self.neurons:
            given = part["parameters"]
            rest = {"V_th": np.asarray(part["threshold"]).tolist(), "V_m": given["v_rest"]}
            if part["cell"] == "IF_curr_exp":
                rest |= {"tau_syn_ex": given["tau_syn_E"], "tau_syn_in": given["tau_syn_I"]}
            elif part["cell"] == "IF_cond_exp":
                rest |= {"g_ex": 0.0, "g_in": 0.0}
            population.node_collection.set(rest)
