"""The estimator that belongs to a recipe or a model file."""

from pathlib import Path
from typing import Any

import spinnhmax
from spinnhmax.errors import InputError
from spinnhmax.model.storage import read_model
from spinnhmax.training.estimator import SpikingClassifier
from spinnhmax.training.recipes import read_recipe

_ESTIMATORS = {"hmax": "HMAX", "gesture": "GestureNet"}


def _estimator(model: Any, source: str | Path) -> type[SpikingClassifier]:
    if str(model) not in _ESTIMATORS:
        raise InputError(f"{source}: model is {model!r}; choose from {', '.join(_ESTIMATORS)}.")
    return getattr(spinnhmax, _ESTIMATORS[model])


def from_recipe(name: str | Path, **changes: Any) -> SpikingClassifier:
    """An untrained estimator of whichever model the recipe names."""
    return _estimator(read_recipe(name)["model"], name).from_recipe(name, **changes)


def load(name: str | Path) -> SpikingClassifier:
    """A trained estimator, from a model file or a shipped model's name."""
    recogniser = read_model(name)
    parameters = dict(recogniser.recipe)
    estimator = _estimator(parameters.pop("model"), name)(**parameters)
    estimator.recogniser_ = recogniser
    return estimator
