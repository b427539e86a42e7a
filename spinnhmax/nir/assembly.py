"""A circuit under one set of semantics: as a floating-point run, and as a model for the board."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
from scipy import sparse

from spinnhmax.errors import InputError
from spinnhmax.events.recording import Recording
from spinnhmax.model.encoder import LONGEST_RUN
from spinnhmax.model.frontend import Frontend
from spinnhmax.model.outputs import Outputs
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Activity, Sparse
from spinnhmax.nir.building import build
from spinnhmax.nir.circuit import Circuit
from spinnhmax.nir.floating import FloatingRun
from spinnhmax.nir.framing import Camera, frame_us, framing
from spinnhmax.nir.graph import GraphError
from spinnhmax.nir.routes import Route
from spinnhmax.nir.semantics import Semantics
from spinnhmax.nir.stepping import Dynamics, finer, step
from spinnhmax.parallel.workers import in_batches


class Assembly:
    """Everything that follows from a circuit, its semantics and the camera."""

    def __init__(self, circuit: Circuit, semantics: Semantics, camera: Camera) -> None:
        self.circuit, self.semantics, self.camera = circuit, semantics, camera
        frames, wiring = framing(circuit.input_shape, semantics, camera)
        self.stepped = step(circuit, semantics, wiring, frames.shape)
        if not self.stepped.cells:
            raise GraphError(
                "no spiking neuron acts on its output, so a board would have nothing to run. "
                "Import a network with an IF, LIF or CubaLIF node."
            )
        assert self.stepped.output is not None
        self.output = self.stepped.output
        names = semantics.classes or tuple(map(str, range(len(self.output.bias))))
        if len(names) != len(self.output.bias):
            raise GraphError(
                f"it has {len(self.output.bias)} outputs, and {len(names)} classes are named. "
                "Give --classes a name for each output."
            )
        self.classes = tuple(dict.fromkeys(names))
        numbers = {name: number for number, name in enumerate(self.classes)}
        self._class_of_output = np.array([numbers[name] for name in names])
        self._frontend = Frontend(frames, tail=0)
        self._floating = FloatingRun(self.stepped)

    def activity(self, recording: Recording, record: Sequence[str]) -> Activity:
        """Spikes in floating point."""
        if (steps := self._frontend.encoder.ticks(recording)) > LONGEST_RUN:
            raise InputError(
                f"{recording.name} lasts {steps:,} steps, and the limit is {LONGEST_RUN:,}. "
                "Cut it into samples with --window-ms, or check --frame-ms."
            )
        return self._floating(self._frontend(recording), record)

    def scores(self, recordings: Sequence[Recording], jobs: int) -> np.ndarray:
        """Class scores in floating point, shape (recordings, classes)."""
        weights = [link.weights for link in self.output.links]
        readout = self._readout(self.output, weights, {}, tail=0, parts=1)

        def score(batch: Sequence[Recording]) -> list[np.ndarray]:
            return [readout(self.activity(recording, readout.layers)) for recording in batch]

        return np.concatenate(list(in_batches(score, recordings, jobs)))

    def model(
        self, route: Route, most_spikes: Mapping[str, int] | None = None
    ) -> tuple[Recogniser, tuple[str, ...]]:
        """The model, and in words where it differs from the graph."""
        frames, _ = framing(self.circuit.input_shape, self.semantics, self.camera, route.parts)
        stepped = finer(self.stepped, route.parts)
        assert stepped.output is not None
        built = build(stepped, route, most_spikes)
        weights = [built.outgoing(link) for link in stepped.output.links]
        tail = max(built.lags.values())
        readout = self._readout(stepped.output, weights, built.lags, tail, route.parts)
        recipe = {"model": "nir", **asdict(self.semantics), **asdict(route)}
        del recipe["classes"]
        frontend = Frontend(frames, tail=tail)
        return Recogniser(recipe, self.classes, frontend, built.network, readout), built.notes

    def _readout(
        self,
        output: Dynamics,
        weights: list[sparse.csr_array],
        lags: Mapping[str, int],
        tail: int,
        parts: int,
    ) -> Outputs:
        duration_ms, ticks = self.semantics.duration_ms, None
        if duration_ms is not None:
            ticks = round(duration_ms * 1000 / frame_us(self.semantics)) * parts
        pairs = zip(output.links, weights, strict=True)
        return Outputs(
            links=tuple(Sparse.of(link.source, "output", matrix) for link, matrix in pairs),
            lags=tuple(lags.get(link.source, 0) - link.delay for link in output.links),
            dynamics=np.array(
                [output.synapse, output.membrane, output.bias, output.offset, output.v_init]
            ),
            pooling="mean" if self.semantics.readout == "spikes" else self.semantics.readout,
            classes=self._class_of_output,
            tail=tail,
            ticks=ticks,
        )
