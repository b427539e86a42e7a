"""Connectors that are quicker than the stock ones, or right where those are not."""

import math
from typing import Any

import numpy as np
from pyNN.space import Grid2D
from spynnaker.pyNN import ConvolutionConnector, FromListConnector, StaticSynapse

from ..blueprint import Population, SynapseList
from .names import overrides


class Grid(Grid2D):
    """A 2-D population's structure. PyNN's own derives the sides, and trips on rounding errors."""

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.sides = width, height

    @overrides(Grid2D.calculate_size)
    def calculate_size(self, n: int) -> tuple[int, int]:
        return self.sides


class Rows(FromListConnector):
    """Synapses of both signs in one row, which halves what a spike costs a core.

    The plain list misjudges, and then cuts, the rows of 2-D targets.
    """

    def __init__(
        self,
        link: SynapseList,
        pre: Population,
        post: Population,
        weight_step: float,
        tick_ms: float,
    ) -> None:
        super().__init__([])
        self.link, self.post, self.weight_step, self.tick_ms = link, post, weight_step, tick_ms
        rows = link.row_lengths(post)
        self.longest = int(rows.max())
        sources, targets = rows.nonzero()
        self.pairs = np.zeros((pre.cores.max() + 1, rows.shape[1]), bool)
        self.pairs[pre.cores[sources], targets] = True

    def number(self, held: Any) -> int:
        """Which of the target's cores holds a slice."""
        return held.lo_atom // math.prod(self.post.per_core)

    @overrides(FromListConnector.get_n_connections_from_pre_vertex_maximum)
    def get_n_connections_from_pre_vertex_maximum(self, *_: Any, **__: Any) -> int:
        return self.longest

    @overrides(FromListConnector.get_connected_vertices)
    def get_connected_vertices(self, info: Any, source: Any, target: Any) -> list:
        senders = source.splitter.get_out_going_vertices(info.partition_id)
        heard = [[senders[at] for at in np.flatnonzero(column)] for column in self.pairs.T]
        return [
            (core, heard[self.number(core.vertex_slice)])
            for core in target.splitter.get_in_coming_vertices(info.partition_id)
        ]

    @overrides(FromListConnector.create_synaptic_block)
    def create_synaptic_block(self, _: Any, held: Any, __: int, info: Any) -> np.ndarray:
        link = self.link
        here = np.flatnonzero(self.post.cores[link.targets] == self.number(held))
        block: Any = np.zeros(len(here), self.NUMPY_SYNAPSES_DTYPE)
        block["source"] = info.pre_vertex.get_key_ordered_indices(link.sources[here])
        block["target"] = held.get_relative_indices(link.targets[here])
        block["weight"] = np.abs(link.weights[here]) * self.weight_step
        block["synapse_type"] = link.weights[here] < 0
        block["delay"] = link.delays[here] * self.tick_ms
        return block


class Static(StaticSynapse):
    """Sorts synapses into rows, where the original searches them all for each row."""

    @overrides(StaticSynapse.convert_per_connection_data_to_rows)
    def convert_per_connection_data_to_rows(
        self, rows: np.ndarray, count: int, data: np.ndarray, _: int
    ) -> list[np.ndarray]:
        flat = data[np.argsort(rows, kind="stable")].ravel()
        ends = (np.bincount(rows, minlength=count).cumsum() * data.shape[1]).tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]


class AnyShapeKernel(ConvolutionConnector):
    """The firmware takes a target of any shape, and the original only one."""

    @overrides(ConvolutionConnector.validate_connection)
    def validate_connection(self, *_: Any, **__: Any) -> None:
        pass
