"""Connections that list their synapses, and the type of any connection."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from spinnhmax.errors import InputError
from spinnhmax.network.layers import MAX_NEURONS, Shape
from spinnhmax.network.links import Link, SynapseList
from spinnhmax.network.values import frozen, uniform, whole
from spinnhmax.network.windows import Convolution, Local

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Sparse(Link):
    """Any synapses, in compressed rows: source i has those from starts[i] to starts[i + 1].

    `delay`, in ticks, is a number or an array with one for each synapse. A pair of neurons may
    have several synapses. `of` and `listed` are the easy ways to make one.

    >>> link = Sparse.listed("a", "b", [0, 2], [1, 1], weights=[0.5, -0.2], delay=[1, 7], size=3)
    >>> link.starts.tolist(), link.longest_delay
    ([0, 1, 1, 2], 7)
    """

    pre: str
    post: str
    weights: np.ndarray
    targets: np.ndarray
    starts: np.ndarray
    delay: int | np.ndarray = 1

    def _settle(self) -> None:
        self._set("targets", whole(self.targets, "its targets", 0, MAX_NEURONS))
        self._set("starts", whole(self.starts, "its starts", 0, self.weights.size))
        if self.starts.ndim != 1 or not self.starts.size or self.starts[0]:
            raise InputError("its starts must be a flat array that begins with 0")
        if (np.diff(self.starts) < 0).any():
            raise InputError("its starts must not fall")
        shape = (int(self.starts[-1]),)
        if not self.targets.shape == self.weights.shape == shape:
            raise InputError(f"it needs {shape[0]} weights and targets, one for each synapse")
        if np.ndim(self.delay):
            if np.shape(self.delay) != shape:
                raise InputError(f"it needs one delay, or {shape[0]}: one for each synapse")
            self._set("delay", uniform(self.delay) if shape[0] else 1)

    @classmethod
    def of(
        cls, pre: str, post: str, matrix: "csr_array | ArrayLike", delay: ArrayLike = 1
    ) -> "Sparse":
        """From a dense or SciPy matrix, shape (sources, targets). `delay` may be a dense one."""
        from scipy.sparse import csr_array, issparse

        where = f"the connection from {pre} to {post}"
        given: Any = matrix if issparse(matrix) else frozen(matrix, f"{where}: its weights")
        shape = np.shape(given)
        if len(shape) != 2 or np.shape(delay) not in ((), shape):
            raise InputError(f"{where} needs weights and delays of shape (sources, targets)")
        rows = csr_array(
            given.astype(np.float32) if given.dtype == np.float16 else given, copy=True
        )
        rows.sum_duplicates()
        delays = np.asarray(delay)
        if delays.ndim:
            rows.eliminate_zeros()
            delays = delays[rows.nonzero()]
        return cls(pre, post, rows.data, rows.indices, rows.indptr, delays)

    @classmethod
    def listed(
        cls,
        pre: str,
        post: str,
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike,
        delay: ArrayLike = 1,
        *,
        size: int,
    ) -> "Sparse":
        """From one entry a synapse, in any order. `size` is the number of neurons of `pre`."""
        where = f"the connection from {pre} to {post}"
        size = int(whole(size, f"{where}: size", 1, MAX_NEURONS))
        sources = whole(sources, f"{where}: its sources", 0, size - 1)
        columns = [np.asarray(column) for column in (targets, weights, delay)]
        if sources.ndim != 1 or any(c.shape not in ((), sources.shape) for c in columns):
            raise InputError(f"{where} needs sources, targets, weights and delays of one length")
        order = np.argsort(sources, kind="stable")
        targets, weights = (np.broadcast_to(c, sources.shape)[order] for c in columns[:2])
        delays = columns[2][order] if columns[2].ndim else columns[2]
        starts = np.append(0, np.bincount(sources, minlength=size).cumsum())
        return cls(pre, post, weights, targets, starts, delays)

    def check(self, pre: Shape, post: Shape) -> None:
        sources, targets = math.prod(pre), math.prod(post)
        if len(self.starts) != sources + 1 or self.targets.max(initial=0) >= targets:
            raise InputError(
                f"the synapses from {self.pre} to {self.post} do not fit those layers, which "
                f"have {sources} and {targets} neurons"
            )

    def matrix(self, pre: Shape, post: Shape) -> "csr_array":
        from scipy.sparse import csr_array

        shape = (math.prod(pre), math.prod(post))
        rows = csr_array((self.weights, self.targets, self.starts), shape, copy=True)
        rows.eliminate_zeros()
        return rows

    def synapses(self, pre: Shape, post: Shape) -> SynapseList:
        sources = np.repeat(np.arange(math.prod(pre), dtype=np.int32), np.diff(self.starts))
        delays = np.broadcast_to(np.asarray(self.delay, np.int16), sources.shape)
        real = self.weights != 0
        targets = self.targets[real].astype(np.int32, copy=False)
        return SynapseList(sources[real], targets, self.weights[real], delays[real])

    def totals(self, weights: np.ndarray, post: Shape) -> np.ndarray:
        from spinnhmax.network.totals import totals

        weights = weights.astype(np.promote_types(weights.dtype, np.float32), copy=False)
        return totals(self.targets, weights, math.prod(post))


Connection = Convolution | Local | Sparse
