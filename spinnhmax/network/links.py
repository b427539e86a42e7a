"""What the three kinds of connection share. A weight of zero is no synapse."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network.layers import Shape
from spinnhmax.network.values import Immutable, frozen, whole

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_DELAY = 4096
"""Ticks. What a core can hold is less, and is the planner's concern."""


class SynapseList(NamedTuple):
    """Synapses as flat arrays of one length, in the order of their sources. Delays are ticks."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    delays: np.ndarray


class Link(Immutable, ABC):
    """Synapses from the layer named `pre` to the layer named `post`."""

    pre: str
    post: str
    weights: np.ndarray
    delay: Any

    def __post_init__(self) -> None:
        try:
            self._set("weights", frozen(self.weights, "its weights"))
            if self.weights.dtype.kind == "f" and not np.isfinite(self.weights).all():
                raise InputError("it has weights that are not finite")
            if self.weights.dtype.kind in "bu" or self.weights.dtype == np.float16:
                self._set("weights", frozen(self.weights.astype(np.float64), "its weights"))
            delay = whole(self.delay, "its delay in ticks", 1, MAX_DELAY)
            self._set("delay", frozen(delay.astype(np.int16), "") if delay.ndim else int(delay))
            self._settle()
        except InputError as error:
            raise InputError(f"{self.title}: {error}") from None

    @abstractmethod
    def _settle(self) -> None:
        """Check and freeze the other fields."""

    @abstractmethod
    def check(self, pre: Shape, post: Shape) -> None:
        """Raise InputError unless this connection fits layers of these shapes."""

    @abstractmethod
    def synapses(self, pre: Shape, post: Shape) -> SynapseList:
        """Every synapse, between layers of these shapes."""

    @abstractmethod
    def totals(self, weights: np.ndarray, post: Shape) -> np.ndarray:
        """Each target's excitation and inhibition with these weights, shape (2, targets)."""

    @abstractmethod
    def matrix(self, pre: Shape, post: Shape) -> "csr_array":
        """Every synapse's weight, shape (sources, targets). Repeated synapses stay apart."""

    @property
    def title(self) -> str:
        """How messages refer to this connection."""
        return f"the connection from {self.pre} to {self.post}"

    @property
    def shortest_delay(self) -> int:
        """In ticks."""
        return int(np.min(self.delay))

    @property
    def longest_delay(self) -> int:
        """In ticks."""
        return int(np.max(self.delay))
