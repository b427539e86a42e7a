"""Measure a recipe or a trained model on a test set: as it is, disturbed, and in an unbroken run.

    python scripts/measure_tolerance.py signs gesture --disturb
    python scripts/measure_tolerance.py turntable hmax-spin2 gesture
    python scripts/measure_tolerance.py digits nmnist-spin4 --disturb --limit 1000

The real sets are folders in $SPINNHMAX_DATA; `turntable` is synthetic. A recipe is trained on each
of the set's splits, and their results are pooled. Each figure has its baseline beside it.
"""

import argparse
import time
from collections import defaultdict
from typing import Any

import numpy as np
import real_sets

from spinnhmax import events, load, load_dataset
from spinnhmax.backends.fast import Simulation
from spinnhmax.catalogue import from_recipe
from spinnhmax.files import shipped
from spinnhmax.model.evaluation import baseline_right, interval
from spinnhmax.model.focus import Focus
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.training.unbroken import joined, part_of

IN_ONE_RUN = 100
"""Samples of an unbroken run, all of whose spikes are held in memory."""
NEAR = events.Sitting(size=80, place=(-6, 4), camera=events.EventCamera(noise_hz=0.2))
FAR = events.Sitting(
    size=55,
    place=(16, -10),
    turn_s=5,
    elevation=22,
    roll=5,
    light=-20,
    camera=events.EventCamera(threshold=0.36, mismatch=0.2, noise_hz=1),
)


def turntable() -> real_sets.Splits:
    """Eight objects, from one sitting to the other and back. The seeds were not used for tuning."""
    near, far = (
        events.turntable_dataset(events.TURNING_OBJECTS, 30, sitting, random_state=seed)
        for seed, sitting in enumerate((NEAR, FAR), 2027)
    )
    yield from ((near, far), (far, near))


def digits() -> real_sets.Splits:
    """For trained models."""
    yield (np.empty(0), np.empty(0)), load_dataset(real_sets.DATA / "nmnist/test")


SETS = real_sets.SETS | {"turntable": turntable, "digits": digits}


def unbroken_labels(model: Recogniser, recordings: np.ndarray) -> list[Any]:
    """As on a live board: only a `Focus` leaves its silent tail between two samples."""
    overlap = 0 if isinstance(model.frontend.encoder, Focus) else model.frontend.tail
    labels = []
    for first in range(0, len(recordings), IN_ONE_RUN):
        inputs = list(model.inputs(model.pieces(recordings[first : first + IN_ONE_RUN])))
        stream, starts = joined(inputs, overlap)
        run = Simulation(model.network).advance(stream).activity(model.readout.layers)
        for one, start in zip(inputs, starts, strict=True):
            labels.append(model.label(model.readout(part_of(run, start, one.duration))))
    return labels


def measure(data: str, name: str, disturb: bool, limit: int | None) -> None:
    start, outcomes = time.process_time(), defaultdict(list)
    for train, (X, y) in SETS[data]():
        if name in shipped("models", ".npz") or name.endswith(".npz"):
            model = load(name).recogniser_
        else:
            model = from_recipe(name, calibrate=False, n_jobs=1).fit(*train).recogniser_
        order = np.random.default_rng(0).permutation(len(y))[:limit]
        X, y = X[order], y[order]
        for test in ["as it is", *(events.DISTURBANCES if disturb else ())]:
            changed = events.disturb(X, test) if test in events.DISTURBANCES else X
            answers = list(model.answers(changed, audit=True))
            right = np.array([answer.best for answer in answers]) == y
            outcomes[test] += zip(right, baseline_right(answers, y), strict=True)
        labels = unbroken_labels(model, X)
        outcomes["unbroken"] += [(right, np.nan) for right in np.array(labels) == y]
    print(f"{name} on {data}, {time.process_time() - start:.0f} CPU-s")
    for test, rows in outcomes.items():
        accuracy, baseline = np.mean(rows, axis=0)
        low, high = interval(accuracy, len(rows))
        beside = "" if np.isnan(baseline) else f"; baseline {baseline:.2%}"
        print(f"  {test}: {accuracy:.2%} ({low:.1%} to {high:.1%}) of {len(rows)}{beside}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=SETS)
    parser.add_argument("names", nargs="+", help="recipes or trained models")
    parser.add_argument("--disturb", action="store_true", help="also under each disturbance")
    parser.add_argument("--limit", type=int, help="the most test recordings of a split")
    options = parser.parse_args()
    for name in options.names:
        measure(options.data, name, options.disturb, options.limit)


if __name__ == "__main__":
    main()
