"""How much the rounding of a layer's weights can change what its neurons do.

Errors of either sign cancel, so most rounding is harmless. Harm comes from synapses that are all
rounded the same way: those that are rounded to zero, and many equal ones of a few steps each.
"""

import numpy as np

from spinnhmax.network.routes import Route

LONGEST_MEMORY = 100
"""The most ticks over which a neuron is taken to add up an error."""
_FINEST_OCTAVE = -1
"""Weights below 2 ** this steps are all rounded to zero."""


def lost(steps: np.ndarray, tolerance: float) -> np.ndarray:
    """Each weight's rounding error, where that of its octave comes to more than `tolerance`.

    `steps` are one connection's weights, in steps of the scale that they are rounded to.
    """
    errors = np.zeros(steps.shape, np.float32)
    small = (np.abs(steps) < 0.5 / tolerance) & (steps != 0)
    sizes, negative = np.abs(steps[small]), steps[small] < 0
    wrong = np.rint(sizes) - sizes
    kinds = 2 * (np.maximum(np.frexp(sizes)[1], _FINEST_OCTAVE) - _FINEST_OCTAVE) + negative
    biased = np.abs(np.bincount(kinds, wrong)) > tolerance * np.bincount(kinds, sizes)
    errors[small] = wrong * biased[kinds] * np.where(negative, -1, 1)
    return errors


def reach(route: Route) -> np.ndarray:
    """How far a PyNN weight of 1 on every tick takes a voltage, over its span to the threshold.

    The shape is (2 receptors, neurons).
    """
    layer, neuron = route.layer, route.neuron
    memory = np.minimum(neuron.tau_m / route.tick_ms + 1, LONGEST_MEMORY)
    if neuron.e_rev is not None:
        pulls = (np.abs(reversal - neuron.v_rest) for reversal in neuron.e_rev)
        effects = [route.mv_per_na * q * pull for q, pull in zip(route.charges, pulls, strict=True)]
    elif neuron.cm is not None:
        effects = [route.mv_per_na * charge for charge in route.charges]
    else:
        effects = [1 / unit for unit in route.units()]
    spans = np.where(route.spans > 0, route.spans, np.inf)
    return np.stack([layer.each(effect * memory / spans) for effect in effects])
