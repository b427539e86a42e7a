"""Files for a bare network, which has no encoder or readout: its input, and its activity.

A spike file is an .npz archive with an array for each input layer, under that layer's name. Each
row is a tick and a neuron number. `simulate -o` and `deploy -o` write the same form.
"""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events import ReadOptions, Recording, load_dataset
from spinnhmax.files import protect, replacing
from spinnhmax.model.frontend import SHORTEST_TAIL
from spinnhmax.network import Activity, Layer, Network, Spikes, Stimulus

MOST_TICKS = 10_000_000
FREE_TICKS = 1000
"""How long a network that takes no spikes runs, unless that is given."""

_Pairs = dict[str, tuple[np.ndarray, np.ndarray]]
"""Ticks and neuron numbers by input layer."""


def given_layers(network: Network) -> list[Layer]:
    """The inputs whose spikes must come from somewhere else."""
    return [layer for layer in network.inputs if layer.poisson is None]


def read_stimuli(
    network: Network,
    data: str | Path | None,
    ticks: int | None = None,
    reading: ReadOptions | None = None,
    limit: int | None = None,
) -> list[Stimulus]:
    """A network's inputs, from a spike file, a folder of them, or recordings.

    Recordings need a single input of the sensor's (height, width, 1 or 2), and each event is a
    spike. A run lasts `ticks`, or else until the last spike has had time to cross the network.
    """
    names = [layer.name for layer in given_layers(network)]
    if not names:
        if data is not None:
            raise InputError(f"This network has no input that could take {data}. Leave it out.")
        return [ticks or FREE_TICKS]
    if data is None:
        raise InputError(f"This network needs the spikes of {', '.join(names)}. Give them as DATA.")
    paths = sorted(Path(data).glob("[!.]*")) if Path(data).is_dir() else [Path(data)]
    if any(_holds(path, names) for path in paths) or len(names) > 1:
        named = [(str(path), _read_spikes(path, names)) for path in paths[:limit]]
    else:
        recordings, _ = load_dataset(data, reading or ReadOptions(), limit)
        named = [(one.name, _events(one, network[names[0]], network.tick_ms)) for one in recordings]
    if not named:
        raise InputError(f"{data} is empty. Give a spike file, or a folder of them.")
    return [_stimulus(network, name, pairs, ticks) for name, pairs in named]


def write_activities(activities: Sequence[Activity], path: Path) -> None:
    """Write spikes as LAYER and any voltages as LAYER/mV. Several runs' names start with 0/, 1/."""
    arrays: dict[str, Any] = {}
    for number, activity in enumerate(activities):
        prefix = f"{number}/" if len(activities) > 1 else ""
        for name, spikes in activity.items():
            arrays[prefix + name] = np.stack([spikes.tick, spikes.neuron], 1)
            if spikes.voltages is not None:
                arrays[f"{prefix}{name}/mV"] = spikes.voltages
    # Not `numpy.savez`, which would take a layer called "file" for its own argument.
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _holds(path: Path, names: list[str]) -> bool:
    """Whether a file is an archive with an array for one of these layers."""
    try:
        with zipfile.ZipFile(path) as archive:
            return any(f"{name}.npy" in archive.namelist() for name in names)
    except (OSError, zipfile.BadZipFile):
        return False


def _read_spikes(path: Path, names: list[str]) -> _Pairs:
    protect(path)
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {name: np.lib.format.read_array(archive.open(f"{name}.npy")) for name in names}
        if any(rows.size and rows.shape[1:] != (2,) for rows in arrays.values()):
            raise ValueError("an array does not have two columns")
    except (OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is not a spike file for this network ({error}). Save one with numpy.savez: "
            f"for each of {', '.join(names)}, an array of that name with rows of tick and neuron."
        ) from None
    return {name: tuple(rows.reshape(-1, 2).T) for name, rows in arrays.items()}


def _events(recording: Recording, layer: Layer, tick_ms: float) -> _Pairs:
    height, width, channels = layer.shape
    size = recording.width, recording.height
    fits = size == (width, height) or (
        not recording.size_known and size[0] <= width and size[1] <= height
    )
    if not fits or channels > 1 + (recording.p is not None):
        raise InputError(
            f"{recording.name} is from a {size[0]} x {size[1]} sensor, and the input {layer.name} "
            f"has the shape {layer.shape}. It takes events only if that is (height, width, 1), or "
            f"(height, width, 2) for events with polarity. Otherwise give a spike file."
        )
    neurons = (recording.y.astype(np.int64) * width + recording.x) * channels
    if channels == 2:
        neurons += recording.p
    return {layer.name: ((recording.t - recording.start_us) // round(1000 * tick_ms), neurons)}


def _stimulus(network: Network, source: str, pairs: _Pairs, ticks: int | None) -> Stimulus:
    try:
        whole = {
            name: Spikes.of(tick, neuron, network[name].size, MOST_TICKS, repeats=True)
            for name, (tick, neuron) in pairs.items()
        }
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if any(len(whole[name]) < len(tick) for name, (tick, _) in pairs.items()):
        raise InputError(f"{source} has spikes outside ticks 0 to {MOST_TICKS:,}. Cut it up.")
    last = max(int(spikes.tick.max(initial=0)) for spikes in whole.values())
    duration = ticks or last + 1 + _tail(network)
    return {
        name: Spikes.of(spikes.tick, spikes.neuron, spikes.size, duration, repeats=True)
        for name, spikes in whole.items()
    }


def _tail(network: Network) -> int:
    """At least the ticks that a spike takes along any path without a loop."""
    delays = (
        max((link.longest_delay for link in network.incoming(name)), default=0)
        for name in network.names
    )
    return max(sum(delays), SHORTEST_TAIL)
