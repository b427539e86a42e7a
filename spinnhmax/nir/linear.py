"""The linear nodes: the shape that each one gives, and its matrix. Tensors are channels first."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spinnhmax.nir.graph import GraphError, Node

Shape = tuple[int, ...]

MOST_SYNAPSES = 100_000_000
"""In a graph, once folded. They take 2 GB here, and a 48-chip board would be far too slow."""
MOST_NEURONS = 4_000_000

_WINDOWS = ("Conv1d", "Conv2d", "SumPool2d", "AvgPool2d")


class ShapeError(GraphError):
    """A node does not take what it is given."""


def check_synapses(count: float, node: Node) -> None:
    if count > MOST_SYNAPSES:
        raise GraphError(
            f"it is too large: by {node} it has {count:,.0f} synapses, and the limit is "
            f"{MOST_SYNAPSES:,}. Import a smaller network."
        )


def spread(node: Node, key: str, shape: Shape) -> np.ndarray:
    """A parameter for each element, flat. It may be given once, by channel, or in full."""
    value = node[key]
    if value.size == math.prod(shape):
        return value.ravel()
    if value.ndim == 1 and len(shape) > 1 and len(value) == shape[0]:
        return np.repeat(value, math.prod(shape[1:]))
    try:
        return np.broadcast_to(value.item() if value.size == 1 else value, shape).ravel()
    except ValueError:
        raise _mismatch(node, f"a {key} of shape {value.shape}", shape) from None


def _mismatch(node: Node, has: str, shape: Shape) -> ShapeError:
    return ShapeError(
        f"{node} has {has}, and is given a tensor of shape {shape}. Exporters leave out layers "
        "that NIR lacks, such as max pooling and batch normalisation; replace those."
    )


@dataclass(frozen=True)
class _Window:
    """A convolution or a pooling in two dimensions. Each pair is (rows, columns)."""

    source: Shape  # channels, rows, columns
    kernel: np.ndarray  # out channels, in channels of a group, rows, columns
    groups: int
    stride: np.ndarray
    dilation: np.ndarray
    before: np.ndarray  # the padding at the top and left
    target: Shape

    def matrix(self) -> sparse.csr_array:
        out, within, dy, dx = np.nonzero(self.kernel)
        channel = out // (len(self.kernel) // self.groups) * self.kernel.shape[1] + within
        y, x = (axis.reshape(-1, 1) for axis in np.indices(self.target[1:]))
        row = y * self.stride[0] - self.before[0] + dy * self.dilation[0]
        column = x * self.stride[1] - self.before[1] + dx * self.dilation[1]
        inside = (row >= 0) & (row < self.source[1]) & (column >= 0) & (column < self.source[2])
        sources = ((channel * self.source[1] + row) * self.source[2] + column)[inside]
        targets = ((out * self.target[1] + y) * self.target[2] + x)[inside]
        weights = np.broadcast_to(self.kernel[out, within, dy, dx], inside.shape)[inside]
        size = math.prod(self.source), math.prod(self.target)
        return sparse.csr_array((weights, (sources, targets)), size)


def _pair(node: Node, key: str, least: int) -> np.ndarray:
    """A setting for rows and columns. Conv1d has one row, for which the least value is right."""
    value = np.ravel(node.values.get(key, least))
    if value.size > 2 or not least <= value.min() <= value.max() <= 4096 or (value % 1).any():
        raise GraphError(f"{node} has the impossible {key} {value.tolist()}. Export it again.")
    rows = least if node.kind == "Conv1d" else value[0]
    return np.array([rows, value[-1]], np.int64)


def _window(node: Node, shape: Shape) -> _Window:
    if node.kind.endswith("Pool2d"):
        if len(shape) not in (2, 3):
            raise _mismatch(node, "a window in two dimensions", shape)
        source, size = (1, *shape)[-3:], _pair(node, "kernel_size", 1)
        groups = source[0]
        weight = 1 / size.prod() if node.kind == "AvgPool2d" else 1.0
        kernel = np.broadcast_to(weight, (groups, 1, *size))
    else:
        kernel, groups = node["weight"], int(_pair(node, "groups", 1)[1])
        kernel = kernel[..., None, :] if node.kind == "Conv1d" else kernel
        if kernel.ndim != 4 or len(kernel) % groups:
            raise _mismatch(node, f"a weight of shape {node['weight'].shape}", shape)
        source = _convolved(node, shape, kernel.shape[1] * groups)
    stride, dilation = _pair(node, "stride", 1), _pair(node, "dilation", 1)
    reach, sides = (np.array(kernel.shape[2:]) - 1) * dilation + 1, np.array(source[1:])
    if not isinstance(node["padding"], str):
        padding = 2 * _pair(node, "padding", 0)
    elif node["padding"].lower() == "same":
        padding = np.maximum((-(-sides // stride) - 1) * stride + reach - sides, 0)
    elif node["padding"].lower() == "valid":
        padding = np.zeros(2, np.int64)
    else:
        raise GraphError(f"{node} has the unknown padding {node['padding']!r}. Export it again.")
    target = (len(kernel), *((sides + padding - reach) // stride + 1).tolist())
    if min(target) < 1:
        raise _mismatch(node, f"a window of {reach[0]} x {reach[1]}", shape)
    return _Window(source, kernel, groups, stride, dilation, padding // 2, target)


def _convolved(node: Node, shape: Shape, channels: int) -> Shape:
    """How a convolution sees its input: as channels, rows and columns."""
    size = math.prod(shape)
    source: Shape
    if node.kind == "Conv1d":
        source = (channels, 1, shape[-1] if len(shape) > 1 else size // channels)
    else:
        source = (channels, *(shape[-2:] if len(shape) > 1 else node.values.get("input_shape", ())))
    if len(source) != 3 or math.prod(source) != size:
        raise _mismatch(node, f"{channels} input channels", shape)
    return source


def output_shape(node: Node, shape: Shape) -> Shape:
    """The shape that any node gives for an input of this one."""
    if node.kind in ("Linear", "Affine"):
        weight = node["weight"]
        if weight.ndim < 2 or weight.shape[-1] != math.prod(shape):
            raise _mismatch(node, f"a weight of shape {weight.shape}", shape)
        shape = (weight.size // weight.shape[-1],)
    elif node.kind in _WINDOWS:
        shape = _window(node, shape).target
    elif node.kind == "Flatten":
        shape = (math.prod(shape),)
    if math.prod(shape) > MOST_NEURONS:
        raise GraphError(
            f"it is too large: {node} has {math.prod(shape):,} elements, and the limit is "
            f"{MOST_NEURONS:,}. Import a smaller network."
        )
    return shape


def affine_map(node: Node, shape: Shape) -> tuple[sparse.csr_array, np.ndarray] | None:
    """A node's matrix, shape (inputs, outputs), and bias. None if it passes its input on."""
    if node.kind in ("Linear", "Affine"):
        check_synapses(np.count_nonzero(node["weight"]), node)
        matrix = sparse.csr_array(node["weight"].reshape(-1, math.prod(shape)).T)
    elif node.kind in _WINDOWS:
        window = _window(node, shape)
        check_synapses(np.count_nonzero(window.kernel) * math.prod(window.target[1:]), node)
        matrix = window.matrix()
    elif node.kind == "Scale":
        matrix = sparse.diags_array(spread(node, "scale", shape)).tocsr()
    else:
        return None
    if "bias" not in node.values:
        return matrix, np.zeros(matrix.shape[1])
    return matrix, spread(node, "bias", output_shape(node, shape))
