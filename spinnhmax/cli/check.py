"""`spinnhmax check`"""

from pathlib import Path
from typing import Annotated

import typer

from spinnhmax.cli.output import Json, emit, note
from spinnhmax.cli.target import BoardName, Emulate, Host, Spalloc
from spinnhmax.files import check_writable, replacing


def check(
    board: BoardName = "spin2",
    host: Host = None,
    spalloc: Spalloc = None,
    emulate: Emulate = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write a board file with what was measured."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Count a board's working cores, compare it with fast, and measure what a tick costs."""
    from spinnhmax.verdict.check import check_board

    if output:
        check_writable(output)
    checkup = check_board(board, host=host, spalloc=spalloc, emulate=emulate, notify=note)
    emit(checkup.figures(), as_json, *checkup.lines())
    if not checkup.ok:
        if output:
            note("No board file was written, as the check failed.")
        raise typer.Exit(1)
    if output:
        with replacing(output) as file:
            file.write(checkup.board_file().encode())
        note("The board file is written. Give it to `map` and `deploy` as --board.")
