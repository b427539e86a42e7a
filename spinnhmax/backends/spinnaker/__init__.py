"""A physical or emulated SpiNNaker board, through sPyNNaker."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from spinnhmax.backends.base import Backend
from spinnhmax.backends.fast import Fast
from spinnhmax.backends.spinnaker import connection, toolchain
from spinnhmax.backends.spinnaker.cures import cured
from spinnhmax.backends.spinnaker.faults import Fault
from spinnhmax.errors import FitError, InputError
from spinnhmax.lowering.lower import lower
from spinnhmax.mapping.boards import Board, check_spalloc_url, load_board
from spinnhmax.mapping.plan import Plan
from spinnhmax.mapping.planner import plan_network
from spinnhmax.network import Activity, Network, Spikes

_SAMPLE = 200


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
                plan.check_room(board)
                configuration = toolchain.settings(board, **machine)
                with connection.connected(configuration, board) as sandbox:
                    sandbox.call("load", lower(network, plan), record)
                    while done < len(inputs):
                        activity, faults, seconds = connection.play(
                            sandbox, network, plan, inputs[done], record
                        )
                        if faults:
                            break
                        self.run_s, done = self.run_s + seconds, done + 1
                        yield activity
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
        connection.check_emulable(board)
        return {}

    @contextmanager
    def located(self, board: Board) -> Iterator[tuple[dict[str, str], Any]]:
        """As `address`, with the emulator started and given too if it is the board."""
        if address := self.address(board):
            yield address, None
        else:
            with connection.emulated(board) as located:
                yield located

    def _tell(self, faults: list[Fault], steps: list[str]) -> None:
        """Say how a run with faults is repeated, or fail if it is not."""
        self.faults += faults
        report = f"the board reported {'; '.join(map(str, faults))}"
        if not (steps and self.cure):
            way_out = "use a larger board or fewer spikes" if self.cure else "leave out --no-cure"
            raise FitError(f"{report}, so that run's result was discarded; {way_out}")
        self.cures.append(f"{report}; running again with {' and '.join(steps)}")
        self.notify(self.cures[-1])


def plan_for(network: Network, board: Board, inputs: Sequence[Spikes], **options: Any) -> Plan:
    """A plan for the load that these inputs bring, judged from a sample of them."""
    return plan_network(
        network, board, _activities(network, inputs, _spread(len(inputs))), **options
    )


def _spread(count: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, _SAMPLE)).astype(int).tolist()


def _activities(network: Network, inputs: Sequence[Spikes], chosen: list[int]) -> list[Activity]:
    return list(Fast().run(network, [inputs[at] for at in chosen], network.names))
