"""One HTML page on a model, a data set and a board. It loads nothing and runs nothing.

This module gathers the figures and pictures, and `templates/` words and lays them out.
"""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from spinnhmax.events import Recording
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Activity
from spinnhmax.report import gesture, tables
from spinnhmax.report.board import board_figure
from spinnhmax.report.filters import first_weights, hmax_filters
from spinnhmax.report.rendering import render
from spinnhmax.report.stages import stages_figure
from spinnhmax.verdict.fit import Fit

EXAMPLES = 3
_MOST_ROWS = 50


class Raster(NamedTuple):
    figure: Figure
    name: str
    label: Any


def report_page(
    title: str,
    data: str,
    recogniser: Recogniser,
    summary: Mapping[str, Any],
    examples: Sequence[Recording],
    fit: Fit,
) -> str:
    """`summary` has the keys of `evaluate --json`, and `fit` a sample of every layer's spikes.

    `examples` are recordings to draw, each short enough for the network to take whole.
    """
    verdict = fit.verdict()
    activities = list(recogniser.simulate(examples))
    labelled = summary["accuracy"] is not None
    return render(
        "page.html",
        title=title,
        data=data,
        version=version("spinnhmax"),
        summary=summary,
        outcomes=tables.outcomes(summary),
        most_rows=_MOST_ROWS,
        confusion=tables.confusion(summary["classes"], summary["confusion"]) if labelled else None,
        filters=_filters(recogniser, examples, activities),
        sampled=len(fit.sample),
        activity=tables.activity(fit.sample, recogniser.network.tick_ms),
        rasters=_rasters(recogniser, examples[:EXAMPLES], activities[:EXAMPLES]),
        verdict=verdict,
        latest_finish=fit.estimate.clock.deadline(verdict.wall_ms) / verdict.wall_ms,
        board_figure=board_figure(fit) if verdict.fits else None,
        recipe=recogniser.recipe,
    )


def _filters(
    recogniser: Recogniser, examples: Sequence[Recording], activities: Sequence[Activity]
) -> list[tuple[Figure, str]]:
    """Pictures of the weights, with their captions."""
    if recogniser.recipe["model"] == "hmax":
        return [(hmax_filters(recogniser), "Red weights excite, and blue ones inhibit.")]
    if recogniser.recipe["model"] == "gesture":
        maps = gesture.feature_maps_of(recogniser, examples, activities)
        return [
            (gesture.filters(recogniser), "The first layer's weights."),
            (maps, "What that layer makes of recordings."),
        ]
    return [(first_weights(recogniser.network), "Red weights excite, and blue ones inhibit.")]


def _rasters(
    recogniser: Recogniser, examples: Sequence[Recording], activities: Sequence[Activity]
) -> list[Raster]:
    rasters = []
    for example, activity in zip(examples, activities, strict=True):
        label = recogniser.label(recogniser.readout(activity))
        rasters.append(Raster(stages_figure(recogniser.network, activity), example.name, label))
    return rasters
