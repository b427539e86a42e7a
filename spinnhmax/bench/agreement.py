"""How closely NEST and `fast` agree, on a small random network for each feature.

Each network has two layers of 64 neurons, one after the other, and gets random spikes. It differs
from the plain one in a single feature, so that a difference can be put down to that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from spinnhmax.backends import Backend
from spinnhmax.backends.fast import Fast
from spinnhmax.bench.trials import joined
from spinnhmax.network import (
    Activity,
    Connection,
    Convolution,
    Layer,
    Network,
    Neuron,
    Poisson,
    Sparse,
    Spikes,
)

_SHAPE, _SIZE = (4, 4, 4), 64
_INPUT_SHARE = 0.1
"""Of the inputs that fire on a tick."""
_DELTA, _EXP = Neuron(20), Neuron(20, tau_syn=3)


@dataclass(frozen=True)
class Agreement:
    """How far NEST is from `fast` on one feature's network. All are shares."""

    first: float  # spikes that only one of the two has, over those of `fast`, in the first layer
    second: float  # the same in the second
    count: float  # how many more spikes NEST has, in both
    voltage: float  # the first layer's median error, over the way from reset to threshold


def _network(
    rng: Generator,
    neuron: Neuron,
    *,
    gain: float = 1,
    threshold: Any = 1.0,
    inputs: Sequence[Layer] = (Layer("input", _SHAPE),),
    longest_delay: int = 1,
    loop_delay: int | None = None,
    window: dict[str, Any] | None = None,
    tick_ms: float = 1,
) -> Network:
    def listed(pre: str, post: str, delay: Any = None, mean: float = 0.03) -> Sparse:
        weights = gain * rng.normal(mean, 0.1, (_SIZE, _SIZE)) * (rng.random((_SIZE, _SIZE)) < 0.5)
        return Sparse.of(
            pre, post, weights, delay or rng.integers(longest_delay, size=weights.shape) + 1
        )

    links: list[Connection] = [listed(source.name, "first") for source in inputs]
    if window:
        inputs = [Layer("input", (8, 4, 4))]
        links = [Convolution("input", "first", rng.normal(0.1, 0.2, (4, 3, 2, 4)), **window)]
    links.append(listed("first", "second"))
    if loop_delay:
        links.append(listed("first", "first", loop_delay, mean=0))
    layers = [Layer(name, _SHAPE, neuron, threshold) for name in ("first", "second")]
    return Network((*inputs, *layers), tuple(links), tick_ms)


def features(seed: int) -> dict[str, Network]:
    """A network for each feature, by its name in the manual."""
    rng = np.random.default_rng(seed)

    def each(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, _SIZE)

    varied = Neuron(
        each(5, 40), each(1, 6), rng.integers(4, size=_SIZE), each(-0.2, 0.2), each(-0.3, 0)
    )
    pynn = Neuron(20, 5, 2, v_rest=-65, v_reset=-70, bias=0.2, cm=0.8)
    two = Layer("input", _SHAPE), Layer("other", _SIZE)
    window = {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2), "groups": 2}
    return {
        "instant synapses": _network(rng, _DELTA),
        "decaying currents": _network(rng, _EXP),
        "conductances": _network(rng, replace(_EXP, e_rev=(9, -4)), gain=0.8),
        "several inputs": _network(rng, _DELTA, inputs=two),
        "repeated input spikes": _network(rng, _DELTA, inputs=[Layer("bursts", _SIZE)]),
        "Poisson inputs": _network(
            rng, _DELTA, inputs=[Layer("noise", _SIZE, poisson=Poisson(100))]
        ),
        "bias": _network(rng, replace(_EXP, bias=each(-0.02, 0.08))),
        "initial voltages": _network(rng, replace(_EXP, v_init=each(-1, 1.2))),
        "parameters for each neuron": _network(rng, varied, threshold=each(0.7, 1.3)),
        "two synaptic time constants": _network(rng, replace(_EXP, tau_syn_inh=8)),
        "PyNN's own parameters": _network(rng, pynn, gain=3, threshold=-50),
        "no leak": _network(rng, Neuron(math.inf)),
        "no leak, decaying currents": _network(rng, Neuron(math.inf, tau_syn=3)),
        "floor": _network(rng, Neuron(math.inf, floor=True)),
        "subtraction": _network(rng, Neuron(20, subtract=True)),
        "subtraction, no leak": _network(rng, Neuron(math.inf, subtract=True)),
        "a delay for each synapse": _network(rng, _EXP, longest_delay=30),
        "oblong, grouped and dilated windows": _network(rng, _DELTA, window=window),
        "0.1 ms tick, instant synapses": _network(rng, Neuron(2, tau_refrac=0.2), tick_ms=0.1),
        "0.1 ms tick, decaying currents": _network(rng, Neuron(2, 0.3, bias=0.01), tick_ms=0.1),
        "loop of 1 tick, instant synapses": _network(rng, _DELTA, loop_delay=1),
        "loop of 2 ticks, decaying currents": _network(rng, _EXP, loop_delay=2),
        "loop of 1 tick, decaying currents": _network(rng, _EXP, loop_delay=1),
    }


def _noise(rng: Generator, network: Network, ticks: int) -> dict[str, Spikes]:
    given = {}
    for layer in network.inputs:
        if layer.poisson is None:
            burst = 3 if layer.name.endswith("bursts") else 1
            when, who = np.nonzero(rng.random((ticks, layer.size)) < _INPUT_SHARE / burst)
            when, who = when.repeat(burst), who.repeat(burst)
            given[layer.name] = Spikes.of(when, who, layer.size, ticks, repeats=True)
    return given


def agreement(nest: Backend, recordings: int, ticks: int, seed: int = 0) -> dict[str, Agreement]:
    """Run each feature's network on both. Those of one tick run side by side, as one network."""
    networks, rng, results = features(seed), np.random.default_rng(seed), {}
    for tick_ms in sorted({network.tick_ms for network in networks.values()}):
        chosen = {name: one for name, one in networks.items() if one.tick_ms == tick_ms}
        network = joined(list(chosen.values()))
        inputs = [_noise(rng, network, ticks) for _ in range(recordings)]
        names = [layer.name for layer in network.neural]
        ours, theirs = (
            list(side.run(network, inputs, names, names[::2])) for side in (Fast(), nest)
        )
        for number, feature in enumerate(chosen):
            first, second = network.neural[2 * number : 2 * number + 2]
            results[feature] = _compare(first, second, list(zip(ours, theirs, strict=True)))
    return {feature: results[feature] for feature in networks}


def _compare(first: Layer, second: Layer, runs: list[tuple[Activity, Activity]]) -> Agreement:
    def totals(name: str) -> np.ndarray:
        """Our spikes, NEST's, and the differences."""
        pairs = [(ours[name], theirs[name]) for ours, theirs in runs]
        return np.sum([(len(a), len(b), a.differences(b)) for a, b in pairs], axis=0)

    ours, theirs, differences = np.transpose([totals(first.name), totals(second.name)])
    voltages = np.array([[side[first.name].voltages for side in run] for run in runs])
    assert first.neuron is not None
    spans = first.each(first.threshold - first.neuron.v_reset)
    return Agreement(
        first=differences[0] / ours[0],
        second=differences[1] / ours[1],
        count=theirs.sum() / ours.sum() - 1,
        voltage=float(np.median(abs(voltages[:, 0] - voltages[:, 1]) / spans)),
    )
