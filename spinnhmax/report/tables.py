"""The rows of the report's tables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinnhmax.network import Activity
from spinnhmax.training.calibration import mean_rate


class Outcome(NamedTuple):
    name: str
    true: str | None
    predicted: str

    @property
    def wrong(self) -> bool:
        return self.true != self.predicted


class TrueClass(NamedTuple):
    """A row of the confusion matrix."""

    name: str
    counts: list[int]  # by predicted class
    total: int
    recall: float | None
    rival: str | None  # the other class that it is most often taken for


class LayerActivity(NamedTuple):
    name: str
    neurons: int
    spikes: float  # in a run
    hertz: float
    burst: int  # the most spikes on one tick
    silent: float  # the share of neurons that never fired


def outcomes(summary: Mapping[str, Any]) -> list[Outcome]:
    names = summary["recordings"]
    labels = summary["labels"] if summary["accuracy"] is not None else [None] * len(names)
    return [
        Outcome(name, true, str(predicted))
        for name, true, predicted in zip(names, labels, summary["predictions"], strict=True)
    ]


def confusion(classes: Sequence[Any], matrix: ArrayLike) -> list[TrueClass]:
    """`matrix` has true classes as rows, and predicted ones as columns."""
    rows = []
    for number, counts in enumerate(np.asarray(matrix)):
        total = int(counts.sum())
        mistakes = np.where(np.arange(len(counts)) == number, 0, counts)
        rows.append(
            TrueClass(
                name=str(classes[number]),
                counts=counts.tolist(),
                total=total,
                recall=counts[number] / total if total else None,
                rival=str(classes[int(mistakes.argmax())]) if mistakes.any() else None,
            )
        )
    return rows


def activity(sample: Sequence[Activity], tick_ms: float) -> list[LayerActivity]:
    rows = []
    for name in sample[0]:
        runs = [layers[name] for layers in sample]
        fired = np.unique(np.concatenate([run.neuron for run in runs]))
        rows.append(
            LayerActivity(
                name=name,
                neurons=runs[0].size,
                spikes=sum(map(len, runs)) / len(runs),
                hertz=mean_rate(runs) / tick_ms,
                burst=max(int(np.bincount(run.tick, minlength=1).max()) for run in runs),
                silent=1 - len(fired) / runs[0].size,
            )
        )
    return rows
