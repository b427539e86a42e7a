"""A model as a NIR file, and such a file as a model again.

NIR describes the spiking network alone. What the host does before and after it goes into the
graph's metadata, which other readers pass over.
"""

import io
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.recording import Recording
from spinnhmax.files import replacing
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.model.storage import describe, read_model, rebuild
from spinnhmax.network import Network, Spikes
from spinnhmax.nir.building import build
from spinnhmax.nir.circuit import channels_last, fold, layer_shape, selection
from spinnhmax.nir.floating import FloatingRun
from spinnhmax.nir.graph import Graph, GraphError
from spinnhmax.nir.routes import Route
from spinnhmax.nir.semantics import Semantics
from spinnhmax.nir.stepping import step


def export_nir(model: Any, path: str | Path, *, dt: float | None = None) -> None:
    """Write a model's network as a NIR file, with an Output for each layer that its readout takes.

    Args:
        model: a fitted estimator, a `Recogniser`, or a model's file or shipped name.
        dt: the seconds that a tick stands for in the file; by default its true length. Give 1e-4
            for snnTorch, whose reader assumes that step.

    Raises:
        InputError: NIR cannot express one of its layers, which the message names.

    >>> export_nir("nmnist-spin2", "hmax.nir")
    """
    import nir

    from spinnhmax.nir.nodes import GraphWriter

    if isinstance(model, str | Path):
        model = read_model(model)
    recogniser: Recogniser = getattr(model, "recogniser_", model)
    network = recogniser.network
    semantics = Semantics(dt=network.tick_ms / 1000 if dt is None else dt)
    host = {field.name: getattr(recogniser, field.name) for field in fields(Recogniser)}
    del host["network"]
    layers = [(layer.name, layer.shape, layer.peak) for layer in network.layers]
    text, arrays = describe({"host": host, "layers": layers})
    # HDF5 cannot compress an array without axes, and does not store NumPy's text.
    packed = {name: _pack(array) for name, array in arrays.items()}
    own = {"description": text, "arrays": packed}
    try:
        if recogniser.frontend.host is not None:
            raise GraphError(
                "NIR has no max cells, which this model's host computes. Train it with max "
                "circuits of neurons, as the shipped recipes do."
            )
        writer = GraphWriter(network, semantics.dt)
        graph = writer.graph(recogniser.readout.layers, {"dt": semantics.dt, "spinnhmax": own})
    except GraphError as error:
        raise InputError(f"{path} cannot be written: {error}") from None
    image = io.BytesIO()
    nir.write(image, graph)
    with replacing(Path(path)) as file:
        file.write(image.getbuffer())


def _pack(array: np.ndarray) -> np.ndarray:
    image = io.BytesIO()
    np.save(image, array, allow_pickle=False)
    return np.frombuffer(image.getvalue(), np.uint8)


class Exported:
    """A graph that `export_nir` wrote. Its network is made from the nodes, as any graph's is."""

    def __init__(self, graph: Graph) -> None:
        own = graph.metadata["spinnhmax"]
        try:
            self.semantics = Semantics(dt=float(graph.metadata["dt"]))
            stored = rebuild(
                own["description"], lambda name: np.load(io.BytesIO(own["arrays"][name]))
            )
            self._assemble(graph, stored)
        except GraphError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, EOFError) as error:
            raise GraphError(
                f"the encoder and readout in its metadata cannot be used ({error}). "
                "Export the model again, with this version of spinnhmax."
            ) from None

    def _assemble(self, graph: Graph, stored: dict[str, Any]) -> None:
        spiking = [name for name, node in graph.nodes.items() if node.spikes]
        circuit = replace(fold(graph, spiking), outputs={})
        wiring = selection(channels_last(circuit.input_shape))
        stepped = step(circuit, self.semantics, wiring, layer_shape(circuit.input_shape))
        shapes = {name: shape for name, shape, _ in stored["layers"]}
        peaks = {name: peak for name, _, peak in stored["layers"]}
        cells = {
            name: replace(own, shape=shapes.get(name, own.shape))
            for name, own in stepped.cells.items()
        }
        self._stepped = replace(stepped, cells=cells)
        built = build(self._stepped, Route())
        self._lags = built.lags
        places = {name: place for place, name in enumerate(shapes)}
        layers = sorted(built.network.layers, key=lambda layer: places.get(layer.name, 0))
        layers = [replace(layer, peak=peaks.get(layer.name)) for layer in layers]
        network = Network(tuple(layers), built.network.connections)
        self.model = Recogniser(network=network, **stored["host"])

    def float_labels(self, recordings: Sequence[Recording]) -> np.ndarray:
        """The class number of each recording, from the graph in floating point."""
        run, readout = FloatingRun(self._stepped), self.model.readout
        labels = []
        for recording in recordings:
            samples, scores = list(self.model.samples([recording])), 0.0
            for sample, spikes in zip(samples, self.model.inputs(samples), strict=True):
                activity = {
                    name: Spikes.of(own.tick + self._lags[name], own.neuron, own.size, own.duration)
                    for name, own in run(spikes, readout.layers).items()
                }
                scores += sample.n_events * readout(activity)
            labels.append(np.argmax(scores))
        return np.array(labels)
