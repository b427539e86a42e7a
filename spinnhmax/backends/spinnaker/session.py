"""One connection to a board, and one load of a blueprint. For use inside a sandbox."""

import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from ipaddress import ip_address
from typing import NamedTuple

from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.faults import LATE, Fault, count_faults, describe_crash
from spinnhmax.errors import BackendError, CrashError
from spinnhmax.lowering.runtime import board as builder
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.lowering.runtime.board_player import OutgrownError, Player
from spinnhmax.lowering.runtime.internals import machine, provenance, simulator, waiting
from spinnhmax.lowering.runtime.player import Layers, Recorded
from spinnhmax.mapping.boards import CORES_A_CHIP, Board, Chip


class Played(NamedTuple):
    """What each run recorded, the faults since the load, and the seconds that the board ran.

    There are no runs if the load has no room for their input. A load has room for its first batch.
    """

    recorded: list[Recorded]
    faults: list[Fault]
    seconds: float


class Session:
    """Connects to a board, plays recordings on it and frees it."""

    blueprint: Blueprint

    def __init__(self, configuration: toolchain.Settings, board: Board) -> None:
        self.board = board
        self.sim = toolchain.start(configuration, n_boards_required=len(board.ethernet_chips))
        self.host = configuration["Machine"].get("machine_name")
        self.address = self.host or configuration["Machine"]["spalloc_server"]
        self._patience = ExitStack()

    def connect(self, folder: str) -> None:
        """Boot the board if need be, and check that it is of the kind that was planned for.

        `folder` is where the user works, which can say whose quota pays for the board.
        """
        machine.charge_collab_of(folder)
        try:
            machine.connect()
        except machine.BoardError as error:
            raise BackendError(self._refusal(error)) from None
        if self.host and ip_address(socket.gethostbyname(self.host)).is_loopback:  # emulated
            self._patience.enter_context(waiting.patient())
            self._patience.enter_context(waiting.start_not_awaited())
        if self.host and (size := machine.size()) != (self.board.width, self.board.height):
            raise BackendError(
                f"the board at {self.host} spans {size[0]} x {size[1]} chips, and "
                f"{self.board.name} describes {self.board.width} x {self.board.height}; "
                f"choose the --board that matches"
            )

    def _refusal(self, error: machine.BoardError) -> str:
        if self.address.startswith(toolchain.OLDER_SERVER):
            return (
                f"the spalloc server {self.address} gave no boards that answer; check its name, "
                f"and that you are on its network. A newer server's starts with https://. {error}"
            )
        if not self.host:
            return (
                f"the spalloc server {self.address} gave no boards; check the URL, your quota, and "
                f"SPALLOC_USER and SPALLOC_PASSWORD or OIDC_BEARER_TOKEN in the environment. "
                f"{error}"
            )
        if isinstance(error, machine.SilenceError):
            return unreachable(self.host)
        return (
            f"the board at {self.host} cannot be used as it is; reset it, and check its board "
            f"file. sPyNNaker reports: {error}"
        )

    def inventory(self) -> machine.Inventory:
        """What the board says of itself."""
        with self.running():
            return machine.inventory()

    def working_board(self) -> Board:
        """The board without the chips and cores that turn out to be dead."""
        with self.running():
            working = machine.working_cores()
        smaller = replace(without_dead(self.board, working), name=f"the board at {self.address}")
        return smaller if smaller.cores < self.board.cores else self.board

    def load(
        self, blueprint: Blueprint, record: Sequence[str], voltages: Sequence[str] = ()
    ) -> None:
        """Build the network. The toolchain maps and loads it for the first recording."""
        self.blueprint = blueprint
        builder.set_clock(blueprint)
        self.player = Player(self.sim, blueprint, record, voltages)

    def play(self, recordings: Sequence[tuple[int, Layers]]) -> Played:
        """Run some recordings, each given as its duration and the spikes of the source layers."""
        player = self.player
        player.run_s = 0
        try:
            with self.running():
                recorded, counters = player.play(recordings), player.counters()
        except OutgrownError:
            return Played([], [], 0)
        strays = [Fault(layer, LATE, count) for layer, count in player.strays.items() if count]
        return Played(recorded, self.faults(counters) + strays, player.run_s)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Turn what goes wrong in a run into an error that names its cause."""
        try:
            with machine.talking(), toolchain.fitting(self.board):
                yield
        except machine.BoardError as error:
            if crash := self._crash():
                raise CrashError(crash) from None
            raise BackendError(
                f"the board at {self.address} failed during the run; check its power and cable, "
                f"and that nobody else is using it. sPyNNaker reports: {error}"
            ) from None

    def _crash(self) -> str:
        """What the crashed cores say; "" if there are none, or the board has gone."""
        if simulator.has_application():
            with suppress(machine.BoardError), machine.talking():
                return describe_crash(provenance.cores_of(self.blueprint.labels))
        return ""

    def faults(self, counters: provenance.Counters) -> list[Fault]:
        """The faults that the counters show, by layer."""
        owners = {core.place: core.layer for core in provenance.cores_of(self.blueprint.labels)}
        return count_faults(counters, owners, self.board.monitors)

    def placement(self) -> toolchain.Placement:
        cores = provenance.cores_of(self.blueprint.labels)
        return toolchain.Placement(cores, simulator.routes())

    def close(self) -> None:
        """Free the board, whatever state the run is in."""
        self._patience.close()
        machine.release()


def without_dead(board: Board, working: Mapping[Chip, Sequence[int]]) -> Board:
    """The board with only the cores that work, which are given by their numbers on each chip."""
    if len(board.ethernet_chips) > 1:
        # A server may lend them in another arrangement, so chips are matched by their sizes.
        sizes = replace(board, monitors=False).chips
        places = sorted(sizes, key=lambda chip: (chip not in board.ethernet_chips, -sizes[chip]))
        counts = sorted(map(len, working.values()), reverse=True)
        working = {
            chip: [p for p in range(1, CORES_A_CHIP) if (*chip, p) not in board.down_cores][:count]
            for chip, count in zip(places, counts, strict=False)
        }
    dead_cores = {
        (*chip, core)
        for chip, cores in working.items()
        for core in set(range(1, CORES_A_CHIP)) - set(cores)
    }
    return replace(
        board,
        down_chips=board.down_chips | (board.chips.keys() - working.keys()),
        down_cores=board.down_cores | dead_cores,
    )


def unreachable(host: str) -> str:
    return (
        f"no SpiNNaker board answers at {host}; check its address, power and cable, and that a "
        f"firewall lets UDP port 17893 through. Without a board, use --emulate"
    )
