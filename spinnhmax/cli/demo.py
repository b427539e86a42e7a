"""`spinnhmax demo`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from spinnhmax.cli.output import Json, emit


class Kind(StrEnum):
    objects = "objects"
    gesture = "gesture"
    recordings = "recordings"


def demo(
    kind: Annotated[
        Kind, typer.Argument(help="Which model to show, or only some recordings for the tutorials.")
    ] = Kind.objects,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for what it makes.")
    ] = Path("spinnhmax-demo"),
    as_json: Json = False,
) -> None:
    """Train, test and map a model on synthetic recordings, with no download."""
    import sys
    from contextlib import nullcontext, redirect_stdout

    from spinnhmax.cli import demo_gesture, demo_objects, demo_recordings

    run = {
        Kind.objects: demo_objects.run,
        Kind.gesture: demo_gesture.run,
        Kind.recordings: demo_recordings.run,
    }[kind]
    output.mkdir(parents=True, exist_ok=True)
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        result = run(output)
    made = "recordings" if kind is Kind.recordings else "model and pictures"
    emit({"folder": str(output)} | result, as_json, f"The {made} are in {output}.")
