"""`spinnhmax report`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from spinnhmax.cli.options import BoardName, Data, Jobs, Limit, Model, Scheduler, cluster
from spinnhmax.cli.output import Json, emit
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.errors import InputError
from spinnhmax.events.options import ReadOptions
from spinnhmax.files import check_writable, replacing
from spinnhmax.progress import track


@reads_datasets
def report(
    model: Model,
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path(
        "report.html"
    ),
    board: BoardName = "spin2",
    limit: Limit = None,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write one HTML page: accuracy, filters, activity, rasters, board map, load and energy."""
    from spinnhmax.backends.fast import Fast
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.model.evaluation import classify, known_among, open_test_set, summarise
    from spinnhmax.model.storage import read_model
    from spinnhmax.report.page import report_page
    from spinnhmax.report.samples import Samples
    from spinnhmax.sequences import Spool
    from spinnhmax.verdict.fit import check_fit

    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the page's name must end in .html.")
    check_writable(output)
    recogniser, target, runner = read_model(model), load_board(board), Fast(jobs or -1)
    # A page is made to be sent on, so it does not say where the files are kept.
    target = replace(target, name=Path(target.name).name)
    labels, recordings = open_test_set(recogniser, data, reading, limit)
    known_among(recogniser.classes, labels, data)
    samples = Samples(labels)
    with cluster(scheduler):
        answers = classify(recogniser, samples.picked_from(recordings), runner)
        outcomes = list(track(answers, "Classifying", len(labels)))
    summary = summarise(recogniser, outcomes, labels)

    pieces = recogniser.pieces(samples.measured, Samples.MEASURED)
    fit = check_fit(
        recogniser.network,
        target,
        sample=list(recogniser.simulate(pieces, runner)),
        wall_ms=recogniser.frontend.encoder.tick_us / 1000,
    )
    examples = Spool(next(recogniser.samples([recording])) for recording in samples.drawn)
    page = report_page(
        Path(model).stem, Path(data).resolve().name, recogniser, summary, examples, fit
    )
    with replacing(output) as file:
        file.write(page.encode(errors="replace"))
    result = {key: summary.get(key) for key in ("n", "accuracy", "baseline_accuracy")}
    emit(result | {"report": str(output)}, as_json, f"Wrote {output}.")
