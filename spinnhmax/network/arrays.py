"""A network as named arrays, for `numpy.savez`: one of JSON text, and those it refers to."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network.connections import Sparse
from spinnhmax.network.layers import Layer
from spinnhmax.network.network import Network
from spinnhmax.network.neurons import Neuron, Poisson
from spinnhmax.network.windows import Convolution, Local

TYPES = {
    kind.__name__: kind for kind in (Network, Layer, Neuron, Poisson, Convolution, Local, Sparse)
}
"""The names and fields of these classes are stored, so a new field needs a default."""


def to_arrays(network: Network) -> dict[str, np.ndarray]:
    """Everything that describes a network."""
    arrays: dict[str, np.ndarray] = {}

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"network_{len(arrays)}"] = value
            return {"type": "array", "name": name}
        values = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"type": type(value).__name__, **values}

    text = json.dumps(network, default=describe)
    return {"network": np.frombuffer(text.encode(), np.uint8), **arrays}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Network:
    """The network that `to_arrays` gave, checked like any other."""

    def build(values: dict[str, Any]) -> Any:
        kind = values.pop("type")
        return arrays[values["name"]] if kind == "array" else TYPES[kind](**values)

    try:
        network = json.loads(arrays["network"].tobytes(), object_hook=build)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"these arrays do not describe a network: {error}") from None
    if not isinstance(network, Network):
        raise InputError("these arrays do not describe a network")
    return network
