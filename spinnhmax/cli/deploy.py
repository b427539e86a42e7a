"""`spinnhmax deploy`"""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spinnhmax.cli.bare import AnyData, Record, Stored, Ticks, Voltages, check_options
from spinnhmax.cli.evaluate import describe
from spinnhmax.cli.options import Limit
from spinnhmax.cli.output import Json, emit, note, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.errors import FitError, SpinnhmaxError
from spinnhmax.events.options import ReadOptions
from spinnhmax.files import check_writable
from spinnhmax.progress import track

if TYPE_CHECKING:
    from spinnhmax.backends.spinnaker import SpiNNaker
    from spinnhmax.network import Activity

_INTERRUPTED = 130
_SAMPLE = 100
"""The recordings on which a longer tick is tried, as in `map`."""


@reads_datasets
@targets_board
def deploy(
    model: Stored,
    data: AnyData = None,
    limit: Limit = None,
    ticks: Ticks = None,
    record: Record = None,
    voltages: Voltages = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Save what is recorded here.", rich_help_panel="A bare network"
        ),
    ] = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
    target: Target,
) -> None:
    """Load a model onto a board and classify recordings there, with no spike lost."""
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.model.evaluation import classify, known_among, open_test_set, summarise
    from spinnhmax.model.stimuli import read_stimuli, write_activities
    from spinnhmax.model.storage import read_stored
    from spinnhmax.network import Network

    stored, board, backend = read_stored(model), load_board(target.board), target.spinnaker()
    backend.address(board)
    if isinstance(stored, Network):
        if output:
            check_writable(output)
        inputs = read_stimuli(stored, data, ticks, reading, limit)
        runs = backend.run(stored, inputs, record or stored.names, voltages or ())
        activities, stop = _gather(runs, len(inputs), backend)
        if output and activities:
            write_activities(activities, output)
        result, lines = _count_spikes(activities)
    else:
        data = check_options(
            model, data, ticks=ticks, record=record, voltages=voltages, output=output
        )
        backend.wall_ms = stored.frontend.encoder.tick_us / 1000
        labels, recordings = open_test_set(stored, data, reading, limit)
        known_among(stored.classes, labels, data)
        answers, stop = _gather(classify(stored, recordings, backend), len(labels), backend)
        result = summarise(stored, answers, labels)
        lines = describe(result)

    result |= {"backend": target.describe("spinnaker"), "board": board.name, "complete": not stop}
    result |= backend.figures()
    advice, result["shortest_tick_us"] = [], None
    is_stretched = not isinstance(stored, Network) and result["wall_ms"] < stored.network.tick_ms
    if is_stretched and not (stop or result["real_time"]):
        from spinnhmax.cli.pace import offered_pace
        from spinnhmax.cli.subjects import Request

        request = Request(model, data, limit=_SAMPLE, ticks=None, reading=reading)
        if pace := offered_pace(request, board, target.off_board):
            advice, result["shortest_tick_us"] = [f"To keep up, {pace}."], pace.tick_us
    if result["n"] or as_json:
        emit(result, as_json, *lines, *_ran(result, target), *advice)
    if isinstance(stop, SpinnhmaxError):
        raise stop
    if stop:
        raise typer.Exit(_INTERRUPTED)


def _gather(
    runs: Generator[Any, None, None], count: int, backend: "SpiNNaker"
) -> tuple[list[Any], BaseException | None]:
    """The results, and what cut them short. With no result and no counters to show, it raises."""
    results = []
    try:
        with closing(runs):
            for result in track(runs, "Running", count):
                results.append(result)
    except (KeyboardInterrupt, SpinnhmaxError) as error:
        if results:
            note(f"Stopped after {len(results):,} of {count:,} recordings.")
        elif not (isinstance(error, FitError) and backend.faults):
            raise
        return results, error
    return results, None


def _count_spikes(activities: list["Activity"]) -> tuple[dict[str, Any], list[str]]:
    layers = activities[0] if activities else {}
    counts = {name: sum(len(activity[name]) for activity in activities) for name in layers}
    ticks = [next(iter(activity.values())).duration for activity in activities]
    rows = [(name, layers[name].size, count) for name, count in counts.items()]
    lines = [table(["layer", "neurons", "spikes"], rows), f"{sum(ticks):,} ticks in all."]
    return {"n": len(activities), "ticks": ticks, "spikes": counts}, lines


def _ran(result: dict[str, Any], target: Target) -> list[str]:
    lag = result["clock_ms"] / result["wall_ms"]
    pace = "in real time" if result["real_time"] else f"{lag:.3g} times slower than real time"
    where = f"{result['board']}{' (emulated)' * target.emulate}"
    return [
        f"Ran on {result['cores']} cores of {where} at {result['clock_ms']:g} ms a tick, {pace}.",
        "The board's counters show no lost or late spike and no overrun tick in these results.",
    ]
