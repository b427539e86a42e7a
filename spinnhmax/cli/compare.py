"""`spinnhmax compare`"""

from typing import Annotated

import typer

from spinnhmax.cli.options import Data, Limit, Model
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.errors import InputError
from spinnhmax.events.options import ReadOptions
from spinnhmax.progress import track


@reads_datasets
@targets_board
def compare(
    model: Model,
    data: Data,
    backends: Annotated[str, typer.Option(metavar="A,B", help="Two back ends.")] = "fast,nest",
    limit: Limit = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
    target: Target,
) -> None:
    """Run the same recordings on two back ends, and count where labels and spikes differ."""
    from collections import Counter
    from contextlib import closing

    from spinnhmax.events import load_dataset
    from spinnhmax.model.storage import read_model

    names = [name.strip() for name in backends.split(",")]
    if len(names) != 2:
        raise InputError(f"--backends is {backends!r}; name two, such as fast,nest.")
    recogniser, runners = read_model(model), [target.open(name) for name in names]
    recordings, _ = load_dataset(data, recogniser.reading(reading), limit)
    samples = recogniser.pieces(recordings)
    differences: Counter[str] = Counter()
    spikes: list[Counter[str]] = [Counter(), Counter()]
    agreed = 0
    first, second = (recogniser.simulate(samples, runner) for runner in runners)
    with closing(first), closing(second):
        for a, b in track(zip(first, second, strict=True), "Comparing", len(samples)):
            agreed += int(recogniser.readout(a).argmax() == recogniser.readout(b).argmax())
            differences.update({layer: a[layer].differences(b[layer]) for layer in a})
            for total, activity in zip(spikes, (a, b), strict=True):
                total.update({layer: len(activity[layer]) for layer in activity})
    names = [target.describe(name) for name in names]
    result = {
        "n": len(samples),
        "backends": names,
        "label_agreement": agreed / len(samples),
        "spike_differences": differences.total(),
        "spike_differences_by_layer": differences,
        "spikes": spikes,
    }
    rows = [(layer, spikes[0][layer], spikes[1][layer], n) for layer, n in differences.items()]
    emit(
        result,
        as_json,
        table(["layer", *names, "in one only"], rows),
        f"The same label on {agreed:,} of {len(samples):,}; {differences.total():,} spikes differ.",
    )
