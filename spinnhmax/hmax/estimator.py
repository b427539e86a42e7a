"""HMAX as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from spinnhmax.errors import InputError
from spinnhmax.hmax import c1, c2, s1, s2
from spinnhmax.hmax.max_circuit import Timing
from spinnhmax.hmax.pooling import Pool
from spinnhmax.hmax.refinement import BATCH, refine
from spinnhmax.model.frontend import SHORTEST_TAIL, Frontend, HostMax, Inputs
from spinnhmax.model.readout import Tap
from spinnhmax.network import Layer, Network, Neuron, Spikes
from spinnhmax.progress import track
from spinnhmax.sequences import Spool
from spinnhmax.training.augmentation import ENOUGH_SAMPLES
from spinnhmax.training.calibration import SATURATED, check_activity, respond
from spinnhmax.training.estimator import Count, Design, Positive, SpikingClassifier, Tau
from spinnhmax.training.unbroken import part_of
from spinnhmax.training.watching import Watched

_CALIBRATION_RECORDINGS = 60
_UNLABELLED_RECORDINGS = 1000
_FEWEST_STEPS = 200
_MOST_HALVINGS = 3
_BUSIEST_C2 = 0.96 * SATURATED
"""Spikes a neuron a tick, with room for the error of its gain."""

Size = Annotated[int, Field(ge=1, le=64)]
Stages = Annotated[int, Field(ge=0)] | None


@dataclass(eq=False, repr=False, kw_only=True)
class HMAX(SpikingClassifier):
    """Spiking HMAX. Start from `HMAX.from_recipe`; docs/hmax.md describes the parameters.

    >>> from spinnhmax import events
    >>> X, y = events.object_dataset(["egg", "fish"], per_class=4, size=32)
    >>> model = HMAX(s1_stride=3, s2_prototypes=16, c2_grids=(2,), copies=1)
    >>> model.fit(X, y).classes_.tolist()
    ['egg', 'fish']
    """

    model_name: ClassVar[str] = "hmax"

    s1_scales: Annotated[tuple[Annotated[int, Field(ge=3, le=31)], ...], Field(min_length=1)] = (5,)
    s1_angles: Annotated[tuple[float, ...], Field(min_length=1)] = (0, 45, 90, 135)
    s1_stride: Size = 2
    s1_tau: Tau = 12
    s1_synapse: Annotated[float, Field(ge=0, le=100)] = 0
    s1_spikes: Positive = 1.0
    c1_circuit: c1.Circuit = "nef"
    c1_size: Size = 2
    c1_stride: Size = 2
    c1_stages: Stages = None
    s2_prototypes: Annotated[int, Field(ge=1, le=1024)] = 64
    s2_patch: Size = 3
    s2_learning: Literal["sampled", "clustered", "refined"] | None = None
    s2_epochs: Count = 5
    s2_density: Annotated[float, Field(gt=0, le=1)] = 1.0
    s2_tau: Tau = 15
    s2_spikes: Positive = 2.0
    c2_grids: Annotated[tuple[Size, ...], Field(min_length=1)] = (3,)
    c2_spiking: bool = True
    c2_stages: Stages = None
    max_hold: Annotated[int, Field(ge=0, le=50)] = 4
    max_tau: Tau = 20
    read_c1: bool = True

    def _network_learns_labels(self, samples: int) -> bool:
        return self.s2_learning == "refined" or (not self.s2_learning and samples > ENOUGH_SAMPLES)

    def _design(self, inputs: Inputs, labels: np.ndarray, rng: np.random.Generator) -> Design:
        encoder = inputs.frontend.encoder
        source = Layer("input", encoder.shape)
        outline = self._outline(source, 2)  # sizes that cannot work are refused before training
        few = list(inputs[:_CALIBRATION_RECORDINGS])
        share = self.s1_spikes / len(self.s1_scales)
        gains = [
            s1.calibrate_scale(source, size, *self._s1_settings(), few, share)
            for size in track(self.s1_scales, "Calibrating S1", len(self.s1_scales))
        ]

        def sample(network: Network, name: str) -> list[Spikes]:
            part = network.between(network.input.name, name)
            runs = respond(part, name, few)
            check_activity(name, runs)
            return runs

        network = s1.add_s1(source, self.s1_scales, *self._s1_settings(), gains)
        network, host = self._add_c1(network, sample(network, "s1"))
        inputs = Inputs(Frontend(encoder, host), inputs.recordings)
        few = list(inputs[:_CALIBRATION_RECORDINGS])
        c1_sample = sample(network, "c1")

        frontend = Frontend.covering(encoder, outline, host)
        seen = self._watch_c1(network, Inputs(frontend, inputs.recordings))
        counts = _counts(seen, network["c1"].shape, self._time_bins(inputs, labels), frontend.tail)
        network = self._add_s2(network, self._prototypes(counts, labels, rng), c1_sample)
        if self.c2_spiking:
            network, taps = c2.add_c2(network, self.c2_grids, self.c2_stages, sample, self._timing)
        else:
            taps = (Tap("s2", c2.pyramid(network["s2"].shape, self.c2_grids)),)
        if self.read_c1 and not host:
            taps = (Tap("c1"), *taps)
        watched = Watched("c1", seen) if len(seen) == len(inputs) else None
        return Design(network, taps, host, watched)

    def _add_s2(self, below: Network, prototypes: np.ndarray, sample: list[Spikes]) -> Network:
        """With `s2_spikes`, or with fewer if a small S2 would saturate the max of its windows."""
        neuron = Neuron(self.s2_tau)
        for halvings in range(_MOST_HALVINGS + 1):
            spikes = self.s2_spikes / 2**halvings
            network = s2.add_s2(below, prototypes, self.s2_patch, neuron, sample, spikes)
            if not self.c2_spiking:
                break
            cells = c2.pyramid(network["s2"].shape, self.c2_grids)
            runs = respond(network.between("c1"), "s2", sample)
            largest = sum(run.counts()[0][cells].max(1).mean() for run in runs)
            if largest < _BUSIEST_C2 * sum(run.duration for run in runs):
                break
        return network

    def _outline(self, source: Layer, classes: int) -> Network:
        if any(size % 2 == 0 for size in self.s1_scales):
            raise InputError(f"s1_scales are {list(self.s1_scales)}; a filter's size must be odd.")
        network = s1.add_s1(source, self.s1_scales, *self._s1_settings(), [1] * len(self.s1_scales))
        _check_within("c1_size", self.c1_size, network["s1"])
        network, _ = self._add_c1(network, None)
        _check_within("s2_patch", self.s2_patch, network["c1"])
        shape = self.s2_prototypes, self.s2_patch**2 * network["c1"].shape[2]
        weights = np.random.default_rng(0).normal(0, shape[1] ** -0.5, shape)
        prototypes = s2.prune(weights, self.s2_density)
        network = s2.add_s2(network, prototypes, self.s2_patch, Neuron(self.s2_tau), None, 0)
        if self.c2_spiking:
            network, _ = c2.add_c2(
                network, self.c2_grids, self.c2_stages, lambda *_: None, self._timing
            )
        else:
            Pool.grid(network["s2"].shape[0], max(self.c2_grids))  # refuses too fine a grid
        return network

    @property
    def _timing(self) -> Timing:
        return Timing(self.max_hold, self.max_tau)

    def _s1_settings(self) -> tuple[tuple[float, ...], int, Neuron]:
        return self.s1_angles, self.s1_stride, Neuron(self.s1_tau, self.s1_synapse)

    def _add_c1(
        self, network: Network, sample: list[Spikes] | None
    ) -> tuple[Network, HostMax | None]:
        pool = Pool(self.c1_size, self.c1_stride, len(self.s1_scales))
        return c1.add_c1(network, self.c1_circuit, pool, self.c1_stages, sample, self._timing)

    def _watch_c1(self, network: Network, inputs: Inputs) -> Sequence[Spikes]:
        """Its spikes on the samples that the prototypes are to learn from."""
        if not self._network_learns_labels(len(inputs)):
            inputs = inputs[:_UNLABELLED_RECORDINGS]
        runs = track(self._watch(network, inputs, ["c1"]), "Watching C1", len(inputs))
        return Spool(run["c1"] for run in runs)

    def _prototypes(
        self, counts: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """`counts` is C1's activity, (samples, time bins, height, width, features)."""
        choose = s2.sample_prototypes if self.s2_learning == "sampled" else s2.cluster_prototypes
        prototypes = choose(counts, self.s2_patch, self.s2_prototypes, rng)
        if not self._network_learns_labels(len(labels)):
            return s2.prune(prototypes, self.s2_density)
        height, width, _ = Pool(self.s2_patch, 1).shape(counts.shape[2:])
        return refine(
            prototypes,
            counts,
            labels,
            patch=self.s2_patch,
            cells=c2.pyramid((height, width, 1), self.c2_grids),
            spikes=self.s2_spikes,
            density=self.s2_density,
            steps=max(_FEWEST_STEPS, self.s2_epochs * len(counts) // BATCH),
            rng=rng,
        )


def _check_within(key: str, size: int, layer: Layer) -> None:
    if size > layer.shape[0]:
        raise InputError(f"{key} is {size}, but {layer.name} is only {layer.shape[0]} wide.")


def _counts(runs: Sequence[Spikes], shape: tuple[int, ...], bins: int, tail: int) -> np.ndarray:
    """Shape (runs, bins, *shape), without the end of the tail, which only later layers need."""
    counts = np.empty((len(runs), bins, *shape), np.uint16)
    for row, run in zip(counts, runs, strict=True):
        early = part_of({"c1": run}, 0, run.duration - tail + SHORTEST_TAIL)
        row[:] = early["c1"].counts(bins).reshape(row.shape)
    return counts
