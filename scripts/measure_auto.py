"""What `auto` foretells and achieves on real data, and how well its model knows the unknown.

Usage: python scripts/measure_auto.py [--board BOARD] [--splits N] [SET ...]

"Disturbed" is the test set as from another sitting: see docs/choosing.md. For the two AUROCs, the
chosen recipe is trained again without each third of the classes (without each class, if there are
under six), and familiarity must tell the test recordings of the others from those.
"""

import argparse
import time
from itertools import islice

import numpy as np
from real_sets import SETS, Labelled
from sklearn.base import clone

from spinnhmax import Auto
from spinnhmax.backends.fast import Fast
from spinnhmax.events import object_array
from spinnhmax.model.evaluation import auroc, baseline_right, interval
from spinnhmax.selection.exam import disturbed_copies
from spinnhmax.selection.windows import cut_up

COLUMNS = (
    "Set | Chosen | Foretold | n | Accuracy | 95% interval | Baseline | Disturbed | Its baseline | "
    "No label | Disturbed, no label | AUROC | Disturbed AUROC | Unknown, no label | CPU minutes"
)
_LEFT_OUT = 3
"""The most sets of classes that are left out in turn."""


def tally(auto: Auto, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Rows: whether the model was right, the baseline was right, and there was no label."""
    answers = list(auto.recogniser_.answers(X, Fast(auto.n_jobs), audit=True))
    right = np.array([answer.best for answer in answers]) == y
    return np.array([right, baseline_right(answers, y), [a.label is None for a in answers]])


def unknown(auto: Auto, train: Labelled, tests: list[np.ndarray], y: np.ndarray) -> list[float]:
    """The mean AUROC on each test set, and the share of the first's unknown with no label."""
    window_ms, classes, figures = auto.choice_.window_ms, auto.classes_, []
    samples, owners = cut_up(train[0], window_ms and round(1000 * window_ms))
    samples, labels = object_array(samples), train[1][owners]
    step = len(classes) if len(classes) < 6 else _LEFT_OUT
    for start in range(min(step, _LEFT_OUT)):
        seen, known = (~np.isin(names, classes[start::step]) for names in (labels, y))
        if known.all() or not known.any():
            continue
        model = clone(auto.estimator_).fit(samples[seen], labels[seen])
        answers = [object_array(model.answers(X)) for X in tests]
        rejected = np.mean([answer.label is None for answer in answers[0][~known]])
        figures.append([*(auroc(own[known], own[~known]) for own in answers), rejected])
    return np.mean(figures, axis=0).tolist()


def measure(name: str, board: str | None, splits: int | None, jobs: int) -> list[str]:
    choices, clean, disturbed, novel, seconds = [], [], [], [], []
    for train, (X, y) in islice(SETS[name](), splits):
        start = time.process_time()
        auto = Auto(board=board, n_jobs=jobs, minutes=60).fit(*train)  # load must not cut it short
        seconds.append(time.process_time() - start)
        copies = object_array(disturbed_copies(list(X), 1, np.random.default_rng(1)))
        choices.append(auto.choice_)
        clean.append(tally(auto, X, y))
        disturbed.append(tally(auto, copies, y))
        novel = novel or unknown(auto, train, [X, copies], y)  # on the first split alone
    n = sum(rows.shape[1] for rows in clean)
    right, baseline, rejected = np.hstack(clean).mean(1)
    disturbed_right, disturbed_baseline, disturbed_rejected = np.hstack(disturbed).mean(1)
    foretold = [choice.accuracy for choice in choices if choice.accuracy is not None]
    shares = baseline, disturbed_right, disturbed_baseline, rejected, disturbed_rejected
    return [
        name,
        "; ".join(dict.fromkeys(choice.toml().replace("\n", ", ") for choice in choices)),
        f"{np.mean(foretold):.1%}" if foretold else "none",
        str(n),
        f"{right:.1%}",
        "{:.0%} to {:.0%}".format(*interval(right, n)),
        *(f"{share:.1%}" for share in shares),
        f"{novel[0]:.2f}",
        f"{novel[1]:.2f}",
        f"{novel[2]:.0%}",
        f"{max(seconds) / 60:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--board")
    parser.add_argument("--splits", type=int, help="only the first few of each set's splits")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    if unknown_sets := set(options.sets) - set(SETS):
        parser.error(f"there is no set {min(unknown_sets)}")
    print(COLUMNS)
    for name in options.sets or SETS:
        print(" | ".join(measure(name, options.board, options.splits, options.jobs)), flush=True)


if __name__ == "__main__":
    main()
