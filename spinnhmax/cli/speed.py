"""`spinnhmax bench speed`"""

from pathlib import Path
from typing import Annotated

import typer

from spinnhmax.cli.options import DataFolder, chosen_sections
from spinnhmax.cli.output import Json, emit, note, table

SECTIONS = (
    "s1",
    "classic",
    "e1",
    "model",
    "nest",
    "nest-workers",
    "threads",
    "scaling",
    "emulator",
    "map",
    "commands",
    "python",
)


def speed(
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Repeatable: {', '.join(SECTIONS)}.")
    ] = None,
    data: DataFolder = None,
    model: Annotated[
        str,
        typer.Option(
            "--model", metavar="MODEL", help="The model of `--only model`, for 34 x 34 recordings."
        ),
    ] = "nmnist-spin2",
    as_json: Json = False,
) -> None:
    """Time the simulators beside Brian2, NEST and plain PyNN, and time every command."""
    import tempfile
    from dataclasses import asdict

    from spinnhmax.bench import commands, speed
    from spinnhmax.events import load_dataset
    from spinnhmax.model.storage import read_model

    names, rows = chosen_sections(only, SECTIONS), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = data or commands.synthetic(Path(scratch))

        def recordings(count: int) -> list:
            return list(load_dataset(folder / "nmnist/test", limit=count)[0])

        sections = {
            "s1": speed.s1_layer,
            "classic": speed.classic,
            "e1": speed.gesture_e1,
            "model": lambda: speed.trained(Path(model).name, read_model(model), recordings(4)),
            "nest": speed.nest,
            "nest-workers": lambda: speed.nest_workers(read_model(commands.MODEL), recordings(500)),
            "threads": speed.threads,
            "scaling": speed.scaling,
            "emulator": lambda: speed.emulator(read_model(commands.MODEL), recordings(6)),
            "map": commands.mapping,
            "commands": lambda: commands.commands(folder, Path(scratch)),
            "python": lambda: commands.python(folder),
        }
        for name in names:
            note(f"Timing {name}.")
            rows += [{"section": name, **asdict(t), "ratio": t.ratio} for t in sections[name]()]
    columns = "section", "work", "seconds", "against", "against_seconds", "ratio", "note"
    cells = (
        [f"{v:.3g}" if type(v) is float else v or "" for v in map(r.get, columns)] for r in rows
    )
    emit(
        {"synthetic": data is None, "rows": rows},
        as_json,
        table(["", "work", "seconds", "against", "seconds", "ratio", ""], cells),
        *["Commands ran on synthetic recordings; give --data for N-MNIST."] * (data is None),
    )
