"""`spinnhmax import`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spinnhmax.cli.options import Jobs
from spinnhmax.cli.output import Json, emit, table
from spinnhmax.cli.reading import reads_datasets
from spinnhmax.errors import InputError
from spinnhmax.events.options import ReadOptions

if TYPE_CHECKING:
    from spinnhmax.nir import Imported


def _choice(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="How the network was trained")


@reads_datasets
def import_nir(
    file: Annotated[Path, typer.Argument(metavar="FILE.nir", help="A network in NIR.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    sample: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="Labelled recordings, by which to choose and calibrate."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most recordings to take.")] = 1000,
    output_node: Annotated[
        str | None, typer.Option(metavar="NAME", help="The Output that gives the label.")
    ] = None,
    dt: Annotated[float | None, _choice("The graph's time step.", "SECONDS")] = None,
    update: Annotated[
        str | None,
        _choice("euler, exponential, norse, rockpool, euler-raw or exponential-raw.", "RULE"),
    ] = None,
    reset: Annotated[
        str | None, _choice("zero, zero-late, subtract, subtract-late or none.", "RULE")
    ] = None,
    firing: Annotated[str | None, _choice("once or many times in a step.", "RULE")] = None,
    floor: Annotated[str | None, _choice("The least voltage, or none.", "VOLTAGE")] = None,
    leak: Annotated[
        str | None, _choice("A time constant for IF neurons, or none.", "STEPS")
    ] = None,
    frame_ms: Annotated[float | None, _choice("The recording's time in one step.", "MS")] = None,
    frames: Annotated[str | None, _choice("counts or binary.", "KIND")] = None,
    polarity: Annotated[
        str | None, _choice("off-on, on-off, merged, on, off or signed.", "CHANNELS")
    ] = None,
    axes: Annotated[str | None, _choice("pyx, pxy, yxp or xyp.", "ORDER")] = None,
    flip: Annotated[str | None, _choice("none, x, y or xy.", "AXES")] = None,
    resize: Annotated[str | None, _choice("scale, centre or corner.", "HOW")] = None,
    readout: Annotated[str | None, _choice("spikes, first, mean, max or last.", "RULE")] = None,
    duration_ms: Annotated[float | None, _choice("How much of a recording counts.", "MS")] = None,
    classes: Annotated[str | None, _choice("Each output's class, with commas.", "NAMES")] = None,
    jobs: Jobs = 0,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Make a model of a network from snnTorch, Sinabs, Norse, Rockpool, Spyx or Lava."""
    from spinnhmax import nir
    from spinnhmax.events import load_dataset
    from spinnhmax.files import check_writable

    options: dict[str, Any] = {
        "dt": dt,
        "update": update,
        "reset": reset,
        "firing": firing,
        "frame_ms": frame_ms,
        "frames": frames,
        "polarity": polarity,
        "axes": axes,
        "flip": flip,
        "resize": resize,
        "readout": readout,
        "duration_ms": duration_ms,
        "classes": classes and [name.strip() for name in classes.split(",")],
    }
    given = {key: value for key, value in options.items() if value is not None}
    for key, text in ("floor", floor), ("leak", leak):
        if text is not None:
            given[key] = _number_or_none(key, text)
    check_writable(output)
    X, y = (None, None) if sample is None else load_dataset(sample, reading, limit)
    imported = nir.import_nir(
        file, X, y, output=output_node, sensor=reading.sensor, n_jobs=jobs or -1, **given
    )
    imported.save(output)
    result: dict[str, Any] = {
        "model": str(output),
        "writer": imported.writer,
        "semantics": vars(imported.semantics),
        "given": list(given),
        "candidates": [candidate._asdict() for candidate in imported.tried],
        "n": imported.n,
        "accuracy": imported.accuracy,
        "float_accuracy": imported.float_accuracy,
        "agreement": imported.agreement,
        "notes": imported.notes,
        "neurons": {layer.name: layer.size for layer in imported.recogniser.network.layers},
    }
    layers = table(["layer", "neurons"], result["neurons"].items())
    lines = [layers, "", *_choices(imported), *_scores(imported), f"Wrote {output}."]
    emit(result, as_json, *lines)


def _number_or_none(key: str, text: str) -> float | None:
    try:
        return None if text.lower() == "none" else float(text)
    except ValueError:
        raise InputError(f"--{key} is {text!r}; give a number, or none.") from None


def _options(semantics: dict[str, Any]) -> str:
    def word(value: Any) -> str:
        if isinstance(value, tuple):
            return ",".join(value[:12]) + ",..." * (len(value) > 12)
        return f"{value:g}" if isinstance(value, float) else str(value).lower()

    return " ".join(f"--{key.replace('_', '-')} {word(value)}" for key, value in semantics.items())


def _choices(imported: "Imported") -> list[str]:
    if imported.writer == "spinnhmax":
        return ["The file is from spinnhmax, and holds its own encoder and readout."]
    items = vars(imported.semantics).items()
    chosen = {key: value for key, value in items if value is not None or key == "floor"}
    lines = [f"The file seems to be from {imported.writer}. It runs with", f"  {_options(chosen)}"]
    tried = sorted(imported.tried, key=lambda one: (-one.n, one.chosen_accuracy - one.accuracy))
    if tried:
        rows = [
            (_options(one.changes), one.n, f"{one.accuracy:.1%}", f"{one.chosen_accuracy:.1%}")
            for one in tried
        ]
        lines += ["", table(["in place of that", "recordings", "accuracy", "chosen"], rows), ""]
    return lines


def _scores(imported: "Imported") -> list[str]:
    lines = [f"Note: {note}." for note in imported.notes]
    if imported.agreement is None:
        return [*lines, "Its accuracy is not known: give --sample, or run spinnhmax evaluate."]
    if imported.accuracy is not None:
        lines.append(
            f"Accuracy on the sample's {imported.n:,} recordings: {imported.accuracy:.1%} in the "
            f"board's arithmetic, {imported.float_accuracy:.1%} in floating point."
        )
    lines.append(f"The board and floating point agree on {imported.agreement:.1%} of labels.")
    if imported.tried:
        lines.append(
            "The choices were made on these same recordings. Run spinnhmax evaluate on others for "
            "a fair accuracy, and for the baseline with no network."
        )
    return lines
