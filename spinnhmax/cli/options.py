"""Arguments and options that several commands take."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from spinnhmax.errors import InputError

Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model file, or a shipped model's name.")
]
Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A data set (one folder a class) or a recording.")
]
Limit = Annotated[
    int | None, typer.Option(min=1, help="Take a fixed sample, spread over the classes.")
]
BackendName = Annotated[
    str | None,
    typer.Option(
        "--backend", help="fast, nest or spinnaker.", show_default="fast, unless a board is given"
    ),
]
GroupPattern = Annotated[
    str | None,
    typer.Option(
        metavar="REGEX",
        help="The part of each path that names a person or sitting, which is held out whole.",
    ),
]
BoardName = Annotated[
    str, typer.Option("--board", metavar="BOARD", help="A board's name, or a .cfg file.")
]
Jobs = Annotated[int, typer.Option(min=0, help="Workers; 0 is one for each core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]


def cluster(scheduler: str | None) -> AbstractContextManager[None]:
    """Send joblib's work to a Dask cluster, if one is given."""
    if scheduler is None:
        return nullcontext()
    from spinnhmax.parallel.cluster import cluster

    return cluster(scheduler)


DataFolder = Annotated[
    Path | None,
    typer.Option(
        envvar="SPINNHMAX_DATA", metavar="FOLDER", help="The folder that holds nmnist and the like."
    ),
]


def chosen_sections(only: list[str] | None, sections: tuple[str, ...]) -> list[str]:
    """The parts of a benchmark that --only names; all of them if it names none."""
    if unknown := set(only or ()) - set(sections):
        raise InputError(f"--only is {min(unknown)!r}; choose from {', '.join(sections)}.")
    return [name for name in sections if name in (only or sections)]
