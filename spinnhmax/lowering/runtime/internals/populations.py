"""What PyNN's populations do not offer, or do not do right once they are on a board."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .names import assign
from .provenance import Place

_PACKETS = "packets-per-timestep"
SPIKE_PARTITION = "SPIKE"


def set_spike_ticks(population: Any, trains: Sequence[np.ndarray]) -> None:
    """Give each cell of a spike array its ticks. `set()` fails on a loaded population."""
    times = np.empty(len(trains), object)
    for at, train in enumerate(trains):
        times[at] = train
    assign(population._vertex, "send_buffer_times", times)


def record_packets(population: Any) -> None:
    """Have convolution cores record how many packets reach them on each tick.

    Their firmware writes that to the channel which the toolchain keeps for rewiring. The record
    of a tick has the packets of the tick before.
    """
    recorder = population._vertex.synapse_recorder
    recorder.__init__(
        allowed_variables=[],
        data_types={},
        bitfield_variables=[],
        n_neurons=population.size,
        per_timestep_variables=[_PACKETS],
        per_timestep_datatypes={_PACKETS: recorder.PACKETS_TYPE},
        events_per_core_variables=[],
        events_per_core_datatypes={},
    )
    population.record(_PACKETS)


def routed_cells(source: Any, target: Any) -> Iterator[tuple[int, np.ndarray]]:
    """The number of each core of `target` that hears `source`, and which of its cells."""
    cores = list(target._vertex.machine_vertices)
    routes = target._vertex.splitter.get_source_specific_in_coming_vertices(
        source._vertex, SPIKE_PARTITION
    )
    for core, senders in routes:
        cells = [cell for sender in senders for cell in sender.vertex_slice.get_raster_ids()]
        yield cores.index(core), np.array(cells, int)


def spike_keys(population: Any) -> Iterator[tuple[Place, np.ndarray, np.ndarray]]:
    """Each core whose spikes go anywhere: its place, its cells, and their routing keys."""
    from spynnaker.pyNN.data import SpynnakerDataView as View

    vertex, routes = population._vertex, View.get_routing_infos()
    for core in vertex.splitter.get_out_going_vertices(SPIKE_PARTITION):
        if route := routes.get_single_info_from(core):
            at, cells = View.get_placement_of_vertex(core), core.vertex_slice.get_raster_ids()
            keys = route.key + (np.arange(len(cells)) << vertex.n_colour_bits)
            yield (at.x, at.y, at.p), np.asarray(cells), keys


def command_senders() -> list[Place]:
    """The cores that the toolchain adds to start and stop devices."""
    from spinn_front_end_common.utility_models import CommandSenderMachineVertex
    from spynnaker.pyNN.data import SpynnakerDataView as View

    senders = View.iterate_placements_by_vertex_type(CommandSenderMachineVertex)
    return [(at.x, at.y, at.p) for at in senders]
