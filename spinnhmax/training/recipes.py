"""Recipes: an estimator's parameters in a TOML file."""

import dataclasses
import difflib
import tomllib
from pathlib import Path
from typing import Any

import pydantic

from spinnhmax.errors import InputError
from spinnhmax.files import locate, read_text, shipped

FORMAT = 1


def read_recipe(name: str | Path) -> dict[str, Any]:
    """The keys of a recipe file or shipped recipe: `model`, and that model's parameters.

    A recipe with `based_on` holds only what it changes of a shipped one.
    """
    path = locate(name, "models", ".toml", "recipe")
    try:
        keys = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not a recipe: {error}. Write it as TOML.") from None
    if (version := keys.pop("format", FORMAT)) != FORMAT:
        raise InputError(
            f"{path} says format = {version!r}, and this release reads format = {FORMAT}. "
            f"Upgrade spinnhmax, or correct that line."
        )
    if "based_on" in keys:
        known, base = shipped("models", ".toml"), str(keys.pop("based_on"))
        if base not in known:
            raise InputError(f"{path}: based_on is {base!r}; choose from {', '.join(known)}.")
        keys = read_recipe(known[base]) | keys
    if "model" not in keys:
        raise InputError(f'{path} names no model. Add model = "hmax" or based_on = "hmax-spin2".')
    return keys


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
