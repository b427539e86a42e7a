"""`spinnhmax bench accuracy`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from spinnhmax.cli.options import DataFolder, Limit, chosen_sections
from spinnhmax.cli.output import Json, emit, note, table
from spinnhmax.errors import InputError
from spinnhmax.files import check_picture, save_picture

SECTIONS = "digits", "disturbed", "poker", "drawings", "tolerance", "circuits", "prototypes"


def accuracy(
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Repeatable: {', '.join(SECTIONS)}.")
    ] = None,
    data: DataFolder = None,
    limit: Limit = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the curves.")] = None,
    as_json: Json = False,
) -> None:
    """Measure HMAX's accuracy, with confidence intervals and the no-network baseline."""
    from dataclasses import asdict

    from spinnhmax.bench import accuracy
    from spinnhmax.bench.accuracy_figure import accuracy_figure

    names, scores = chosen_sections(only, SECTIONS), []
    if data is None and names != ["drawings"]:
        if only:
            raise InputError("Give --data: the folder that holds nmnist, nmnist-raw and poker.")
        note("Only the synthetic drawings can be measured; give --data for the rest.")
        names = ["drawings"]
    if plot:
        check_picture(plot)
        if set(names) <= {"disturbed", "poker", "drawings"}:
            raise InputError("--plot needs one of digits, tolerance, circuits and prototypes.")
    for name in names:
        section = getattr(accuracy, name)
        for score in section(limit) if name == "drawings" else section(data, limit):
            note(", ".join(str(cell) for cell in _row(score) if cell != ""))  # it takes minutes
            scores.append(score)
    if plot:
        save_picture(accuracy_figure(scores), plot)
    header = "test", "model", "n", "accuracy", "95% interval", "baseline"
    costs = "neurons", "cores", "C1 neurons", "C1 error"
    emit(
        {"rows": [asdict(score) for score in scores]},
        as_json,
        table([*header, *costs], map(_row, scores)),
        "All in the board's fixed point, on the host. Cores are estimated, for real time.",
    )


def _row(score: Any) -> list[object]:
    low, high = score.interval
    row = [score.test + (f": {score.at:g}" if score.at is not None else ""), score.model, score.n]
    row += [f"{score.accuracy:.2%}", f"{low:.1%} to {high:.1%}", f"{score.baseline_accuracy:.2%}"]
    if not (costs := score.details):
        return row + [""] * 4
    cores = f"{costs['cores']} + host" if costs["host"] else costs["cores"]
    return [*row, costs["neurons"], cores, costs["c1_neurons"], f"{costs['c1_error']:.3f}"]
