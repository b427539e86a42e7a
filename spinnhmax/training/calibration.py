"""Gains that bring a layer to a wanted number of spikes."""

from collections.abc import Callable

import numpy as np

from spinnhmax.errors import CalibrationError
from spinnhmax.network.spikes import Spikes

SATURATED = 0.5
"""The share of ticks on which the average neuron of a saturated layer fires."""


def mean_rate(runs: list[Spikes]) -> float:
    """Hz, over neurons and recordings."""
    return 1000 * sum(map(len, runs)) / sum(run.size * run.duration for run in runs)


def check_activity(name: str, runs: list[Spikes]) -> None:
    """Raise if a layer is silent on most recordings, or fires on most ticks."""
    if np.median([len(run) for run in runs]) == 0:
        raise CalibrationError(
            f"Layer {name} is silent on most training recordings. Check that they hold events "
            f"(spinnhmax info), or ask for more spikes in the recipe."
        )
    if mean_rate(runs) > 1000 * SATURATED:
        raise CalibrationError(
            f"Layer {name} is saturated: its neurons fire at {mean_rate(runs):.0f} Hz on average. "
            f"Ask for fewer spikes in the recipe, or for a shorter tick_us."
        )


def find_gain(
    name: str, respond: Callable[[float], list[Spikes]], spikes: float, gain: float = 1.0
) -> float:
    """The gain at which a layer fires `spikes` in all, within 3%, starting from a guess.

    `respond(gain)` simulates the layer on some recordings, and must grow with the gain.
    """
    low, high = 0.0, np.inf
    for _ in range(20):
        runs = respond(gain)
        ratio = sum(map(len, runs)) / max(spikes, 1)
        if abs(ratio - 1) < 0.03:
            break
        low, high = (gain, high) if ratio < 1 else (low, gain)
        step = gain * float(np.clip(max(ratio, 1e-3) ** -0.55, 1 / 3, 3))
        gain = step if low < step < high else float(np.sqrt(low * high))
    check_activity(name, runs)
    return gain
