"""Folds a graph into populations of spiking neurons and the synapses between them.

Only spikes travel on a board, so whatever lies between two spiking nodes becomes weights. Each
node's output is worked out as a `Signal`, a linear function of spikes. Pooling, scaling and
convolution multiply into its matrices. An integrator cannot, and is carried along until it meets
a spiking node, whose synapse or membrane it becomes, or an output, where the host computes it.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse

from spinnhmax.nir.graph import LINEAR_FIELDS, Graph, GraphError, Node
from spinnhmax.nir.linear import Shape, affine_map, check_synapses, spread
from spinnhmax.nir.ordering import feeding, folding_order, forward_order, with_shapes

MOST_DELAYS = 1024
"""Different values in one Delay node."""


@dataclass(frozen=True, eq=False)
class Stage:
    """An integrator: tau dv/dt = r x - v, or dv/dt = r x. It gives v + rest. Arrays are flat."""

    node: Node
    role: Literal["synapse", "membrane"]
    tau: np.ndarray | None  # seconds; None without leak
    r: np.ndarray
    rest: np.ndarray


@dataclass(frozen=True, eq=False)
class Signal:
    """The sum of weighted spikes and a bias, passed through up to two integrators."""

    terms: dict[tuple[str, float], sparse.csr_array]  # (source, seconds): (its neurons, elements)
    bias: np.ndarray
    stages: tuple[Stage, ...] = ()


@dataclass(frozen=True, eq=False)
class Population:
    """Spiking neurons, numbered with channels last as a `Layer`'s are."""

    node: Node
    shape: tuple[int, int, int]
    drive: Signal
    threshold: np.ndarray
    v_reset: np.ndarray | None  # None for a Threshold node, which resets nothing


@dataclass(frozen=True, eq=False)
class Circuit:
    """`populations` are in the order in which they act. The input is numbered as in the graph."""

    input: str
    input_shape: Shape
    populations: dict[str, Population]
    outputs: dict[str, Signal]
    pictured: bool  # whether a convolution or a pooling reads the input

    @property
    def signals(self) -> list[Signal]:
        return [*(cells.drive for cells in self.populations.values()), *self.outputs.values()]

    @property
    def stages(self) -> list[Stage]:
        return [stage for signal in self.signals for stage in signal.stages]


def layer_shape(shape: Shape) -> tuple[int, int, int]:
    """A tensor's shape as rows, columns and channels."""
    return (shape[1], shape[2], shape[0]) if len(shape) == 3 else (1, 1, math.prod(shape))


def channels_last(shape: Shape) -> np.ndarray:
    """For each neuron of a layer, its place in the tensor."""
    places = np.arange(math.prod(shape))
    return places.reshape(shape).transpose(1, 2, 0).ravel() if len(shape) == 3 else places


def selection(places: np.ndarray) -> sparse.csr_array:
    """The matrix that takes element i to element places[i]."""
    size = len(places)
    return sparse.csr_array((np.ones(size), places, np.arange(size + 1)), (size, size))


def fold(graph: Graph, outputs: list[str]) -> Circuit:
    """All of a graph that acts on these nodes."""
    needed = feeding(graph, outputs)
    folding = folding_order(graph, needed)
    order = forward_order(graph, needed)
    graph, shapes = with_shapes(graph, order)
    signals: dict[str, Signal] = {}
    synapses = 0

    def arriving(node: Node) -> Signal:
        signal = _sum([signals[source] for source in graph.sources[node.name]], node)
        return _through(signal, node, shapes[node.name][0])

    spiking = [name for name in order if graph.nodes[name].spikes]
    for name in [graph.input, *spiking]:
        shape = shapes[name][1]
        places = np.arange(math.prod(shape)) if name == graph.input else channels_last(shape)
        signals[name] = Signal({(name, 0.0): selection(places)}, np.zeros(len(places)))
    for name in folding:
        if name not in signals:
            signals[name] = arriving(graph.nodes[name])
            if "weight" in graph.nodes[name].values:
                synapses += sum(matrix.nnz for matrix in signals[name].terms.values())
                check_synapses(synapses, graph.nodes[name])
    populations = {
        name: _population(graph.nodes[name], shapes[name][1], arriving(graph.nodes[name]))
        for name in spiking
    }
    windows = [name for name in order if graph.nodes[name].kind.endswith("2d")]
    return Circuit(
        input=graph.input,
        input_shape=shapes[graph.input][1],
        populations=populations,
        outputs={name: signals[name] for name in outputs},
        pictured=any(
            source == graph.input for name in windows for source, _ in signals[name].terms
        ),
    )


def _population(node: Node, shape: Shape, drive: Signal) -> Population:
    places = channels_last(shape)
    stages = tuple(
        replace(
            stage,
            tau=None if stage.tau is None else stage.tau[places],
            r=stage.r[places],
            rest=stage.rest[places],
        )
        for stage in drive.stages
    )
    terms = {key: matrix[:, places] for key, matrix in drive.terms.items()}
    resets = node.kind != "Threshold"
    return Population(
        node=node,
        shape=layer_shape(shape),
        drive=Signal(terms, drive.bias[places], stages),
        threshold=spread(node, "v_threshold" if resets else "threshold", shape)[places],
        v_reset=spread(node, "v_reset", shape)[places] if resets else None,
    )


def _analogue(stage: Stage, node: Node, cause: str) -> GraphError:
    return GraphError(
        f"{stage.node} passes analogue values to {node}, {cause}. Only spikes travel between "
        f"cores, so no firmware can express that. Make {stage.node.name!r} a spiking node."
    )


def _sum(signals: list[Signal], node: Node) -> Signal:
    total = signals[0]
    for signal in signals[1:]:
        pairs = list(zip(total.stages, signal.stages, strict=False))
        alike = (np.all(a.tau == b.tau) and np.all(a.r == b.r) for a, b in pairs)
        if len(total.stages) != len(signal.stages) or not all(alike):
            stage = (*signal.stages, *total.stages)[0]
            raise _analogue(stage, node, "which adds them to inputs with other time constants")
        terms = dict(total.terms)
        for key, matrix in signal.terms.items():
            terms[key] = terms[key] + matrix if key in terms else matrix
        stages = tuple(replace(a, rest=a.rest + b.rest) for a, b in pairs)
        total = Signal(terms, total.bias + signal.bias, stages)
    return total


def _through(signal: Signal, node: Node, shape: Shape) -> Signal:
    """A signal after a node; for a spiking node, its voltage if it never fired."""
    if node.kind == "Delay":
        return _delayed(signal, node, spread(node, "delay", shape))
    if node.kind in LINEAR_FIELDS:
        mapping = affine_map(node, shape)
        return signal if mapping is None else _mapped(signal, node, *mapping)
    stages = signal.stages + _stages(node, shape)
    if len(stages) > 2:
        raise _analogue(stages[0], node, "which makes more than two integrators in a row")
    return replace(signal, stages=stages)


def _stages(node: Node, shape: Shape) -> tuple[Stage, ...]:
    if node.kind == "Threshold":
        return ()
    each = {key: spread(node, key, shape) for key in node.values}
    zeros = np.zeros(math.prod(shape))
    tau = each.get("tau", each.get("tau_mem"))
    membrane = Stage(node, "membrane", tau, each["r"], each.get("v_leak", zeros))
    if "tau_syn" not in each:
        return (membrane,)
    return Stage(node, "synapse", each["tau_syn"], each["w_in"], zeros), membrane


def _mapped(signal: Signal, node: Node, matrix: sparse.csr_array, bias: np.ndarray) -> Signal:
    """Integrators that treat all elements alike can change places with a matrix."""
    size = matrix.shape[1]
    stages = []
    for stage in signal.stages:
        if any(np.any(value != value[0]) for value in (stage.tau, stage.r) if value is not None):
            raise _analogue(stage, node, "each with a time constant of its own")
        tau = None if stage.tau is None else np.full(size, stage.tau[0])
        stages.append(
            replace(stage, tau=tau, r=np.full(size, stage.r[0]), rest=stage.rest @ matrix)
        )
    fan_out = np.diff(matrix.indptr)
    for term in signal.terms.values():
        check_synapses(min(fan_out[term.indices].sum(), term.shape[0] * size), node)
    terms = {key: term @ matrix for key, term in signal.terms.items()}
    if not stages:
        return Signal(terms, signal.bias @ matrix + bias)
    stages[-1] = replace(stages[-1], rest=stages[-1].rest + bias)
    return Signal(terms, signal.bias @ matrix, tuple(stages))


def _delayed(signal: Signal, node: Node, delays: np.ndarray) -> Signal:
    values = np.unique(delays)
    if values[0] < 0 or len(values) * len(signal.terms) > MOST_DELAYS:
        raise GraphError(
            f"{node} has a negative delay, or over {MOST_DELAYS} different ones. "
            "Round them to whole time steps."
        )
    terms: dict[tuple[str, float], sparse.csr_array] = {}
    for value in values:
        chosen = sparse.diags_array((delays == value).astype(float)).tocsr()
        for (source, earlier), matrix in signal.terms.items():
            key = source, earlier + float(value)
            terms[key] = matrix @ chosen + terms.get(key, 0)
    return replace(signal, terms=terms)
