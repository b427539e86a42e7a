"""One load of a blueprint onto a board. For use inside a sandbox."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from spinnhmax.backends.spinnaker import provenance, toolchain
from spinnhmax.errors import BackendError, FitError
from spinnhmax.lowering.runtime import board as builder
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.lowering.runtime.player import Layers
from spinnhmax.mapping.boards import Board

_PACKETS = "packets-per-timestep"


class CrashError(FitError):
    """A core has crashed."""


class Session:
    """Connects to a board, plays recordings on it and frees it."""

    def __init__(
        self, configuration: toolchain.Settings, board: Board, blueprint: Blueprint
    ) -> None:
        self.board, self.blueprint = board, blueprint
        boards = len(board.ethernet_chips)
        self.sim, self.simulator = toolchain.start(
            configuration, blueprint, n_boards_required=boards
        )
        machine = configuration["Machine"]
        self.place = machine.get("machine_name") or machine["spalloc_server"]

    def connect(self) -> None:
        """Boot the board if need be, and check that it is the one that was planned for."""
        from spinn_front_end_common.data import FecDataView

        try:
            transceiver = self.simulator._get_transceiver()
        except Exception as error:
            raise BackendError(self._refusal(error)) from None
        if job := FecDataView.get_spalloc_job():
            # The toolchain would store the session's cookie in its files, for its Java tools.
            type(job).get_session_credentials_for_db = lambda _: {}  # type: ignore[assignment]
            return
        size = transceiver._get_machine_dimensions()
        if (size.width, size.height) != (self.board.width, self.board.height):
            raise BackendError(
                f"the board at {self.place} spans {size.width} x {size.height} chips, and "
                f"{self.board.name} describes {self.board.width} x {self.board.height}; "
                f"choose the --board that matches"
            )

    def _refusal(self, error: Exception) -> str:
        if "://" not in self.place:
            return unreachable(self.place)
        return (
            f"the spalloc server {self.place} gave no boards; check the URL, and SPALLOC_USER and "
            f"SPALLOC_PASSWORD or OIDC_BEARER_TOKEN in the environment. "
            f"{type(error).__name__}: {str(error).split(' with a ')[0][:300]}"
        )

    def load(self, record: Sequence[str]) -> None:
        self.player = builder.Player(self.sim, self.blueprint, record)
        self._convolving = [pair for pair in self.player.neurons if pair[0].convolution]
        for _, population in self._convolving:
            # The firmware writes these to the channel that sPyNNaker keeps for rewiring.
            recorder = population._vertex.synapse_recorder
            kinds = {_PACKETS: recorder.PACKETS_TYPE}
            recorder.__init__([], {}, [], population.size, [_PACKETS], kinds, [], {})
            population.record(_PACKETS)
        self._start_cores = self.simulator._execute_runtime_update
        self.simulator._execute_dsg_region_reloader = lambda: None
        self.simulator._execute_runtime_update = self._restore_and_start

    def _restore_and_start(self, sync_steps: int) -> None:
        """Before a recording, write back the neurons' first state. sPyNNaker would encode it anew,
        which takes ten times as long as a recording."""
        writer = self.simulator._data_writer
        if writer.get_first_machine_time_step() == 0:  # not just a pause in a long recording
            for block in self._first_state:
                writer.write_memory(*block)
        self._start_cores(sync_steps)

    @cached_property
    def _first_state(self) -> list[tuple[int, int, int, bytes]]:
        """The chip, address and contents of each core's neuron parameters, as they were loaded."""
        from spinn_front_end_common.utilities import helpful_functions

        writer, blocks = self.simulator._data_writer, []
        for at in writer.iterate_placemements():
            if regions := getattr(at.vertex, "_neuron_regions", None):
                count = at.vertex.vertex_slice.n_atoms
                size = at.vertex.app_vertex.get_sdram_usage_for_neuron_params(count)
                start = helpful_functions.locate_memory_region_for_placement(
                    at, regions.neuron_params
                )
                blocks.append(
                    (at.x, at.y, start, bytes(writer.read_memory(at.x, at.y, start, size)))
                )
        return blocks

    def play(self, duration: int, inputs: Layers) -> tuple[Layers, list, float]:
        """The recorded spikes, the faults since the load, and the seconds that the board ran."""
        self.player.run_s = 0
        with self.running():
            [found] = self.player.play([(duration, inputs)])
        return found, self.faults() + self._strays(inputs), self.player.run_s

    def _strays(self, inputs: Layers) -> list[provenance.Fault]:
        """Spikes that reached a convolution core on another tick than they were sent on.

        Such a core puts off its next tick until its queue is empty, and no counter shows that.
        """
        strays: Counter[str] = Counter()
        for part, population in self._convolving:
            # Row t has the packets of the tick before.
            received = population.spinnaker_get_data(_PACKETS, as_matrix=True)
            balance = received[builder.LEAD + 1 :].astype(int)
            cores = list(population._vertex.machine_vertices)
            for source, origin in self.player.sources:
                ticks, neurons = inputs[source.layer]
                routes = population._vertex.splitter.get_source_specific_in_coming_vertices
                for core, senders in routes(origin._vertex, "SPIKE"):
                    heard = [index for s in senders for index in s.vertex_slice.get_raster_ids()]
                    sent = ticks[np.isin(neurons, source.neurons.ravel()[heard])]
                    balance[:, cores.index(core)] -= np.bincount(sent, minlength=len(balance))
            strays[part.layer] += int(np.maximum(-balance, 0).sum())
        return [provenance.Fault(name, provenance.LATE, n) for name, n in strays.items() if n]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Turn what goes wrong in a run into an error that names its cause."""
        from spinnman.exceptions import SpinnmanException

        crashes: list[str] = []

        def examine(_: Exception) -> None:  # the toolchain calls this, then stops the application
            with suppress(SpinnmanException):
                transceiver = self.simulator._data_writer.get_transceiver()
                cores = toolchain.placed_cores(toolchain.labels(self.blueprint))
                crashes.append(provenance.describe_crash(transceiver, cores))

        self.simulator._recover_from_error = examine
        try:
            with toolchain.fitting(self.board):
                yield
        except SpinnmanException as error:
            if any(crashes):
                raise CrashError(max(crashes)) from None
            reason = " ".join(str(error).split()).split(" Stack trace")[0][:300]
            raise BackendError(
                f"the board at {self.place} failed during the run; check its power and cable, and "
                f"that nobody else is using it. sPyNNaker reports: {reason}"
            ) from None

    def faults(self) -> list[provenance.Fault]:
        from spinn_front_end_common.utilities.base_database import BaseDatabase

        database = Path(BaseDatabase.default_database_file())
        for earlier in set(database.parent.glob("data*.sqlite3")) - {database}:  # one a reset
            earlier.unlink()
        cores = toolchain.placed_cores(toolchain.labels(self.blueprint))
        return provenance.read_faults(database, cores, self.board.monitors)

    def layout(self) -> toolchain.Layout:
        routes = toolchain.count_routes(self.simulator._data_writer.get_uncompressed())
        return toolchain.Layout(toolchain.placed_cores(toolchain.labels(self.blueprint)), routes)

    def close(self) -> None:
        """Stop the application, and give back what spalloc lent, whatever state the run is in."""
        writer = self.simulator._data_writer
        with suppress(Exception):
            if writer.has_transceiver():
                writer.get_transceiver().stop_application(writer.get_app_id())
        self.simulator._close_allocation_controller()


def unreachable(host: str) -> str:
    return (
        f"no SpiNNaker board answers at {host}; check its address, power and cable, and that a "
        f"firewall lets UDP port 17893 through. Without a board, use --emulate"
    )
