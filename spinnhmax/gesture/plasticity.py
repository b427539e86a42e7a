"""Trace STDP in one block of filters, with the competition that George et al. (2020) describe.

Equation numbers are the paper's. Times are in ticks, voltages in mV, and conductances are
multiples of the leak's.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast.caching import compiled
from spinnhmax.backends.fast.neuron import membrane, pull
from spinnhmax.network import Neuron, Spikes

LATERAL_DELAY = 2
"""Ticks for a spike to reach its own layer: the least that NEST's conductance cells can match."""


class Rule(NamedTuple):
    """How a block learns. The first five values are Table I's."""

    tau_pre: float = 20.0
    tau_post: float = 20.0
    depression: float = 1e-3
    potentiation: float = 1e-2
    tau_theta: float = 1e7
    theta_step: float = 0.005  # C in equation 10
    switch_period: int = 0  # 0 is no switcher
    switch_hold: int = 0  # ticks after each switch on which only the next filter may fire


FROZEN = Rule(depression=0.0, potentiation=0.0, theta_step=0.0)


class _Cell(NamedTuple):
    leak: np.float32  # the share of the way to its goal that the voltage has left after a tick
    decay: np.float32  # of the conductances, in a tick
    refractory: np.float32
    v_rest: np.float32
    v_reset: np.float32
    e_exc: np.float32
    e_inh: np.float32
    threshold: np.float32


@dataclass(eq=False)
class Block:
    """The unshared filters of one class. `present` changes `weights` and `thetas` in place."""

    weights: np.ndarray  # float32 from 0 to 1: (height, width, rows, columns, inputs, filters)
    thetas: np.ndarray  # float32 (height, width, filters), added to `threshold`
    source: tuple[int, int, int]
    stride: int
    neuron: Neuron
    threshold: float
    inhibition: float  # conductance from each spike onto the block's other neurons within one step
    turn: int = 0  # the filter that the switcher favours

    def present(self, inputs: Spikes, gain: float, rule: Rule) -> Spikes:
        """Run one clip from rest. A weight of 1 is a conductance of `gain`."""
        cell = self.neuron
        assert cell.e_rev is not None
        constants = _Cell(
            leak=np.float32(math.exp(-1 / cell.tau_m)),
            decay=np.float32(math.exp(-1 / cell.tau_syn)),
            refractory=np.float32(cell.tau_refrac),
            v_rest=np.float32(cell.v_rest),
            v_reset=np.float32(cell.v_reset),
            e_exc=np.float32(cell.e_rev[0]),
            e_inh=np.float32(cell.e_rev[1]),
            threshold=np.float32(self.threshold),
        )
        fired, self.turn = _present(
            weights=self.weights,
            thetas=self.thetas.reshape(-1),
            source=self.source,
            stride=self.stride,
            cell=constants,
            gain=gain,
            inhibition=self.inhibition,
            rule=rule,
            turn=self.turn,
            ticks=inputs.tick,
            neurons=inputs.neuron,
            duration=inputs.duration,
        )
        ticks, neurons = np.divmod(fired, self.thetas.size)
        return Spikes.of(ticks, neurons, self.thetas.size, inputs.duration)

    def normalise(self, mean: float) -> None:
        """Give each neuron's weights this mean, so that its synapses compete."""
        means = np.einsum("yxrcif->yxf", self.weights) / math.prod(self.weights.shape[2:5])
        self.weights *= (mean / np.maximum(means, 1e-6))[:, :, None, None, None]
        np.minimum(self.weights, 1, out=self.weights)


@compiled(error_model="numpy")
def _present(
    weights: np.ndarray,
    thetas: np.ndarray,
    source: tuple[int, int, int],
    stride: int,
    cell: _Cell,
    gain: float,
    inhibition: float,
    rule: Rule,
    turn: int,
    ticks: np.ndarray,
    neurons: np.ndarray,
    duration: int,
) -> tuple[np.ndarray, int]:
    """Return tick * neurons + neuron for each spike, and the switcher's state."""
    height, width, rows, columns, inputs, filters = weights.shape
    leak, decay, refractory, v_rest, v_reset, e_exc, e_inh, threshold = cell
    size, tiny = len(thetas), np.float32(1e-20)
    v = np.full(size, v_rest, np.float32)
    # A floor of `tiny` under everything that decays keeps it from the slow subnormal numbers.
    g_exc, g_inh, x_post, wait = np.zeros((4, size), np.float32)
    x_pre = np.zeros(source[0] * source[1] * inputs, np.float32)
    pre_decay = np.float32(np.exp(-1 / rule.tau_pre))
    post_decay = np.float32(np.exp(-1 / rule.tau_post))
    fired, given, passed = [0][:0], 0, 0
    for tick in range(duration):
        for at in range(len(x_pre)):
            x_pre[at] = x_pre[at] * pre_decay + tiny  # equation 4
        for at in range(size):
            x_post[at] = x_post[at] * post_decay + tiny  # equation 5

        while given < len(ticks) and ticks[given] < tick:  # spikes take one tick to arrive
            x_pre[neurons[given]] += 1
            pixel, channel = divmod(neurons[given], inputs)
            row, column = divmod(pixel, source[1])
            given += 1
            for y in range(max((row - rows) // stride + 1, 0), min(row // stride + 1, height)):
                left = max((column - columns) // stride + 1, 0)
                for x in range(left, min(column // stride + 1, width)):
                    for k in range(filters):
                        at = (y * width + x) * filters + k
                        synapse = y, x, row - y * stride, column - x * stride, channel, k
                        g_exc[at] += gain * weights[synapse]
                        change = rule.depression * x_post[at]  # equation 6
                        weights[synapse] = max(weights[synapse] - change, 0)

        if rule.switch_period and tick % rule.switch_period == 0:
            turn = (turn + 1) % filters
            for at in range(size):
                if at % filters != turn:
                    wait[at] = max(wait[at], rule.switch_hold)
                else:
                    wait[at] = min(wait[at], refractory)

        for at in range(size):
            drive = pull(v[at], g_exc[at], g_inh[at], e_exc, e_inh)
            moved = membrane(v[at], drive, v_rest, leak)  # equation 1
            v[at] = moved if wait[at] <= 0 else v[at]
            wait[at] -= np.float32(1)
            g_exc[at] = g_exc[at] * decay + tiny  # equation 2
            g_inh[at] = g_inh[at] * decay + tiny  # equation 3

        for at in range(size):
            if v[at] < threshold + thetas[at]:  # equations 8 and 9
                continue
            fired.append(tick * size + at)
            v[at], wait[at] = v_reset, refractory
            thetas[at] += rule.theta_step  # equation 10
            x_post[at] += 1
            position, k = divmod(at, filters)
            y, x = divmod(position, width)
            for row in range(rows):
                first = ((y * stride + row) * source[1] + x * stride) * inputs
                for column in range(columns):
                    for channel in range(inputs):
                        change = rule.potentiation * x_pre[first + column * inputs + channel]
                        synapse = y, x, row, column, channel, k
                        weights[synapse] = min(weights[synapse] + change, 1)  # equation 7

        while passed < len(fired) and fired[passed] // size + LATERAL_DELAY == tick + 1:
            at = fired[passed] % size
            y, x = divmod(at // filters, width)
            passed += 1
            for row in range(max(y - 1, 0), min(y + 2, height)):
                first = row * width * filters
                for rival in range(max(x - 1, 0) * filters, min(x + 2, width) * filters):
                    if first + rival != at:
                        g_inh[first + rival] += inhibition
    thetas *= np.float32(np.exp(-duration / rule.tau_theta))  # equation 11
    return np.array(fired, np.int64), turn
