"""All that reaches into sPyNNaker beyond its PyNN interface, each with its reason."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .blueprint import Population, SynapseList


def start_sources_with_the_tick() -> None:
    """Sources start later in the tick with every core and load, by a share of this count."""
    from spinn_front_end_common.utility_models import ReverseIPTagMulticastSourceMachineVertex

    ReverseIPTagMulticastSourceMachineVertex._n_vertices = math.inf  # type: ignore[assignment]


def grid(height: int, width: int) -> Any:
    """A 2-D population's structure. PyNN's own derives the sides, and trips on rounding errors."""
    from pyNN.space import Grid2D

    class Grid(Grid2D):
        def calculate_size(self, n: int) -> tuple[int, int]:
            return width, height

    return Grid()


def set_spike_ticks(population: Any, trains: Sequence[np.ndarray]) -> None:
    """Give each cell of a spike array its ticks. `set()` fails on a loaded population."""
    times = np.empty(len(trains), object)
    for at, train in enumerate(trains):
        times[at] = train
    population._vertex.send_buffer_times = times


def longest_unbroken_run() -> int:
    """The ticks after which the toolchain pauses a run to empty the board's memory."""
    from spynnaker.pyNN.data import SpynnakerDataView as View

    return int(View.get_max_run_time_steps())


def clear_handovers(population: Any) -> None:
    """Erase the input that synapse cores left for their neurons' next tick, as a reset does not."""
    from spynnaker.pyNN.data import SpynnakerDataView as View

    for shared in population._vertex.splitter.get_internal_sdram_partitions():
        at = View.get_placement_of_vertex(next(iter(shared.pre_vertices)))
        zeros = bytes(shared.total_sdram_requirements())
        View.write_memory(at.x, at.y, shared.sdram_base_address, zeros)


def list_connector(
    link: SynapseList, pre: Population, post: Population, weight_step: float, tick_ms: float
) -> Any:
    return _classes()[0](link, pre, post, weight_step, tick_ms)


def static_synapse(delay: float) -> Any:
    return _classes()[1](delay=delay)


def kernel_connector(weights: np.ndarray, padding: tuple[int, ...]) -> Any:
    return _classes()[2](weights, padding=padding)


@cache
def _classes() -> tuple[type, type, type]:
    import pyNN.spiNNaker as sim

    class Rows(sim.FromListConnector):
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
            return held.lo_atom // math.prod(self.post.per_core)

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
            link = self.link
            here = np.flatnonzero(self.post.cores[link.targets] == self.number(held))
            block: Any = np.zeros(len(here), self.NUMPY_SYNAPSES_DTYPE)
            block["source"] = info.pre_vertex.get_key_ordered_indices(link.sources[here])
            block["target"] = held.get_relative_indices(link.targets[here])
            block["weight"] = np.abs(link.weights[here]) * self.weight_step
            block["synapse_type"] = link.weights[here] < 0
            block["delay"] = link.delays[here] * self.tick_ms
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
