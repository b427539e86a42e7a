"""One HTML page on a model, a data set and a board. It loads nothing and runs nothing."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import numpy as np

from spinnhmax.events import Recording
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Activity
from spinnhmax.report import gesture
from spinnhmax.report.board import board_figure
from spinnhmax.report.filters import hmax_filters
from spinnhmax.report.markup import Html, picture, table, tag
from spinnhmax.report.stages import stages_figure
from spinnhmax.training.calibration import mean_rate
from spinnhmax.verdict.fit import Fit

EXAMPLES = 3
MOST_CLASSES = 40
"""With more, the confusion matrix gives way to a list."""
_ROWS = 50
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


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
    figures = fit.figures()
    sections = {
        "Accuracy" if summary["accuracy"] is not None else "Labels": _accuracy(summary),
        "Filters": _filters(recogniser, examples),
        "Activity": _activity(fit.sample),
        "Rasters": _rasters(recogniser, examples[:EXAMPLES]),
        "Board": _board(fit, figures),
        "Energy": _energy(figures),
        "Recipe": [table(["Key", "Value"], ((k, str(v)) for k, v in recogniser.recipe.items()))],
    }
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", title),
        tag("style", Html(files(__package__).joinpath("page.css").read_text("utf-8"))),
    )
    body = tag(
        "body",
        tag("h1", title),
        tag(
            "p",
            f"{summary['n']:,} recordings of {data}, simulated on the fast back end by spinnhmax "
            f"{version('spinnhmax')}. No figure here was measured on a board.",
            class_="aside",
        ),
        tag("nav", *(tag("a", name, href=f"#{name}") for name in sections)),
        _cards(summary, figures),
        *(tag("section", tag("h2", name, id=name), *parts) for name, parts in sections.items()),
    )
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _short(name: str) -> str:
    """A recording's class folder and file, without the folders above."""
    return "/".join(PurePath(name).parts[-2:])


def _show(value: float | None, form: str, unit: float = 1) -> str | None:
    return None if value is None else format(value / unit, form)


def _cards(summary: Mapping[str, Any], figures: Mapping[str, Any]) -> Html:
    pace = "real time" if figures["real_time"] else "not real time"
    cards = [
        (_show(summary["accuracy"], ".1%"), "accuracy"),
        (_show(summary.get("baseline_accuracy"), ".1%"), "the same readout on the raw input"),
        (f"{figures['neurons']:,}", "neurons"),
        (
            f"{figures['cores']:,} of {figures['board_cores']:,}",
            f"cores of {figures['board']}; "
            + (f"{pace}, estimated" if figures["fits"] else "does not fit"),
        ),
        (figures["joules"] and f"{figures['joules']:.2g} J", "an inference, estimated"),
    ]
    return tag("div", *(tag("div", tag("strong", a), b) for a, b in cards if a), class_="cards")


def _accuracy(summary: Mapping[str, Any]) -> list[Html]:
    names, predictions = map(_short, summary["recordings"]), map(str, summary["predictions"])
    if summary["accuracy"] is None:
        rows = list(zip(names, predictions, strict=True))
        return [
            tag("p", f"The recordings have no true labels. The first {min(len(rows), _ROWS)}:"),
            table(["Recording", "Predicted"], rows[:_ROWS]),
        ]
    low, high = summary["interval"]
    wrong = [r for r in zip(names, summary["labels"], predictions, strict=True) if r[1] != r[2]]
    parts = [
        tag(
            "p",
            f"{summary['accuracy']:.2%} are right (95% interval {low:.1%} to {high:.1%}). The same "
            f"readout on the raw input, with no network, gets {summary['baseline_accuracy']:.2%}.",
        ),
        _confusion(summary["classes"], np.asarray(summary["confusion"])),
    ]
    if wrong:
        heading = tag("summary", f"Mistakes ({min(len(wrong), _ROWS)} of {len(wrong):,})")
        listed = table(["Recording", "True", "Predicted"], wrong[:_ROWS])
        parts.append(tag("details", heading, listed))
    return parts


def _confusion(classes: Sequence[Any], counts: np.ndarray) -> Html:
    totals = counts.sum(1)
    recalls = [f"{counts[n, n] / total:.1%}" if total else None for n, total in enumerate(totals)]
    if len(classes) > MOST_CLASSES:
        others = counts - np.diag(counts.diagonal())
        rivals = [classes[row.argmax()] if row.any() else None for row in others]
        rows = zip(classes, totals.tolist(), recalls, rivals, strict=True)
        return table(["Class", "Recordings", "Right", "Most often taken for"], rows)

    def cell(true: int, predicted: int) -> Html:
        share = (counts[true, predicted] / max(totals[true], 1)) ** 0.5
        colour = "31 95 191" if true == predicted else "214 69 52"
        style = f"background: rgb({colour} / {0.55 * share:.2f})"
        return tag("td", counts[true, predicted] or "", style=style)

    long = max(len(str(name)) for name in classes) > 4
    return table(
        ["True \\ predicted", *(f"({n})" if long else c for n, c in enumerate(classes)), "Right"],
        (
            [f"({n}) {name}" if long else name, *(cell(n, m) for m in range(len(classes))), recall]
            for n, (name, recall) in enumerate(zip(classes, recalls, strict=True))
        ),
    )


def _filters(recogniser: Recogniser, examples: Sequence[Recording]) -> list[Html]:
    if recogniser.recipe["model"] == "hmax":
        return [picture(hmax_filters(recogniser), "Red weights excite, and blue ones inhibit.")]
    return [
        picture(gesture.filters(recogniser), "The first layer's weights."),
        picture(gesture.feature_maps(recogniser, examples), "What that layer makes of recordings."),
    ]


def _activity(sample: Sequence[Activity]) -> list[Html]:
    rows = []
    for name in sample[0]:
        runs = [activity[name] for activity in sample]
        fired = np.count_nonzero(np.bincount(np.concatenate([run.neuron for run in runs])))
        rows.append(
            (
                *(name, runs[0].size, round(sum(map(len, runs)) / len(runs))),
                f"{mean_rate(runs):.2f}",
                max(int(np.bincount(run.tick, minlength=1).max()) for run in runs),
                f"{1 - fired / runs[0].size:.0%}",
            )
        )
    header = "Layer", "Neurons", "Spikes a run", "Mean Hz", "Most on a tick", "Never fired"
    return [tag("p", f"Over {len(sample):,} recordings or windows."), table(header, rows)]


def _rasters(recogniser: Recogniser, examples: Sequence[Recording]) -> list[Html]:
    return [
        picture(
            stages_figure(recogniser.network, activity),
            f"{_short(example.name)}, taken for {recogniser.label(recogniser.readout(activity))}: "
            f"spike counts by channel above, and spikes in time below.",
        )
        for example, activity in zip(examples, recogniser.simulate(examples), strict=True)
    ]


def _board(fit: Fit, figures: Mapping[str, Any]) -> list[Html]:
    header = "Layer", "Synapses", "Cores", "Neurons a core", "DTCM KB", "Peak load", "Done by"
    rows = (
        (
            *(name, layer["connector"], layer["cores"], layer["per_core"]),
            _show(layer["dtcm"], ".1f", 1024),
            *(_show(layer["load"], ".0%"), _show(layer["finish"], ".0%")),
        )
        for name, layer in figures["layers"].items()
    )
    loads = table(header, rows)
    key = tag(
        "p",
        "Estimates, for each layer's fullest and busiest core. The load is the share of a 1 ms "
        "tick that it works; real time needs every core to be done by 100%. "
        "spinnhmax map --verify checks them on the emulated board.",
        class_="aside",
    )
    if not figures["fits"]:
        ways = tag("ul", *(tag("li", way) for way in figures["remedies"]))
        refusal = f"The network does not fit: {figures['refusal']}. spinnhmax map suggests:"
        return [tag("p", refusal), ways, loads, key]
    if not figures["boots"]:
        verdict = "a core runs out of memory as it boots"
    elif flooded := fit.estimate.overflowing:
        verdict = f"spikes may be lost in {', '.join(flooded)} at any speed"
    elif figures["real_time"]:
        verdict = "it keeps real time"
    else:
        verdict = f"it must run {figures['slowdown']} times slower than real time"
    placed = (
        f"sPyNNaker places and routes the network on {figures['cores']} cores and "
        f"{figures['chips']} chips of a virtual {figures['board']}. By estimate, {verdict}."
    )
    return [tag("p", placed), picture(board_figure(fit), "The cores, by layer."), loads, key]


def _energy(figures: Mapping[str, Any]) -> list[Html]:
    if not figures["fits"]:
        return [tag("p", "There is no estimate for a network that does not fit.")]
    rows = [
        ("Power of the whole board", f"{figures['watts']:.1f} W"),
        ("Power of the chips in use", f"{figures['chip_watts']:.2f} W"),
        ("Energy of the whole board for one run", f"{figures['joules']:.2f} J"),
    ]
    source = "From the estimated loads and the power constants in sPyNNaker; the host is left out."
    return [table(["", "Estimate"], rows), tag("p", source, class_="aside")]
