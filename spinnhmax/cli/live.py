"""`spinnhmax live`"""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spinnhmax.cli import labelling
from spinnhmax.cli.listener import Listener
from spinnhmax.cli.options import Model
from spinnhmax.cli.output import Json, note
from spinnhmax.cli.reading import reads_files
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.errors import InputError
from spinnhmax.events.options import ReadOptions

if TYPE_CHECKING:
    from spinnhmax.events import Recording
    from spinnhmax.live.sources import Source
    from spinnhmax.model.recogniser import Recogniser

_SAMPLE = 100


@reads_files
@targets_board
def live(
    model: Model,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A recording to replay in real time.")
    ] = None,
    camera: Annotated[
        bool, typer.Option("--camera", help="Read a camera on this computer.")
    ] = False,
    spif: Annotated[
        bool, typer.Option("--spif", help="The camera feeds a 48-chip board through SPIF.")
    ] = False,
    backend: Annotated[
        str | None, typer.Option(help="fast, or spinnaker, which --host and --emulate imply.")
    ] = None,
    step_ms: Annotated[
        float | None,
        typer.Option(min=0.001, metavar="MS", help="Between labels; half a window if unset."),
    ] = None,
    speed: Annotated[
        float, typer.Option(min=0.01, max=1000, help="Replay this many times faster.")
    ] = 1.0,
    seconds: Annotated[
        float | None, typer.Option(min=0.001, help="Stop after this much of the stream.")
    ] = None,
    sample: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="Typical recordings, for which to plan the board."),
    ] = None,
    always_label: labelling.AlwaysLabel = False,
    as_json: Json = False,
    json_lines: Annotated[
        bool, typer.Option("--json-lines", help="Print each label as a line of JSON, as it comes.")
    ] = False,
    *,
    reading: ReadOptions,
    target: Target,
) -> None:
    """Label a camera's events, or a replayed recording, as they happen."""
    from spinnhmax.events import stream
    from spinnhmax.live.labels import label_on_fast, window_step
    from spinnhmax.live.sources import Camera, Replay
    from spinnhmax.model.encoder import Encoder
    from spinnhmax.model.storage import read_model

    placed = bool(spif or target.emulate or target.host or target.spalloc)
    on_board = placed or backend == "spinnaker"
    if backend not in (None, "spinnaker" if on_board else "fast"):
        raise InputError("live runs on fast, or on spinnaker with --host or --emulate.")
    if (file is not None) + camera + spif != 1:
        raise InputError("Give one input: a FILE to replay, --camera or --spif.")
    if target.off_board:
        raise InputError("live runs every layer on the board; leave --off-board out.")
    if spif and target.emulate:
        raise InputError("The emulated board has no SPIF interface; replay a FILE on it instead.")
    if file is None:
        _check_camera_options(speed, on_board, sample, reading)
    if as_json and json_lines:
        raise InputError("Choose one of --json and --json-lines.")
    if on_board:
        from spinnhmax.live.board import label_on_board
        from spinnhmax.live.reader import Spif

    recogniser = read_model(model)
    reading, step_us = recogniser.reading(reading), window_step(recogniser, step_ms, on_board)
    encoder = recogniser.frontend.encoder
    # A guessed size says nothing of the camera's shape, so nothing is cropped to it.
    sensor = None if isinstance(encoder, Encoder) and not encoder.sensor_known else encoder.sensor
    labelling.note_missing_measures(model, recogniser)
    source = Replay(stream(file, reading)) if file else Spif() if spif else Camera(sensor, reading)
    source.speed, source.limit_s = speed, seconds or source.limit_s

    listener = Listener(recogniser.classes, always_label, as_json, json_lines)
    with listener.watching(source):
        if on_board:
            typical = _typical(recogniser, sample, file, reading)
            note("Loading the board. Its labels hold once its counters are read, at the end.")
            with _stopping(source):
                board = target.spinnaker()
                run = label_on_board(recogniser, source, step_us, listener.hear, board, typical)
        else:
            run = None
            with _stopping(source):
                label_on_fast(recogniser, source, step_us, listener.hear)
    listener.finish(target.describe("spinnaker") if on_board else "fast", source.speed, run)


def _check_camera_options(
    speed: float, on_board: bool, sample: str | None, reading: ReadOptions
) -> None:
    if speed != 1:
        raise InputError("--speed is for replays; a camera keeps its own time.")
    if on_board and sample is None:
        raise InputError("To plan the board for a camera, give recordings of it with --sample.")
    if sample is None and replace(reading, hot_pixels=False, denoise_ms=None) != ReadOptions():
        raise InputError(
            "A camera gives its own size and way up, so of the reading options only the noise "
            "filters apply to it. Leave the others out."
        )


def _typical(
    recogniser: "Recogniser", sample: str | None, file: Path | None, reading: ReadOptions
) -> "list[Recording]":
    """The samples for which the board is planned: those of --sample, or the replay's first."""
    from spinnhmax.events import load_dataset, stream

    streams: Iterable[Iterable[Recording]]
    if sample:
        streams = ([recording] for recording in load_dataset(sample, reading, _SAMPLE)[0])
    else:
        streams = [stream(str(file), reading)]
    return list(islice(chain.from_iterable(map(recogniser.samples, streams)), _SAMPLE))


@contextmanager
def _stopping(source: "Source") -> Iterator[None]:
    """Ctrl-C ends the stream, so that the run finishes as usual. A second one abandons it."""

    def stop(*_: object) -> None:
        source.stopped = True
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
