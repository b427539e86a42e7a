"""The arguments and options of the commands that take a bare network as well as a model."""

from typing import Annotated, Any

import typer

from spinnhmax.errors import InputError


def _option(text: str, metavar: str, **limits: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="A bare network", **limits)


Stored = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model or a bare network, or a shipped model.")
]
AnyData = Annotated[
    str | None,
    typer.Argument(metavar="DATA", help="A data set or a recording; for a network, spikes too."),
]
Ticks = Annotated[int | None, _option("How long each run lasts.", "N", min=1, max=10_000_000)]
Record = Annotated[list[str] | None, _option("Record this layer; all, if none is named.", "LAYER")]
Voltages = Annotated[list[str] | None, _option("Record this layer's voltages too.", "LAYER")]


def refuse_options(model: str, **options: object) -> None:
    """Refuse those of a bare network's options that are set, as `model` is none."""
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"--{given[0]} is for a bare network, and {model} is none. Leave it out.")


def check_options(model: str, data: str | None, **options: object) -> str:
    """For a model: its DATA, which it cannot do without, after `refuse_options`."""
    refuse_options(model, **options)
    if data is None:
        raise InputError(f"{model} is a model, which needs recordings. Give them as DATA.")
    return data
