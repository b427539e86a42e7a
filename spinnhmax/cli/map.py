"""`spinnhmax map`"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spinnhmax.cli.bare import Ticks
from spinnhmax.cli.emulate import ScriptArguments, Timeout
from spinnhmax.cli.options import BoardName
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.errors import FitError
from spinnhmax.events.options import ReadOptions
from spinnhmax.files import check_picture, save_picture

if TYPE_CHECKING:
    from spinnhmax.cli.subjects import Request, Subject
    from spinnhmax.verdict.fit import Fit
    from spinnhmax.verdict.verdict import Verdict


class Pack(StrEnum):
    REAL_TIME = "real-time"
    SIZE = "size"


@reads_datasets
def map_model(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL-or-RECIPE",
            help="A file, a shipped one's name, a bare network or a script.",
        ),
    ],
    arguments: ScriptArguments = None,
    board: BoardName = "spin2",
    sample: Annotated[
        str | None, typer.Option(metavar="DATA", help="Recordings on which to measure spike rates.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most recordings to take from them.")] = 100,
    pack: Annotated[
        Pack, typer.Option(help="The fewest cores that keep real time, or that only boot.")
    ] = Pack.REAL_TIME,
    off_board: Annotated[
        str | None, typer.Option(metavar="LAYER", help="Compute up to this layer on the host.")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Confirm it on the emulator.")] = False,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the board: .png, .svg or .pdf.")
    ] = None,
    ticks: Ticks = None,
    timeout: Timeout = 600,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Say whether a model fits a board, boots there and keeps real time."""
    from spinnhmax.backends.spinnaker.connection import check_emulable
    from spinnhmax.backends.spinnaker.toolchain import LIBRARY
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.parallel.sandbox import Sandbox

    target = load_board(board)
    if picture:
        check_picture(picture)
    if verify:
        check_emulable(target)
    with Sandbox(LIBRARY) as sandbox:  # the toolchain loads while the rest does
        from spinnhmax.cli.subjects import Request
        from spinnhmax.report.board import board_figure
        from spinnhmax.verdict.fit import check_fit

        def fitted(subject: "Subject", started: Sandbox | None = None) -> "Fit":
            return check_fit(
                subject.network,
                target,
                subject.sample,
                pack=pack.value,
                first=off_board,
                wall_ms=subject.wall_ms,
                voltages=subject.voltages,
                sandbox=started,
            )

        request = Request(model, sample, limit, ticks, reading, arguments or (), timeout)
        first, *others = request.subjects()
        fits = [fitted(first, sandbox), *map(fitted, others)]
    verdicts = [fit.verdict(verify) for fit in fits]
    if request.estimator is not None and not verdicts[0].fits:
        from spinnhmax.training.resizing import smaller_recipes

        def is_placed(candidate: Any) -> bool:
            return fitted(request.trained(candidate)).placement is not None

        smaller = smaller_recipes(request.estimator, target, is_placed, off_board)
        verdicts[0] = replace(verdicts[0], remedies=[*verdicts[0].remedies, *smaller])
    elif verdicts[0].fits and pack is Pack.REAL_TIME and fits[0].estimate.real_time is False:
        verdicts[0] = _with_ways_to_keep_up(verdicts[0], fits[0], request, off_board)

    fit, verdict = max(zip(fits, verdicts, strict=True), key=lambda pair: pair[1].severity)
    if picture and verdict.fits:
        save_picture(board_figure(fit), picture)
    result, lines = verdict.figures(), _describe(fit, verdict, pack)
    if others:
        result["networks"] = [each.figures() for each in verdicts]
        lines.insert(0, f"{model} runs {len(fits)} networks. This one asks most of the board.\n")
    emit(result, as_json, *lines)
    if not verdict.ok:
        raise typer.Exit(FitError.exit_status)


def _with_ways_to_keep_up(
    verdict: "Verdict", fit: "Fit", request: "Request", off_board: str | None
) -> "Verdict":
    """A longer tick, if the recordings are stretched and that is enough; else a lighter recipe."""
    if verdict.wall_ms < fit.network.tick_ms:
        from spinnhmax.cli.pace import offered_pace

        if pace := offered_pace(request, fit.board, off_board):
            return replace(verdict, remedies=[str(pace)], shortest_tick_us=pace.tick_us)
    if request.estimator is None:
        return verdict
    from spinnhmax.training.resizing import faster_recipe

    faster = faster_recipe(request.estimator, *request.labelled, fit.board, off_board)
    return replace(verdict, remedies=list(faster))


def _describe(fit: "Fit", verdict: "Verdict", pack: Pack) -> list[str]:
    from spinnhmax.report.board import board_text

    drawing = [_chips(verdict), "", board_text(fit), ""] if verdict.fits else []
    lines = [_layers(verdict), "", *drawing, *verdict.lines()]
    if pack is Pack.SIZE and verdict.fits and verdict.real_time is False:
        lines.append("Without --pack size, more cores would share the work.")
    return lines


def _show(value: float | None, form: str, unit: float = 1) -> str:
    return "-" if value is None else format(value / unit, form)


def _layers(verdict: "Verdict") -> str:
    """Load and finish are shares of the time that a tick may take."""
    header = ["layer", "synapses", "neurons", "cores", "a core", "DTCM KB", "SDRAM MB"]
    rows = [
        [
            name,
            layer.connector,
            layer.neurons,
            layer.cores,
            layer.per_core,
            _show(layer.dtcm, ".1f", 2**10),
            _show(verdict.sdram.get(name), ".1f", 2**20),
            _show(layer.load, ".0%", verdict.wall_ms),
            _show(layer.finish, ".0%", verdict.wall_ms),
        ]
        for name, layer in verdict.layers.items()
    ]
    total = ["total", "", verdict.neurons, verdict.cores] + [""] * 5
    return table([*header, "peak load", "done by"], [*rows, total])


def _chips(verdict: "Verdict") -> str:
    rows = [
        [
            f"{chip.x},{chip.y}",
            chip.cores,
            chip.neurons,
            chip.routes,
            _show(chip.sdram, ".1f", 2**20),
            _show(chip.mean_packets, ",.1f"),
            _show(chip.peak_packets, ",.0f"),
        ]
        for chip in verdict.by_chip
    ]
    return table(["chip", "cores", "neurons", "routes", "SDRAM MB", "packets a tick", "peak"], rows)
