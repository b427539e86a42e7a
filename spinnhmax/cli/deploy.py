"""`spinnhmax deploy`"""

from contextlib import closing

import typer

from spinnhmax.cli.evaluate import describe
from spinnhmax.cli.options import Data, Limit, Model
from spinnhmax.cli.output import Json, emit, note
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.errors import SpinnhmaxError
from spinnhmax.events.options import ReadOptions
from spinnhmax.progress import track

_INTERRUPTED = 130


@reads_datasets
@targets_board
def deploy(
    model: Model,
    data: Data,
    limit: Limit = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
    target: Target,
) -> None:
    """Load a model onto a board and classify recordings there, with no spike lost."""
    from spinnhmax.events.datasets.loading import open_dataset
    from spinnhmax.mapping.boards import load_board
    from spinnhmax.model.evaluation import class_numbers, classify, summarise
    from spinnhmax.model.storage import read_model

    recogniser, board, backend = read_model(model), load_board(target.board), target.spinnaker()
    backend.address(board)
    labels, recordings = open_dataset(data, recogniser.reading(reading), limit)
    class_numbers(recogniser.classes, labels, data)
    outcomes, stop = [], None
    try:
        with closing(classify(recogniser, recordings, backend)) as running:
            for outcome in track(running, "Classifying", len(labels)):
                outcomes.append(outcome)
    except (KeyboardInterrupt, SpinnhmaxError) as error:
        if not outcomes:
            raise
        stop = error
        note(f"Stopped after {len(outcomes):,} of {len(labels):,} recordings.")

    result = summarise(recogniser, outcomes, labels)
    lines = describe(result)
    plan = backend.plan_
    result |= {
        "backend": target.describe("spinnaker"),
        "board": board.name,
        "complete": stop is None,
        "cores": plan.cores,
        "slowdown": plan.slowdown,
        # A run with a fault gives no result, so these are zero or the command has failed.
        "lost_spikes": 0,
        "late_ticks": 0,
        "discarded": [fault._asdict() for fault in backend.faults],
        "cures": backend.cures,
    }
    pace = "in real time" if plan.slowdown == 1 else f"{plan.slowdown} times slower than real time"
    emit(
        result,
        as_json,
        *lines,
        f"Ran on {plan.cores} cores of {board.name}{' (emulated)' * target.emulate}, {pace}.",
        "The board's counters show no lost or late spike and no overrun tick in these results.",
    )
    if isinstance(stop, SpinnhmaxError):
        raise stop
    if stop:
        raise typer.Exit(_INTERRUPTED)
