"""The gain of a network's newest layer, found by running it."""

from collections.abc import Callable, Sequence
from functools import cache

from spinnhmax.backends.fast import Fast
from spinnhmax.errors import CalibrationError
from spinnhmax.network import Network, Spikes
from spinnhmax.network.fixed_point import fullness
from spinnhmax.training.calibration import find_gain


def fit_gain(
    scaled: Callable[[float], Network], sample: Sequence[Spikes], spikes: float, guess: float
) -> float:
    """The gain at which the last layer of `scaled(gain)` fires `spikes` in all on the sample.

    A layer with few neurons may fall short at the largest weights that a core can hold.
    """
    name = scaled(1).names[-1]
    most = 0.9 / fullness(scaled(1), name)

    @cache
    def respond(gain: float) -> list[Spikes]:
        return [run[name] for run in Fast(1).run(scaled(gain), sample, [name])]

    gain = min(find_gain(name, lambda gain: respond(min(gain, most)), spikes, guess), most)
    if gain == most and (share := sum(map(len, respond(gain))) / spikes) < 0.05:
        raise CalibrationError(
            f"Layer {name} is saturated: at its largest weights it fires {share:.1%} of the "
            f"spikes that the recipe asks for. Ask for fewer."
        )
    return gain
