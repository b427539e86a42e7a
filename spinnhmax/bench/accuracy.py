"""HMAX's accuracy, each figure with its interval and the baseline with no network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from spinnhmax.backends.fast import Fast
from spinnhmax.catalogue import load
from spinnhmax.events import (
    ALPHABET,
    DISTURBANCES,
    REPORT_STIMULI,
    disturb,
    load_dataset,
    object_dataset,
    rescale,
    shift,
)
from spinnhmax.hmax import c1
from spinnhmax.hmax.estimator import HMAX
from spinnhmax.hmax.pooling import Pool
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.planner import plan_network
from spinnhmax.model.evaluation import interval

MODELS = "nmnist-spin2", "nmnist-spin4"
_SEED = 2027
_MOST_PLANNED, _MOST_DISTURBED, _MOST_DRAWN, _MOST_TRAINED = 100, 500, 1000, 5000
"""Recordings: for cores and C1's error; for each disturbance; of drawings; for each variant."""


@dataclass(frozen=True)
class Score:
    """`at` is the place on a curve, for the rows that make one."""

    model: str
    test: str
    n: int
    accuracy: float
    interval: tuple[float, float]
    baseline_accuracy: float
    at: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


def _score(name: str, test: str, runs: Sequence[tuple[Any, Any, Any]], **more: Any) -> Score:
    """Pool the results of several (model, X, y)."""
    n = sum(len(y) for _, _, y in runs)
    right = sum(model.score(X, y) * len(y) for model, X, y in runs) / n
    baseline = sum(model.baseline_score(X, y) * len(y) for model, X, y in runs) / n
    return Score(name, test, n, right, interval(right, n), baseline, **more)


@cache
def _digits(data: Path, split: str, *limits: int | None) -> tuple[np.ndarray, np.ndarray]:
    limit = min(filter(None, limits), default=None)
    return load_dataset(data / "nmnist" / split, limit=limit, require_labels=True)


def _costs(model: Any, recordings: Sequence[Any]) -> dict[str, Any]:
    """Neurons, estimated cores in real time, and C1's error against the true max of S1."""
    recogniser, host = model.recogniser_, model.recogniser_.frontend.host
    sample = list(recogniser.simulate(recordings))
    front = host.network if host else recogniser.network.between("input", "s1")
    inputs = [recogniser.frontend.encode(recording) for recording in recordings]
    members = Pool(model.c1_size, model.c1_stride, len(model.s1_scales)).members(front["s1"].shape)
    true = np.array(
        [run["s1"].counts()[0][members].max(1) for run in Fast().run(front, inputs, ["s1"])]
    )
    counts = np.array([activity["c1"].counts()[0] for activity in sample], float)
    if model.c1_circuit == "counter":  # it promises only to be proportional to the max
        counts *= (counts * true).sum() / (counts**2).sum()
    layers = [layer for layer in recogniser.network.layers if layer.name.startswith("c1")]
    wall_ms = recogniser.frontend.encoder.tick_us / 1000
    plan = plan_network(recogniser.network, load_board("spin4"), sample, wall_ms=wall_ms)
    return {
        "neurons": recogniser.network.size,
        "cores": plan.cores,
        "c1_neurons": sum(layer.size for layer in layers),
        "c1_error": c1.max_error([(counts, true)]),
        "host": host is not None,
    }


def digits(data: Path, limit: int | None) -> Iterator[Score]:
    X, y = _digits(data, "test", limit)
    moves = np.random.default_rng(_SEED).integers(-4, 5, (len(X), 2)).tolist()
    for name in MODELS:
        model = load(name)
        costs = _costs(model, list(_digits(data, "test", limit, _MOST_PLANNED)[0]))
        yield _score(name, "nmnist/test", [(model, X, y)], details=costs)
        moved = [shift(x, *move) for x, move in zip(X, moves, strict=True)]
        yield _score(name, "nmnist/test, shifted up to 4 px", [(model, moved, y)])
        yield _score(name, "nmnist-raw", [(model, *load_dataset(data / "nmnist-raw", limit=limit))])


def disturbed(data: Path, limit: int | None) -> Iterator[Score]:
    """A sample of the test set: as it is, and under each of the standard disturbances."""
    X, y = _digits(data, "test", limit, _MOST_DISTURBED)
    for name in MODELS:
        model = load(name)
        yield _score(name, "undisturbed", [(model, X, y)])
        for test in DISTURBANCES:
            yield _score(name, test, [(model, disturb(X, test), y)])


def poker(data: Path, limit: int | None) -> Iterator[Score]:
    X, y = load_dataset(data / "poker", limit=limit)
    runs = [
        (HMAX.from_recipe("hmax-spin2", calibrate=False).fit(X[train], y[train]), X[test], y[test])
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    ]
    yield _score("hmax-spin2", "poker, 5-fold", runs)


def drawings(limit: int | None) -> Iterator[Score]:
    for recipe, test, names in (
        ("hmax-classic", "the report's three stimuli (synthetic)", REPORT_STIMULI),
        ("hmax-spin2", "the alphabet (synthetic)", ALPHABET),
    ):
        model = HMAX.from_recipe(recipe, calibrate=False).fit(*object_dataset(names, 60))
        each = max(1, min(limit or _MOST_DRAWN, _MOST_DRAWN) // len(names))
        yield _score(recipe, test, [(model, *object_dataset(names, each, random_state=_SEED))])


def tolerance(data: Path, limit: int | None) -> Iterator[Score]:
    """Curves against shift, size and time, on a sample of the test set."""
    X, y = _digits(data, "test", limit, _MOST_DISTURBED)
    turns = np.random.default_rng(_SEED).random(len(X)) * 2 * np.pi

    def moved(pixels: float) -> list[Any]:
        steps = np.rint(pixels * np.stack([np.cos(turns), np.sin(turns)], 1)).astype(int).tolist()
        return [shift(x, *step) for x, step in zip(X, steps, strict=True)]

    def cut_short(ms: float) -> list[Any]:
        """Silent from then on, so that the readout's time bins stay where they were."""
        return [
            replace(x.select(x.t < x.start_us + 1000 * ms), span_us=(x.start_us, x.end_us + 1))
            for x in X
        ]

    for name in MODELS:
        model = load(name)
        for test, change, places in (
            ("shift, pixels", moved, (0, 2, 4, 6, 8)),
            ("scale", lambda s: [rescale(x, s) for x in X], (0.6, 0.8, 1, 1.2, 1.4)),
            ("ms from the first event", cut_short, (25, 50, 100, 200, 320)),
        ):
            for at in places:
                yield _score(name, test, [(model, change(at), y)], at=at)


def _variants(data: Path, limit: int | None, test: str, changes: dict[str, Any]) -> Iterator[Score]:
    """digits-spin2 with some keys changed, trained on 5,000 recordings and no shifted copies."""
    train, (X, y) = _digits(data, "train", limit, _MOST_TRAINED), _digits(data, "test", limit)
    for name, keys in changes.items():
        plain = HMAX.from_recipe("digits-spin2", copies=0, unbroken=False, calibrate=False)
        model = plain.set_params(**keys).fit(*train)
        costs = _costs(model, list(_digits(data, "test", limit, _MOST_PLANNED)[0]))
        yield _score(name, test, [(model, X, y)], details=costs)


def circuits(data: Path, limit: int | None) -> Iterator[Score]:
    changes: dict[str, Any] = {f"nef, {n} stages": {"c1_stages": n} for n in range(4)}
    changes |= {circuit: {"c1_circuit": circuit} for circuit in ("wta", "counter", "exact")}
    return _variants(data, limit, "C1 circuit", changes)


def prototypes(data: Path, limit: int | None) -> Iterator[Score]:
    changes: dict[str, Any] = {f"{n} refined": {"s2_prototypes": n} for n in (4, 12, 32, 96)}
    changes |= {f"96 {how}": {"s2_learning": how} for how in ("clustered", "sampled")}
    return _variants(data, limit, "S2 prototypes", changes)
