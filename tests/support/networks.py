"""Small random networks, and a plain simulator of them to check `fast` against."""

import numpy as np

from spinnhmax.network import Convolution, Layer, Local, Network, Neuron, Sparse, Spikes
from spinnhmax.network.fixed_point import Constants, fixed, quantise


def random_spikes(rng, size, duration=40, share=0.15):
    return Spikes.of(*np.nonzero(rng.random((duration, size)) < share), size, duration)


def random_link(rng, pre, post, scale):
    delay, kind = int(rng.integers(1, 6)), rng.integers(3)
    if kind == 2:
        weights = rng.normal(0.3 * scale, scale, (pre.size, post.size))
        return Sparse.of(pre.name, post.name, weights * (rng.random(weights.shape) < 0.1), delay)
    stride = int(rng.integers(1, 4))
    reach = (np.array(post.shape[:2]) - 1) * stride
    window = np.maximum(rng.integers(1, 6, 2), pre.shape[:2] - reach)
    spare = reach + window - pre.shape[:2]
    padding = np.stack([spare // 2, spare - spare // 2], 1)
    shape = (*post.shape[: 2 * kind], *window, pre.shape[2], post.shape[2])
    weights = rng.normal(0.3 * scale, scale, shape) * (rng.random(shape) < 0.7)
    return (Convolution, Local)[kind](pre.name, post.name, weights, stride, padding, delay)


def random_network(rng):
    """Three layers of current-based neurons, with every kind of connection and some recurrence."""
    layers, links = [], []
    for name in "input", "a", "b":
        shape = (*rng.integers(1, 9, 2).tolist(), int(rng.choice([1, 2, 3, 11])))
        neuron = Neuron(
            tau_m=float(rng.uniform(3, 60)),
            tau_syn=float(rng.choice([0, 1.5, 5])),
            tau_refrac=int(rng.integers(3)),
            v_reset=float(rng.uniform(-0.5, 0.2)),
        )
        layers.append(
            Layer(
                name, shape, neuron if layers else None, rng.uniform(0.5, 1.5, shape), peak=np.inf
            )
        )
        if len(layers) > 1:
            links += [random_link(rng, pre, layers[-1], 0.5) for pre in layers]
    return Network(tuple(layers), tuple(links))


def plain_simulation(network, inputs):
    """The firmware's update for current-based cells, with dense matrices and no vector code."""
    fired = {layer.name: np.zeros((inputs.duration, layer.size), int) for layer in network.layers}
    fired["input"][inputs.tick, inputs.neuron] = 1
    for layer in network.layers[1:]:
        synapses, constants = quantise(network, layer.name), Constants.of(layer.neuron)
        dense = [(k, network.matrix(k).toarray().astype(int)) for k in synapses.connections]
        v, wait, currents = np.zeros(layer.size, int), 0, np.zeros((2, layer.size), int)
        for tick in range(inputs.duration):
            sums = np.zeros((2, layer.size), int)
            for link, weights in dense:
                if tick >= link.delay:
                    active = weights[fired[link.pre][tick - link.delay] > 0]
                    sums += [np.maximum(active, 0).sum(0), np.maximum(-active, 0).sum(0)]
            sums <<= synapses.shift
            currents += sums * constants.intake >> 32 if layer.neuron.tau_syn else sums
            goal = currents[0] - currents[1]
            v = np.where(wait > 0, v, goal - ((goal - v) * constants.leak >> 15))
            fired[layer.name][tick] = spikes = v >= fixed(layer.thresholds)
            v = np.where(spikes, fixed(layer.neuron.v_reset), v)
            wait = np.where(spikes, layer.neuron.tau_refrac, wait - 1)
            currents = currents * constants.decay >> 32
    return {name: Spikes.of(*np.nonzero(f), *f.shape[::-1]) for name, f in fired.items()}
