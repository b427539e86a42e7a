"""Accuracy against neurons, cores, shift, scale and time."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from spinnhmax.bench.accuracy import Score


def accuracy_figure(scores: Sequence[Score]) -> Figure:
    """Bars are 95% intervals, and dashed lines the baseline with no network."""
    sized = [score for score in scores if score.details and not score.details["host"]]
    curves = list(dict.fromkeys(score.test for score in scores if score.at is not None))
    panels = ["neurons", "cores"] * bool(sized) + curves
    figure = Figure((3.3 * len(panels), 3.6), layout="constrained")
    for name, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        if name in curves:
            rows = [score for score in scores if score.test == name]
            for model in dict.fromkeys(score.model for score in rows):
                line = [score for score in rows if score.model == model]
                _draw(axes, [score.at for score in line], line, model, "o-")
            axes.set_xlabel(name)
        else:
            for test in dict.fromkeys(score.test for score in sized):
                line = [score for score in sized if score.test == test]
                label = "shipped models" if test == "nmnist/test" else test
                _draw(axes, [score.details[name] for score in line], line, label, "o")
            axes.set(xscale="log", xlabel="cores (estimated)" if name == "cores" else name)
            axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.legend(fontsize=8)
        axes.grid(alpha=0.3)
    figure.supylabel("accuracy, %", fontsize=10)
    figure.suptitle("N-MNIST; dashed: the baseline with no network", fontsize=11)
    return figure


def _draw(axes: Any, places: list[Any], line: list[Score], label: str, style: str) -> None:
    errors = [[100 * abs(s.interval[side] - s.accuracy) for s in line] for side in (0, 1)]
    bars = axes.errorbar(
        places, [100 * s.accuracy for s in line], errors, fmt=style, ms=4, label=label
    )
    raw = sorted(zip(places, (100 * score.baseline_accuracy for score in line), strict=True))
    axes.plot(*zip(*raw, strict=True), "--", color=bars[0].get_color(), linewidth=1)
