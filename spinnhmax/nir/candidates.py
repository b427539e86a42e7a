"""The semantics worth trying: a first guess, and the other answers to each open question."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, get_args

import numpy as np

from spinnhmax.nir.circuit import Circuit
from spinnhmax.nir.framing import Camera, framing
from spinnhmax.nir.graph import GraphError
from spinnhmax.nir.semantics import Axes, Flip, Polarity, Resize, Semantics
from spinnhmax.nir.stepping import output_population
from spinnhmax.nir.writers import Writer, likely_writer, step_choices

Choice = dict[str, Any]

COARSE_FRAMES_MS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
FINE_FRAMES_MS = (0.3, 1.5, 3, 4, 6, 7.5, 12, 15, 25, 30, 40, 60)
FEWEST_STEPS, MOST_STEPS = 4, 1000
"""In a typical recording, for a frame length to be tried."""
LEAKS = (300.0, 100.0, 30.0)
"""Steps. A network converted from one without spikes often gains from forgetting."""
DEPARTURE, OTHER_READOUT, BURSTS = 0.003, 0.03, 0.05
"""Handicaps in log loss, of which 0.03 is about a point of accuracy."""


@dataclass(frozen=True)
class Candidates:
    """What the user has `given` is never changed. `labels` are the sample's classes, sorted."""

    circuit: Circuit
    camera: Camera
    given: Choice
    labels: tuple[str, ...] = ()

    @cached_property
    def writer(self) -> Writer:
        return likely_writer(self.circuit)

    @cached_property
    def first(self) -> Semantics:
        """What the likely writer does by default, on the plainest input that fits."""
        (output,) = self.circuit.outputs.values()
        guess: Choice = self.writer.defaults | {"frame_ms": self._usual_frame()}
        guess["readout"] = "mean" if output.stages else "spikes"
        if not self.given.get("reset", "subtract").startswith("subtract"):
            guess["firing"] = "once"
        semantics = Semantics(**guess | self.given)
        semantics = replace(semantics, **next(self._layouts(semantics)))
        if self.labels and semantics.classes is None:
            return replace(semantics, classes=self._classes(len(output.bias))[0])
        return semantics

    def questions(self, now: Semantics) -> dict[str, list[Semantics]]:
        """For each open question, the semantics that answer it otherwise than `now`."""
        (output,) = self.circuit.outputs.values()
        resets = [] if self._timeless else [{"reset": reset} for reset in self.writer.resets]
        frames = list(self._frames(now))
        choices = {
            "input": [*self._layouts(now), *({"flip": flip} for flip in get_args(Flip))],
            # A longer frame can stand in for a harder reset, so the two are tried together.
            "frames": [*frames, *(reset | frame for reset in resets for frame in frames)],
            "time step": step_choices(self.circuit, self.writer, self.given.get("dt")),
            "neurons": list(self._neurons()),
            "readout": list(self._readouts(len(output.bias))),
        }
        return {question: self._apply(now, own) for question, own in choices.items()}

    def handicap(self, semantics: Semantics) -> float:
        """The loss by which a candidate must beat the first guess, to be as good a choice.

        Voltages are finer than spike counts, and so have a lower loss even with the same labels.
        Without leaks or biases a network works at any frame length, and often a little better at
        long ones. Its neurons then fire in bursts, for which a board needs several cells each.
        """
        handicap = DEPARTURE * len(semantics.differences(self.first))
        if self.first.readout == "spikes" != semantics.readout:
            handicap += OTHER_READOUT
        longer = semantics.frame_ms > self.first.frame_ms
        return handicap + BURSTS * (self._timeless and semantics.firing == "many" and longer)

    def combinations(self, now: Semantics) -> list[Semantics]:
        """For when no single change helps: inputs, time steps and frame lengths together."""
        steps = step_choices(self.circuit, self.writer, self.given.get("dt"))
        frames = [{"frame_ms": self._usual_frame() * times} for times in (1, 5, 20)]
        joint = product(steps or [{}], frames, self._layouts(now))
        return self._apply(now, [step | frame | layout for step, frame, layout in joint])

    def _apply(self, now: Semantics, choices: Sequence[Choice]) -> list[Semantics]:
        changed = (vars(now) | choice | self.given for choice in choices)
        sound = (own for own in changed if (own["duration_ms"] or math.inf) >= own["frame_ms"])
        return [own for own in dict.fromkeys(Semantics(**own) for own in sound) if own != now]

    def _layouts(self, now: Semantics) -> Iterator[Choice]:
        """Each different way in which the sensor fits the Input; square pictures before lines."""
        polarities = get_args(Polarity) if self.camera.polarity else ("merged",)
        axes = ("pyx", "pxy") if self.circuit.pictured else get_args(Axes)
        layouts: dict[tuple, tuple[tuple[bool, bool], Choice]] = {}
        errors = []
        for polarity, order, resize in product(polarities, axes, get_args(Resize)):
            choice = {"polarity": polarity, "axes": order, "resize": resize}
            choice |= {key: self.given[key] for key in choice if key in self.given}
            try:
                semantics = replace(now, **choice)
                frames, wiring = framing(self.circuit.input_shape, semantics, self.camera)
            except GraphError as error:
                errors.append(error)
                continue
            key = (
                frames.channels,
                *(a.tobytes() for a in (frames.by_x, frames.by_y, wiring.indices)),
            )
            line = frames.shape[0] == 1 and frames.shape[2] == 2
            exact = math.prod(frames.shape[:2]) == math.prod(frames.sensor)
            layouts.setdefault(key, ((not exact, line), choice))
        if not layouts:
            raise errors[0]
        return (choice for _, choice in sorted(layouts.values(), key=lambda pair: pair[0]))

    def _usual_frame(self) -> float:
        window_ms = self.camera.window_us / 1000
        if 50 <= window_ms <= MOST_STEPS:
            return 1.0
        return float(min(COARSE_FRAMES_MS, key=lambda ms: abs(math.log(200 * ms / window_ms))))

    def _frames(self, now: Semantics) -> Iterator[Choice]:
        near = [ms for ms in FINE_FRAMES_MS if 0.45 < ms / now.frame_ms < 2.2]
        for ms in sorted([*COARSE_FRAMES_MS, *near]):
            if FEWEST_STEPS <= self.camera.window_us / 1000 / ms <= MOST_STEPS:
                yield {"frame_ms": float(ms)}

    @cached_property
    def _leaks(self) -> bool:
        drives = (cells.drive for cells in self.circuit.populations.values())
        return any(stage.tau is not None for drive in drives for stage in drive.stages)

    @cached_property
    def _timeless(self) -> bool:
        return not self._leaks and not any(signal.bias.any() for signal in self.circuit.signals)

    def _neurons(self) -> Iterator[Choice]:
        bursts = self.writer.name not in ("snnTorch", "Spyx", "Norse")
        firings = ("once", "many") if bursts else ("once",)
        floors: list[float | None] = [None, 0.0]
        if self.writer.name == "Sinabs":
            thresholds = (cells.threshold for cells in self.circuit.populations.values())
            floors += [-1.0, -abs(float(f"{np.median(np.concatenate(list(thresholds))):.3g}"))]
        # Binary frames lower the rates as a harder reset does, so the two are tried together.
        countings = [{"frames": "counts"}, {"frames": "binary"}]
        yield from countings
        for reset, firing, floor in product(self.writer.resets, firings, floors):
            rule = {"reset": reset, "firing": firing, "floor": floor, "leak": None}
            if floor is None or reset in ("zero", "subtract"):
                yield from [rule] if self._timeless else (rule | own for own in countings)
        for leak in () if self._leaks else LEAKS:  # the firmware's plainest cell, and its cheapest
            yield {"reset": "zero", "firing": "once", "floor": None, "leak": leak}

    def _readouts(self, outputs: int) -> Iterator[Choice]:
        (output,) = self.circuit.outputs.values()
        if output.stages or (output_population(self.circuit) and len(self.circuit.populations) > 1):
            yield from ({"readout": readout} for readout in ("mean", "max", "last"))
        if not output.stages:
            yield from ({"readout": readout} for readout in ("spikes", "first"))
        yield {"duration_ms": None}
        for share in 1 / 3, 2 / 3:
            yield {"duration_ms": float(f"{self.camera.window_us / 1000 * share:.2g}")}
        if "classes" not in self.given:
            yield from ({"classes": classes} for classes in self._classes(outputs))

    def _classes(self, outputs: int) -> list[tuple[str, ...]]:
        """Which class each output may stand for. A class may have several, side by side."""
        labels, choices = list(self.labels), []
        if all(label.isdecimal() for label in labels):
            labels.sort(key=int)
            spelling = {int(label): label for label in labels}
            for first in 0, 1:
                numbers = range(first, first + outputs)
                if len(spelling) == len(labels) and set(spelling) <= set(numbers):
                    choices.append(tuple(spelling.get(n, str(n)) for n in numbers))
        if outputs % len(labels) == 0:
            choices.append(tuple(np.repeat(labels, outputs // len(labels)).tolist()))
        if not choices:
            raise GraphError(
                f"it has {outputs} outputs, and the sample has {len(labels)} classes: "
                f"{', '.join(labels[:12])}. Name the class of each output with --classes."
            )
        return choices
