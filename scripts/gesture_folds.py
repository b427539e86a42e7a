"""Cross-validate gesture recipes, each beside its own readout on the baseline.

    python scripts/gesture_folds.py signs gesture gesture-e1 [--ablate]
    python scripts/gesture_folds.py ibm-clips gesture [--ablate]

The data sets are folders in $SPINNHMAX_DATA. A fold of `signs` is ten file numbers, which is two
signers. A fold of `ibm-clips` is one lighting, in windows of 1 s.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

from spinnhmax import GestureNet, load_dataset
from spinnhmax.events import ReadOptions, source_of

NO_CSNN: dict[str, Any] = {"motion_lags": (), "pool_spikes": 0.2}
BINNED = {
    "reservoir_size": 0,
    "input_size": 32,
    "polarity": True,
    "time_bins": 8,
    "readout": "svm",
    "copies": 0,
}
ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "motion": {
        "no reservoir": {"reservoir_size": 0},
        "no CSNN": NO_CSNN,
        "pooling alone": NO_CSNN | {"reservoir_size": 0},
        "pooling alone, SVM in 8 time bins": NO_CSNN | BINNED,
    },
    "paper": {
        "random filters": {"stdp_clips": 0},
        "no reservoir": {"reservoir_size": 0},
        "no reservoir, random filters": {"reservoir_size": 0, "stdp_clips": 0},
    },
}


def folded(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Recordings, labels and each one's fold."""
    X, y = load_dataset(name, ReadOptions(window_ms=1000 if name == "ibm-clips" else None))
    stems = [Path(source_of(recording)).stem for recording in X]
    return X, y, np.array([int(stem) // 10 if name == "signs" else stem for stem in stems])


def cross_validate(model: GestureNet, X: np.ndarray, y: np.ndarray, folds: np.ndarray) -> str:
    start, right, raw = time.process_time(), np.zeros(len(y), bool), 0.0
    tests = [folds == fold for fold in np.unique(folds)]
    for test in tests:
        right[test] = model.fit(X[~test], y[~test]).predict(X[test]) == y[test]
        raw += model.baseline_score(X[test], y[test]) * test.mean()
    each = " ".join(f"{right[test].mean():.1%}" for test in tests)
    return (
        f"{right.mean():.1%} of {len(y)} (folds {each}); baseline {raw:.1%}; "
        f"{time.process_time() - start:.0f} CPU-s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["signs", "ibm-clips"])
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--ablate", action="store_true", help="also leave out each stage")
    options = parser.parse_args()
    data = folded(options.data)
    for recipe in options.recipes:
        parts = ABLATIONS[GestureNet.from_recipe(recipe).architecture] if options.ablate else {}
        for name, keys in ({"whole": {}} | parts).items():
            model = GestureNet.from_recipe(recipe, n_jobs=1, **keys)
            print(f"{recipe}, {name}: {cross_validate(model, *data)}", flush=True)


if __name__ == "__main__":
    main()
