"""The simulator behind `pyNN.spiNNaker`: its configuration, its clock and the steps of a run."""

import functools
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from .names import assign

_REGIONS = """
    CREATE TEMP VIEW IF NOT EXISTS pointer_content_view AS
    SELECT x, y, ref_p AS p, ref_region AS region_num, pointer, NULL AS content
    FROM linked_reference_view
    UNION ALL SELECT x, y, p, region_num, pointer, content FROM region
"""
"""Hides the toolchain's view of that name, which sorts every core's memory image to fetch one."""


class MappingError(Exception):
    """The toolchain cannot partition, place or route a network. The text is its reason."""


def current() -> Any:
    """The simulator that `setup` has made, which sPyNNaker keeps to itself."""
    return getattr(import_module("spynnaker.pyNN"), "__simulator")


def release() -> str:
    """The installed release of sPyNNaker, such as "7.4.1"."""
    from spynnaker import __version__

    return str(__version__).rpartition("!")[2]


def configure(settings: Mapping[str, Mapping[str, str]]) -> None:
    """Change options, by section, after `setup` has read the files."""
    from spinn_utilities.config_holder import set_config

    for section, options in settings.items():
        for name, value in options.items():
            set_config(section, name, value)


def set_clock(tick_ms: float, wall_ms: float) -> None:
    """Say what a tick stands for and how long it takes, before the first population is made.

    `setup` takes both, but a plan can only be final once the board has been seen.
    """
    tick_us, wall_us = round(1000 * tick_ms), round(1000 * wall_ms)
    current()._data_writer.set_up_timings_and_delay(tick_us, wall_us / tick_us, None)


def clock() -> tuple[float, float]:
    """The ms that a tick stands for, and how many times longer it takes."""
    from spynnaker.pyNN.data import SpynnakerDataView as View

    return View.get_simulation_time_step_ms(), View.get_time_scale_factor()


def run(sim: Any, ticks: int) -> None:
    """Run for just so many ticks. The toolchain divides ms by the tick, and rounds errors up."""
    sim.run(ticks * clock()[0] * (1 - 1e-12))


def longest_unbroken_run() -> int:
    """The ticks after which the toolchain pauses a run to empty the board's memory."""
    from spynnaker.pyNN.data import SpynnakerDataView as View

    return int(View.get_max_run_time_steps())


def has_loaded() -> bool:
    """Whether a run in another thread has loaded the board, and is about to start or running."""
    from spinn_utilities.exceptions import SpiNNUtilsException
    from spynnaker.pyNN.data import SpynnakerDataView as View

    try:
        return bool(View.get_notification_protocol())
    except SpiNNUtilsException:
        return False


def on_failure(callback: Callable[[], None]) -> None:
    """Call back when a run fails, before the toolchain stops the cores that could say why.

    It takes the place of the toolchain's own search, which is slow and only writes to its log.
    """
    from spynnaker.pyNN.spinnaker import SpiNNaker

    assign(SpiNNaker, "_recover_from_error", lambda _simulator, _error: callback())


def restart_with(restore: Callable[[], None]) -> None:
    """Have `restore` put the cores in their first state before each run from tick 0.

    The toolchain would encode that state anew, which takes ten times as long as a recording.
    """
    simulator = current()
    start_cores = simulator._execute_runtime_update

    def restore_and_start(sync_steps: int) -> None:
        if simulator._data_writer.get_first_machine_time_step() == 0:  # and not after a pause
            restore()
        start_cores(sync_steps)

    assign(simulator, "_execute_dsg_region_reloader", lambda: None)
    assign(simulator, "_execute_runtime_update", restore_and_start)


def read_routers_once() -> None:
    """After a run the toolchain reads every router twice; only the first counts are the run's."""
    simulator = current()
    read = simulator._execute_router_provenance_gatherer

    def read_after_run(prefix: str, phase: Any) -> None:
        if prefix == "Run":
            read(prefix, phase)

    assign(simulator, "_execute_router_provenance_gatherer", read_after_run)


def quicken_databases() -> None:
    """The toolchain commits six times a core a run. Scratch files need not wait for the disk."""
    connect = sqlite3.connect

    @functools.wraps(connect)
    def connect_to_scratch(path: Any, *arguments: Any, **options: Any) -> sqlite3.Connection:
        connection: sqlite3.Connection = connect(path, *arguments, **options)
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        if Path(path).name == "ds.sqlite3":
            connection.execute(_REGIONS)
        return connection

    assign(sqlite3, "connect", connect_to_scratch)


@contextmanager
def mapping() -> Iterator[None]:
    """Turn the toolchain's many refusals to map a network into a MappingError."""
    from pacman.exceptions import PacmanException
    from spynnaker.pyNN.exceptions import SynapticConfigurationException

    try:
        yield
    except (PacmanException, SynapticConfigurationException) as error:
        reason = str(error).strip().splitlines()[0].split(" Report written")[0]
        raise MappingError(reason[:300]) from None


def map_only() -> dict[tuple[int, int], int]:
    """Take the steps of `run` up to the memory images, which are nine tenths of its time.

    Returns the entries in each chip's compressed routing table.
    """
    simulator = current()
    simulator._data_writer.start_run()
    ticks, milliseconds = simulator._calc_run_time(1)
    simulator._do_mapping(milliseconds, ticks)
    simulator._execute_pre_compression(True)
    return _count_routes(simulator._execute_pair_compressor())


def routes() -> dict[tuple[int, int], int]:
    """The entries in each chip's routing table, before any compression on the board."""
    return _count_routes(current()._data_writer.get_uncompressed())


def _count_routes(tables: Any) -> dict[tuple[int, int], int]:
    return {(table.x, table.y): table.number_of_entries for table in tables.routing_tables}
