"""`spinnhmax predict`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from spinnhmax.cli import labelling
from spinnhmax.cli.options import BackendName, Model
from spinnhmax.cli.output import Json, emit
from spinnhmax.cli.reading import reads_files
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.events.options import ReadOptions
from spinnhmax.progress import track


@reads_files
@targets_board
def predict(
    model: Model,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings to label.")],
    backend: BackendName = None,
    timeline: Annotated[
        bool, typer.Option("--timeline", help="Also label sliding windows of each recording.")
    ] = False,
    step_ms: Annotated[
        float | None,
        typer.Option(min=0.001, metavar="MS", help="The timeline's step; half a window if unset."),
    ] = None,
    always_label: labelling.AlwaysLabel = False,
    as_json: Json = False,
    *,
    reading: ReadOptions,
    target: Target,
) -> None:
    """Label recordings of any length. Input unlike the training data gets no label."""
    from collections.abc import Iterator

    from spinnhmax.events import Recording, stream
    from spinnhmax.model.answer import Answer, vote
    from spinnhmax.model.storage import read_model

    recogniser, runner = read_model(model), target.open(backend)
    reading = recogniser.reading(reading)
    step_us = recogniser.step_us(step_ms)
    timeline = timeline or step_ms is not None
    voters: list[list[Answer]] = [[] for _ in files]
    windows: list[list[Answer]] = [[] for _ in files]

    def samples() -> Iterator[tuple[list[Answer], Recording]]:
        """Each with the list for its answer; all in one stream, so that a board is loaded once."""
        for at, path in enumerate(track(files, "Classifying", len(files))):
            for sample in recogniser.samples(stream(path, reading)):
                yield voters[at], sample
            for window in recogniser.sliding(stream(path, reading), step_us) if timeline else ():
                yield windows[at], window

    for answers, answer in recogniser.answer_each(samples(), runner):
        answers.append(answer)
    entries = [labelling.entry(vote(answers), always_label) for answers in voters]
    timelines = [[labelling.entry(one, always_label) for one in answers] for answers in windows]
    lines = []
    for path, whole, parts in zip(files, entries, timelines, strict=True):
        lines.append(f"{path}: {labelling.label_text(whole)}")
        lines += [f"  {labelling.window_text(part)}" for part in parts]
    result: dict[str, Any] = {
        "files": [str(path) for path in files],
        "predictions": [whole["label"] for whole in entries],
        "confidence": [whole["confidence"] for whole in entries],
        "familiarity": [whole["familiarity"] for whole in entries],
        "doubts": [whole["doubt"] for whole in entries],
    }
    labelling.note_missing_measures(model, recogniser)
    emit(result | ({"timelines": timelines} if timeline else {}), as_json, *lines)
