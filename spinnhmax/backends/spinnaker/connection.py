"""The caller's side of a session: where the board is, and recordings played on it."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.faults import Fault
from spinnhmax.backends.spinnaker.session import Session, unreachable
from spinnhmax.errors import BackendError, InputError
from spinnhmax.lowering.runtime.player import Recorded
from spinnhmax.mapping.board_options import POWER_CONTROL
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.plan import Plan
from spinnhmax.network import Activity, Network, Spikes, Stimulus
from spinnhmax.parallel.sandbox import Sandbox

if TYPE_CHECKING:
    from spinnhmax.emulator import EmulatedBoard

_CONNECT_S = 60
"""Five attempts to boot a board take 30 s, and the last look at it 11 s more."""
_GRACE_S, _QUIET_S = 15, 20.0
_SWITCH_S = 35
"""After switching a board off, the toolchain lets it rest for 30 s."""
_MOST_EMULATED = 3
_DEAD = ("down_chips", "down_cores", "down_links")
_NO_POWER_CONTROL = dict.fromkeys(POWER_CONTROL, "False") | {"bmp_names": "None"}
"""A file may describe a physical board's power switch, which an emulated run must leave alone."""


def check_emulable(board: Board) -> None:
    if len(board.ethernet_chips) > _MOST_EMULATED:
        raise InputError(f"{board.name} is more boards than the emulator's {_MOST_EMULATED}")


@contextmanager
def emulated(board: Board, **options: Any) -> Iterator[tuple[dict[str, str], "EmulatedBoard"]]:
    """The [Machine] options that lead to an emulation of the board, and the emulator.

    `options` are those of `EmulatedBoard`. Its `speed` counts from the board's measured one.
    """
    from spinnhmax.emulator import EmulatedBoard, EmulatorError

    check_emulable(board)
    dead: dict[str, Any] = {name: sorted(getattr(board, name)) for name in _DEAD}
    options["speed"] = options.get("speed", 1.0) / board.cost_ratio
    if (boards := len(board.ethernet_chips)) > 1:
        options |= {"boards": boards, "wrap": board.width == 12}
    try:
        with EmulatedBoard(version=board.version, **dead, **options) as emulator:
            yield _NO_POWER_CONTROL | emulator.settings["Machine"], emulator
    except EmulatorError as error:
        raise BackendError(str(error)) from None


@contextmanager
def connected(
    configuration: toolchain.Settings,
    board: Board,
    session: type[Session] = Session,
    notify: Callable[[str], None] = warnings.warn,
) -> Iterator[Sandbox]:
    """A sandbox that holds a session with the board, which is freed on the way out.

    `notify` is told of a long wait for it.
    """
    machine = configuration["Machine"]
    host = machine.get("machine_name")
    has_switch = machine.get("bmp_names", "None") != "None" or _is_on(machine, "auto_detect_bmp")
    grace_s = _GRACE_S + _SWITCH_S * _is_on(machine, "turn_off_machine")
    with Sandbox(toolchain.LIBRARY, grace_s) as sandbox:
        sandbox.create(session, configuration, board)
        sandbox.submit("connect", os.getcwd())
        if not host:
            _wait(sandbox, "the spalloc server to lend boards; it may have a queue", notify)
        elif has_switch:
            _wait(sandbox, f"the board at {host} to be switched on and booted", notify)
        else:
            try:
                sandbox.result(_CONNECT_S)
            except TimeoutError:
                sandbox.grace_s = 0
                raise BackendError(unreachable(host)) from None
        yield sandbox


def _is_on(machine: dict[str, str], option: str) -> bool:
    return machine.get(option, "False").lower() in ("true", "t", "yes", "y", "on", "1")


def _wait(sandbox: Sandbox, what: str, notify: Callable[[str], None]) -> None:
    """Wait for the call under way, and say so each time that the wait has doubled."""
    waited_s, more_s = 0.0, _QUIET_S
    while True:
        with suppress(TimeoutError):
            sandbox.result(more_s)
            return
        more_s = waited_s = waited_s + more_s
        notify(f"Waiting for {what} ({waited_s:.0f} s so far). Ctrl-C gives up.")


def check_recorded(network: Network, record: Sequence[str], voltages: Sequence[str]) -> None:
    """Refuse what cannot be recorded, before any work is done."""
    for name in (*record, *voltages):
        if network[name].neuron is None and name in voltages:
            raise InputError(f"layer {name} is an input, and has no voltage")


def play(
    sandbox: Sandbox,
    network: Network,
    plan: Plan,
    stimuli: Sequence[Stimulus],
    record: Sequence[str],
    voltages: Sequence[str] = (),
) -> tuple[list[Activity], list[Fault], float]:
    """Run some recordings: the host's layers with `fast`, and the others on the board.

    Returns the activities that are asked for, the board's faults since it was loaded, and the
    seconds that it ran. A fault may be from any of the recordings. There are no activities if the
    board must first be loaded again, with room for these inputs.
    """
    durations = [network.duration(stimulus) for stimulus in stimuli]
    given = [on_host(network, plan, stimulus, voltages) for stimulus in stimuli]
    arrays = [{name: (s.tick, s.neuron) for name, s in activity.items()} for activity in given]
    played = sandbox.call("play", list(zip(durations, arrays, strict=True)))
    activities = []
    for activity, recorded, duration in zip(given, played.recorded, durations, strict=False):
        activity |= as_activity(recorded, network, duration)
        activities.append({n: activity[n] for n in (*record, *voltages) if n in activity})
    return activities, played.faults, played.seconds


def on_host(
    network: Network, plan: Plan, stimulus: Stimulus, voltages: Sequence[str] = ()
) -> Activity:
    """The spikes of the layers that the host provides, with the voltages of those named."""
    from spinnhmax.backends.fast import Simulation

    if not plan.off_board:
        return network.stimulus(stimulus)
    front = _front(network, tuple(plan.host_layers(network)))
    simulation = Simulation(front, [name for name in voltages if name in front.names])
    return simulation.advance(stimulus).activity(front.names)


def as_activity(recorded: Recorded, network: Network, duration: int) -> Activity:
    """What a player has recorded, in the form that back ends give."""
    return {
        name: replace(
            Spikes.of(ticks, neurons, network[name].size, duration),
            voltages=recorded.voltages.get(name),
        )
        for name, (ticks, neurons) in recorded.spikes.items()
    }


@lru_cache(maxsize=1)
def _front(network: Network, names: tuple[str, ...]) -> Network:
    links = tuple(link for link in network.connections if link.post in names)
    return Network(tuple(network[name] for name in names), links, network.tick_ms)
