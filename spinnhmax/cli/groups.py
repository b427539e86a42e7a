"""What wraps commands: groups of options received as one object, and the guard of inputs."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from spinnhmax.cli.output import noting
from spinnhmax.files import guarding

OUTPUTS = "output", "plot", "picture", "nir"
"""The parameters that name what a command writes. A file that any other names is an input."""


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Refuse to run a command whose output would replace one of its inputs; note unused ones."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        inputs: list[str | Path] = []
        outputs: list[str | Path] = []
        for name, value in arguments.items():
            values = value if isinstance(value, list | tuple) else [value]
            paths = [item for item in values if isinstance(item, str | Path)]
            (outputs if name in OUTPUTS else inputs).extend(paths)
        with guarding(inputs, outputs), noting():
            command(**arguments)

    return wrapper


def grouped(
    command: Callable[..., None],
    name: str,
    options: Sequence[inspect.Parameter],
    make: Callable[..., Any],
) -> Callable[..., None]:
    """Show a command's parameter `name` as these options, from which `make` builds its value."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        value = make(**{option.name: arguments.pop(option.name) for option in options})
        command(**arguments, **{name: value})

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [parameter for parameter in own if parameter.name != name]
    parameters += [option.replace(kind=option.KEYWORD_ONLY) for option in options]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
