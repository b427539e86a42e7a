"""sPyNNaker waits for as long as a board would take. An emulated one may be quicker, or slower."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from math import ceil
from time import sleep
from types import SimpleNamespace
from typing import Any

from .names import assign, replaced

PATIENCE_S = 300
"""An emulated board translates each firmware when it first runs, perhaps on a busy computer."""


@contextmanager
def patient() -> Iterator[None]:
    """Within the block, commands and cores have at least `PATIENCE_S`. A crash still shows at once.

    The toolchain's limits are some seconds.
    """
    from spinnman.processes import AbstractMultiConnectionProcess as Process
    from spinnman.transceiver.base_transceiver import BaseTransceiver

    prepare, wait = Process.__init__, BaseTransceiver.wait_for_cores_to_be_in_state

    def prepare_for_longer(process: Any, *arguments: Any, **options: Any) -> None:
        prepare(process, *arguments, **options)
        assign(process, "_n_retries", max(process._n_retries, ceil(PATIENCE_S / process._timeout)))

    def wait_for_longer(*arguments: Any, timeout: float | None = None, **options: Any) -> None:
        wait(*arguments, timeout=timeout and max(timeout, PATIENCE_S), **options)

    with (
        replaced(Process, {"__init__": prepare_for_longer}),
        replaced(BaseTransceiver, {"wait_for_cores_to_be_in_state": wait_for_longer}),
    ):
        yield


@contextmanager
def start_not_awaited() -> Iterator[None]:
    """Within the block, the programs that expand a load are not given half a second to start.

    The toolchain counts the ready cores next, and an emulated board holds that answer back until
    they have started.
    """
    control = import_module("spinn_front_end_common.utilities.system_control_logic")
    with replaced(control, {"time": SimpleNamespace(sleep=lambda _: None)}):
        yield


def _is_live() -> bool:
    """Whether anything outside the board can hear the run or speak to it."""
    from spinn_front_end_common.utility_models import ReverseIPTagMulticastSourceMachineVertex
    from spynnaker.pyNN.data import SpynnakerDataView as View
    from spynnaker.pyNN.models.spike_source import SpikeSourceArrayVertex

    sources = View.iterate_placements_by_vertex_type(ReverseIPTagMulticastSourceMachineVertex)
    return bool(
        View.get_n_database_socket_addresses()
        or View.has_live_packet_recorder_params()
        or not all(isinstance(each.vertex.app_vertex, SpikeSourceArrayVertex) for each in sources)
    )


@contextmanager
def sleep_skipped(skip: Callable[[float], None]) -> Iterator[None]:
    """Within the block, a run that is not live gives its seconds to `skip` and does not sleep."""
    runner = import_module(
        "spinn_front_end_common.interface.interface_functions.application_runner"
    )
    with replaced(runner, {"sleep": lambda seconds: (sleep if _is_live() else skip)(seconds)}):
        yield
