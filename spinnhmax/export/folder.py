"""A folder that runs a model with only PyNN and NumPy, and the results that come back from it."""

import dataclasses
import hashlib
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spinnhmax.backends import Backend
from spinnhmax.backends.spinnaker import plan_for, toolchain
from spinnhmax.backends.spinnaker.faults import count_faults
from spinnhmax.errors import FitError, InputError
from spinnhmax.events import Recording
from spinnhmax.lowering import runtime
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime.internals.provenance import Counters
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.plan import Plan
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Activity, Network, Spikes
from spinnhmax.progress import track

FORMAT = 1
_MACHINE = "enable_advanced_monitor_support", "enable_reinjection", "max_sdram_allowed_per_chip"
"""What the plan relies on. Where the board is, the user's or the service's configuration says."""

_README = """\
A spiking network and {count} recordings as its input spikes, exported by spinnhmax.

    python run.py spiNNaker     needs sPyNNaker 7.4.1, set up for a board
    python run.py nest          needs PyNN 0.13 and NEST 3.10

It takes {cores} cores, and a tick lasts {slowdown} ms; `--slowdown N` changes that.
For the EBRAINS service, submit this folder with the usual command, `run.py {{system}}`.

A run writes results-spinnaker.npz or results-nest.npz. Read either back with

    spinnhmax evaluate MODEL DATA --results FILE

which also checks the board's counters, and refuses a run that lost spikes.
"""


def check_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use, and may hold results. Name a new or empty folder.")


def export(
    recogniser: Recogniser,
    recordings: Sequence[Recording],
    folder: str | Path,
    board: Board,
    plan: Plan | None = None,
) -> Plan:
    """Write the folder, whole or not at all. The plan is made for these recordings on `board`."""
    check_folder(folder := Path(folder).resolve())
    network = recogniser.network
    inputs = recogniser.inputs(recogniser.pieces(recordings))
    plan = plan or plan_for(network, board, inputs, convolution_cores=False)
    plan.check_room(board)
    settings = toolchain.settings(board)
    job: dict[str, Any] = {
        "format": FORMAT,
        "network": digest(network),
        "source": network.input.name,
        "record": recogniser.readout.layers,
        "inputs": [],
        "spynnaker": {name: settings[name] for name in ("Buffers", "Reports")}
        | {"Machine": {name: settings["Machine"][name] for name in _MACHINE}},
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        (draft := Path(scratch, "folder")).mkdir()
        with zipfile.ZipFile(draft / "inputs.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as z:
            for number, spikes in enumerate(track(inputs, "Encoding", len(inputs))):
                job["inputs"].append((digest(spikes), spikes.duration))
                with z.open(f"{number}.npy", "w") as member:
                    np.save(member, np.stack([spikes.tick, spikes.neuron]))
        (draft / "job.json").write_text(json.dumps(job), "utf-8")
        lower(network, plan).save(draft / "blueprint.npz")
        _copy_runtime(draft / "runtime")
        shutil.copyfile(Path(__file__).with_name("run.py"), draft / "run.py")
        facts = {"count": len(inputs), "cores": plan.cores, "slowdown": plan.slowdown}
        (draft / "README.txt").write_text(_README.format(**facts), "utf-8")
        if folder.exists():
            for path in draft.iterdir():
                path.replace(folder / path.name)
        else:
            draft.replace(folder)
    return plan


def _copy_runtime(target: Path) -> None:
    """Copy the sources alone, and not their modes: an installation may be read-only."""
    package = Path(runtime.__file__).parent
    for source in package.rglob("*.py"):
        copy = target / source.relative_to(package)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)


def digest(value: Network | Spikes) -> str:
    """A fingerprint, by which results are matched to a model and to recordings."""

    def described(part: Any) -> Any:
        if dataclasses.is_dataclass(part):
            return [getattr(part, field.name) for field in dataclasses.fields(part)]
        if isinstance(part, np.generic):
            return part.item()
        return part.shape, hashlib.sha256(part.astype("<f8").tobytes()).hexdigest()

    return hashlib.sha256(json.dumps(value, default=described).encode()).hexdigest()[:32]


class Results(Backend):
    """Gives the spikes of an exported run. `path` is its results file, or a folder with one."""

    def __init__(self, path: str | Path) -> None:
        found = sorted(Path(path).glob("results-*.npz")) if Path(path).is_dir() else [Path(path)]
        if not (found and found[0].is_file()):
            raise InputError(f"{path} holds no results. Run `python run.py SIMULATOR` there first.")
        if len(found) > 1:
            raise InputError(f"{path} holds {' and '.join(p.name for p in found)}; name one.")
        self.path = found[0]
        try:
            with zipfile.ZipFile(self.path) as archive:
                self.spikes = {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                }
            summary = json.loads(str(self.spikes.pop("summary")))
            self.simulator, self.network = summary["simulator"], summary["network"]
            self.places = {name: number for number, name in enumerate(summary["inputs"])}
            faults = _faults(summary) if self.simulator != "nest" else []
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as e:
            raise InputError(
                f"{self.path} is damaged, or is not what run.py wrote ({e}). Copy it again."
            ) from None
        if faults:
            raise FitError(
                f"{self.path} is from a run in which the board reported {'; '.join(faults)}, so "
                f"its spikes are void. Run again with --slowdown {2 * summary['slowdown']}, or "
                f"export for a larger board."
            )

    def run(
        self, network: Network, inputs: Sequence[Spikes], record: Sequence[str]
    ) -> Iterator[Activity]:
        if digest(network) != self.network:
            raise InputError(f"{self.path} is from another model. Give the one that was exported.")
        for spikes in inputs:
            number = self.places.get(digest(spikes))
            if any(f"{number} {name}" not in self.spikes for name in record):
                raise InputError(
                    f"{self.path} has the spikes of {len(self.places):,} recordings, and not all "
                    f"that are asked for. Give the DATA, --limit and reading options of the "
                    f"export; if the run was cut short, run it again."
                )
            activity = {}
            for name in record:
                ticks, neurons = self.spikes[f"{number} {name}"]
                activity[name] = Spikes.of(ticks, neurons, network[name].size, spikes.duration)
            yield activity


def _faults(summary: dict[str, Any]) -> list[str]:
    layers = summary["layers"]
    owners = {
        (x, y, p): layers[label] for x, y, p, label in summary["placements"] if label in layers
    }
    counters = Counters.of_rows(summary["cores"], summary["routers"])
    if not (owners and counters.cores and counters.routers):
        return ["no counters, as a virtual board does"]
    return [str(fault) for fault in count_faults(counters, owners, summary["reinjected"])]
