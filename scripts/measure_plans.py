"""Plan the recipes, and a full chip, for the 4-chip board, and run the plans on the emulator.

    python scripts/measure_plans.py [CASE ...]

A recipe is trained on a small synthetic set, planned on a dozen or two of its recordings, and then
judged as `spinnhmax map --verify` judges it. `hmax-classic` gets the 63 cores that monitor cores
leave. `chip` is one layer of instant synapses with a 5 x 5 kernel, packed for size. It takes
some minutes to load, since every core has a row for each of 29,000 inputs.

The exit status is 1 if a run loses or changes a spike.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spinnhmax.catalogue import from_recipe
from spinnhmax.events import REPORT_STIMULI, gesture_dataset, object_dataset
from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.network import Convolution, Layer, Network, Neuron, Spikes
from spinnhmax.verdict.fit import check_fit, judge
from spinnhmax.verdict.verdict import Verdict

SPIN2 = load_board("spin2")
Verdicts = Iterator[tuple[str, Verdict]]


def chip() -> Verdicts:
    """Each layer fills 34 cores, and so at least one whole chip."""
    rng, ticks = np.random.default_rng(0), 40
    for name, least_weight, rows in ("both signs", -0.3, 427), ("no inhibition", 0.01, 444):
        shape, kernel = (rows, 68, 1), rng.uniform(least_weight, 0.6, (5, 5, 1, 1))
        layers = Layer("input", shape), Layer("cells", shape, Neuron(tau_m=20))
        network = Network(layers, (Convolution("input", "cells", kernel, padding=2),))
        size = network.input.size
        spikes = Spikes.of(*np.nonzero(rng.random((ticks, size)) < 0.002), size, ticks)
        yield name, judge(network, SPIN2, [spikes], verify=True, pack="size")


def trained(recipe: str, X: Sequence[Any], y: np.ndarray, sampled: int, board: Board) -> Verdicts:
    model = from_recipe(recipe, calibrate=False, n_jobs=1).fit(X, y).recogniser_
    sample = list(model.simulate(model.pieces(X[-sampled:])))
    wall_ms = model.frontend.encoder.tick_us / 1000
    yield recipe, check_fit(model.network, board, sample, wall_ms=wall_ms).verdict(verify=True)


def classic() -> Verdicts:
    X, y = object_dataset(REPORT_STIMULI, per_class=4)
    return trained("hmax-classic", X, y, sampled=12, board=replace(SPIN2, monitors=True))


def gesture(recipe: str, sampled: int) -> Verdicts:
    X, y = gesture_dataset(people=2)
    return trained(recipe, X, y, sampled, SPIN2)


CASES = {
    "chip": chip,
    "hmax-classic": classic,
    "gesture": lambda: gesture("gesture", sampled=22),
    "gesture-e1": lambda: gesture("gesture-e1", sampled=11),
}


def describe(verdict: Verdict) -> str:
    if not verdict.verified:
        return f"does not fit: {verdict.refusal}"
    fullest = max(chip.neurons for chip in verdict.by_chip)
    clock_ms = verdict.clock_ms or verdict.wall_ms
    return (
        f"{verdict.neurons:,} neurons on {verdict.cores} cores, {fullest:,} on the fullest chip; "
        f"a tick takes {clock_ms:g} ms of the sensor's {verdict.wall_ms:g}; "
        f"{verdict.verified.describe(clock_ms)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    all_ok = True
    for case in parser.parse_args().cases or CASES:
        for name, verdict in CASES[case]():
            print(f"{name}: {describe(verdict)}", flush=True)
            all_ok &= verdict.ok
    sys.exit(not all_ok)


if __name__ == "__main__":
    main()
