"""The time and memory of every command and Python entry point, on a small and a large input."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import spinnhmax
from spinnhmax.bench import ordinary
from spinnhmax.bench.speed import Timing, best_of
from spinnhmax.errors import BackendError
from spinnhmax.events import ALPHABET, concatenate, object_dataset, write
from spinnhmax.events.writing import write_by_class
from spinnhmax.mapping.boards import load_board
from spinnhmax.parallel.sandbox import Sandbox

MODEL = "nmnist-spin2"
_WINDOW_MS = 320
"""A little longer than an N-MNIST recording."""

# A child counts its parent's memory as its own, so a small process stands between the two.
_MEASURE = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""

_IDLE_SCRIPT = """import pyNN.spiNNaker as sim
sim.setup(timestep=1.0)
source = sim.Population(10, sim.SpikeSourceArray(spike_times=list(range(0, 100_000, 1000))))
cells = sim.Population(100, sim.IF_curr_exp())
sim.Projection(source, cells, sim.AllToAllConnector(), sim.StaticSynapse(weight=0.6))
cells.record("spikes")
sim.run(100_000)
cells.get_data("spikes")
sim.end()"""


def synthetic(folder: Path) -> Path:
    """Stand-ins of N-MNIST's layout and sensor, for timing where the real set is not at hand."""
    for seed, (split, each) in enumerate((("train", 200), ("test", 100))):
        X, y = object_dataset(ALPHABET, each, size=34, random_state=seed)
        digits = [str(ALPHABET.index(label)) for label in y]
        write_by_class(folder / "nmnist" / split, X, digits, "bin")
    return folder


def _end_to_end(data: Path, count: int, folder: Path) -> Path:
    """One long file of that many recordings, a window each. For timing only: all are of class 0."""
    recordings, _ = spinnhmax.load_dataset(data, limit=count)
    parts = [
        replace(recording, t=recording.t - recording.t[0] + number * _WINDOW_MS * 1000)
        for number, recording in enumerate(recordings)
    ]
    (folder / "0").mkdir(parents=True)
    write(path := folder / "0" / "long.npy", concatenate(parts))
    return path


def _process(label: str, *arguments: object, repeats: int = 1) -> Timing:
    command = [sys.executable, "-m", "spinnhmax", *map(str, arguments)]
    measured = command if os.name == "nt" else [sys.executable, "-S", "-c", _MEASURE, *command]
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(measured, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode:
            raise BackendError(f"spinnhmax {label} failed: {done.stderr.strip()}")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    memory = "" if os.name == "nt" else f"{int(done.stdout) / unit:,.0f} MB"
    return Timing(label, min(times), note=memory)


def commands(data: Path, scratch: Path) -> Iterator[Timing]:
    """Whole processes. The first that needs a kernel is repeated, so compiling does not count."""
    train, test = data / "nmnist" / "train", data / "nmnist" / "test"
    files, trained = sorted(test.glob("*/*")), len(list(train.glob("*/*")))
    yield _process("--help", "--help", repeats=3)
    yield _process("info", "info", files[0], repeats=3)
    for count in 1, 500:
        yield _process(f"predict, {count}", "predict", MODEL, *files[:count], repeats=3)
    yield _process("simulate", "simulate", MODEL, files[0], repeats=2)
    for model, board, repeats in (MODEL, "spin2", 2), ("nmnist-spin4", "spin4", 1):
        where = "--board", board, "--sample", test
        yield _process(f"map {model}", "map", model, *where, repeats=repeats)
    for count, repeats in (len(files) // 10, 2), (len(files), 1):
        some = MODEL, test, "--limit", count
        yield _process(f"evaluate, {count:,}", "evaluate", *some, repeats=repeats)
        yield _process(f"export, {count:,}", "export", *some, "-o", scratch / f"export{count}")
        page = scratch / "report.html"
        yield _process(f"report, {count:,}", "report", *some, "-o", page, repeats=repeats)
        long = _end_to_end(test, count, folder := scratch / f"long{count}")
        windowed = MODEL, folder, "--window-ms", _WINDOW_MS
        yield _process(f"evaluate --window-ms, {count:,} in one file", "evaluate", *windowed)
        yield _process(f"predict, {count:,} in one file", "predict", MODEL, long)
    for count, repeats in (trained // 10, 2), (trained, 1):
        line = "train", "hmax-spin2", train, "-o", scratch / "model.npz", "--limit", count
        yield _process(f"train hmax-spin2, {count:,}", *line, repeats=repeats)
    yield _process("live, one replay", "live", MODEL, files[0], repeats=2)
    for count, repeats in (1, 2), (10, 1):
        few = MODEL, test, "--limit", count
        yield _process(f"compare fast,nest, {count}", "compare", *few, "--backends", "fast,nest")
        yield _process(f"deploy --emulate, {count}", "deploy", *few, "--emulate", repeats=repeats)
    (script := scratch / "idle.py").write_text(_IDLE_SCRIPT)
    yield _process("emulate, a nearly idle script of 100 s", "emulate", script, "--board", "spin2")


def mapping() -> Iterator[Timing]:
    """The whole command, against only the process that places and routes the ordinary script."""
    network = spinnhmax.HMAX.from_recipe("hmax-classic").outline()

    def script() -> None:
        with Sandbox("pyNN.spiNNaker") as sandbox:
            sandbox.call(ordinary.on_virtual_board, network, load_board("spin4"))

    ours = _process("map hmax-classic", "map", "hmax-classic", "--board", "spin4", repeats=2)
    yield replace(ours, against="ordinary PyNN", against_seconds=best_of(2, script))
    for recipe in "gesture-e1", "gesture-e4":
        yield _process(f"map {recipe}", "map", recipe, "--board", "spin4")


def python(data: Path) -> Iterator[Timing]:
    """Calls within one process."""
    test = data / "nmnist" / "test"
    yield Timing("load", best_of(3, spinnhmax.load, MODEL))
    model, (X, y) = spinnhmax.load(MODEL), spinnhmax.load_dataset(test)
    model.predict(X[:1])
    for count in len(X) // 10, len(X):
        some = slice(None, None, len(X) // count)
        yield Timing(
            f"load_dataset, {count:,}", best_of(1, spinnhmax.load_dataset, test, None, count)
        )
        yield Timing(f"predict, {count:,}", best_of(1, model.predict, X[some]))
        untrained = spinnhmax.HMAX.from_recipe("hmax-spin2")
        yield Timing(f"fit hmax-spin2, {count:,}", best_of(1, untrained.fit, X[some], y[some]))
