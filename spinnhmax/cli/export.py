"""`spinnhmax export`"""

from pathlib import Path
from typing import Annotated

import typer

from spinnhmax.cli.bare import AnyData, Record, Stored, Ticks, Voltages, check_options
from spinnhmax.cli.options import BoardName, Limit
from spinnhmax.cli.output import Json, emit
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.errors import InputError
from spinnhmax.events.options import ReadOptions
from spinnhmax.progress import track


@reads_datasets
def export(
    model: Stored,
    data: AnyData = None,
    *,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FOLDER", help="A new or empty one, or a new .zip."),
    ] = None,
    nir: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a NIR file, for other chips.")
    ] = None,
    board: BoardName = "spin5",
    limit: Limit = None,
    ticks: Ticks = None,
    record: Record = None,
    voltages: Voltages = None,
    as_json: Json = False,
    reading: ReadOptions,
) -> None:
    """Write a folder that runs a model on recordings with only PyNN and NumPy, as on EBRAINS."""
    if nir is not None and output is None and data is None:
        from spinnhmax.nir import export_nir

        export_nir(model, nir)
        emit({"nir": str(nir)}, as_json, f"Wrote {nir}.")
        return
    if nir is not None or output is None:
        raise InputError("Give either DATA and --output FOLDER, or --nir FILE with neither.")

    from spinnhmax.export import folder
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.model.evaluation import open_test_set
    from spinnhmax.model.stimuli import read_stimuli
    from spinnhmax.model.storage import read_stored
    from spinnhmax.network import Network

    stored, target = read_stored(model), load_board(board)
    folder.check_folder(output)
    if isinstance(stored, Network):
        network, inputs = stored, read_stimuli(stored, data, ticks, reading, limit)
        layers = record or network.names
        plan = folder.export_network(network, inputs, output, target, layers, voltages or ())
        count, back = len(inputs), "read the results with spinnhmax.export.results.Results"
    else:
        data = check_options(model, data, ticks=ticks, record=record, voltages=voltages)
        labels, recordings = open_test_set(stored, data, reading, limit)
        network, count = stored.network, len(labels)
        plan = folder.export(stored, track(recordings, "Encoding", count), output, target)
        back = "repeat this command as `spinnhmax evaluate`, with --results in place of --output"
    result = {"folder": str(output), "n": count, "board": target.name}
    emit(
        result | {"cores": plan.cores, "slowdown": plan.slowdown},
        as_json,
        f"Wrote {output}: {count:,} recordings, planned for {plan.cores} cores of {target.name} "
        f"at {plan.slowdown * network.tick_ms:g} ms a tick.",
        f"There, run `python run.py spiNNaker` or `python run.py nest`. Then {back}.",
    )
