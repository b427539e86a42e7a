"""Connections in which each target sees a window of the source."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network.layers import Shape
from spinnhmax.network.links import Link, SynapseList
from spinnhmax.network.values import whole

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Pair = tuple[int, int]

_LARGEST_STEP = 4096


@dataclass(frozen=True, eq=False)
class _Windowed(Link):
    """Target (y, x) sees the window whose top left source is (y, x) * stride - padding."""

    pre: str
    post: str
    weights: np.ndarray
    stride: int | Pair = 1
    padding: int | Pair | tuple[Pair, Pair] = 0
    delay: int = 1
    dilation: int | Pair = 1
    groups: int = 1

    def _settle(self) -> None:
        axes = 6 if isinstance(self, Local) else 4
        if self.weights.ndim != axes or not self.weights.size:
            raise InputError(f"its weights have shape {self.weights.shape}, and need {axes} axes")
        if np.ndim(self.delay):
            raise InputError("it takes one delay; Sparse takes a delay for each synapse")
        for name, least, shapes in (
            ("stride", 1, [(), (2,)]),
            ("dilation", 1, [(), (2,)]),
            ("padding", 0, [(), (2,), (2, 2)]),
            ("groups", 1, [()]),
        ):
            most = self.weights.shape[-1] if name == "groups" else _LARGEST_STEP
            values = whole(getattr(self, name), f"its {name}", least, most)
            if values.shape not in shapes:
                raise InputError(f"its {name} cannot be {getattr(self, name)}")
            self._set(name, _simplest(values))

    @property
    def strides(self) -> Pair:
        """The (y, x) stride."""
        return _pair(self.stride)

    @property
    def paddings(self) -> Pair:
        """The padding at the (top, left)."""
        return _pair(self._margins[:, 0])

    @property
    def _margins(self) -> np.ndarray:
        """The padding as ((top, bottom), (left, right))."""
        padding = np.asarray(self.padding)
        return np.broadcast_to(padding[:, None] if padding.ndim == 1 else padding, (2, 2))

    @property
    def _extent(self) -> np.ndarray:
        """The rows and columns of the source that a window spans."""
        return (np.array(self.weights.shape[-4:-2]) - 1) * self.dilation + 1

    def target_shape(self, pre: Shape) -> Shape:
        """The shape of the layer that whole windows make of a source of shape `pre`."""
        room = pre[:2] + self._margins.sum(1) - self._extent
        return *_pair(np.maximum(room // self.stride + 1, 0)), self.weights.shape[-1]

    def check(self, pre: Shape, post: Shape) -> None:
        if pre[2] % self.groups or post[2] % self.groups:
            raise InputError(
                f"{self.title}: {self.groups} groups do not divide {pre[2]} and {post[2]} channels"
            )
        positions = post[:2] if isinstance(self, Local) else ()
        expected = (*positions, *self.weights.shape[-4:-2], pre[2] // self.groups, post[2])
        if self.weights.shape != expected:
            raise InputError(
                f"{self.title}: its weights have shape {self.weights.shape}, and these layers "
                f"need {expected}"
            )
        full = np.array(self.target_shape(pre)[:2])
        overhangs = (np.array(self.strides) > 1) & (full * self.stride - self.paddings < pre[:2])
        if not np.all((post[:2] == full) | (overhangs & (post[:2] == full + 1))):
            raise InputError(
                f"{self.title}: a window of {_pair(self._extent)} with stride {self.stride} and "
                f"padding {self.padding} turns the shape {pre} into {self.target_shape(pre)}, "
                f"not {post}"
            )

    def _taps(self) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
        """Where the weights are not 0, and the same places in a kernel that is `plain`."""
        taps = *positions, dy, dx, source, target = np.nonzero(self.weights)
        inputs, outputs = self.weights.shape[-2:]
        source = source + target // (outputs // self.groups) * inputs
        step_y, step_x = _pair(self.dilation)
        return taps, (*positions, dy * step_y, dx * step_x, source, target)

    def plain(self) -> Self:
        """The same synapses with a dilation of 1 and one group, by filling in zeros."""
        if self.dilation == 1 and self.groups == 1:
            return self
        *positions, _, _, inputs, outputs = self.weights.shape
        shape = (*positions, *self._extent, inputs * self.groups, outputs)
        weights = np.zeros(shape, self.weights.dtype)
        taps, places = self._taps()
        weights[places] = self.weights[taps]
        return replace(self, weights=weights, dilation=1, groups=1)

    def matrix(self, pre: Shape, post: Shape) -> "csr_array":
        from scipy.sparse import coo_array

        taps, (*positions, dy, dx, source, target) = self._taps()
        y, x = positions or (axis.reshape(-1, 1) for axis in np.indices(post[:2]))
        row = y * self.strides[0] - self.paddings[0] + dy
        column = x * self.strides[1] - self.paddings[1] + dx
        inside = (row >= 0) & (row < pre[0]) & (column >= 0) & (column < pre[1])
        sources = ((row * pre[1] + column) * pre[2] + source)[inside].astype(np.int32)
        targets = ((y * post[1] + x) * post[2] + target)[inside].astype(np.int32)
        weights = np.broadcast_to(self.weights[taps], inside.shape)[inside]
        return coo_array((weights, (sources, targets)), (math.prod(pre), math.prod(post))).tocsr()

    def synapses(self, pre: Shape, post: Shape) -> SynapseList:
        listed = self.matrix(pre, post).tocoo()
        delays = np.full(listed.nnz, self.delay, np.int16)
        return SynapseList(listed.row, listed.col, listed.data, delays)

    def totals(self, weights: np.ndarray, post: Shape) -> np.ndarray:
        sums = (np.maximum(w, 0).sum((-4, -3, -2), np.float64) for w in (weights, -weights))
        return np.stack([np.broadcast_to(total, post).ravel() for total in sums])


class Convolution(_Windowed):
    """One correlation kernel for all positions: weights are (rows, columns, in, out channels).

    `stride`, `padding` and `dilation` are a number or a (y, x) pair; `padding` may also be
    ((top, bottom), (left, right)). With `groups`, each share of the target's channels sees its own
    share of the source's, and the weights have that many fewer inputs. `delay` is in ticks.

    The target has the shape that `target_shape` gives. At a stride above 1 it may have one more
    row or column, whose windows hang over the edge.

    >>> link = Convolution("retina", "edges", np.ones((3, 5, 2, 8)), stride=(1, 2), padding=(1, 2))
    >>> link.target_shape((32, 32, 2))
    (32, 16, 8)
    """


class Local(_Windowed):
    """A kernel a position: weights are (height, width, rows, columns, in, out channels).

    The other arguments are those of `Convolution`.

    >>> Local("retina", "patches", np.ones((4, 4, 8, 8, 2, 3)), stride=8).target_shape((32, 32, 2))
    (4, 4, 3)
    """


def _pair(values: Any) -> Pair:
    first, second = np.broadcast_to(values, 2).tolist()
    return first, second


def _simplest(values: np.ndarray) -> Any:
    """A number, a pair or a pair of pairs: the first of these that says it all."""
    while values.ndim and (values == values[..., :1]).all():
        values = values[..., 0]
    if values.ndim == 2:
        return _pair(values[0]), _pair(values[1])
    return _pair(values) if values.ndim else int(values)
