"""`spinnhmax map`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spinnhmax.cli.output import Json, emit, note, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.errors import FitError, InputError
from spinnhmax.events.options import ReadOptions
from spinnhmax.files import check_picture, save_picture, shipped
from spinnhmax.progress import track

if TYPE_CHECKING:
    from spinnhmax.network import Activity, Network
    from spinnhmax.verdict.verdict import Verdict


class Pack(StrEnum):
    REAL_TIME = "real-time"
    SIZE = "size"


@reads_datasets
def map_model(
    model: Annotated[
        str, typer.Argument(metavar="MODEL-or-RECIPE", help="A file, or a shipped one's name.")
    ],
    board: Annotated[
        str, typer.Option("--board", metavar="BOARD", help="A board's name, or a .cfg file.")
    ] = "spin2",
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
        from spinnhmax.report.board import board_figure, board_text
        from spinnhmax.verdict.fit import check_fit

        network, activities, wall_ms = _network(model, sample, limit, reading)
        fit = check_fit(
            network,
            target,
            activities,
            pack=pack.value,
            first=off_board,
            wall_ms=wall_ms,
            sandbox=sandbox,
        )
    verdict = fit.verdict(verify)
    if picture and verdict.fits:
        save_picture(board_figure(fit), picture)
    drawing = [_chips(verdict), "", board_text(fit), ""] if verdict.fits else []
    lines = [_layers(verdict), "", *drawing, *verdict.lines()]
    if pack is Pack.SIZE and verdict.fits and verdict.real_time is False:
        lines.append("Without --pack size, more cores would share the work.")
    emit(verdict.figures(), as_json, *lines)
    if not verdict.ok:
        raise typer.Exit(FitError.exit_status)


def _network(
    name: str, data: str | None, limit: int, reading: ReadOptions
) -> tuple["Network", list["Activity"], float | None]:
    """The network, and its spikes on the sample. A recipe is trained on that sample first."""
    from spinnhmax.events import load_dataset

    recipes, models = shipped("models", ".toml"), shipped("models", ".npz")
    if Path(name).is_file():
        is_recipe = Path(name).suffix.lower() == ".toml"
    elif not (is_recipe := name in recipes) and name not in models:
        raise InputError(
            f"{name}: no such model or recipe. Give the path of a .npz or .toml file, or one of "
            f"{', '.join([*models, *recipes])}."
        )
    if is_recipe:
        from spinnhmax.catalogue import from_recipe

        estimator = from_recipe(name, calibrate=False)
        if data is None:
            return estimator.outline(), [], None
        recordings, labels = load_dataset(data, reading, limit)
        if len(set(labels)) < 2:
            raise InputError(
                f"{name} is a recipe, whose spike rates come from training, and {data} holds one "
                f"class. Give a data set with a folder for each class, or a trained model."
            )
        note(f"Training {name} on {len(labels):,} recordings, to measure its spike rates.")
        recogniser = estimator.fit(recordings, labels).recogniser_
    else:
        from spinnhmax.model.storage import read_model

        recogniser = read_model(name)
        if data is None:
            return recogniser.network, [], None
        recordings, _ = load_dataset(data, recogniser.reading(reading), limit)
    pieces = recogniser.pieces(recordings, limit)
    runs = track(recogniser.simulate(pieces), "Measuring spike rates", len(pieces))
    return recogniser.network, list(runs), recogniser.frontend.encoder.tick_us / 1000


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
