"""How much the rounding of a layer's weights can change what its neurons do.

Errors of either sign cancel, so most rounding is harmless. Harm comes from synapses that are all
rounded the same way: those that are rounded to zero, and many equal ones of a few steps each.
"""

from typing import Any

import numpy as np

from spinnhmax.network.routes import Route

TOLERANCE = 0.003
"""The net error of weights of like size that counts as harm."""
LONGEST_MEMORY = 100
"""The most ticks over which a neuron is taken to add up an error."""
_ZEROED = np.float32(0.25)
"""Steps. This octave and all below it are rounded to zero, and count as one."""


def lost(steps: np.ndarray) -> Any:
    """Each weight's rounding error, where that of its octave comes to more than `TOLERANCE`.

    `steps` are one connection's weights, in steps of the scale that they are rounded to.
    """
    steps = steps.astype(np.float32)
    errors = np.rint(steps) - steps
    # The top nine bits of a float32 are its sign and its octave.
    kinds = np.copysign(np.maximum(np.abs(steps), _ZEROED), steps).view(np.uint32) >> 23
    flat = kinds.ravel().astype(np.intp)
    net_errors, totals = (np.bincount(flat, values.ravel()) for values in (errors, steps))
    return errors * (np.abs(net_errors) > TOLERANCE * np.abs(totals))[flat].reshape(steps.shape)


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
