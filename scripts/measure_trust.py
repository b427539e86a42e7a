"""How often models refuse a label, and how well their confidence matches their accuracy.

Usage: python scripts/measure_trust.py [TEST ...]    with $SPINNHMAX_DATA set; all tests by default

"Chance" is the calibration error that a perfectly calibrated model shows on so few recordings,
on average. The last four columns are altered test recordings: the share that get no label when
scrambled, replaced by noise or cut down to 1 to 20 events, and that keep their label with strays.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spinnhmax import load, load_dataset, read
from spinnhmax.catalogue import from_recipe
from spinnhmax.events import ReadOptions, Recording, object_array, source_of, windows
from spinnhmax.events.recording import concatenate, in_time_order
from spinnhmax.model.confidence import calibration_error

ALTERED = 200
"""Test recordings that are altered in each way."""
DATA = Path(os.environ.get("SPINNHMAX_DATA", "."))
Runs = Iterator[tuple[Any, np.ndarray, np.ndarray]]
"""Trained models, each with its test recordings and their labels."""
rng = np.random.default_rng(0)


def scrambled(recording: Recording) -> Recording:
    width, height = recording.width, recording.height
    pixels = rng.permutation(width * height)[recording.y.astype(int) * width + recording.x]
    y, x = np.divmod(pixels, width)
    return replace(recording, x=x.astype(np.uint16), y=y.astype(np.uint16))


def random_events(like: Recording, count: int, start_us: int, end_us: int) -> Recording:
    return replace(
        like,
        t=np.sort(rng.integers(start_us, end_us, count)),
        x=rng.integers(like.width, size=count, dtype=np.uint16),
        y=rng.integers(like.height, size=count, dtype=np.uint16),
        p=None if like.p is None else rng.integers(2, size=count, dtype=np.uint8),
    )


def noise(recording: Recording) -> Recording:
    count = int(recording.n_events * 10 ** rng.uniform(-1, 1))
    return random_events(recording, count, recording.start_us, recording.end_us)


def near_empty(recording: Recording) -> Recording:
    return recording.select(np.sort(rng.choice(recording.n_events, rng.integers(1, 21))))


def with_strays(recording: Recording) -> Recording:
    """Up to five, from the recording's own time to a hundred lengths before or after it."""
    reach_us = int(recording.duration_us * 10 ** rng.uniform(-1, 2))
    start_us, end_us = recording.start_us - reach_us, recording.end_us + reach_us
    strays = random_events(recording, rng.integers(1, 6), start_us, end_us)
    return in_time_order(concatenate([replace(recording, span_us=None), strays]))


def folded(recipe: str, X: np.ndarray, y: np.ndarray, tests: list[np.ndarray]) -> Runs:
    for test in tests:
        yield from_recipe(recipe).fit(X[~test], y[~test]), X[test], y[test]


def shipped(name: str, data: str) -> Runs:
    yield load(name), *load_dataset(DATA / data)


def few_digits(recipe: str, count: int) -> Runs:
    model = from_recipe(recipe).fit(*load_dataset(DATA / "nmnist/train", limit=count))
    yield model, *load_dataset(DATA / "nmnist/test", limit=2000)


def poker() -> Runs:
    X, y = load_dataset(DATA / "poker")
    folds = np.random.default_rng(0).permutation(len(y)) % 3
    return folded("hmax-spin2", X, y, [folds == fold for fold in range(3)])


def moving_digits() -> Runs:
    options = ReadOptions(columns="x,y,t,p", label_pattern=r"m(\d)")
    X, y = load_dataset(DATA / "mnist-dvs", options)
    return folded("hmax-spin2", X, y, [np.array([int(Path(x.name).stem[2]) > 6 for x in X])])


def characters() -> Runs:
    X, y = load_dataset(DATA / "characters")
    return folded("hmax-spin2", X, y, [np.arange(len(y)) >= 36])


def postures(recipe: str) -> Runs:
    options, rows = ReadOptions(address="128*y+x", time_unit="ms", sensor=(128, 128)), []
    for path in sorted((DATA / "postures").glob("*.mat")):
        parts = list(windows(read(path, options), 200_000))
        rows += [(part, path.stem, at >= 0.6 * len(parts)) for at, part in enumerate(parts)]
    X, y, late = zip(*rows, strict=True)
    return folded(recipe, object_array(X), np.array(y), [np.array(late)])


def signs() -> Runs:
    X, y = load_dataset(DATA / "signs")
    folds = np.array([int(Path(x.name).stem) // 10 for x in X])
    return folded("gesture", X, y, [folds == fold for fold in range(4)])


def ibm_clips() -> Runs:
    X, y = load_dataset(DATA / "ibm-clips", ReadOptions(window_ms=1000))
    lights = np.array([Path(source_of(x)).stem for x in X])
    return folded("gesture", X, y, [lights == light for light in np.unique(lights)])


TESTS: dict[str, Callable[[], Runs]] = {
    "nmnist-spin2": lambda: shipped("nmnist-spin2", "nmnist/test"),
    "nmnist-spin4": lambda: shipped("nmnist-spin4", "nmnist/test"),
    "raw-spin2": lambda: shipped("nmnist-spin2", "nmnist-raw"),
    "raw-spin4": lambda: shipped("nmnist-spin4", "nmnist-raw"),
    "30-digits": lambda: few_digits("hmax-spin2", 30),
    "100-digits": lambda: few_digits("hmax-spin2", 100),
    "400-digits": lambda: few_digits("hmax-spin2", 400),
    "100-digits-gesture": lambda: few_digits("gesture", 100),
    "poker": poker,
    "mnist-dvs": moving_digits,
    "characters": characters,
    "postures-hmax": lambda: postures("hmax-spin2"),
    "postures-gesture": lambda: postures("gesture"),
    "signs": signs,
    "ibm-clips": ibm_clips,
}


def measure(runs: Runs) -> list[str]:
    tested, baseline_right = [], 0.0
    unlabelled: dict[Callable, list[bool]] = {scrambled: [], noise: [], near_empty: []}
    kept = []
    for model, X, y in runs:
        answers = model.answers(X)
        tested += zip(answers, y, strict=True)
        baseline_right += model.baseline_score(X, y) * len(y)
        few = slice(None, None, len(X) // ALTERED + 1)
        for alter, results in unlabelled.items():
            results += [answer.label is None for answer in model.answers(map(alter, X[few]))]
        strayed = model.answers(map(with_strays, X[few]))
        kept += [a.label == b.label for a, b in zip(answers[few], strayed, strict=True)]
    right = np.array([answer.best == label for answer, label in tested])
    confidence = np.array([answer.confidence for answer, _ in tested])
    draws = rng.random((200, len(right))) < confidence
    return [
        f"{len(right):,}",
        f"{right.mean():.2%}",
        f"{baseline_right / len(right):.2%}",
        f"{confidence.mean():.1%}",
        f"{calibration_error(confidence, right):.3f}",
        f"{np.mean([calibration_error(confidence, draw) for draw in draws]):.3f}",
        f"{np.mean([answer.label is None for answer, _ in tested]):.1%}",
        *(f"{np.mean(results):.1%}" for results in (*unlabelled.values(), kept)),
    ]


def main(*names: str) -> None:
    print("Test | n | Accuracy | Baseline | Confidence | Calibration error | Chance | No label")
    print("... | Scrambled | Noise | Near-empty | Same with strays")
    for name in names or TESTS:
        print(" | ".join([name, *measure(TESTS[name]())]), flush=True)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(TESTS):
        sys.exit(f"{__doc__}\nThe tests are {', '.join(TESTS)}.")
    main(*sys.argv[1:])
