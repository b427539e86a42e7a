"""The model file: a NumPy archive of arrays, and a JSON description that refers to them."""

import dataclasses
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.files import locate, replacing
from spinnhmax.model.encoder import Encoder
from spinnhmax.model.frontend import Frontend, HostMax
from spinnhmax.model.readout import Features, Readout, Tap
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Convolution, Layer, Local, Network, Neuron, Sparse

FORMAT = 1

# The names and fields of these classes are the file format: a change needs a new version number,
# and a migration in `read_model`.
_TYPES = {
    kind.__name__: kind
    for kind in (
        *(Recogniser, Frontend, Encoder, HostMax, Readout, Features, Tap),
        *(Network, Layer, Neuron, Convolution, Local, Sparse),
    )
}


def write_model(recogniser: Recogniser, path: str | Path) -> None:
    arrays: dict[str, Any] = {}

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array_{len(arrays)}"] = value
            return {"type": "array", "name": name}
        if isinstance(value, np.generic):
            return value.item()
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, **fields}

    text = json.dumps({"format": FORMAT, "model": recogniser}, default=describe)
    with replacing(Path(path)) as file:
        np.savez_compressed(file, spinnhmax=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_model(name: str | Path) -> Recogniser:
    """Read a model file, or the shipped model of that name."""
    path = locate(name, "models", ".npz", "model")
    try:
        with zipfile.ZipFile(path) as archive:

            def array(member: str) -> np.ndarray:
                # Reading the member whole checks its CRC before anything in it is believed.
                return np.lib.format.read_array(io.BytesIO(archive.read(f"{member}.npy")))

            def build(value: Any) -> Any:
                if isinstance(value, list):
                    return tuple(map(build, value))
                if not isinstance(value, dict):
                    return value
                fields = {key: build(item) for key, item in value.items()}
                if not isinstance(fields.get("type"), str):  # a recipe, or a table by class name
                    return fields
                kind = fields.pop("type")
                return array(fields["name"]) if kind == "array" else _TYPES[kind](**fields)

            description = json.loads(array("spinnhmax").tobytes())
            if description["format"] <= FORMAT:
                recogniser: Recogniser = build(description["model"])
                return recogniser
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        cause = f"it is damaged, or not a model at all ({error})"
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it does not hold a whole spinnhmax model ({error})"
    else:
        raise InputError(f"{path} is from a newer spinnhmax. Upgrade spinnhmax to read it.")
    raise InputError(f"{path} cannot be read: {cause}. Copy it again, or run spinnhmax train.")
