"""sPyNNaker's configuration, and what it makes of a blueprint. For use inside a sandbox."""

import configparser
import functools
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from spinnhmax.errors import FitError
from spinnhmax.lowering.runtime import board as builder
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.mapping.boards import SDRAM_BYTES, Board, Chip

LIBRARY = "pyNN.spiNNaker"
RESERVED_TICKS = 250
"""Cores reserve SDRAM to play and record this long. A longer run is split if memory is short."""

Settings = dict[str, dict[str, str]]

_QUIET = (
    *("write_redundant_packet_count_report", "write_partitioner_reports"),
    *("write_application_graph_placer_report", "write_router_info_report"),
    *("write_network_specification_report", "write_sdram_usage_report_per_chip"),
    *("display_algorithm_timings", "draw_placements_on_error"),
)


_REGIONS = """
    CREATE TEMP VIEW IF NOT EXISTS pointer_content_view AS
    SELECT x, y, ref_p AS p, ref_region AS region_num, pointer, NULL AS content
    FROM linked_reference_view
    UNION ALL SELECT x, y, p, region_num, pointer, content FROM region
"""
"""Hides the toolchain's view of that name, which sorts every core's memory image to fetch one."""


@dataclass(frozen=True)
class Core:
    """A core that holds `neurons` of the plan's part, from number `first` in order of tiles."""

    x: int
    y: int
    p: int
    part: int
    layer: str
    role: Literal["source", "neurons", "synapses"]
    first: int
    neurons: int
    sdram: int


@dataclass(frozen=True)
class Layout:
    """The cores in order of part and first neuron, and the routing entries on each chip."""

    cores: tuple[Core, ...]
    routes: dict[Chip, int]


def settings(board: Board, **machine: object) -> Settings:
    """The configuration for a board. `machine` says where it is."""
    chosen = {
        "version": board.version,
        "enable_advanced_monitor_support": board.monitors,
        "enable_reinjection": board.monitors,
        "spalloc_retry": 0,
        "post_simulation_overrun_before_error": 600,  # the host may be an emulator, and lag
        "max_sdram_allowed_per_chip": SDRAM_BYTES,
    }
    return {
        "Machine": {key: str(value) for key, value in (board.options | chosen | machine).items()},
        "Buffers": {"minimum_auto_time_steps": str(RESERVED_TICKS)},
        "Reports": dict.fromkeys(_QUIET, "False")
        | dict.fromkeys(("write_provenance", "keep_data_database", "keep_stack_trace"), "True")
        | {"read_placements_provenance_data": "True", "read_router_provenance_data": "True"},
        "Logging": {"default": "warning"},
    }


def start(configuration: Settings, blueprint: Blueprint, **options: Any) -> tuple[Any, Any]:
    """Set sPyNNaker up; return its PyNN module, and the simulator behind that."""
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_dict(configuration)
    with Path(".spynnaker.cfg").open("w", encoding="utf-8") as file:  # the sandbox's home
        parser.write(file)
    sqlite3.connect = functools.partial(_scratch_database, sqlite3.connect)
    sim = import_module(LIBRARY)
    builder.setup(sim, blueprint, **options)
    return sim, getattr(import_module("spynnaker.pyNN"), "__simulator")


def _scratch_database(connect: Any, path: Any, **options: Any) -> Any:
    """The toolchain commits six times a core a run. Scratch files need not wait for the disk."""
    connection = connect(path, **options)
    connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
    if Path(path).name == "ds.sqlite3":
        connection.execute(_REGIONS)
    return connection


@contextmanager
def fitting(board: Board) -> Iterator[None]:
    """Turn the toolchain's refusals to map a network into a FitError."""
    from pacman.exceptions import PacmanException
    from spynnaker.pyNN.exceptions import SynapticConfigurationException

    try:
        yield
    except (PacmanException, SynapticConfigurationException) as error:
        reason = str(error).strip().splitlines()[0].split(" Report written")[0]
        raise FitError(
            f"the network does not fit {board.name}, which has {board.cores} cores; "
            f"`spinnhmax map` says what would. sPyNNaker reports: {reason[:300]}"
        ) from None


def labels(blueprint: Blueprint) -> list[tuple[str, str]]:
    return [(part.label, part.layer) for part in blueprint.populations]


def placed_cores(populations: Sequence[tuple[str, str]]) -> tuple[Core, ...]:
    """Where the toolchain has put the populations, given each one's label and layer."""
    from pacman.data import PacmanDataView

    cores = []
    numbers = {label: number for number, (label, _) in enumerate(populations)}
    for at in PacmanDataView.iterate_placemements():
        vertex = at.vertex
        if (number := numbers.get(getattr(vertex.app_vertex, "label", None))) is None:
            continue
        role: Any = "source" if "Source" in type(vertex).__name__ else "neurons"
        role = "synapses" if "Synapses" in type(vertex).__name__ else role
        held = vertex.vertex_slice.lo_atom, vertex.vertex_slice.n_atoms
        sdram = vertex.sdram_required.get_total_sdram(RESERVED_TICKS)
        where = at.x, at.y, at.p, number, populations[number][1], role
        cores.append(Core(*where, int(held[0]), int(held[1]), int(sdram)))
    return tuple(sorted(cores, key=lambda core: (core.part, core.first, core.role)))


def count_routes(tables: Any) -> dict[Chip, int]:
    return {(table.x, table.y): table.number_of_entries for table in tables.routing_tables}
