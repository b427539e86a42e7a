"""From a NIR graph to a model: read, fold, choose the semantics, build, and calibrate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from spinnhmax.backends.fast import Fast
from spinnhmax.errors import InputError
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.model.storage import write_model
from spinnhmax.nir.assembly import Assembly
from spinnhmax.nir.building import Built, build
from spinnhmax.nir.calibration import calibrate
from spinnhmax.nir.candidates import Candidates
from spinnhmax.nir.circuit import Circuit, channels_last, fold, layer_shape, selection
from spinnhmax.nir.exporting import Exported
from spinnhmax.nir.framing import Camera
from spinnhmax.nir.graph import Graph, GraphError
from spinnhmax.nir.reading import read_graph
from spinnhmax.nir.routes import MOST_TAPS, Route
from spinnhmax.nir.sample import Sample
from spinnhmax.nir.search import Search, Tried
from spinnhmax.nir.semantics import Semantics
from spinnhmax.nir.stepping import step
from spinnhmax.nir.writers import likely_writer, needs_dt
from spinnhmax.training.fitted import FittedClassifier
from spinnhmax.training.trust import with_trust

if TYPE_CHECKING:
    from nir import NIRGraph

UNCALIBRATED = Route(taps=MOST_TAPS)
"""Without a sample, the route that stays closest to the graph with one cell a neuron."""


@dataclass(frozen=True, eq=False)
class Imported:
    """What `import_nir` made, and how well it does on the sample.

    Attributes:
        recogniser: the model as data; `model` is the same with `predict` and `score`.
        semantics: what was given or chosen.
        writer: the framework that the graph's numbers point to.
        notes: where the board's network differs from the graph.
        tried: the other semantics, with their scores.
        n: the number of recordings in the sample.
        accuracy: in the board's arithmetic; None without labels.
        float_accuracy: of the graph in floating point; None without labels.
        agreement: the share of labels that the two have in common; None without a sample.

    >>> from spinnhmax.nir import export_nir, import_nir
    >>> export_nir("nmnist-spin2", "hmax.nir")
    >>> import_nir("hmax.nir").save("hmax.npz")
    """

    recogniser: Recogniser
    semantics: Semantics
    writer: str
    notes: tuple[str, ...] = ()
    tried: Sequence[Tried] = ()
    n: int = 0
    accuracy: float | None = None
    float_accuracy: float | None = None
    agreement: float | None = None

    @property
    def model(self) -> FittedClassifier:
        """The model as `spinnhmax.load` gives it."""
        model = FittedClassifier()
        model.recogniser_ = self.recogniser
        return model

    def save(self, path: str | Path) -> None:
        """Write the model's file, which every command takes."""
        write_model(self.recogniser, path)


def import_nir(
    source: "str | Path | NIRGraph",
    X: Any = None,
    y: Any = None,
    *,
    output: str | None = None,
    sensor: tuple[int, int] | None = None,
    n_jobs: int = -1,
    **semantics: Any,
) -> Imported:
    """Make a model of a NIR file, or of a graph of the `nir` package.

    Args:
        X: a sample of recordings, on which the board's network is calibrated.
        y: their labels. With them, all semantics that are not given are chosen by their score.
            Without, `reset` and `frame_ms` must be given, and `dt` and `floor` where they matter.
        output: the Output node that gives the label, if there are several.
        sensor: (width, height) of the camera, if there is no sample and it is not the Input's.
        n_jobs: threads; -1 is one for each core.
        semantics: any fields of `Semantics`.

    Raises:
        InputError: the file is damaged, the firmware cannot express a node, or no semantics fit.

    >>> import nir
    >>> cells = nir.IF(r=np.ones(3), v_threshold=np.ones(3))
    >>> graph = nir.NIRGraph.from_list(nir.Linear(np.ones((3, 2 * 8 * 8))), cells)
    >>> imported = import_nir(graph, reset="subtract", floor=None, frame_ms=1)
    >>> imported.model.network_.input.shape
    (8, 8, 2)
    """
    given = _checked(semantics)
    sample = None if X is None else Sample.of(X, y)
    with _naming(source):
        graph = read_graph(source)
        if "spinnhmax" in graph.metadata:
            return _import_own(Exported(graph), sample, given, n_jobs)
        circuit = fold(graph, [_output(graph, output)])
        camera = sample.camera if sample else Camera(sensor)
        labels = () if sample is None or sample.labels is None else tuple(sample.classes)
        candidates = Candidates(circuit, camera, given, labels)
        writer, chosen = candidates.writer.name, candidates.first
        tried: list[Tried] = []
        if sample and sample.labels is not None:
            chosen, tried = Search(candidates, sample.recordings, sample.labels, n_jobs).run()
        assembly = Assembly(circuit, chosen, camera)
        if not labels:
            _ask(circuit, given, chosen, "Give a labelled sample with --sample, or state")
        if sample is None:
            model, notes = assembly.model(UNCALIBRATED)
            return Imported(model, chosen, writer, notes)
        floating = assembly.scores(sample.recordings, n_jobs).argmax(1)
        sample.check_above_chance(assembly.classes, floating, few=not _missing(circuit, given))
        model, notes, _ = calibrate(assembly, sample.recordings, floating, n_jobs)
        if not camera.sensor_known:
            width, height = model.frontend.encoder.sensor
            notes += (f"the sensor is taken to be {width} x {height}; if it is not, give --sensor",)
        model = replace(model, classes=sample.as_given(model.classes))
        model = with_trust(model, sample.recordings, sample.class_numbers(model.classes))
        return _scored(Imported(model, chosen, writer, notes, tried), sample, floating, n_jobs)


def to_network(source: "str | Path | NIRGraph", **semantics: Any) -> Built:
    """A graph's spiking nodes as a bare `Network`, for inputs that are not a camera's.

    `semantics` are `reset`, `dt` and `floor` where they matter, and `update` if it is not the
    likely writer's. A tick is one step, and pictures are numbered with channels last. The result
    has the `network`, and `lags`: by layer, the ticks by which its spikes follow the graph's.

    >>> import nir
    >>> cells = nir.IF(r=np.ones(3), v_threshold=np.ones(3))
    >>> graph = nir.NIRGraph.from_list(nir.Linear(np.eye(3)), cells)
    >>> built = to_network(graph, reset="zero", floor=0)
    >>> built.network.names, built.lags["if"]
    (['input', 'if'], 1)
    """
    given = _checked(semantics)
    with _naming(source):
        graph = read_graph(source)
        circuit = fold(graph, graph.outputs)
        usual = Semantics(**likely_writer(circuit).defaults)
        chosen = replace(replace(usual, firing="once"), **given)
        wiring = selection(channels_last(circuit.input_shape))
        stepped = step(circuit, chosen, wiring, layer_shape(circuit.input_shape))
        _ask(circuit, given | {"frame_ms": 1}, chosen, "State")
        return build(stepped, UNCALIBRATED)


def _checked(semantics: dict[str, Any]) -> dict[str, Any]:
    known = [field.name for field in fields(Semantics)]
    if unknown := set(semantics) - set(known):
        raise InputError(f"There is no choice {min(unknown)!r}; they are {', '.join(known)}.")
    if semantics.get("classes") is not None:
        semantics = semantics | {"classes": tuple(map(str, semantics["classes"]))}
    replace(Semantics(frame_ms=0.001), **semantics)  # checks each value
    return semantics


@contextmanager
def _naming(source: object) -> Iterator[None]:
    try:
        yield
    except GraphError as error:
        name = source if isinstance(source, str | Path) else "The graph"
        raise InputError(f"{name} cannot be imported: {error}") from None


def _output(graph: Graph, wanted: str | None) -> str:
    distinct = {tuple(graph.sources[name]) for name in graph.outputs}
    if wanted in graph.outputs or (wanted is None and len(distinct) == 1):
        return wanted or graph.outputs[0]
    raise GraphError(
        f"its Output nodes are {', '.join(graph.outputs)}. Name the one that gives the label "
        "with --output-node."
    )


def _missing(circuit: Circuit, given: dict[str, Any]) -> list[str]:
    """The choices that matter most for this graph, and are not given."""
    floors = likely_writer(circuit).name == "Sinabs"
    matters = {"dt": needs_dt(circuit), "reset": True, "floor": floors, "frame_ms": True}
    return [key for key, needed in matters.items() if needed and key not in given]


def _ask(circuit: Circuit, given: dict[str, Any], guess: Semantics, request: str) -> None:
    """Refuse to guess what can cost tens of points."""
    if missing := _missing(circuit, given):
        writer = likely_writer(circuit).name
        options = {f"--{key.replace('_', '-')}": getattr(guess, key) for key in missing}
        usual = " ".join(f"{option} {str(value).lower()}" for option, value in options.items())
        raise GraphError(
            f"a NIR file does not say how it was run, and a wrong guess can cost 30 points. "
            f"{request} {', '.join(options)}. For a file from {writer}, as this seems to be, "
            f"a likely answer is {usual}."
        )


def _import_own(
    exported: Exported, sample: Sample | None, given: dict[str, Any], jobs: int
) -> Imported:
    if given:
        raise GraphError(
            f"spinnhmax wrote it, and it states its own semantics. Leave {min(given)} out."
        )
    imported = Imported(exported.model, exported.semantics, "spinnhmax")
    if sample is None:
        return imported
    return _scored(imported, sample, exported.float_labels(sample.recordings), jobs)


def _scored(imported: Imported, sample: Sample, floating: np.ndarray, jobs: int) -> Imported:
    """`floating` is the class number that the floating-point run gives each recording."""
    model = imported.recogniser
    fixed = np.array([own.argmax() for own in model.scores(sample.recordings, Fast(jobs))])
    imported = replace(imported, n=len(fixed), agreement=float(np.mean(fixed == floating)))
    if (truth := sample.class_numbers(model.classes)) is None:
        return imported
    return replace(
        imported,
        accuracy=float(np.mean(fixed == truth)),
        float_accuracy=float(np.mean(floating == truth)),
    )
