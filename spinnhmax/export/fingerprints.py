"""Fingerprints, by which results are matched to a network and to its inputs."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from spinnhmax.files import locate
from spinnhmax.network import Network, Stimulus


def of_network(network: Network) -> str:
    """It leaves out fields that have their defaults, so that adding a field does not change it."""

    def described(part: Any) -> Any:
        if not dataclasses.is_dataclass(part):
            return _numbers(part)
        values = ((field, getattr(part, field.name)) for field in dataclasses.fields(part))
        changed = {
            field.name: value
            for field, value in values
            if isinstance(value, np.ndarray) or value != field.default
        }
        return [type(part).__name__, changed]

    return _hashed(json.dumps(network, default=described, sort_keys=True))


def of_stimulus(network: Network, stimulus: Stimulus) -> str:
    """The same for each form in which a stimulus can be given."""
    given = network.stimulus(stimulus, poisson=False).values()
    values = [value for one in given for value in (one.tick, one.neuron, one.size)]
    return _hashed(json.dumps([*values, network.duration(stimulus)], default=_numbers))


def of_stored_network(model: str | Path) -> str:
    """What results of format 1 hold: the fingerprint of a network just as its file states it."""

    def described(value: Any) -> Any:
        if isinstance(value, list):
            return [described(item) for item in value]
        if not isinstance(value, dict):
            return value
        if value["type"] == "array":
            return _numbers(arrays[value["name"]])
        return [described(item) for key, item in value.items() if key != "type"]

    with np.load(locate(model, "models", ".npz", "model")) as arrays:
        stored = json.loads(arrays["spinnhmax"].tobytes())["model"]
        return _hashed(json.dumps(described(stored["network"])))


def _numbers(array: np.ndarray | np.generic) -> Any:
    if isinstance(array, np.generic):
        return array.item()
    return array.shape, hashlib.sha256(array.astype("<f8").tobytes()).hexdigest()


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
