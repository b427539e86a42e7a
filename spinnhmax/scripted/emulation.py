"""An unchanged sPyNNaker script on the emulated board, and the settings that cure its losses.

An overloaded core drops part of its work, so that run cannot show what would be enough. The script
is therefore run again in silent trials: first on cores so fast that they do all their work, which
gives the true load, and then on ordinary ones with the settings that should cure it. A trial ends
with the script's last simulation, and is stopped before it changes any file.
"""

import math
import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace

from spinnhmax.backends.spinnaker.connection import check_emulable
from spinnhmax.errors import InputError
from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.parallel.child import Stream
from spinnhmax.scripted.inside import Orders, Stopped
from spinnhmax.scripted.observations import Observation
from spinnhmax.scripted.process import TIMEOUT_S, Script, run_script
from spinnhmax.scripted.verdict import Cure, ScriptVerdict
from spinnhmax.scripted.watch import Trial

_TRIALS = 4
_MARGIN = 1.05
_MEASURING_SPEED = 32
_LARGEST_BUFFER = 4096


def emulate_script(
    path: str | os.PathLike[str],
    arguments: Sequence[str] = (),
    board: str | os.PathLike[str] | Board = "spin2",
    *,
    timeout_s: float = TIMEOUT_S,
    cure: bool = True,
    stdout: Stream = 1,
    attended: bool = False,
    notify: Callable[[str], None] = lambda _: None,
) -> ScriptVerdict:
    """Run a script on an emulated board, as `spinnhmax emulate SCRIPT.py` does.

    It prints to `stdout`, a file or descriptor, and is stopped after `timeout_s` seconds unless
    that is 0. With `cure`, an overloaded script is tried with other settings, which `notify` is
    told. Only an `attended` script reads the keyboard and shows its figures.

    >>> verdict = emulate_script("network.py", board="spin2")  # doctest: +SKIP
    >>> verdict.ok, verdict.lost_spikes  # doctest: +SKIP
    (True, 0)
    """
    script, target = Script(path, arguments, timeout_s), load_board(board)
    check_emulable(target)
    outcome = run_script(script, _orders(target), stdout=stdout, attended=attended)
    verdict = ScriptVerdict.of(target.name, outcome.of(Observation))
    if not verdict.runs:
        raise InputError(
            outcome.error
            or f"{os.fspath(path)} ended without running a simulation on the board. It must import "
            "pyNN.spiNNaker, and call setup() and run(); its own arguments go after `--`"
        )
    if not verdict.boots:  # the script's error only repeats that
        return verdict
    verdict = replace(verdict, error=outcome.error)
    if not verdict.overloaded:
        return verdict
    if not cure or outcome.error:
        obstacle = "the script did not reach its end" if cure else "no trial was asked for"
        return replace(verdict, cure=replace(estimate_cure(verdict), obstacle=obstacle))
    return _with_cure(script, target, verdict, notify)


def _orders(board: Board, trial: Trial | None = None) -> Orders:
    return Orders(
        aliases={"spinnhmax.pynn": "spynnaker.pyNN"},
        triggers={"spynnaker.pyNN": "spinnhmax.scripted.watch:watch_script"},
        settings=pickle.dumps((board, trial)),
        read_only=trial is not None,
    )


def estimate_cure(verdict: ScriptVerdict) -> Cure:
    """The settings to try next, from an overloaded run alone."""
    behind = verdict.late_ticks or verdict.late_spikes or verdict.dropped_packets
    factor = math.ceil(verdict.time_scale_factor * (2 if behind else 1))
    return Cure(factor, _larger_buffer(verdict))


def _larger_buffer(verdict: ScriptVerdict) -> int | None:
    if any(population.lost_spikes for population in verdict.populations):
        return min(2 * verdict.spike_buffer, _LARGEST_BUFFER)
    return None


def _with_cure(
    script: Script, board: Board, verdict: ScriptVerdict, notify: Callable[[str], None]
) -> ScriptVerdict:
    """The verdict with the true loads, and with settings that a trial has borne out."""
    notify("The board was overloaded. Running the script again, silently, to find a cure.")
    trial, obstacle = _try(script, board, Trial(verdict.runs, speed=_MEASURING_SPEED))
    if obstacle:
        return replace(verdict, cure=replace(estimate_cure(verdict), obstacle=obstacle))
    verdict = verdict.with_loads_of(trial)
    # What overflows a buffer on those cores is a burst, which would do so at any speed.
    buffer, own = _larger_buffer(trial), verdict.time_scale_factor
    least = own if buffer else own + 1
    cure = Cure(math.ceil(max(own * verdict.load * _MARGIN, least)), buffer)
    for attempt in range(1, _TRIALS + 1):
        notify(f"Trying {cure.settings}.")
        trial, obstacle = _try(script, board, Trial(verdict.runs, cure=cure))
        if obstacle:
            return replace(verdict, cure=replace(cure, obstacle=obstacle))
        if not trial.boots:
            break
        verdict = verdict.with_loads_of(trial)
        if not trial.overloaded:
            cure = replace(cure, checked=True, saturates=bool(trial.saturations))
            return replace(verdict, cure=cure)
        if attempt < _TRIALS:
            next_try = estimate_cure(trial)
            cure = Cure(next_try.time_scale_factor, next_try.spike_buffer or cure.spike_buffer)
    return replace(verdict, cure=replace(cure, failed=True))


def _try(script: Script, board: Board, trial: Trial) -> tuple[ScriptVerdict, str | None]:
    """A trial's verdict, and what kept it from making all the script's runs."""
    with open(os.devnull, "wb") as silence:
        outcome = run_script(script, _orders(board, trial), stdout=silence, stderr=silence)
    verdict = ScriptVerdict.of(board.name, outcome.of(Observation))
    if verdict.runs >= trial.runs or verdict.crash or verdict.misfit:
        return verdict, None
    if stops := outcome.of(Stopped):
        return verdict, f"run again, the script would {stops[0].deed}"
    return verdict, f"run again, {(outcome.error or 'the script ended sooner').splitlines()[0]}"
