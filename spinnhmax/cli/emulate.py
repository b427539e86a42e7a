"""`spinnhmax emulate`: run a PyNN script on an emulated board, or serve one to any script."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from spinnhmax.cli.options import BoardName
from spinnhmax.cli.output import Json, emit, note, table
from spinnhmax.errors import FitError, InputError

if TYPE_CHECKING:
    from spinnhmax.scripted.verdict import ScriptVerdict

ScriptArguments = Annotated[
    list[str] | None, typer.Argument(metavar="[-- ARGUMENTS]", help="A script's own.")
]
Timeout = Annotated[
    float, typer.Option(min=0, metavar="SECONDS", help="Stop a script after this; 0 is no limit.")
]


def emulate(
    script: Annotated[
        str | None, typer.Argument(metavar="[SCRIPT.py]", help="A sPyNNaker script, unchanged.")
    ] = None,
    arguments: ScriptArguments = None,
    board: BoardName = "spin2",
    timeout: Timeout = 600,
    no_cure: Annotated[
        bool, typer.Option("--no-cure", help="Estimate the cure for lost spikes; run no trials.")
    ] = False,
    address: Annotated[
        str | None,
        typer.Option(help="A loopback address to serve on.", show_default="the first that is free"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a sPyNNaker script on an emulated board, and say what it lost.

    With no script, serve the board to scripts, one after another, until stopped.
    """
    if script is None:
        _serve(board, address, as_json)
        return
    if address:
        raise InputError("--address is for serving a board; leave it out to run a script")
    from spinnhmax.scripted.emulation import emulate_script

    verdict = emulate_script(
        script,
        arguments or (),
        board,
        timeout_s=timeout,
        cure=not no_cure,
        stdout=2 if as_json else 1,
        attended=True,
        notify=note,
    )
    emit(verdict.as_dict(), as_json, "", *_populations(verdict), str(verdict))
    if verdict.error:
        note(f"Error: {verdict.error}")
    if not verdict.ok:
        raise typer.Exit(FitError.exit_status if verdict.faulty else InputError.exit_status)


def _populations(verdict: "ScriptVerdict") -> list[str]:
    several = any(population.setup > 1 for population in verdict.populations)
    header = ["population", "neurons", "cores", "DTCM KB", "peak load"]
    header += ["lost spikes", "late spikes", "late ticks"]
    rows = [
        (
            f"{population.setup}: {population.label}" if several else population.label,
            population.neurons,
            population.cores,
            "-" if population.dtcm is None else f"{population.dtcm / 2**10:.1f}",
            f"{'' if population.load_is_exact else 'over '}{population.load:.0%}",
            population.lost_spikes,
            population.late_spikes,
            population.late_ticks,
        )
        for population in verdict.populations
    ]
    return [table(header, rows), ""] if rows else []


def _serve(name: str, address: str | None, as_json: bool) -> None:
    from spinnhmax.backends.spinnaker.connection import emulated
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.scripted import watch

    board = load_board(name)
    with emulated(board, address=address) as (machine, emulator):
        settings = watch.settings(board, machine)
        lines = [
            "# Save these lines as spynnaker.cfg in the folder from which you run your script."
        ]
        for section, options in settings.items():
            lines += [f"[{section}]", *(f"{option} = {value}" for option, value in options.items())]
        emit({"host": emulator.host, "settings": settings}, as_json, *lines)
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):
            note(f"Emulating {name} at {emulator.host}. Stop it with Ctrl-C.")
            emulator.wait()
