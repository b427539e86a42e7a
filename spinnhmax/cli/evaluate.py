"""`spinnhmax evaluate`, and the summary that `deploy` shares with it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spinnhmax.cli.options import BackendName, Data, Jobs, Limit, Model, Scheduler, cluster
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.events.options import ReadOptions
from spinnhmax.progress import track

if TYPE_CHECKING:
    from spinnhmax.model.evaluation import Outcome
    from spinnhmax.model.recogniser import Recogniser


@reads_datasets
@targets_board
def evaluate(
    model: Model,
    data: Data,
    backend: BackendName = None,
    limit: Limit = None,
    classes: Annotated[
        str | None,
        typer.Option(metavar="A,B,...", help="Also give the accuracy among these classes alone."),
    ] = None,
    results: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Read an exported folder's run back.")
    ] = None,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
    target: Target,
) -> None:
    """Measure a model's accuracy, beside that of the same readout on the raw input."""
    from spinnhmax.events.datasets.loading import open_dataset
    from spinnhmax.model.evaluation import class_numbers, classify
    from spinnhmax.model.storage import read_model

    recogniser = read_model(model)
    subset = [name.strip() for name in classes.split(",")] if classes else []
    class_numbers(recogniser.classes, subset, "--classes")
    runner, where = target.open(backend, jobs), target.describe(backend)
    if results:
        from spinnhmax.export.folder import Results

        runner = exported = Results(results)
        where = f"{exported.simulator} (exported run)"
    labels, recordings = open_dataset(data, reading, limit)
    class_numbers(recogniser.classes, labels, data)
    with cluster(scheduler):
        outcomes = list(track(classify(recogniser, recordings, runner), "Classifying", len(labels)))
    result, lines = summarise(recogniser, outcomes, labels, subset)
    emit({"backend": where} | result, as_json, *lines, f"Back end: {where}.")


def summarise(
    recogniser: "Recogniser",
    outcomes: Sequence["Outcome"],
    labels: Any,
    subset: Sequence[str] = (),
) -> tuple[dict[str, Any], list[str]]:
    """The JSON keys and the text for the outcomes, which are those of the first labels."""
    import numpy as np

    from spinnhmax.gesture.parameters import parameter_counts
    from spinnhmax.model import evaluation

    n, classes = len(outcomes), recogniser.classes
    labels, found = labels[:n], np.array([outcome.scores for outcome in outcomes])
    predictions = [recogniser.label(row) for row in found]
    total, active = parameter_counts(recogniser.network, len(classes))
    result: dict[str, Any] = {
        "n": n,
        "accuracy": None,
        "predictions": predictions,
        "recordings": [outcome.name for outcome in outcomes],
        "classes": classes,
        "parameters": total,
        "active_parameters": active,
    }
    if not n or not all(labels):
        return result, [f"{o.name}: {p}" for o, p in zip(outcomes, predictions, strict=True)]
    truth = evaluation.class_numbers(classes, labels, "The data")
    share = evaluation.accuracy(found, truth)
    low, high = evaluation.interval(share, n)
    raw = evaluation.accuracy(np.array([outcome.baseline for outcome in outcomes]), truth)
    result |= {
        "accuracy": share,
        "interval": (low, high),
        "baseline_accuracy": raw,
        "top3_accuracy": evaluation.accuracy(found, truth, 3),
        "labels": list(labels),
        "confusion": evaluation.confusion(found, truth),
        "efficiency_ratio": share / (total / 1e6),
    }
    rows = zip(classes, result["confusion"].tolist(), strict=True)
    numbered = max(len(str(name)) for name in classes) > 4
    lines = [
        table(
            [
                "true \\ predicted",
                *(f"({i})" if numbered else str(c) for i, c in enumerate(classes)),
            ],
            [[f"({i}) {c}" if numbered else str(c), *row] for i, (c, row) in enumerate(rows)],
        ),
        "",
        f"Accuracy on {n:,} recordings: {share:.2%} (95% interval {low:.1%} to {high:.1%}); "
        f"top 3: {result['top3_accuracy']:.2%}.",
        f"The same readout on the raw input: {raw:.2%}.",
        f"Parameters: {total:,}, of which {active:,} active; "
        f"accuracy for each million: {result['efficiency_ratio']:.3g}.",
    ]
    if subset:
        chosen = evaluation.class_numbers(classes, subset, "--classes")
        result["subset_accuracy"] = among = evaluation.subset_accuracy(found, truth, chosen)
        lines.append(
            f"Among {', '.join(subset)}: {'no data' if among is None else f'{among:.2%}'}."
        )
    return result, lines
