"""Recipes: an estimator's parameters in a TOML file."""

import dataclasses
import difflib
import tomllib
from pathlib import Path
from typing import Any

import pydantic

from spinnhmax.errors import InputError
from spinnhmax.files import locate, read_text, shipped

FORMAT = 2
_UNSTATED_FORMAT = 1
"""Recipes of the first format were allowed to leave it out."""
_FIXED_VIEW = {
    "focus": False,
    "shift": 0.1,
    "rotate": 0.0,
    "stretch": 0.0,
    "trim": 0.0,
    "noise": 0.0,
}
_FIRST_DEFAULTS: dict[str, dict[str, Any]] = {
    "hmax": {
        **_FIXED_VIEW,
        "polarity": True,
        "time_bins": 3,
        "copies": 0,
        "rescale": 0.1,
        "s2_learning": "clustered",
        "s1_tau": 20,
        "s2_tau": 50,
        "max_hold": 10,
        "max_tau": 400,
        "read_c1": False,
    },
    "gesture": {
        **_FIXED_VIEW,
        "time_bins": 1,
        "copies": 4,
        "rescale": 0.15,
        "pool_tau": 100.0,
        "reservoir_taus": (5.0, 30.0, 200.0),
    },
}
"""Where format 1 meant something other than today's default."""


def read_recipe(name: str | Path) -> dict[str, Any]:
    """The keys of a recipe file or shipped recipe: `model`, and that model's parameters.

    A recipe with `based_on` holds only what it changes of a shipped one. One of format 1 has the
    defaults and the shipped recipes of that format, which are kept in models/format1.
    """
    path, keys = _as_written(name)
    if (version := keys.pop("format", _UNSTATED_FORMAT)) not in (1, FORMAT):
        raise InputError(
            f"{path} says format = {version!r}, and this release reads formats 1 and {FORMAT}. "
            f"Upgrade spinnhmax, or correct that line, with no quotes round the number."
        )
    if "based_on" in keys:
        known = shipped("models" if version == FORMAT else "models.format1", ".toml")
        if (base := str(keys.pop("based_on"))) not in known:
            later = f", or add format = {FORMAT}" if base in shipped("models", ".toml") else ""
            raise InputError(
                f"{path}: based_on is {base!r}; choose from {', '.join(known)}{later}."
            )
        keys = read_recipe(known[base]) | keys
    if "model" not in keys:
        raise InputError(f'{path} names no model. Add model = "hmax" or based_on = "hmax-spin2".')
    return keys if version == FORMAT else with_first_defaults(keys)


def states_format(name: str | Path) -> bool:
    """Whether a recipe has a `format`. One without may be old, or its writer may not know."""
    return "format" in _as_written(name)[1]


def _as_written(name: str | Path) -> tuple[Path, dict[str, Any]]:
    path = locate(name, "models", ".toml", "recipe")
    try:
        return path, tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not a recipe: {error}. Write it as TOML.") from None


def with_first_defaults(keys: dict[str, Any]) -> dict[str, Any]:
    """Keys of format 1, from a recipe or a model, and what it meant by those that it left out."""
    return _FIRST_DEFAULTS.get(str(keys["model"]), {}) | keys


def check_parameters(estimator: type, values: dict[str, Any], source: str) -> dict[str, Any]:
    """Hold values against the annotations of an estimator's fields; return them in those types."""
    fields: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(estimator)}
    checked = {}
    for key, value in values.items():
        if key not in fields:
            close = difflib.get_close_matches(key, fields, 1)
            advice = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(fields)}."
            raise InputError(f"{source}: unknown key {key!r}. {advice}")
        try:
            adapter: Any = pydantic.TypeAdapter(fields[key], config={"allow_inf_nan": False})
            checked[key] = adapter.validate_python(value)
        except pydantic.ValidationError as error:
            raise InputError(f"{source}: {key} is {value!r}. {error.errors()[0]['msg']}.") from None
    return checked
