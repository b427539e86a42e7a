"""`spinnhmax map`"""

from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spinnhmax.cli.output import Json, emit, note, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.errors import FitError, InputError
from spinnhmax.events.options import ReadOptions
from spinnhmax.files import check_picture, save_picture, shipped
from spinnhmax.progress import track

if TYPE_CHECKING:
    from spinnhmax.network import Activity, Network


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
    from spinnhmax.backends.spinnaker.toolchain import LIBRARY
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.parallel.sandbox import Sandbox

    target = load_board(board)
    if picture:
        check_picture(picture)
    if verify and len(target.ethernet_chips) > 1:
        raise InputError(f"{board} is several boards, and the emulator is one; leave --verify out.")
    with Sandbox(LIBRARY) as sandbox:  # the toolchain loads while the rest does
        from spinnhmax.report.board import board_figure, board_text
        from spinnhmax.verdict.fit import check_fit

        network, activities = _network(model, sample, limit, reading)
        fit = check_fit(network, target, activities, pack.value, off_board, sandbox)
    result = fit.figures()
    if verify and fit.layout:
        result["verified"] = checked = fit.verify()
        result["boots"] = not checked["crash"]
        if activities and not checked["confirmed"]:
            result |= {"real_time": False, "slowdown": None}
    if picture and fit.layout:
        save_picture(board_figure(fit), picture)
    drawing = [_chips(result), "", board_text(fit), ""] if fit.layout else []
    emit(result, as_json, _layers(result), "", *drawing, *_verdicts(result, pack))
    if not (result["boots"] and result.get("verified", {}).get("confirmed", True)):
        raise typer.Exit(FitError.exit_status)


def _network(
    name: str, data: str | None, limit: int, reading: ReadOptions
) -> tuple["Network", list["Activity"]]:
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

        estimator = from_recipe(name)
        if data is None:
            return estimator.outline(), []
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
            return recogniser.network, []
        recordings, _ = load_dataset(data, reading, limit)
    pieces = list(chain.from_iterable(recogniser.samples([one]) for one in recordings))
    pieces = pieces[:: -(-len(pieces) // limit)]
    runs = track(recogniser.simulate(pieces), "Measuring spike rates", len(pieces))
    return recogniser.network, list(runs)


def _show(value: float | None, form: str, unit: float = 1) -> str:
    return "-" if value is None else format(value / unit, form)


def _layers(result: dict[str, Any]) -> str:
    header = "layer", "synapses", "neurons", "cores", "a core", "DTCM KB", "SDRAM MB", "peak load"
    rows = [
        (
            *(name, layer["connector"], layer["neurons"], layer["cores"], layer["per_core"]),
            *(_show(layer["dtcm"], ".1f", 2**10), _show(layer["sdram"], ".1f", 2**20)),
            *(_show(layer["load"], ".0%"), _show(layer["finish"], ".0%")),
        )
        for name, layer in result["layers"].items()
    ]
    total = "total", "", result["neurons"], result["cores"], *[""] * 5
    return table([*header, "done by"], [*rows, total])


def _chips(result: dict[str, Any]) -> str:
    rows = (
        (
            *(f"{chip['x']},{chip['y']}", chip["cores"], chip["neurons"], chip["routes"]),
            _show(chip["sdram"], ".1f", 2**20),
            *(_show(chip["mean_packets"], ",.1f"), _show(chip["peak_packets"], ",.0f")),
        )
        for chip in result["by_chip"]
    )
    return table(["chip", "cores", "neurons", "routes", "SDRAM MB", "packets a tick", "peak"], rows)


def _verdicts(result: dict[str, Any], pack: Pack) -> list[str]:
    if not result["fits"]:
        ways = (f"  - {way}" for way in result["remedies"])
        return [f"Fits: no, {result['refusal']}. Any of these would help:", *ways]
    layers, checked = result["layers"], result.get("verified")
    fullest = max(layers, key=lambda name: layers[name]["dtcm"])
    lines = [
        f"Fits: yes, on {result['cores']} of {result['board']}'s {result['board_cores']} cores and "
        f"{result['chips']} of its chips (placed and routed by sPyNNaker).",
        f"Boots: {'yes' if result['boots'] else 'no'}; the fullest core, in {fullest}, needs "
        f"{layers[fullest]['dtcm'] / 2**10:.1f} of 64 KB (estimated).",
        f"Real time: {_pace(result, pack)}",
        f"Power: {result['watts']:.1f} W for the board, {result['chip_watts']:.2f} W for the chips "
        f"in use"
        + (f"; {result['joules']:.2f} J an inference" if result["joules"] else ", with no spikes")
        + " (estimated).",
    ]
    if result["off_board"]:
        lines.insert(0, f"The host computes {', '.join(result['off_board'])}.")
    if checked and not checked["confirmed"]:
        seen = checked["crash"] or "; ".join(checked["faults"])
        lines.append(f"Emulated: not confirmed; {seen or 'the spikes differ from those of fast'}.")
    elif checked and checked["recordings"]:
        lines.append(
            f"Emulated: every core boots, and the {checked['recordings']} busiest recordings lose "
            f"no spike; the peak load is {max(v['load'] for v in checked['layers'].values()):.0%}."
        )
    elif checked:
        lines.append("Emulated: every core boots.")
    return lines


def _pace(result: dict[str, Any], pack: Pack) -> str:
    layers = result["layers"]
    if result["real_time"] is None:
        return "unknown; give recordings with --sample DATA."
    if result["slowdown"] is None:
        return "no, by the emulator's counters."
    if flooded := [name for name, layer in layers.items() if layer["overflows"]]:
        return (
            f"no; more spikes reach {', '.join(flooded)} on one tick than a core can queue, so "
            f"some may be lost at any speed. Lower the recipe's max_events or spike counts."
        )
    latest = max(layers, key=lambda name: layers[name]["finish"])
    when = (
        f"on the busiest tick of {result['sample']:,} recordings, {latest} is done after "
        f"{layers[latest]['finish']:.2f} ms (estimated)"
    )
    if result["slowdown"] == 1:
        return f"yes; {when}."
    way = "Leave out --pack size" if pack is Pack.SIZE else "Try a larger board, or fewer spikes"
    return f"no, {result['slowdown']} times slower; {when}. {way}."
