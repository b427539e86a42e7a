"""A model's answer for a sample or a recording, and how a recording's windows vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spinnhmax.model.confidence import Confidence
from spinnhmax.model.familiarity import IDLE


@dataclass(frozen=True, eq=False)
class Answer:
    """What a model makes of a recording, or of a window of one.

    Attributes:
        name, start_us, end_us, n_events: of the events that were classified.
        source: the name of the recording that a window was cut from; otherwise `name`.
        scores: (classes,), in the order of `classes`. The largest wins.
        familiarity: from 0 to 1, higher for input more like the training data. None from a
            model that holds no measure of its training data.
        doubt: why there is no label, or None if there is one.
        baseline: (classes,) scores without the network, if they were asked for.
        trained_on: whether the model was trained on these events, if the baseline was asked for.
        rival: as `baseline`, from the model's second one.

    >>> from spinnhmax import events, load
    >>> t, x = np.arange(3) * 1000, np.full(3, 16, np.uint16)
    >>> flicker = events.Recording(t, x, x, np.ones(3, np.uint8), width=34, height=34)
    >>> (answer,) = load("nmnist-spin2").answers([flicker])
    >>> answer.label is None, answer.best in answer.classes
    (True, True)
    """

    name: str
    source: str
    start_us: int
    end_us: int
    n_events: int
    classes: tuple[Any, ...]
    scores: np.ndarray
    calibration: Confidence | None
    familiarity: float | None
    doubt: str | None
    baseline: np.ndarray | None = None
    trained_on: bool = False
    rival: np.ndarray | None = None

    @property
    def best(self) -> Any:
        """The class with the best score, however unfamiliar the input."""
        return self.classes[int(self.scores.argmax())]

    @property
    def label(self) -> Any:
        """The best class, or None if the input is unlike the training data."""
        return None if self.doubt else self.best

    @property
    def idle(self) -> bool:
        """Whether nothing is happening: there is only silence or noise where the model looks."""
        return self.doubt in IDLE

    @property
    def probabilities(self) -> np.ndarray | None:
        """(classes,), and more even for less familiar input. None if the model is uncalibrated."""
        return self.calibration(self.scores, self.familiarity) if self.calibration else None

    @property
    def confidence(self) -> float | None:
        """The probability of the best class."""
        probabilities = self.probabilities
        return None if probabilities is None else float(probabilities.max())


def vote(windows: Sequence[Answer]) -> Answer:
    """One answer for a recording from those for its windows, which count by their events.

    The scores are the windows' mean, so nearly empty ones cannot outvote the others. The
    familiarity is their median, so a recording has a label if most of its events have.
    """
    if len(windows) == 1:
        return windows[0]
    events = np.array([window.n_events for window in windows])
    order = sorted(range(len(windows)), key=lambda at: _standing(windows[at]))
    median = windows[order[np.searchsorted(events[order].cumsum(), events.sum() / 2, "right")]]
    baselines = [window.baseline for window in windows if window.baseline is not None]
    rivals = [window.rival for window in windows if window.rival is not None]
    return replace(
        median,
        start_us=windows[0].start_us,
        end_us=windows[-1].end_us,
        n_events=int(events.sum()),
        scores=mean_by_events([window.scores for window in windows], events),
        baseline=mean_by_events(baselines, events) if baselines else None,
        rival=mean_by_events(rivals, events) if rivals else None,
        trained_on=any(window.trained_on for window in windows),
    )


def mean_by_events(scores: Sequence[np.ndarray], events: Sequence[int] | np.ndarray) -> np.ndarray:
    """A recording's scores, from those of its windows and their numbers of events."""
    return scores[0] if len(scores) == 1 else np.average(scores, axis=0, weights=events)


def _standing(window: Answer) -> tuple[bool, float]:
    return window.doubt is None, window.familiarity or 0.0
