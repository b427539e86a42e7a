"""A physical or emulated SpiNNaker board, through sPyNNaker."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from os import PathLike
from typing import Any

import numpy as np

from spinnhmax.backends.base import Backend
from spinnhmax.backends.fast import Fast, Simulation
from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.cures import cured
from spinnhmax.backends.spinnaker.provenance import Fault
from spinnhmax.backends.spinnaker.session import CrashError, Session, unreachable
from spinnhmax.errors import BackendError, FitError, InputError
from spinnhmax.lowering.lower import check_input, host_layers, lower
from spinnhmax.mapping.boards import Board, check_spalloc_url, load_board
from spinnhmax.mapping.plan import Plan
from spinnhmax.mapping.planner import plan_network
from spinnhmax.network import Activity, Network, Spikes
from spinnhmax.parallel.sandbox import Sandbox

_CONNECT_S = 20
_GRACE_S = 15
_SAMPLE = 200
_DEAD = ("down_chips", "down_cores", "down_links")
_NO_POWER_CONTROL = {
    "bmp_names": "None",
    **dict.fromkeys(("auto_detect_bmp", "reset_machine_on_startup", "turn_off_machine"), "False"),
}
"""A file may describe a physical board's power switch, which an emulated run must leave alone."""


@dataclass
class SpiNNaker(Backend):
    """Loads a network once and plays recordings through it, resetting it in between.

    The board is at `host`, is lent by the `spalloc` server, or is emulated; its file may name one
    of the first two. Without a `plan`, one is made for the inputs, in which the host computes
    the layers up to `off_board`. A run that loses or delays a spike is never returned: with `cure`
    it is repeated with larger buffers or a slower clock, which `notify` is told, and otherwise it
    ends in a FitError. `faults` are those of discarded runs, and `plan_` is the plan as cured.
    """

    board: str | PathLike[str] | Board = "spin2"
    host: str | None = None
    spalloc: str | None = None
    emulate: bool = False
    off_board: str | None = None
    plan: Plan | None = None
    cure: bool = True
    notify: Callable[[str], None] = field(default=warnings.warn, repr=False)
    cures: list[str] = field(default_factory=list, init=False)
    faults: list[Fault] = field(default_factory=list, init=False)

    def run(
        self, network: Network, inputs: Sequence[Spikes], record: Sequence[str]
    ) -> Iterator[Activity]:
        board, done = load_board(self.board), 0
        self.address(board)
        if not inputs:
            return
        self.plan_ = plan = self.plan or plan_for(network, board, inputs, first=self.off_board)
        sampled = _spread(len(inputs))
        with self.located(board) as (machine, _):
            while done < len(inputs):
                if plan.cores > board.cores:
                    raise FitError(
                        f"the network needs {plan.cores} cores and {board.name} has {board.cores}; "
                        f"`spinnhmax map` says what would fit"
                    )
                configuration = toolchain.settings(board, **machine)
                with connected(configuration, board, network, plan) as sandbox:
                    sandbox.call("load", record)
                    while done < len(inputs):
                        found, faults, seconds = _play(sandbox, network, plan, inputs[done], record)
                        if faults:
                            break
                        self.run_s, done = self.run_s + seconds, done + 1
                        yield found
                    else:
                        return
                if self.cure and not self.plan and done not in sampled:
                    # The planner can also move neurons, where a larger buffer might not fit.
                    sampled.append(done)
                    sample = _activities(network, inputs, sampled)
                    plan = plan_network(network, board, sample, first=self.off_board)
                    steps = ["a plan made for this recording too"]
                else:
                    plan, board, steps = cured(plan, board, faults)
                self._tell(faults, steps)
                self.plan_ = plan

    def address(self, board: Board) -> dict[str, str]:
        """The [Machine] options that say where the board is; none if it is to be emulated."""
        host, spalloc = self.host, self.spalloc
        if not (host or spalloc or self.emulate):
            host, spalloc = board.host, board.spalloc
        if bool(host) + bool(spalloc) + self.emulate != 1:
            raise InputError("say where the board is with one of --host, --spalloc and --emulate")
        if spalloc:
            if board.version < 4:
                raise InputError(
                    f"spalloc lends 48-chip boards, not {board.name}; use --board spin5"
                )
            return {"spalloc_server": check_spalloc_url(spalloc), "version": "5"}
        if host:
            if not re.fullmatch(r"\w[\w.-]*", host):
                raise InputError("the board's host must be a plain name or address, with no port")
            # sPyNNaker takes this one address for a request to ignore all errors.
            return {"machine_name": "localhost" if host == "127.0.0.1" else host}
        if len(board.ethernet_chips) > 1:
            raise InputError(f"{board.name} is several boards, and the emulator is one; use spin5")
        return {}

    @contextmanager
    def located(self, board: Board) -> Iterator[tuple[dict[str, str], Any]]:
        """As `address`, with the emulator started and given too if it is the board."""
        if address := self.address(board):
            yield address, None
            return
        from spinnhmax.emulator import EmulatedBoard, EmulatorError

        dead: dict[str, Any] = {name: sorted(getattr(board, name)) for name in _DEAD}
        try:
            with EmulatedBoard(version=board.version, **dead) as emulator:
                yield _NO_POWER_CONTROL | emulator.settings["Machine"], emulator
        except EmulatorError as error:
            raise BackendError(str(error)) from None

    def _tell(self, faults: list[Fault], steps: list[str]) -> None:
        """Say how a run with faults is repeated, or fail if it is not."""
        self.faults += faults
        report = f"the board reported {'; '.join(map(str, faults))}"
        if not (steps and self.cure):
            way_out = "use a larger board or fewer spikes" if self.cure else "leave out --no-cure"
            raise FitError(f"{report}, so that run's result was discarded; {way_out}")
        self.cures.append(f"{report}; running again with {' and '.join(steps)}")
        self.notify(self.cures[-1])


@contextmanager
def connected(
    configuration: toolchain.Settings,
    board: Board,
    network: Network,
    plan: Plan,
    session: type[Session] = Session,
) -> Iterator[Sandbox]:
    """A sandbox that holds a session with the board, which is freed on the way out."""
    with Sandbox(toolchain.LIBRARY, _GRACE_S) as sandbox:
        sandbox.create(session, configuration, board, lower(network, plan))
        host = configuration["Machine"].get("machine_name")
        # spalloc has a queue, and a board that is switched on from here takes its time.
        waits = not host or configuration["Machine"].get("bmp_names", "None") != "None"
        try:
            sandbox.call("connect", timeout_s=None if waits else _CONNECT_S)
        except TimeoutError:
            sandbox.grace_s = 0
            raise BackendError(unreachable(str(host))) from None
        yield sandbox


def plan_for(network: Network, board: Board, inputs: Sequence[Spikes], **options: Any) -> Plan:
    """A plan for the load that these inputs bring, judged from a sample of them."""
    return plan_network(
        network, board, _activities(network, inputs, _spread(len(inputs))), **options
    )


def _spread(count: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, _SAMPLE)).astype(int).tolist()


def _activities(network: Network, inputs: Sequence[Spikes], chosen: list[int]) -> list[Activity]:
    return list(Fast().run(network, [inputs[at] for at in chosen], network.names))


def _play(
    sandbox: Sandbox, network: Network, plan: Plan, spikes: Spikes, record: Sequence[str]
) -> tuple[Activity, list[Fault], float]:
    """Run one recording: the host's layers with `fast`, and the others on the board."""
    on_host, activity = (
        host_layers(network, plan),
        {network.input.name: check_input(network, spikes)},
    )
    if len(on_host) > 1:
        activity = Simulation(_front(network, on_host[-1])).advance(spikes).activity(on_host)
    given = {name: (found.tick, found.neuron) for name, found in activity.items()}
    found, faults, seconds = sandbox.call("play", spikes.duration, given)
    for name, (ticks, neurons) in found.items():
        activity[name] = Spikes.of(ticks, neurons, network[name].size, spikes.duration)
    return {name: activity[name] for name in record}, faults, seconds


@lru_cache(maxsize=1)
def _front(network: Network, last: str) -> Network:
    return network.between(network.input.name, last)


@dataclass(frozen=True)
class Trial:
    """What became of a plan on the emulated board. After a crash there are no activities."""

    layout: toolchain.Layout
    statistics: dict[toolchain.Core, Any]
    chips: dict[tuple[int, int], Any]
    faults: list[Fault]
    crash: str | None
    activities: list[Activity]


def trial(network: Network, plan: Plan, board: Board, inputs: Sequence[Spikes]) -> Trial:
    """Run a plan on the emulated board as it is, recording every layer, whatever goes wrong."""
    crash, activities = None, []
    faults: list[Fault] = []
    with SpiNNaker(emulate=True).located(board) as (machine, emulator):
        with connected(toolchain.settings(board, **machine), board, network, plan) as sandbox:
            sandbox.call("load", network.names)
            try:
                for spikes in inputs:
                    found, latest, _ = _play(sandbox, network, plan, spikes, network.names)
                    faults = latest or faults
                    activities.append(found)
            except CrashError as error:
                crash, activities = str(error), []
            layout = sandbox.call("layout")
        measured = emulator.statistics()
    places = {core: (core.x, core.y, core.p) for core in layout.cores}
    statistics = {core: measured.cores[at] for core, at in places.items() if at in measured.cores}
    return Trial(layout, statistics, measured.chips, faults, crash, activities)
