"""A folder that runs a network on some inputs with only PyNN and NumPy."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spinnhmax.backends.rooms import by_room
from spinnhmax.backends.spinnaker import plan_for, toolchain
from spinnhmax.backends.spinnaker.connection import check_recorded, on_host
from spinnhmax.backends.spinnaker.faults import check_counted
from spinnhmax.errors import InputError
from spinnhmax.events import Recording
from spinnhmax.export import fingerprints
from spinnhmax.files import replacing
from spinnhmax.lowering import runtime
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.lowering.runtime.internals.names import RELEASE
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.plan import Plan
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Network, Stimulus
from spinnhmax.progress import track
from spinnhmax.sequences import Spool

FORMAT = 3
_MACHINE = "enable_advanced_monitor_support", "enable_reinjection", "max_sdram_allowed_per_chip"
"""What the plan relies on. Where the board is, the user's or the service's configuration says."""

_README = """\
A spiking network and {count} recordings as its input spikes, exported by spinnhmax.

    python run.py spiNNaker     needs sPyNNaker {release}, set up for a board
    python run.py nest          needs PyNN 0.13 and NEST 3.10

It takes {cores} cores, and a tick lasts {clock_ms:g} ms; `--slowdown N` changes that.

For the EBRAINS service, submit the URL of a zip archive or Git repository with run.py at its root.
A folder will not do, as the service's client uploads only its .py files. Use the usual command,
`run.py {{system}}`, and the hardware configuration {{"spynnaker_version": "{release}"}}.

A run writes results-spinnaker.npz or results-nest.npz. Read either back with

    spinnhmax evaluate MODEL DATA --results FILE

or, for a bare network, with `spinnhmax.export.results.Results`. Both check the board's counters,
and refuse a run that lost spikes.
"""


class _Load(NamedTuple):
    network: Network
    plan: Plan
    blueprint: Blueprint
    inputs: Sequence[Stimulus]


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything, and an archive that exists."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use, and may hold results. Choose another name.")


def export(
    recogniser: Recogniser,
    recordings: Iterable[Recording],
    folder: str | Path,
    board: Board,
    plan: Plan | None = None,
) -> Plan:
    """Export a model's network, with these recordings as its input and what its readout needs.

    The recordings may stream past: each is encoded once, and its spikes wait in a temporary file.
    """
    samples = (sample for recording in recordings for sample in recogniser.samples([recording]))
    return export_network(
        recogniser.network,
        Spool(map(recogniser.frontend, samples)),
        folder,
        board,
        record=recogniser.readout.layers,
        plan=plan,
        wall_ms=recogniser.frontend.encoder.tick_us / 1000,
    )


def export_network(
    network: Network,
    inputs: Sequence[Stimulus],
    folder: str | Path,
    board: Board,
    record: Sequence[str],
    voltages: Sequence[str] = (),
    plan: Plan | None = None,
    wall_ms: float | None = None,
) -> Plan:
    """Write a folder, or a .zip archive of one, whole or not at all. Returns the plan.

    `inputs`, `record` and `voltages` are those of `Backend.run`, and `wall_ms` is the planner's.
    """
    check_folder(folder := Path(folder).resolve())
    check_recorded(network, record, voltages)
    settings = toolchain.settings(board)
    job: dict[str, Any] = {
        "format": FORMAT,
        "network": fingerprints.of_network(network),
        "record": list(record),
        "voltages": list(voltages),
        "spynnaker": {name: settings[name] for name in ("Buffers", "Reports")}
        | {"Machine": {name: settings["Machine"][name] for name in _MACHINE}},
    }
    # A recording that needs coarser weights than the others has a load of its own.
    loads = []
    for roomy, own, _ in reversed(by_room(network, inputs)):
        chosen = plan or plan_for(
            roomy, board, own, convolution_cores=False, voltages=voltages, wall_ms=wall_ms
        )
        chosen.check_room(board)
        check_counted(blueprint := lower(roomy, chosen))
        loads.append(_Load(roomy, chosen, blueprint, own))
    plan = loads[0].plan
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        (draft := Path(scratch, "folder")).mkdir()
        job["loads"] = [
            _write_load(load, draft, suffix=f"-{number}" if number else "")
            for number, load in enumerate(loads)
        ]
        (draft / "job.json").write_text(json.dumps(job), "utf-8")
        _copy_code(draft)
        readme = _README.format(
            count=len(inputs),
            release=RELEASE,
            cores=plan.cores,
            clock_ms=plan.slowdown * network.tick_ms,
        )
        (draft / "README.txt").write_text(readme, "utf-8")
        _put_in_place(draft, folder)
    return plan


def _write_load(load: _Load, draft: Path, suffix: str) -> dict[str, Any]:
    """Save a blueprint and the spikes of the host's layers, and describe them for `run.py`."""
    network, plan, blueprint, inputs = load
    names, listed = {"blueprint": f"blueprint{suffix}.npz", "inputs": f"inputs{suffix}.npz"}, []
    blueprint.save(draft / names["blueprint"])
    path = draft / names["inputs"]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, stimulus in enumerate(track(inputs, "Writing", len(inputs))):
            listed.append((fingerprints.of_stimulus(network, stimulus), network.duration(stimulus)))
            for name, spikes in on_host(network, plan, stimulus).items():
                with archive.open(f"{number} {name}.npy", "w") as member:
                    np.save(member, np.stack([spikes.tick, spikes.neuron]))
    return names | {"recordings": listed}


def _copy_code(draft: Path) -> None:
    """Copy the sources alone, and not their modes: an installation may be read-only."""
    shutil.copyfile(Path(__file__).with_name("run.py"), draft / "run.py")
    package = Path(runtime.__file__).parent
    for source in package.rglob("*.py"):
        copy = draft / source.relative_to(package.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)


def _put_in_place(draft: Path, target: Path) -> None:
    if target.exists():
        for path in draft.iterdir():
            path.replace(target / path.name)
    elif target.suffix.lower() == ".zip":
        with replacing(target) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(draft.rglob("*")):
                archive.write(path, path.relative_to(draft))
    else:
        draft.replace(target)
