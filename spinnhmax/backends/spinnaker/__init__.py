"""A physical or emulated SpiNNaker board, through sPyNNaker.

The child process that runs sPyNNaker imports this module too, on its way to `session`. So `fast`,
which takes a while to import Numba, is imported only where it is called.
"""

import re
import warnings
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from spinnhmax.backends.base import Backend
from spinnhmax.backends.spinnaker import connection
from spinnhmax.backends.spinnaker.cures import Cures, buffered, way_out
from spinnhmax.backends.spinnaker.faults import Fault, losses
from spinnhmax.errors import FitError, InputError
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime.board_player import batches
from spinnhmax.mapping.boards import Board, check_spalloc_url, load_board
from spinnhmax.mapping.plan import Plan
from spinnhmax.mapping.planner import plan_network
from spinnhmax.network import Activity, Network, Stimulus

_SAMPLE = 200


@dataclass
class SpiNNaker(Backend):
    """Loads a network once and plays recordings through it, resetting it in between.

    The board is at `host`, is lent by the `spalloc` server, or is emulated; its file may name one
    of the first two. Without a `plan`, one is made for the inputs and the cores that really work.
    In it the host computes the layers up to `off_board`, and a tick may take `wall_ms`: by
    default, as long as it stands for.

    A run that loses or delays a spike is never returned. With `cure` it is repeated with larger
    buffers or a slower clock, which `notify` is told, and otherwise it ends in a FitError.

    Attributes:
        plan_: the plan as cured.
        cures, faults: what has been changed so far, and the faults of the discarded runs.
        latest_faults: what the counters showed after the latest run.

    >>> from spinnhmax import load
    >>> board = SpiNNaker("spin2", emulate=True)
    >>> labels = load("nmnist-spin2").predict(["digit.bin"], backend=board)  # doctest: +SKIP
    """

    board: str | PathLike[str] | Board = "spin2"
    host: str | None = None
    spalloc: str | None = None
    emulate: bool = False
    off_board: str | None = None
    plan: Plan | None = None
    cure: bool = True
    notify: Callable[[str], None] = field(default=warnings.warn, repr=False)
    wall_ms: float | None = None
    cures: list[str] = field(default_factory=list, init=False)
    faults: list[Fault] = field(default_factory=list, init=False)
    latest_faults: list[Fault] = field(default_factory=list, init=False)
    plan_: Plan = field(init=False, repr=False, compare=False)
    _network: Network | None = field(default=None, init=False, repr=False, compare=False)
    _cures: Cures = field(init=False, repr=False, compare=False)

    def run(
        self,
        network: Network,
        inputs: Sequence[Stimulus],
        record: Sequence[str],
        voltages: Sequence[str] = (),
    ) -> Generator[Activity, None, None]:
        """As `Backend.run`. The board is freed when the iterator ends or is closed."""
        from spinnhmax.backends.rooms import run_by_room

        if network is not self._network:
            self._network, self._cures = network, Cures(network)
        self.address(load_board(self.board))
        connection.check_recorded(network, record, voltages)
        if inputs:
            run = partial(self._run_alike, record=record, voltages=voltages)
            yield from run_by_room(run, network, inputs)

    def _run_alike(
        self,
        network: Network,
        inputs: Sequence[Stimulus],
        record: Sequence[str],
        voltages: Sequence[str],
    ) -> Generator[Activity, None, None]:
        """Run inputs for which the network has room, and load it again after each cure."""
        cures, done = self._cures, 0
        board, sampled = cures.board(load_board(self.board)), set(_spread(len(inputs)))
        options = {"first": self.off_board, "wall_ms": self.wall_ms, "voltages": voltages}

        def planner(buffers: dict[str, int]) -> Plan:
            if self.plan:
                return buffered(self.plan, buffers)
            return plan_for(network, board, inputs, sampled, spike_buffers=buffers, **options)

        def plan_for_board() -> None:
            self.plan_ = cures.plan(planner)
            self.plan_.check_room(board)

        plan_for_board()
        with self.located(board) as (machine, _):
            while True:
                configuration = cures.settings(board, machine)
                with connection.connected(configuration, board, notify=self.notify) as sandbox:
                    if (working := sandbox.call("working_board")).cores < board.cores:
                        board = working
                        plan_for_board()
                    sandbox.call("load", lower(network, self.plan_), record, voltages)
                    for batch in batches(inputs, network.duration, start=done):
                        activities, self.latest_faults, seconds = connection.play(
                            sandbox, network, self.plan_, batch, record, voltages
                        )
                        if self.latest_faults or not activities:
                            break
                        self.run_s, done = self.run_s + seconds, done + len(batch)
                        yield from activities
                    else:
                        return
                if not self.latest_faults:
                    continue
                unplanned = set(range(done, done + len(batch))) - sampled
                if unplanned and not (self.plan or way_out(self.latest_faults)):
                    self._tell(["a plan made for the recordings of that run too"])
                    sampled |= unplanned
                else:
                    self._tell(cures.add(self.latest_faults, self.plan_, board, planner))
                    board = cures.board(board)
                plan_for_board()

    def figures(self) -> dict[str, Any]:
        """The plan, the clock and the counters of the runs so far, as `deploy --json` gives them.

        The losses are those of the latest run, whether it was kept or not.
        """
        tick_ms = self._cures.network.tick_ms
        clock_ms, wall_ms = round(self.plan_.slowdown * tick_ms, 6), self.wall_ms or tick_ms
        return losses(self.latest_faults) | {
            "cores": self.plan_.cores,
            "slowdown": self.plan_.slowdown,
            "clock_ms": clock_ms,
            "wall_ms": wall_ms,
            "real_time": clock_ms <= wall_ms and not self.latest_faults,
            "discarded": [fault._asdict() for fault in self.faults],
            "cures": self.cures,
        }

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

    def _tell(self, steps: list[str]) -> None:
        """Say how the latest run is repeated, or fail if it is not."""
        faults = self.latest_faults
        self.faults += faults
        report = f"the board reported {'; '.join(map(str, faults))}"
        if not (steps and self.cure):
            advice = "leave out --no-cure" if steps else "use a larger board or fewer spikes"
            raise FitError(
                f"{report}, so that run's result was discarded; {way_out(faults) or advice}"
            )
        self.cures.append(f"{report}; running again with {' and '.join(steps)}")
        self.notify(self.cures[-1])


def plan_for(
    network: Network,
    board: Board,
    inputs: Sequence[Stimulus],
    sampled: Collection[int] | None = None,
    **options: Any,
) -> Plan:
    """A plan for the load that these inputs bring, judged from those whose numbers are `sampled`.

    By default those are spread evenly over the inputs. `options` are those of `plan_network`.
    """
    from spinnhmax.backends.fast import Fast

    chosen = [inputs[at] for at in sorted(sampled or _spread(len(inputs)))]
    sample = list(Fast().run(network, chosen, network.names))
    return plan_network(network, board, sample, **options)


def _spread(count: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, _SAMPLE)).astype(int).tolist()
