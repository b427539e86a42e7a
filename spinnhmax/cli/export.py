"""`spinnhmax export`"""

from pathlib import Path
from typing import Annotated

import typer

from spinnhmax.cli.options import Data, Limit, Model
from spinnhmax.cli.output import Json, emit
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.events.options import ReadOptions


@reads_datasets
def export(
    model: Model,
    data: Data,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="A new or empty folder.")
    ],
    board: Annotated[
        str, typer.Option("--board", metavar="BOARD", help="The board to plan for.")
    ] = "spin5",
    limit: Limit = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write a folder that runs a model on recordings with only PyNN and NumPy, as on EBRAINS."""
    from spinnhmax.events import load_dataset
    from spinnhmax.export.folder import check_folder, export
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.model.storage import read_model

    recogniser, target = read_model(model), load_board(board)
    check_folder(output)
    recordings, _ = load_dataset(data, recogniser.reading(reading), limit)
    plan = export(recogniser, list(recordings), output, target)
    result = {"folder": str(output), "n": len(recordings), "board": target.name}
    emit(
        result | {"cores": plan.cores, "slowdown": plan.slowdown},
        as_json,
        f"Wrote {output}: {len(recordings):,} recordings, planned for {plan.cores} cores of "
        f"{target.name} at {plan.slowdown} ms a tick.",
        "There, run `python run.py spiNNaker` or `python run.py nest`. Then repeat this command "
        "as `spinnhmax evaluate`, with --results in place of --output.",
    )
