"""NIR graphs as each framework writes them, and recordings that a small one can classify."""

from functools import cache
from itertools import pairwise

import nir
import numpy as np

from spinnhmax.backends.fast import Fast
from spinnhmax.events import Recording
from spinnhmax.network import Spikes
from spinnhmax.nir.circuit import channels_last, fold, layer_shape, selection
from spinnhmax.nir.floating import FloatingRun
from spinnhmax.nir.reading import read_graph
from spinnhmax.nir.semantics import Semantics
from spinnhmax.nir.stepping import step

DT = 1e-4
WIDTH, HEIGHT = 6, 4
CLASSES = ("ant", "bee", "cat")


def graph(edges=None, shape=None, **nodes):
    """Nodes in a row, unless `edges` are given as "a>b c>d"."""
    names = ["input", *nodes, "output"]
    if shape is None:
        shape = next(iter(nodes.values())).input_type["input"]
    ports = {"input": nir.Input(np.array(shape)), "output": nir.Output(np.array([1]))}
    pairs = [tuple(edge.split(">")) for edge in edges.split()] if edges else pairwise(names)
    return nir.NIRGraph(ports | nodes, list(pairs), type_check=False)


def integrate_and_fire(shape, threshold=1.0):
    return nir.IF(r=np.ones(shape), v_threshold=np.full(shape, threshold))


def leaky(shape, beta, threshold=1.0):
    """As snnTorch writes it."""
    r = np.ones(shape) / (1 - np.asarray(beta))
    return nir.LIF(tau=DT * r, r=r, v_leak=0 * r, v_threshold=np.full(shape, threshold))


def synaptic(shape, alpha, beta):
    r, w_in = np.ones(shape) / (1 - beta), np.ones(shape) / (1 - alpha)
    return nir.CubaLIF(
        tau_syn=DT * w_in, tau_mem=DT * r, r=r, v_leak=0 * r, v_threshold=np.ones(shape), w_in=w_in
    )


def stepped(source, **semantics):
    flat = read_graph(source)
    circuit = fold(flat, flat.outputs)
    wiring = selection(channels_last(circuit.input_shape))
    shape = layer_shape(circuit.input_shape)
    return step(circuit, Semantics(**{"dt": DT} | semantics), wiring, shape)


def as_spikes(counts, more=0):
    """From counts of shape (steps, inputs)."""
    tick, neuron = np.nonzero(counts)
    repeats = counts[tick, neuron].astype(int)
    ticks, neurons = np.repeat(tick, repeats), np.repeat(neuron, repeats)
    return Spikes.of(ticks, neurons, counts.shape[1], len(counts) + more, repeats=True)


def floating(circuit, counts, name):
    """A layer's spikes in floating point, shape (steps, neurons)."""
    return FloatingRun(circuit)(as_spikes(counts), [name])[name].counts(len(counts))


def on_fast(built, counts, name):
    """The same in the board's arithmetic, with the lag taken off and each neuron's cells added."""
    lag, cells = built.lags[name], built.sources[name]
    (activity,) = Fast(1).run(built.network, [as_spikes(counts, lag)], [name])
    spikes = activity[name].counts(len(counts) + lag)[lag:]
    return spikes.reshape(len(counts), -1, len(cells)) @ cells


@cache
def templates():
    """For each class, its busy inputs: shape (classes, polarity, y, x)."""
    order = np.random.default_rng(1).permutation(2 * HEIGHT * WIDTH).reshape(2, HEIGHT, WIDTH)
    return np.array([order % len(CLASSES) == number for number in range(len(CLASSES))])


def recordings(per_class, seed=0):
    """60 ms each, in which a class's busy inputs fire five times as often as the others."""
    rng, X, y = np.random.default_rng(seed), [], []
    for number in list(range(len(CLASSES))) * per_class:
        odds = 1 + 4 * templates()[number].ravel()
        inputs = rng.choice(len(odds), 300, p=odds / odds.sum())
        p, row, column = np.unravel_index(inputs, (2, HEIGHT, WIDTH))
        t = np.sort(rng.integers(60_000, size=300))
        x_and_y = column.astype(np.uint16), row.astype(np.uint16)
        X.append(Recording(t, *x_and_y, p.astype(np.uint8), WIDTH, HEIGHT, name=f"r{len(X)}"))
        y.append(CLASSES[number])
    return X, np.array(y)


def classifier(weights=None):
    """An snnTorch network that matches the templates, or weights of that shape."""
    weights = (templates() if weights is None else weights).reshape(len(CLASSES), -1)
    return graph(
        fc1=nir.Affine(0.3 * (weights - 0.4), np.full(3, 0.01)),
        hidden=leaky(3, 0.9),
        fc2=nir.Linear(1.3 * np.eye(3) - 0.2),
        labels=leaky(3, 0.8),
    )
