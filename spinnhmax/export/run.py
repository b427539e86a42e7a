"""Runs this folder's network on its recordings, and saves the spikes that the readout needs.

    python run.py spiNNaker
    python run.py nest

It needs only NumPy and PyNN, with that simulator. `spinnhmax evaluate --results` reads the results.
"""

import argparse
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from runtime.blueprint import Blueprint

HERE = Path(__file__).resolve().parent
SIMULATORS = {"nest": "nest", "spinnaker": "spiNNaker"}


def read_counters(largest: dict[str, dict[tuple, int]]) -> None:
    """Keep the largest value so far of each of the board's counters."""
    from spinn_front_end_common.utilities.base_database import BaseDatabase

    queries = {
        "cores": "SELECT x, y, p, description, the_value FROM core_provenance_view",
        "routers": "SELECT x, y, description, the_value FROM router_provenance",
    }
    with closing(sqlite3.connect(BaseDatabase.default_database_file())) as database:
        for kind, query in queries.items():
            for *key, value in database.execute(query):
                if isinstance(value, int):
                    largest[kind][tuple(key)] = max(value, largest[kind].get(tuple(key), 0))


def placements() -> list[tuple[int, int, int, str]]:
    from pacman.data import PacmanDataView

    found = PacmanDataView.iterate_placemements()
    return [(at.x, at.y, at.p, getattr(at.vertex.app_vertex, "label", "")) for at in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("simulator", type=str.lower, choices=SIMULATORS)
    parser.add_argument("--slowdown", type=int, help="wall-clock ms for a tick on SpiNNaker")
    options = parser.parse_args()
    job = json.loads((HERE / "job.json").read_text("utf-8"))
    blueprint = Blueprint.load(HERE / "blueprint.npz")
    blueprint = replace(blueprint, slowdown=options.slowdown or blueprint.slowdown)
    on_board = options.simulator == "spinnaker"
    builder = import_module("runtime.board" if on_board else "runtime.nest")

    sim = import_module(f"pyNN.{SIMULATORS[options.simulator]}")
    builder.setup(sim, blueprint)
    if on_board:
        from spinn_utilities.config_holder import set_config

        # Set here, since a service puts its own spynnaker.cfg into the folder.
        for section, settings in job["spynnaker"].items():
            for name, value in settings.items():
                set_config(section, name, value)
    circuit = builder.Player(sim, blueprint, job["record"])
    spikes: dict[str, Any] = {}
    counters: dict[str, dict[tuple, int]] = {"cores": {}, "routers": {}}
    summary = {"format": job["format"], "simulator": options.simulator, "network": job["network"]}
    summary |= {"slowdown": blueprint.slowdown, "inputs": []}
    try:
        with np.load(HERE / "inputs.npz") as inputs:
            for number, (digest, duration) in enumerate(job["inputs"]):
                [found] = circuit.play([(duration, {job["source"]: inputs[str(number)]})])
                if on_board:
                    read_counters(counters)
                    summary["placements"] = placements()
                spikes |= {f"{number} {layer}": np.stack(pair) for layer, pair in found.items()}
                summary["inputs"].append(digest)
                print(f"Played {number + 1} of {len(job['inputs'])}", flush=True)
    finally:
        if summary["inputs"]:  # a run that is cut short keeps what it has
            summary["layers"] = {part.label: part.layer for part in blueprint.populations}
            for kind, values in counters.items():
                summary[kind] = [(*key, value) for key, value in values.items()]
            summary["reinjected"] = job["spynnaker"]["Machine"]["enable_reinjection"] == "True"
            path = HERE / f"results-{options.simulator}.npz"
            np.savez_compressed(path, summary=np.array(json.dumps(summary)), **spikes)
            print(f"Wrote {path}")
    sim.end()


if __name__ == "__main__":
    main()
