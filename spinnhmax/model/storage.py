"""The model file: a NumPy archive of arrays, and a JSON description that refers to them.

It holds a `Recogniser`, or a bare `Network`. Every stored class checks itself when it is built.
"""

import dataclasses
import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import spinnhmax.network
from spinnhmax.errors import InputError
from spinnhmax.events.how_read import HowRead
from spinnhmax.files import locate, replacing
from spinnhmax.model.baseline import Baseline, EventCounts, ViewCounts
from spinnhmax.model.confidence import Confidence
from spinnhmax.model.encoder import Encoder
from spinnhmax.model.familiarity import Familiarity
from spinnhmax.model.focus import Focus
from spinnhmax.model.frames import Frames
from spinnhmax.model.frontend import Frontend, HostMax
from spinnhmax.model.gaze import Gaze
from spinnhmax.model.likeness import Lens
from spinnhmax.model.origin import Origin
from spinnhmax.model.outputs import Outputs
from spinnhmax.model.readout import Features, Readout, Tap
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Network

FORMAT = 2
MOST_BYTES = 4 * 2**30
"""Of a file's arrays, unpacked. A 48-chip board holds less."""
MOST_NEURONS = 20_000_000

# The names and fields of these classes are the file format. A new field needs a default that
# keeps the meaning of older files; any other change needs a new version, and a migration.
_STORED: list[Any] = [
    *(getattr(spinnhmax.network, name) for name in spinnhmax.network.__all__),
    Baseline,
    Confidence,
    Encoder,
    EventCounts,
    Familiarity,
    Features,
    Focus,
    Frames,
    Frontend,
    Gaze,
    HostMax,
    HowRead,
    Lens,
    Origin,
    Outputs,
    Readout,
    Recogniser,
    Tap,
    ViewCounts,
]
_TYPES: dict[str, Any] = {
    kind.__name__: kind
    for kind in _STORED
    if isinstance(kind, type) and dataclasses.is_dataclass(kind)
}


def describe(value: Any) -> tuple[str, dict[str, np.ndarray]]:
    """Any value that a model file can hold, as JSON and the arrays that the JSON names."""
    arrays: dict[str, np.ndarray] = {}

    def plain(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            arrays[name := f"array_{len(arrays)}"] = part
            return {"type": "array", "name": name}
        if isinstance(part, np.generic):
            return part.item()
        names = [field.name for field in dataclasses.fields(part) if field.init]
        return {"type": type(part).__name__} | {name: getattr(part, name) for name in names}

    return json.dumps({"format": FORMAT, "model": value}, default=plain), arrays


def rebuild(text: str | bytes, array: Callable[[str], np.ndarray]) -> Any:
    """The inverse of `describe`, for this format and earlier ones. `array` fetches one by name."""
    description = json.loads(text)
    if description["format"] > FORMAT:
        raise _NewerError("it is from a newer spinnhmax")

    def build(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(build, value))
        if not isinstance(value, dict):
            return _without_nan(value)
        fields = {key: build(item) for key, item in value.items()}
        if not isinstance(fields.get("type"), str):  # a recipe, or a table by class name
            return fields
        kind = fields.pop("type")
        if kind == "array":
            return _without_nan(array(fields["name"]))
        if kind == "Network" and sum(layer.size for layer in fields["layers"]) > MOST_NEURONS:
            raise InputError(f"it has over {MOST_NEURONS:,} neurons")
        if kind == "Layer" and description["format"] == 1:
            fields["peak"] = math.inf  # its weights were rounded with room for all at once
        return _TYPES[kind](**fields)

    return build(description["model"])


def write_model(model: Recogniser | Network, path: str | Path) -> None:
    """Write a recogniser or a bare network, whole or not at all."""
    text, arrays = describe(model)
    members: dict[str, Any] = {"spinnhmax": np.frombuffer(text.encode(), np.uint8), **arrays}
    with replacing(Path(path)) as file:
        np.savez_compressed(file, **members)


def write_network(network: Network, path: str | Path) -> None:
    """Write a network with no encoder or readout, for `map`, `deploy` and `read_network`.

    >>> from spinnhmax.model.storage import read_network
    >>> write_network(read_network("nmnist-spin2"), "bare.npz")
    >>> read_network("bare.npz").names[:2]
    ['input', 's1']
    """
    write_model(network, path)


def read_model(name: str | Path) -> Recogniser:
    """Read a model file, or the shipped model of that name.

    >>> read_model("nmnist-spin2").frontend.encoder.sensor
    (34, 34)
    """
    stored = read_stored(name)
    if isinstance(stored, Network):
        raise InputError(
            f"{name} holds a bare network, with no encoder or readout, so it cannot label "
            f"recordings. Give a model from spinnhmax train or spinnhmax import."
        )
    return stored


def read_network(name: str | Path) -> Network:
    """Read a bare network, or the network of a model.

    >>> read_network("nmnist-spin2").input.shape
    (32, 32, 2)
    """
    stored = read_stored(name)
    return stored if isinstance(stored, Network) else stored.network


def read_stored(name: str | Path) -> Recogniser | Network:
    """Whichever of the two a file holds."""
    path = locate(name, "models", ".npz", "model")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InputError(f"its arrays would take over {MOST_BYTES / 2**30:g} GB")

            def array(member: str) -> np.ndarray:
                # Reading the member whole checks its CRC before anything in it is believed.
                return np.lib.format.read_array(io.BytesIO(archive.read(f"{member}.npy")))

            stored = rebuild(array("spinnhmax").tobytes(), array)
            if isinstance(stored, Recogniser | Network):
                return stored
            raise InputError("it holds neither a recogniser nor a network")
    except _NewerError:
        raise InputError(
            f"{path} is from a newer spinnhmax. Upgrade spinnhmax to read it."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        cause = f"it is damaged, or not a model at all ({error})"
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, MemoryError) as e:
        cause = f"it does not hold a whole spinnhmax model ({e})"
    raise InputError(f"{path} cannot be read: {cause}. Copy it again, or run spinnhmax train.")


class _NewerError(InputError):
    """A description in a format that this release does not know."""


def _without_nan(value: Any) -> Any:
    """Infinity can be meant, as in a neuron without leak. NaN never is."""
    numbers = np.asarray(value)
    if numbers.dtype.kind == "c" or (numbers.dtype.kind == "f" and np.isnan(numbers).any()):
        raise InputError("some of its numbers are NaN, or not real")
    return value
