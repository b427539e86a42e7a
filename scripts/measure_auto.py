"""What `auto` foretells and achieves on real data, and how well its model knows the unknown.

Usage: python scripts/measure_auto.py [--board BOARD] [--splits N] [--left-out N] [SET ...]

"Disturbed" is the test set as from another sitting: see docs/choosing.md. For the unknown, the
chosen recipe is trained again without each third of the classes (without one class, if there are
under six), and familiarity must tell the test recordings of the others from those.
"""

import argparse
import time
from itertools import islice

import numpy as np
from measure_tolerance import turntable
from real_sets import SETS as REAL_SETS
from real_sets import Labelled
from sklearn.base import clone

from spinnhmax import Auto
from spinnhmax.backends.fast import Fast
from spinnhmax.events import object_array
from spinnhmax.model.confidence import calibration_error
from spinnhmax.model.evaluation import (
    auroc,
    baseline_right,
    effective_number,
    interval,
    source_sizes,
)
from spinnhmax.selection.exam import disturbed_copies
from spinnhmax.selection.windows import cut_up

SETS = REAL_SETS | {"turntable": turntable}
SURE = 0.9
"""A label with a higher confidence counts as confident."""


class Tally:
    """The answers to the test recordings of one or more splits."""

    def __init__(self) -> None:
        self.answers: list = []
        self.labels: list = []

    def add(self, auto: Auto, X: np.ndarray, y: np.ndarray) -> None:
        self.answers += auto.recogniser_.answers(X, Fast(auto.n_jobs), audit=True)
        self.labels += y.tolist()

    @property
    def right(self) -> np.ndarray:
        return np.array([answer.best for answer in self.answers]) == self.labels

    def interval(self) -> str:
        """As in `evaluate`, the windows of one recording count as one answer."""
        sources = effective_number(source_sizes(self.answers, np.array(self.labels)))
        return "{:.0%} to {:.0%}".format(*interval(self.right.mean(), sources))

    def __str__(self) -> str:
        right, no_network = self.right, baseline_right(self.answers, self.labels)
        confidence = np.array([answer.confidence for answer in self.answers])
        labelled = np.array([answer.label is not None for answer in self.answers])
        return (
            f"{right.mean():.1%} of {len(right)}; "
            f"no network {no_network.mean():.1%}; no label {1 - labelled.mean():.1%}; "
            f"mean confidence {confidence.mean():.1%}; "
            f"calibration error {calibration_error(confidence, right):.3f}; "
            f"confidently wrong {(labelled & ~right & (confidence > SURE)).mean():.1%}"
        )


def unknown(auto: Auto, train: Labelled, test: Labelled, copies: np.ndarray, turns: int) -> str:
    """How test recordings fare, and their disturbed copies, if training lacked their class."""
    window_ms, classes, figures = auto.choice_.window_ms, auto.classes_, []
    samples, owners = cut_up(train[0], window_ms and round(1000 * window_ms))
    samples, labels = object_array(samples), train[1][owners]
    step = len(classes) if len(classes) < 6 else 3
    for start in range(min(step, turns)):
        seen, known = (~np.isin(names, classes[start::step]) for names in (labels, test[1]))
        if known.all() or not known.any():
            continue
        model = clone(auto.estimator_).fit(samples[seen], labels[seen])
        clean, disturbed = (object_array(model.answers(X)) for X in (test[0], copies))
        figures.append(
            [
                auroc(clean[known], clean[~known]),
                auroc(disturbed[known], disturbed[~known]),
                np.mean([answer.label is None for answer in clean[known]]),
                np.mean([answer.label is None for answer in clean[~known]]),
                np.mean([a.label is not None and a.confidence > SURE for a in clean[~known]]),
            ]
        )
    return (
        "AUROC {:.2f}, disturbed {:.2f}; no label: known {:.1%}, unknown {:.0%}; "
        "unknown with a confident label {:.0%}"
    ).format(*np.mean(figures, axis=0))


def measure(name: str, options: argparse.Namespace) -> None:
    print(name, flush=True)
    clean, disturbed = Tally(), Tally()
    for number, (train, (X, y)) in enumerate(islice(SETS[name](), options.splits)):
        start = time.process_time()
        # The time limit is by the clock, and other work on the machine must not cut it short.
        auto = Auto(board=options.board, n_jobs=options.jobs, minutes=600).fit(*train)
        minutes, choice = (time.process_time() - start) / 60, auto.choice_
        foretold = "nothing" if choice.accuracy is None else f"{choice.accuracy:.1%}"
        print(
            f"  trained on {len(train[1])} in {minutes:.1f} CPU minutes: {choice.recipe} "
            f"{choice.changes}; foretold {foretold}, disturbed {choice.disturbed:.1%}"
        )
        for one in choice.tried:
            print(f"    {one}")
        copies = object_array(disturbed_copies(list(X), 1, np.random.default_rng(1)))
        clean.add(auto, X, y)
        disturbed.add(auto, copies, y)
        if number == 0 and options.left_out:
            print(f"  {unknown(auto, train, (X, y), copies, options.left_out)}", flush=True)
    print(f"  as it is: {clean}; interval {clean.interval()}\n  disturbed: {disturbed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--board")
    parser.add_argument("--splits", type=int, help="only the first few of each set's splits")
    parser.add_argument("--left-out", type=int, default=3, help="trainings that lack some classes")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    if unknown_sets := set(options.sets) - set(SETS):
        parser.error(f"there is no set {min(unknown_sets)}")
    for name in options.sets or SETS:
        measure(name, options)


if __name__ == "__main__":
    main()
