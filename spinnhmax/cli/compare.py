"""`spinnhmax compare`"""

from typing import Annotated

import typer

from spinnhmax.cli.options import Data, Limit, Model
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.errors import InputError
from spinnhmax.events.options import ReadOptions


@reads_datasets
@targets_board
def compare(
    model: Model,
    data: Data,
    backends: Annotated[str, typer.Option(metavar="A,B", help="Two back ends.")] = "fast,nest",
    rounded: Annotated[
        bool, typer.Option("--rounded", help="Give NEST the weights as the board rounds them.")
    ] = False,
    limit: Limit = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
    target: Target,
) -> None:
    """Run the same recordings on two back ends, and count where labels and spikes differ."""
    from spinnhmax.backends import open_backend
    from spinnhmax.events import load_dataset
    from spinnhmax.model.comparison import compare_backends
    from spinnhmax.model.storage import read_model

    names = [name.strip() for name in backends.split(",")]
    if len(names) != 2:
        raise InputError(f"--backends is {backends!r}; name two, such as fast,nest.")
    if rounded and "nest" not in names:
        raise InputError(
            "--rounded is for nest, and the other back ends always round; leave it out."
        )
    recogniser = read_model(model)
    first, second = (
        open_backend(name, rounded=rounded) if name == "nest" else target.open(name)
        for name in names
    )
    recordings, _ = load_dataset(data, recogniser.reading(reading), limit)
    counts = compare_backends(recogniser, list(recordings), first, second)
    differences, titles = counts.differences, [target.describe(name) for name in names]
    result = {
        "n": counts.samples,
        "backends": titles,
        "rounded": rounded or "nest" not in names,
        "label_agreement": counts.same_label / counts.samples,
        "spike_differences": differences.total(),
        "spike_differences_by_layer": differences,
        "spikes": counts.spikes,
    }
    rows = [(layer, *(own[layer] for own in counts.spikes), n) for layer, n in differences.items()]
    lines = [
        table(["layer", *titles, "in one only"], rows),
        f"The same label on {counts.same_label:,} of {counts.samples:,}; "
        f"{differences.total():,} spikes differ.",
    ]
    if not result["rounded"]:
        lines.append("NEST ran the unrounded weights; with --rounded it shares the board's.")
    emit(result, as_json, *lines)
