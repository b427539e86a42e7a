"""All that a NIR file leaves unsaid."""

from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin

from spinnhmax.errors import InputError

Update = Literal["euler", "exponential", "norse", "rockpool", "euler-raw", "exponential-raw"]
Reset = Literal["zero", "zero-late", "subtract", "subtract-late", "none"]
Firing = Literal["once", "many"]
Counting = Literal["counts", "binary"]
Polarity = Literal["off-on", "on-off", "merged", "on", "off", "signed"]
Axes = Literal["pyx", "pxy", "yxp", "xyp"]
Flip = Literal["none", "x", "y", "xy"]
Resize = Literal["scale", "centre", "corner"]
Reading = Literal["spikes", "first", "mean", "max", "last"]


@dataclass(frozen=True)
class Semantics:
    """How a graph was run when it was trained. docs/nir.md describes each choice.

    Attributes:
        dt: seconds of the graph's own time in one step.
        update: how time constants become a step's decay and gain.
        reset: what a spike does to the voltage.
        firing: whether a neuron fires "once" in a step at most, or once for each threshold.
        floor: the least voltage, or None.
        leak: a time constant, in steps, for spiking neurons that have none; or None.
        frame_ms: milliseconds of recording in one step.
        frames: whether an input "counts" its events in a step, or is "binary".
        polarity: the input's channels.
        axes: the order of polarity, y and x in the input.
        flip: the sensor's axes that are mirrored.
        resize: how a sensor of another size is brought to the input's.
        readout: the label is the output with the most "spikes" or the "first" one, or with the
            largest "mean", "max" or "last" voltage.
        duration_ms: the readout takes only so much of each recording; None for all.
        classes: the class of each output, or None for their numbers.

    >>> Semantics(dt=1e-4, reset="subtract-late").firing
    'once'
    """

    dt: float = 1.0
    update: Update = "euler"
    reset: Reset = "zero"
    firing: Firing = "once"
    floor: float | None = None
    leak: float | None = None
    frame_ms: float = 1.0
    frames: Counting = "counts"
    polarity: Polarity = "off-on"
    axes: Axes = "pyx"
    flip: Flip = "none"
    resize: Resize = "scale"
    readout: Reading = "spikes"
    duration_ms: float | None = None
    classes: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value, words = getattr(self, field.name), get_args(field.type)
            if get_origin(field.type) is Literal and value not in words:
                raise InputError(f"{field.name} is {value!r}; choose from {', '.join(words)}.")
        _check_range("dt", self.dt, 1e-12, 1e6)
        _check_range("frame_ms", self.frame_ms, 0.001, 1e5)
        if self.floor is not None:
            _check_range("floor", self.floor, -1e9, 0)
        if self.leak is not None:
            _check_range("leak", self.leak, 1, 1000)
        if self.duration_ms is not None:
            _check_range("duration_ms", self.duration_ms, self.frame_ms, 1e9)

    def differences(self, other: "Semantics") -> dict[str, Any]:
        """The choices in which this differs from another."""
        return {key: value for key, value in vars(self).items() if value != getattr(other, key)}


def _check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} is {value:g}; give a value from {least:g} to {most:g}.")
