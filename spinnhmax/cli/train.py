"""`spinnhmax train`"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spinnhmax.cli.choice import choice_lines
from spinnhmax.cli.options import Data, GroupPattern, Jobs, Limit, Scheduler, cluster
from spinnhmax.cli.output import Json, emit, note, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.errors import InputError
from spinnhmax.events.options import ReadOptions

if TYPE_CHECKING:
    from spinnhmax.model.encoder import Encoder
    from spinnhmax.model.origin import Origin


@reads_datasets
def train(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE", help="A TOML file, a shipped recipe's name, or auto to choose."
        ),
    ],
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    board: Annotated[
        str | None,
        typer.Option(
            "--board",
            metavar="BOARD",
            help="Size the recipe, down or up, to fit this board and keep up with the sensor.",
        ),
    ] = None,
    cores: Annotated[
        int | None, typer.Option(metavar="N", help="Size it to at most this many cores.")
    ] = None,
    spare_cores: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Cores of the board that may be dead.", show_default="2%, at least 3"
        ),
    ] = None,
    grow: Annotated[bool, typer.Option(help="Let sizing make the recipe larger.")] = True,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="A key that sizing must not change; repeatable."),
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(min=0.001, help="The time that auto may take.", show_default="8"),
    ] = None,
    group_pattern: GroupPattern = None,
    limit: Limit = None,
    jobs: Jobs = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train a model on labelled recordings."""
    from spinnhmax.events.datasets.loading import spool_dataset
    from spinnhmax.files import check_writable
    from spinnhmax.model.encoder import Encoder
    from spinnhmax.selection.auto import Auto
    from spinnhmax.selection.crossval import estimator_for
    from spinnhmax.training.groups import groups_by_pattern
    from spinnhmax.training.recipes import FORMAT, states_format
    from spinnhmax.training.sizing import Room, fit_to_board

    start, room, sizing, choice = time.perf_counter(), None, None, None
    if board is not None or cores is not None:
        room = Room.of(board, cores, spare_cores)
    elif spare_cores is not None or keep or not grow:
        raise InputError("--spare-cores, --keep and --no-grow need --board BOARD or --cores N.")
    asked = estimator_for(recipe, n_jobs=jobs or -1)
    if isinstance(asked, Auto) and keep:
        raise InputError("--keep is for a recipe of your own; auto chooses every key.")
    if not isinstance(asked, Auto) and minutes:
        raise InputError("--minutes is for the recipe auto; leave it out.")
    check_writable(output)
    recordings, labels = spool_dataset(
        data, reading, limit, long_files_are_classes=isinstance(asked, Auto)
    )
    groups = groups_by_pattern(recordings, group_pattern) if group_pattern else None
    with cluster(scheduler):
        if isinstance(asked, Auto):
            asked.set_params(board=room, minutes=minutes or asked.minutes)
            asked.fit(recordings, labels, groups)
            estimator, sizing, choice = asked.estimator_, asked.sizing_, asked.choice_
        elif room:
            sizing = fit_to_board(
                asked, recordings, labels, room, grow=grow, keep=keep or (), groups=groups
            )
            estimator = sizing.estimator
        else:
            estimator = asked.fit(recordings, labels, groups)
        estimator.save(output)
    encoder, origin = estimator.recogniser_.frontend.encoder, estimator.recogniser_.origin
    assert isinstance(encoder, Encoder) and origin
    layers = {layer.name: layer.size for layer in estimator.network_.layers}
    result = {
        "model": str(output),
        "n": len(labels),
        "classes": estimator.classes_,
        "neurons": layers,
        "region": encoder.region,
        "tick_us": encoder.tick_us,
        "polarity": encoder.polarity,
        "share_in_view": origin.in_view,
        "share_as_spikes": origin.became_spikes,
        "sizing": sizing and sizing.figures(),
        "choice": choice and choice.figures(),
        "train_s": time.perf_counter() - start,
    }
    if estimator.polarity and not encoder.polarity:
        note("The recordings have no polarity, so the network has one input channel and not two.")
    if not isinstance(asked, Auto) and not states_format(recipe):
        note(
            f"{recipe} has no format, so it has the defaults of format 1. For today's, which "
            f"tolerate more, add the line: format = {FORMAT}"
        )
    emit(
        result,
        as_json,
        *(choice_lines(choice) if choice else ()),
        table(["layer", "neurons"], layers.items()),
        *_input_lines(encoder, origin),
        *(sizing.lines() if sizing else ()),
        f"Trained on {len(labels):,} recordings of {len(estimator.classes_)} classes "
        f"in {result['train_s']:.0f} s, and wrote {output}.",
    )


def _input_lines(encoder: "Encoder", origin: "Origin") -> list[str]:
    """What the network sees of a recording."""
    from spinnhmax.model.focus import Focus

    if isinstance(encoder, Focus):
        side = round(encoder.gaze.view)
        return [
            f"The network follows the object, which it usually sees in {side} x {side} pixels.",
            f"A window of {encoder.window_us / 1000:g} ms becomes {encoder.length} ticks of up to "
            f"{encoder.max_events} input spikes.",
            f"To keep up with the camera, a board has {encoder.tick_us} us for each tick.",
        ]
    left, top, side = encoder.region
    return [
        f"The network looks at {side} x {side} pixels from ({left}, {top}), "
        f"{encoder.tick_us} us of recording a tick.",
        f"{origin.became_spikes:.1%} of the events became input spikes. {1 - origin.in_view:.1%} "
        f"lay outside that square, and {origin.in_view - origin.became_spikes:.1%} shared a tick "
        f"and an input with another, exceeded max_events or came from hot pixels.",
    ]
