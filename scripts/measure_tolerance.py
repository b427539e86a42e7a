"""Measure a recipe or a trained model on a test set: as it is, disturbed, and in an unbroken run.

    python scripts/measure_tolerance.py signs gesture --disturb
    python scripts/measure_tolerance.py turntable hmax-spin2 gesture --clutter
    python scripts/measure_tolerance.py digits nmnist-spin2 --limit 1000

The real sets are folders in $SPINNHMAX_DATA; `turntable` is synthetic. A recipe is trained on each
of the set's splits, and their results are pooled. Each figure has its baseline beside it.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import real_sets

from spinnhmax import events, load, load_dataset
from spinnhmax.backends.fast import Simulation, with_room
from spinnhmax.catalogue import from_recipe
from spinnhmax.files import shipped
from spinnhmax.live.schedule import live_planner, schedule
from spinnhmax.mapping.boards import load_board
from spinnhmax.model.evaluation import baseline_right, effective_number, interval, source_sizes
from spinnhmax.model.focus import Focus
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.training.unbroken import joined, part_of

IN_ONE_RUN = 100
"""Samples of an unbroken run, all of whose spikes are held in memory."""
_PLANNED_FOR = 20
_PLAIN = "as it is"
CLUTTER: dict[str, dict[str, Any]] = {
    "a noisy floor": {"ratio": 1, "y": (0.6, 1)},
    "a flash": {"ratio": 1, "t": (0.5, 0.51)},
    "a lamp": {"ratio": 0.3, "x": (0.87, 0.93), "y": (0.05, 0.11)},
}
"""Arguments of `add_noise`."""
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
    """For an unbroken run of a trained model. `spinnhmax bench accuracy` has its other figures."""
    yield (np.empty(0), np.empty(0)), load_dataset(real_sets.DATA / "nmnist/test")


SETS = real_sets.SETS | {"turntable": turntable, "digits": digits}


def rest_on(board: str, model: Recogniser, samples: list[events.Recording]) -> int:
    """The silent ticks that `live` leaves between windows, if the board keeps up with a camera."""
    inputs = model.inputs(samples[:_PLANNED_FOR])
    network = with_room(model.network, inputs)
    planner = live_planner(network, load_board(board), inputs, spare_cores=1)
    return schedule(model.frontend, network, planner, model.frontend.encoder.window_us).rest


def unbroken_labels(model: Recogniser, samples: list[events.Recording], rest: int) -> np.ndarray:
    """With `rest` ticks after each sample's silent tail or, if it is negative, so many fewer."""
    labels = []
    for first in range(0, len(samples), IN_ONE_RUN):
        inputs = list(model.inputs(samples[first : first + IN_ONE_RUN]))
        stream, starts = joined(inputs, overlap=-rest)
        run = Simulation(model.network).advance(stream).activity(model.readout.layers)
        for one, start in zip(inputs, starts, strict=True):
            labels.append(model.label(model.readout(part_of(run, start, one.duration))))
    return np.array(labels)


def rests_of(model: Recogniser, samples: list[events.Recording], board: str) -> dict[str, int]:
    """A live board plays the windows of a `Focus` in turn, and any other stream as it comes."""
    if not isinstance(model.frontend.encoder, Focus):
        return {"unbroken": -model.frontend.tail}
    rest = rest_on(board, model, samples)
    print(f"  On {board}, a rest of {rest} ticks")
    return {"unbroken": rest, "unbroken, with no rest": 0}


def changed(X: np.ndarray, test: str) -> Sequence[events.Recording] | np.ndarray:
    if test in CLUTTER:
        rng = np.random.default_rng(0)
        return [events.add_noise(x, random_state=rng, **CLUTTER[test]) for x in X]
    return events.disturb(X, test)


def measure(data: str, name: str, tests: list[str], limit: int | None, board: str) -> None:
    print(f"{name} on {data}", flush=True)
    start = time.process_time()
    right, baseline, unlike_predict = (defaultdict(list) for _ in range(3))
    sizes: list[int] = []
    for train, (X, y) in SETS[data]():
        if name in shipped("models", ".npz") or name.endswith(".npz"):
            model = load(name).recogniser_
        else:
            model = from_recipe(name, calibrate=False, n_jobs=1).fit(*train).recogniser_
        order = np.random.default_rng(0).permutation(len(y))[:limit]
        X, y, best = X[order], y[order], {}
        for test in [_PLAIN, *tests]:
            answers = list(model.answers(X if test == _PLAIN else changed(X, test), audit=True))
            best[test] = np.array([answer.best for answer in answers])
            baseline[test].extend(baseline_right(answers, y))
            if test == _PLAIN:
                sizes.extend(source_sizes(answers, y))
        samples = model.pieces(X)
        for test, rest in rests_of(model, samples, board).items():
            best[test] = unbroken_labels(model, samples, rest)
            unlike_predict[test].extend(best[test] != best[_PLAIN])
        for test, labels in best.items():
            right[test].extend(labels == y)
    for test, hits in right.items():
        low, high = interval(np.mean(hits), effective_number(np.array(sizes)))
        beside = (
            f"baseline {np.mean(baseline[test]):.2%}"
            if test in baseline
            else f"{sum(unlike_predict[test])} labels differ from predict's"
        )
        print(f"  {test}: {np.mean(hits):.2%} ({low:.1%} to {high:.1%}) of {len(hits)}; {beside}")
    print(f"  {time.process_time() - start:.0f} CPU-s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=SETS)
    parser.add_argument("names", nargs="+", help="recipes or trained models")
    parser.add_argument("--disturb", action="store_true", help="also under each disturbance")
    parser.add_argument("--clutter", action="store_true", help="also under uneven noise")
    parser.add_argument("--board", default="spin2", help="whose rest an unbroken run has")
    parser.add_argument("--limit", type=int, help="the most test recordings of a split")
    options = parser.parse_args()
    tests = [*events.DISTURBANCES] * options.disturb + [*CLUTTER] * options.clutter
    for name in options.names:
        measure(options.data, name, tests, options.limit, options.board)


if __name__ == "__main__":
    main()
