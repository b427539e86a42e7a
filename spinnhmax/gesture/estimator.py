"""`GestureNet`: the network of George et al. (2020), and one that sees direction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from spinnhmax.errors import InputError
from spinnhmax.gesture import motion
from spinnhmax.gesture.csnn import Csnn
from spinnhmax.gesture.plasticity import Rule
from spinnhmax.gesture.reservoir import dense_recurrence, dense_reservoir, local_reservoir
from spinnhmax.gesture.stack import Stack
from spinnhmax.model.frontend import Inputs
from spinnhmax.model.parts import AnyEncoder
from spinnhmax.model.readout import Tap
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Layer, Network, Spikes
from spinnhmax.progress import track
from spinnhmax.training.augmentation import Augmented
from spinnhmax.training.calibration import respond
from spinnhmax.training.classifiers import Kind
from spinnhmax.training.estimator import (
    Count,
    Design,
    Fraction,
    Positive,
    Share,
    SpikingClassifier,
    Tau,
)

SAMPLE = 32
"""Training recordings on which each layer's gain is found."""

Sizes = Annotated[tuple[Annotated[int, Field(ge=1, le=512)], ...], Field(min_length=1)]


def _name(kind: str, number: int) -> str:
    return f"{kind}_{number + 1}" if number else kind


@dataclass(eq=False, repr=False, kw_only=True)
class GestureNet(SpikingClassifier):
    """A convolutional spiking network and reservoirs, with a linear readout.

    The defaults are the recipe `gesture`. docs/gestures.md describes the parameters.

    >>> from spinnhmax import events
    >>> X, y = events.gesture_dataset(1, duration_ms=200)
    >>> model = GestureNet(input_size=24, reservoir_size=64, copies=0).fit(X[:3], y[:3])
    >>> model.predict_proba(X[3:5]).shape
    (2, 3)
    """

    model_name: ClassVar[str] = "gesture"

    input_size: Annotated[int, Field(ge=8, le=512)] = 48
    polarity: bool | None = False
    tick_us: Count | None = 10_000
    max_events: Annotated[int, Field(ge=0)] = 256
    follow: Fraction | None = 0.7
    readout: Kind = "ridge"
    shift: Share = 0.08
    rotate: Annotated[float, Field(ge=0, le=180)] = 8.0
    trim: Share = 0.1

    architecture: Literal["motion", "paper"] = "motion"
    csnn_spikes: Positive = 1.2
    reservoir_size: Annotated[int, Field(ge=0, le=20_000)] = 1024
    reservoir_inputs: Annotated[int, Field(ge=1, le=1000)] = 48
    reservoir_spikes: Positive = 0.5
    spectral_radius: Share = 0.5

    motion_lags: tuple[Annotated[int, Field(ge=1, le=126)], ...] = (2, 5, 12)
    pool_spikes: Positive = 1.0
    pool_tau: Tau = 30.0
    reservoir_taus: Annotated[tuple[Tau, ...], Field(min_length=1)] = (5.0, 15.0, 30.0)

    filter_windows: Sizes = (20,)
    filter_strides: Sizes = (9,)
    filters: Annotated[int, Field(ge=1, le=16)] = 1
    inhibition: Annotated[float, Field(ge=0, le=0.1)] = 0.05
    stdp_clips: Annotated[int, Field(ge=0)] = 40
    theta_step: Annotated[float, Field(ge=0, le=1)] = 0.005
    switch_period: Count = 62
    switch_periods: dict[str, Count] | None = None
    switch_hold: Share = 0.5
    reservoir_density: Annotated[float, Field(gt=0, le=1)] = 0.2

    def _learn(
        self,
        encoder: AnyEncoder,
        samples: Augmented,
        truth: np.ndarray,
        classes: tuple[Any, ...],
        rng: np.random.Generator,
    ) -> tuple[Recogniser, np.ndarray]:
        self._rules = [self._rule(str(name)) for name in classes]
        return super()._learn(encoder, samples, truth, classes, rng)

    def _design(self, inputs: Inputs, labels: np.ndarray, rng: np.random.Generator) -> Design:
        stack = Stack(Layer("input", inputs.frontend.encoder.shape), inputs[:SAMPLE])
        if self.architecture == "motion":
            network = self._motion(stack, rng)
            read = network.names[network.names.index("pool") :]
        else:
            network = self._paper(stack, len(self._rules), rng, inputs, labels)
            read = network.names[1:]
        return Design(network, tuple(map(Tap, read)))

    def _outline(self, source: Layer, classes: int) -> Network:
        stack, rng = Stack(source), np.random.default_rng(self.random_state)
        if self.architecture == "motion":
            return self._motion(stack, rng)
        return self._paper(stack, classes, rng, (), np.zeros(0, int))

    def _motion(self, stack: Stack, rng: np.random.Generator) -> Network:
        source, stride = stack.network.input, 2 * motion.STRIDE
        if self.motion_lags:
            source, links = motion.detectors("csnn", source, self.motion_lags)
            stack.add(source, links, self.csnn_spikes)
            stride //= motion.STRIDE
        pool, links = motion.pooling("pool", source, stride, self.pool_tau)
        stack.add(pool, links, self.pool_spikes)
        for number, tau in enumerate(self.reservoir_taus if self.reservoir_size else ()):
            layer, synapses = local_reservoir(
                _name("reservoir", number),
                source=pool,
                size=self.reservoir_size,
                inputs=self.reservoir_inputs,
                tau=tau,
                radius=self.spectral_radius,
                rng=rng,
            )
            stack.add(layer, synapses, self.reservoir_spikes)
        return stack.network

    def _paper(
        self,
        stack: Stack,
        classes: int,
        rng: np.random.Generator,
        inputs: Sequence[Spikes],
        labels: np.ndarray,
    ) -> Network:
        if len(self.filter_windows) != len(self.filter_strides):
            raise InputError("filter_windows and filter_strides need one entry a layer each.")
        chosen = list(_first_of_each(labels, self.stdp_clips))
        geometries = zip(self.filter_windows, self.filter_strides, strict=True)
        for number, (window, stride) in enumerate(geometries):
            name, below = _name("csnn", number), stack.network
            source = below.layers[-1]
            csnn = Csnn.random(
                name,
                source,
                classes=classes,
                filters=self.filters,
                window=window,
                stride=stride,
                inhibition=self.inhibition,
                rng=rng,
            )
            if chosen:
                one_block, links = replace(csnn, blocks=csnn.blocks[:1]).freeze()
                gain = stack.gain(one_block, links, self.csnn_spikes / classes)
                clips = (
                    (respond(below, source.name, [inputs[i]])[0], int(labels[i]))
                    for i in track(chosen, f"Training {name} by STDP", len(chosen))
                )
                csnn = csnn.train(clips, gain, self._rules)
            layer, links = csnn.freeze()
            stack.add(layer, links, self.csnn_spikes)

        loops = []
        for number, source in enumerate(stack.network.layers[1:] if self.reservoir_size else ()):
            layer, link = dense_reservoir(
                _name("reservoir", number), source, self.reservoir_size, self.reservoir_inputs, rng
            )
            # The gain is found before the millions of recurrent synapses are there to slow it.
            stack.add(layer, [link], self.reservoir_spikes)
            loops.append(dense_recurrence(layer, self.reservoir_density, self.spectral_radius, rng))
        return Network(stack.network.layers, (*stack.network.connections, *loops))

    def _rule(self, name: str) -> Rule:
        period = (self.switch_periods or {}).get(name, self.switch_period) * (self.filters > 1)
        hold = round(self.switch_hold * period)
        return Rule(theta_step=self.theta_step, switch_period=period, switch_hold=hold)


def _first_of_each(labels: np.ndarray, count: int) -> Iterator[int]:
    """The places of each class's first `count` labels."""
    seen: Counter[int] = Counter()
    for place, label in enumerate(labels.tolist()):
        seen[label] += 1
        if seen[label] <= count:
            yield place
