"""`spinnhmax simulate`"""

from pathlib import Path
from typing import Annotated

import typer

from spinnhmax.cli import labelling
from spinnhmax.cli.options import BackendName, Model
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_files
from spinnhmax.cli.target import Target, targets_board
from spinnhmax.events.options import ReadOptions


@reads_files
@targets_board
def simulate(
    model: Model,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="One recording.")],
    backend: BackendName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save every spike in this .npz file.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Save a picture of each stage here.")] = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
    target: Target,
) -> None:
    """Run one recording through a model, and count each layer's spikes."""
    from spinnhmax.errors import InputError
    from spinnhmax.events import read
    from spinnhmax.events.strays import without_strays
    from spinnhmax.files import check_picture, check_writable, save_picture
    from spinnhmax.model.encoder import LONGEST_RUN
    from spinnhmax.model.stimuli import write_activities
    from spinnhmax.model.storage import read_model
    from spinnhmax.training.calibration import mean_rate

    recogniser, runner = read_model(model), target.open(backend)
    recording = without_strays(read(file, recogniser.reading(reading)))
    if output:
        check_writable(output)
    if plot:
        check_picture(plot)
    if recogniser.frontend.encoder.ticks(recording) > LONGEST_RUN:
        raise InputError(
            f"{file} fills more than {LONGEST_RUN:,} ticks, too many to keep every spike of. "
            f"Cut it, or label it with spinnhmax predict."
        )
    (activity,) = recogniser.simulate([recording], runner)
    if output:
        write_activities([activity], output)
    if plot:
        from spinnhmax.report.stages import stages_figure

        save_picture(stages_figure(recogniser.network, activity), plot)
    answer = recogniser.judge(recording, recogniser.frontend.encode(recording), activity)
    shown = labelling.entry(answer, always_label=True)
    result = {
        "backend": target.describe(backend),
        "spikes": {name: len(spikes) for name, spikes in activity.items()},
        "simulated_ms": activity[recogniser.network.input.name].duration,
        "run_s": runner.run_s,
        "prediction": answer.best,
        "confidence": answer.confidence,
        "familiarity": answer.familiarity,
        "doubt": answer.doubt,
    }
    rows = [(name, s.size, len(s), f"{mean_rate([s]):.2f}") for name, s in activity.items()]
    emit(
        result,
        as_json,
        table(["layer", "neurons", "spikes", "mean Hz"], rows),
        f"{result['simulated_ms']} ms simulated in {runner.run_s:.3g} s on "
        f"{result['backend']}. Label: {labelling.label_text(shown)}.",
    )
