"""`spinnhmax evaluate`, and the text that `deploy` shares with it."""

from typing import Annotated, Any

import typer

from spinnhmax.cli.options import BackendName, Data, Jobs, Limit, Model, Scheduler, cluster
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.events.options import ReadOptions
from spinnhmax.progress import track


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
    """Measure a model's accuracy, beside that of a baseline without a network."""
    from spinnhmax.model.evaluation import (
        class_numbers,
        classify,
        known_among,
        open_test_set,
        summarise,
    )
    from spinnhmax.model.storage import read_model

    recogniser = read_model(model)
    subset = [name.strip() for name in classes.split(",")] if classes else []
    class_numbers(recogniser.classes, subset, "--classes")
    runner, where = target.open(backend, jobs), target.describe(backend)
    if results:
        from spinnhmax.export.results import Results

        runner = exported = Results(results, model)
        where = f"{exported.simulator} (exported run)"
    labels, recordings = open_test_set(recogniser, data, reading, limit)
    known_among(recogniser.classes, labels, data)
    with cluster(scheduler):
        answers = list(track(classify(recogniser, recordings, runner), "Classifying", len(labels)))
    summary = summarise(recogniser, answers, labels, subset)
    emit({"backend": where} | summary, as_json, *describe(summary), f"Back end: {where}.")


def describe(summary: dict[str, Any]) -> list[str]:
    """The text for the figures of `model.evaluation.summarise`."""
    n = summary["n"]
    if summary["accuracy"] is None:
        rows = zip(summary["recordings"], summary["predictions"], summary["doubts"], strict=True)
        lines = [
            f"{name}: {best} (a guess, as {doubt})" if doubt else f"{name}: {best}"
            for name, best, doubt in rows
        ]
    else:
        lines = [_confusion(summary), "", *_accuracies(summary), _size(summary)]
    lines.append(f"Unlike the training data, so predict gives no label: {summary['rejected']:,}.")
    if "unknown" in summary:
        lines.append(_unknown(summary["unknown"]))
    if summary["trained_on"]:
        lines.append(
            f"The model was trained or tuned on {summary['trained_on']:,} of these {n:,} "
            f"recordings, so these figures flatter it. Test it on others."
        )
    return lines


def _unknown(unknown: dict[str, Any]) -> str:
    names = ", ".join(map(str, unknown["classes"][:10])) + ", ..." * (len(unknown["classes"]) > 10)
    text = (
        f"Left out of these figures: {unknown['n']:,} recordings of classes that the model lacks "
        f"({names}). predict gives no label to {unknown['rejected']:,} of them."
    )
    if unknown["auroc"] is not None:
        text += f" Familiarity tells them from known ones with an AUROC of {unknown['auroc']:.2f}."
    return text


def _confusion(summary: dict[str, Any]) -> str:
    """Long class names head the rows only, and the columns go by number."""
    names = columns = [str(name) for name in summary["classes"]]
    if max(map(len, names)) > 4:
        columns = [f"({number})" for number in range(len(names))]
        names = [f"{column} {name}" for column, name in zip(columns, names, strict=True)]
    rows = zip(names, summary["confusion"].tolist(), strict=True)
    return table(["true \\ predicted", *columns], [[name, *counts] for name, counts in rows])


def _accuracies(summary: dict[str, Any]) -> list[str]:
    n, sources, (low, high) = summary["n"], summary["sources"], summary["interval"]
    tested = f"{n:,} recordings" if sources == n else f"{n:,} windows of {sources:,} recordings"
    over = "" if sources == n else ", over the recordings"
    lines = [
        f"Accuracy on {tested}: {summary['accuracy']:.2%} (95% interval {low:.1%} to "
        f"{high:.1%}{over}); top 3: {summary['top3_accuracy']:.2%}."
    ]
    if summary["baseline_accuracy"] is not None:
        lines.append(f"The baseline, with no network: {summary['baseline_accuracy']:.2%}.")
    if "subset" in summary:
        among = summary["subset_accuracy"]
        shown = "no data" if among is None else f"{among:.2%}"
        lines.append(f"Among {', '.join(summary['subset'])}: {shown}.")
    if summary["calibration_error"] is not None:
        lines.append(f"Calibration error of the confidence: {summary['calibration_error']:.3f}.")
    return lines


def _size(summary: dict[str, Any]) -> str:
    text = f"Weights: {summary['weights']:,}."
    if summary["parameters"] != summary["weights"]:
        text += (
            f" Parameters by the rule of George et al.: {summary['parameters']:,}, of which "
            f"{summary['active_parameters']:,} active; accuracy for each million: "
            f"{summary['efficiency_ratio']:.3g}."
        )
    return text
