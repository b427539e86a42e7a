"""A NIR graph as checked, flat data: nested graphs are opened, and every number is finite."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spinnhmax.errors import InputError

_WINDOW = ("weight", "stride", "padding", "dilation", "groups", "bias")
_POOL = ("kernel_size", "stride", "padding")
LINEAR_FIELDS = {
    "Input": (),
    "Output": (),
    "Flatten": (),
    "Linear": ("weight",),
    "Affine": ("weight", "bias"),
    "Scale": ("scale",),
    "Delay": ("delay",),
    "Conv1d": _WINDOW,
    "Conv2d": _WINDOW,
    "SumPool2d": _POOL,
    "AvgPool2d": _POOL,
}
INTEGRATOR_FIELDS = {
    "I": ("r",),
    "LI": ("tau", "r", "v_leak"),
    "CubaLI": ("tau_syn", "w_in", "tau_mem", "r", "v_leak"),
}
SPIKING_FIELDS = {
    "IF": (*INTEGRATOR_FIELDS["I"], "v_threshold", "v_reset"),
    "LIF": (*INTEGRATOR_FIELDS["LI"], "v_threshold", "v_reset"),
    "CubaLIF": (*INTEGRATOR_FIELDS["CubaLI"], "v_threshold", "v_reset"),
    "Threshold": ("threshold",),
}
_FIELDS = LINEAR_FIELDS | INTEGRATOR_FIELDS | SPIKING_FIELDS
_DEFAULTS = {"v_reset": 0.0, "w_in": 1.0, "v_leak": 0.0}  # which earlier versions of NIR lack
_MAY_BE_INFINITE = ("tau", "tau_mem", "r")  # snnTorch writes a neuron without leak so


class GraphError(InputError):
    """What is wrong with a graph. The importer puts the file's name in front."""


@dataclass(frozen=True, eq=False)
class Node:
    """One NIR primitive. `values` are arrays of floats, and the word that a padding may be."""

    name: str
    kind: str
    values: dict[str, Any]
    metadata: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def __str__(self) -> str:
        return f"node {self.name!r} ({self.kind})"

    @property
    def spikes(self) -> bool:
        return self.kind in SPIKING_FIELDS


@dataclass(frozen=True, eq=False)
class Graph:
    """`sources` lists, for each node, those that feed it. Nested nodes are named "outer.inner"."""

    nodes: dict[str, Node]
    sources: dict[str, list[str]]
    input: str
    outputs: list[str]
    metadata: dict[str, Any]

    @classmethod
    def of(cls, description: dict[str, Any]) -> "Graph":
        """From the nested dictionaries in which the `nir` package holds a graph."""
        if description.get("type") != "NIRGraph":
            raise GraphError(
                "it holds no whole graph: it is a single node, or writing it failed. "
                "Write a NIRGraph again."
            )
        nodes: dict[str, Node] = {}
        edges = _open(description, "", nodes)
        sources: dict[str, list[str]] = {name: [] for name in nodes}
        for source, target in dict.fromkeys(edges):
            sources[target].append(source)
        inputs, outputs = _ports(description, "Input"), _ports(description, "Output")
        if len(inputs) != 1:
            raise GraphError(
                f"it has {len(inputs)} Input nodes, and a model takes one stream of events. "
                "Export a graph with one Input."
            )
        if sources[inputs[0]]:
            raise GraphError(f"an edge ends on its Input, {inputs[0]!r}. Remove that edge.")
        if not (outputs := [name for name in outputs if sources[name]]):
            raise GraphError("no edge leads to an Output node. Export it again, with its edges.")
        return cls(nodes, sources, inputs[0], outputs, description.get("metadata") or {})


def _ports(description: dict[str, Any], kind: str) -> list[str]:
    return [name for name, node in description["nodes"].items() if node.get("type") == kind]


def _open(
    description: dict[str, Any], prefix: str, nodes: dict[str, Node]
) -> list[tuple[str, str]]:
    """Add a graph's nodes, and return its edges. A nested graph's ports stay, as plain wires."""
    where = f"its nested graph {prefix[:-1]!r}" if prefix else "it"
    for part in ("nodes", "edges"):
        if part not in description:
            raise GraphError(
                f"{where} has no {part}: writing it must have failed. Export it again."
            )
    edges = []
    for name, node in description["nodes"].items():
        if node.get("type") == "NIRGraph":
            edges += _open(node, f"{prefix}{name}.", nodes)
        elif prefix + name in nodes:
            raise GraphError(f"two of its nodes are named {prefix + name!r}. Rename one.")
        else:
            nodes[prefix + name] = _node(prefix + name, node)

    def end(text: str | bytes, port: str) -> str:
        name = text.decode() if isinstance(text, bytes) else text
        inner = description["nodes"].get(name, {})
        if inner.get("type") == "NIRGraph" and len(ports := _ports(inner, port)) == 1:
            name = f"{name}.{ports[0]}"
        if prefix + name not in nodes:
            raise GraphError(
                f"{where} has an edge at {name!r}, which is neither a node nor a graph with one "
                f"{port}. Its nodes are {', '.join(list(description['nodes'])[:20])}. "
                "Correct the edge, or export it again with a newer version."
            )
        return prefix + name

    for source, target in description["edges"]:
        edges.append((end(source, "Output"), end(target, "Input")))
    return edges


def _node(name: str, description: dict[str, Any]) -> Node:
    kind = description.get("type")
    if kind not in _FIELDS:
        raise GraphError(
            f"node {name!r} is a {kind}, which SpiNNaker's firmware cannot express. "
            f"Build the network from {', '.join(_FIELDS)}."
        )
    node = Node(name, kind, {}, description.get("metadata") or {})
    for key in _FIELDS[kind]:
        value = description.get(key, _DEFAULTS.get(key))
        if value is None:
            raise GraphError(f"{node} lacks its {key}. Export it again.")
        if key == "padding" and isinstance(value, str):
            node.values[key] = value
            continue
        node.values[key] = array = np.asarray(value, np.float32 if key == "weight" else float)
        wrong = np.isnan(array) if key in _MAY_BE_INFINITE else ~np.isfinite(array)
        if wrong.any() or not array.size:
            raise GraphError(
                f"the {key} of {node} is empty or not finite. See whether training diverged."
            )
    for key in ("shape", "input_shape"):
        if description.get(key) is not None:
            node.values[key] = tuple(int(side) for side in np.ravel(description[key]))
    return node
