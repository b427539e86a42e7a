"""Runs this folder's network on its recordings, and saves the spikes that the readout needs.

    python run.py spiNNaker
    python run.py nest

It needs only NumPy and PyNN, with that simulator. `spinnhmax evaluate --results` reads the results.
"""

import argparse
import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from runtime import board_player, nest_player
from runtime.blueprint import Blueprint
from runtime.internals import names, provenance, routers, simulator
from runtime.player import Recorded

HERE = Path(__file__).resolve().parent
SIMULATORS = {"nest": "nest", "spinnaker": "spiNNaker"}


class Run:
    """Plays the job's loads one after another, and collects the results."""

    def __init__(self, job: dict[str, Any], name: str, slowdown: float | None) -> None:
        self.job, self.slowdown, self.on_board = job, slowdown, name == "spinnaker"
        self.sim = import_module(f"pyNN.{SIMULATORS[name]}")
        self.arrays: dict[str, Any] = {}
        self.summary: dict[str, Any] = {
            "format": job["format"],
            "simulator": name,
            "network": job["network"],
            "slowdown": 0,
            "reinjected": job["spynnaker"]["Machine"]["enable_reinjection"] == "True",
            "inputs": [],
            "loads": [],
        }

    def play(self, load: dict[str, Any]) -> None:
        """Build one blueprint, and play its recordings."""
        blueprint = Blueprint.load(HERE / load["blueprint"])
        blueprint = replace(blueprint, slowdown=self.slowdown or blueprint.slowdown)
        self.summary["slowdown"] = max(self.summary["slowdown"], blueprint.slowdown)
        player = self._player(blueprint)
        digests, durations = zip(*load["recordings"], strict=True)
        with np.load(HERE / load["inputs"]) as inputs:

            def given(number: int) -> dict[str, Any]:
                layers = {part.layer for part, _ in player.sources}
                return {layer: tuple(inputs[f"{number} {layer}"]) for layer in layers}

            for number in range(len(digests) if self.on_board else 0):
                player.reserve(durations[number], given(number))
            earlier = list(self.summary["loads"])
            for batch in board_player.batches(range(len(digests)), durations.__getitem__):
                played = player.play([(durations[number], given(number)) for number in batch])
                if self.on_board:
                    self.summary["loads"] = [*earlier, counters(player)]
                for number, recorded in zip(batch, played, strict=True):
                    self._keep(digests[number], recorded)
        routers.restore()
        self.sim.end()

    def _player(self, blueprint: Blueprint) -> Any:
        builder = import_module("runtime.board" if self.on_board else "runtime.nest")
        builder.setup(self.sim, blueprint)
        if self.on_board:  # set here, since a service puts its own spynnaker.cfg into the folder
            simulator.configure(self.job["spynnaker"])
        player = board_player.Player if self.on_board else nest_player.Player
        return player(self.sim, blueprint, self.job["record"], self.job["voltages"])

    def _keep(self, digest: str, recorded: Recorded) -> None:
        number = len(self.summary["inputs"])
        for layer, pair in recorded.spikes.items():
            self.arrays[f"{number} {layer}"] = np.stack(pair)
        for layer, values in recorded.voltages.items():
            self.arrays[f"{number}/mV {layer}"] = values
        self.summary["inputs"].append(digest)
        count = sum(len(load["recordings"]) for load in self.job["loads"])
        print(f"Played {number + 1} of {count}", flush=True)


def counters(player: board_player.Player) -> dict[str, Any]:
    """What the board has counted since the load, and whose the cores are."""
    cores, chips = player.counters().rows()
    return {
        "layers": player.blueprint.labels,
        "placements": [(*core.place, core.label) for core in provenance.placed_cores()],
        "cores": cores,
        "routers": chips,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("simulator", type=str.lower, choices=SIMULATORS)
    parser.add_argument("--slowdown", type=float, help="how many times slower SpiNNaker's clock is")
    options = parser.parse_args()
    if options.slowdown is not None and not 0 < options.slowdown <= 1e4:
        parser.error("--slowdown must lie above 0, and be at most 10000")
    if options.simulator == "spinnaker" and simulator.release() != names.RELEASE:
        parser.error(f"this needs sPyNNaker {names.RELEASE}, and finds {simulator.release()}")
    job = json.loads((HERE / "job.json").read_text("utf-8"))
    run = Run(job, options.simulator, options.slowdown)
    try:
        for load in job["loads"]:
            run.play(load)
    finally:
        if run.summary["inputs"]:  # a run that is cut short keeps what it has
            path = HERE / f"results-{options.simulator}.npz"
            np.savez_compressed(path, summary=np.array(json.dumps(run.summary)), **run.arrays)
            print(f"Wrote {path}")


if __name__ == "__main__":
    main()
