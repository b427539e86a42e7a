"""`spinnhmax info`: what a recording or a data set holds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spinnhmax.cli.options import Limit
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.errors import InputError
from spinnhmax.events.options import ReadOptions
from spinnhmax.files import check_picture

if TYPE_CHECKING:
    from spinnhmax.events.summary import DatasetSummary, Summary

_NO_CLASSES = (
    "  No classes. If each file is one long recording of a class, give --window-ms; if its name\n"
    "  holds the class, --label-pattern; if a file lists the classes, --labels."
)


@reads_datasets
def info(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording or a data set.")],
    plot: Annotated[
        Path | None, typer.Option(help="Save a picture of a recording as .png, .pdf or .svg.")
    ] = None,
    limit: Limit = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Count the events of a recording or a data set, and give its size and length."""
    from spinnhmax.events import summary
    from spinnhmax.events.datasets.layouts import locate_data

    path = locate_data(file)
    if plot is not None:
        check_picture(plot)
    if summary.is_one_recording(path, reading):
        totals = summary.summarise(path, reading)
        if plot is not None:
            summary.plot(totals, reading, plot)
        _emit_recording(totals, plot, as_json)
    elif plot is not None:
        raise InputError(f"{file} holds several recordings, and --plot draws one. Name that one.")
    else:
        _emit_dataset(summary.summarise_dataset(path, reading, limit), as_json)


def _emit_recording(totals: "Summary", plot: Path | None, as_json: bool) -> None:
    keys = "events", "on_events", "width", "height", "size_known", "start_us", "duration_us"
    duration_ms = totals.duration_us / 1000
    rate = f", {totals.events / duration_ms:,.1f} events a ms" if duration_ms else ""
    emit(
        {key: getattr(totals, key) for key in keys},
        as_json,
        *_common_lines(totals),
        f"  duration  {duration_ms:,.3f} ms{rate}",
        *([f"  picture   {plot}"] if plot else []),
    )


def _emit_dataset(dataset: "DatasetSummary", as_json: bool) -> None:
    keys = "events", "on_events", "width", "height", "size_known"
    shortest, median, longest = (f"{us / 1000:,.3f}" for us in dataset.duration_range_us)
    rows = [(label or "(none)", count) for label, count in dataset.classes.items()]
    emit(
        {key: getattr(dataset.totals, key) for key in keys}
        | {
            "duration_us": sum(dataset.durations_us),
            "duration_range_us": dataset.duration_range_us,
            "recordings": len(dataset.durations_us),
            "classes": {label: count for label, count in dataset.classes.items() if label},
            "sensors": dataset.sensors,
        },
        as_json,
        *_common_lines(dataset.totals),
        *([f"  differing sensors: {dataset.sensors}"] if dataset.sensors[1:] else []),
        f"  duration  {median} ms each at the median, from {shortest} to {longest}",
        f"  {len(dataset.durations_us):,} recordings",
        table(["class", "recordings"], rows) if any(dataset.classes) else _NO_CLASSES,
    )


def _common_lines(totals: "Summary") -> list[str]:
    polarity = "no polarity" if totals.on_events is None else f"{totals.on_events:,} ON"
    inferred = "" if totals.size_known else " or more (the file does not say; see --sensor)"
    lines = [
        totals.name,
        f"  events    {totals.events:,} ({polarity})",
        f"  sensor    {totals.width} x {totals.height}{inferred}",
    ]
    if (how := totals.how_read).columns:
        lines.append(f"  read as   --columns {how.columns} --time-unit {how.time_unit}")
    return lines
