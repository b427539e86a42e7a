"""The order in which a graph's nodes act within one step, and the shape that each one gives."""

import math
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from spinnhmax.nir.graph import Graph, GraphError
from spinnhmax.nir.linear import Shape, ShapeError, output_shape


def feeding(graph: Graph, ends: list[str]) -> set[str]:
    """These nodes, and all that can act on them."""
    seen, waiting = set(ends), list(ends)
    while waiting:
        new = set(graph.sources[waiting.pop()]) - seen
        seen |= new
        waiting += new
    return seen


def forward_order(graph: Graph, needed: set[str]) -> list[str]:
    """Each node after those that feed it, but for the edges that close loops."""
    targets: dict[str, list[str]] = {name: [] for name in graph.nodes}
    for name in sorted(needed):
        for source in graph.sources[name]:
            targets[source].append(name)
    finished, seen = [], {graph.input}
    path = [(graph.input, iter(targets[graph.input]))]
    while path:
        following = next((name for name in path[-1][1] if name not in seen), None)
        if following is None:
            finished.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, iter(targets[following])))
    if apart := sorted(needed - seen, key=lambda name: (not graph.nodes[name].spikes, name)):
        raise GraphError(
            f"no path leads from its Input to {graph.nodes[apart[0]]}, so events cannot act on "
            "that. Add the missing edge, or remove the node."
        )
    return finished[::-1]


def folding_order(graph: Graph, needed: set[str]) -> list[str]:
    """Each node after those that feed it, where spiking nodes count as fed by nothing."""
    sources = {name: graph.sources[name] for name in sorted(needed) if not graph.nodes[name].spikes}
    try:
        return list(TopologicalSorter(sources).static_order())
    except CycleError as error:
        raise GraphError(
            f"the cycle {' -> '.join(error.args[1][:20])} has no spiking neuron, and only spikes "
            "travel between cores. Put an IF, LIF or CubaLIF node into it, or remove it."
        ) from None


def with_shapes(graph: Graph, order: list[str]) -> tuple[Graph, dict[str, tuple[Shape, Shape]]]:
    """The graph, and the shapes that each node takes and gives.

    Writers leave batch and time axes in the Input's shape, and early versions of Spyx wrote
    weights as (inputs, outputs). The first reading under which all nodes fit is taken.
    """
    declared = graph.nodes[graph.input].values.get("shape", ())
    if not declared or min(declared) < 1:
        raise GraphError(f"its Input has the shape {declared}. Export it with example data.")
    while len(declared) > 3 and declared[0] == 1:
        declared = declared[1:]
    errors = []
    for reading in (graph, _transposed(graph)):
        for axes in range(min(len(declared), 3), 0, -1):
            try:
                return reading, _shapes(reading, order, declared[-axes:])
            except ShapeError as error:
                errors.append(error)
    raise errors[0]


def _transposed(graph: Graph) -> Graph:
    dense = {
        name: replace(node, values=node.values | {"weight": node["weight"].T})
        for name, node in graph.nodes.items()
        if node.kind in ("Linear", "Affine")
    }
    return replace(graph, nodes=graph.nodes | dense)


def _shapes(graph: Graph, order: list[str], first: Shape) -> dict[str, tuple[Shape, Shape]]:
    shapes: dict[str, tuple[Shape, Shape]] = {}
    for name in order:
        known = [shapes[source][1] for source in graph.sources[name] if source in shapes]
        taken = max(known, key=len, default=first)
        shapes[name] = taken, output_shape(graph.nodes[name], taken)
    for name in order:
        for source in graph.sources[name]:
            if math.prod(shapes[source][1]) != math.prod(shapes[name][0]):
                raise ShapeError(
                    f"{graph.nodes[name]} would have to add tensors of shapes {shapes[name][0]} "
                    f"and {shapes[source][1]}. Check the edge from {source!r}."
                )
    return shapes
