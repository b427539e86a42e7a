"""The estimator that belongs to a recipe or a model file."""

from pathlib import Path
from typing import Any

import spinnhmax
from spinnhmax.errors import InputError
from spinnhmax.model.storage import read_model
from spinnhmax.training.estimator import SpikingClassifier
from spinnhmax.training.fitted import FittedClassifier
from spinnhmax.training.recipes import check_parameters, read_recipe, with_first_defaults

_ESTIMATORS = {"hmax": "HMAX", "gesture": "GestureNet"}


def _estimator(model: Any, source: str | Path) -> type[SpikingClassifier]:
    if str(model) not in _ESTIMATORS:
        raise InputError(f"{source}: model is {model!r}; choose from {', '.join(_ESTIMATORS)}.")
    return getattr(spinnhmax, _ESTIMATORS[model])


def from_recipe(name: str | Path, **changes: Any) -> SpikingClassifier:
    """An untrained estimator of whichever model the recipe names."""
    return _estimator(read_recipe(name)["model"], name).from_recipe(name, **changes)


def load(name: str | Path) -> FittedClassifier:
    """A trained estimator, from a model file or a shipped model's name.

    >>> load("nmnist-spin2").classes_[:3].tolist()
    ['0', '1', '2']
    """
    recogniser = read_model(name)
    parameters = with_first_defaults(recogniser.recipe)  # a newer model states all of those
    estimator = FittedClassifier()  # all that a model trained elsewhere can be
    if (model := parameters.pop("model")) in _ESTIMATORS:
        kind = _estimator(model, name)
        estimator = kind(**check_parameters(kind, parameters, str(name)))
    estimator.recogniser_ = recogniser
    return estimator
