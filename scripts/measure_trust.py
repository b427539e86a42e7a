"""How often models refuse a label, and how well their confidence matches their accuracy.

Usage: python scripts/measure_trust.py [TEST ...]    with $SPINNHMAX_DATA set; all tests by default

"Chance" is the calibration error that a perfectly calibrated model shows on so few recordings,
on average. The last four columns are altered test recordings: the share that get no label when
scrambled, replaced by noise or cut down to 1 to 20 events, and that keep their label with strays.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import real_sets

from spinnhmax import load, load_dataset
from spinnhmax.catalogue import from_recipe
from spinnhmax.events import Recording
from spinnhmax.events.recording import concatenate, in_time_order
from spinnhmax.model.confidence import calibration_error

ALTERED = 200
"""Test recordings that are altered in each way."""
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


def trained(recipe: str, splits: real_sets.Splits) -> Runs:
    for train, test in splits:
        yield from_recipe(recipe).fit(*train), *test


def shipped(name: str, data: str) -> Runs:
    yield load(name), *load_dataset(real_sets.DATA / data)


TESTS: dict[str, Callable[[], Runs]] = {
    "nmnist-spin2": lambda: shipped("nmnist-spin2", "nmnist/test"),
    "nmnist-spin4": lambda: shipped("nmnist-spin4", "nmnist/test"),
    "raw-spin2": lambda: shipped("nmnist-spin2", "nmnist-raw"),
    "raw-spin4": lambda: shipped("nmnist-spin4", "nmnist-raw"),
    "10-digits": lambda: trained("hmax-spin2", real_sets.digits(10)),
    "30-digits": lambda: trained("hmax-spin2", real_sets.digits(30)),
    "100-digits": lambda: trained("hmax-spin2", real_sets.digits(100)),
    "100-digits-gesture": lambda: trained("gesture", real_sets.digits(100)),
    "mnist-dvs": lambda: trained("hmax-spin2", real_sets.mnist_dvs()),
    "postures": lambda: trained("hmax-spin2", real_sets.postures()),
}


def measure(runs: Runs) -> list[str]:
    tested = []
    unlabelled: dict[Callable, list[bool]] = {scrambled: [], noise: [], near_empty: []}
    kept = []
    for model, X, y in runs:
        answers = model.answers(X)
        tested += zip(answers, y, strict=True)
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
        f"{confidence.mean():.1%}",
        f"{calibration_error(confidence, right):.3f}",
        f"{np.mean([calibration_error(confidence, draw) for draw in draws]):.3f}",
        f"{np.mean([answer.label is None for answer, _ in tested]):.1%}",
        *(f"{np.mean(results):.1%}" for results in (*unlabelled.values(), kept)),
    ]


def main(*names: str) -> None:
    print("Test | n | Accuracy | Confidence | Calibration error | Chance | No label")
    print("... | Scrambled | Noise | Near-empty | Same with strays")
    for name in names or TESTS:
        print(" | ".join([name, *measure(TESTS[name]())]), flush=True)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(TESTS):
        sys.exit(f"{__doc__}\nThe tests are {', '.join(TESTS)}.")
    main(*sys.argv[1:])
