"""Small random networks that keep firing, their inputs, and odd plans for them."""

import numpy as np

from spinnhmax.lowering.lower import flat_plan
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.network import Convolution, Layer, Local, Network, Neuron, Sparse, Spikes

CELLS = ("IF_curr_delta", "IF_curr_exp", "IF_cond_exp")


def noise(network, duration, seed, rate=0.08):
    size = network.input.size
    fired = np.random.default_rng(seed).random((duration, size)) < rate
    return Spikes.of(*fired.nonzero(), size, duration)


def random_neuron(rng, cell):
    rest = float(rng.choice([0, -65, 0.3]))
    return Neuron(
        tau_m=rng.uniform(3, 40),
        tau_syn=0 if cell == "IF_curr_delta" else rng.uniform(0.5, 8),
        tau_refrac=int(rng.choice([0, 1, 4])),
        v_rest=rest,
        v_reset=rest - rng.uniform(0, 0.3),
        e_rev=(rest + 9.3, rest - 4.1) if cell == "IF_cond_exp" else None,
    )


def random_network(seed, cells=CELLS, delays=(1, 1, 2, 4, 17, 40), loop_delays=(1, 2, 5)):
    """One layer a cell type, with every kind of connection, inhibition and recurrence."""
    rng = np.random.default_rng(seed)
    network = Network((Layer("input", (*map(int, rng.integers(6, 10, 2)), 2)),))
    kinds = np.resize(rng.permutation(3), len(cells))
    for number, (cell, kind) in enumerate(zip(rng.permutation(cells), kinds, strict=True)):
        name, pre, neuron = f"layer{number}", network.layers[-1], random_neuron(rng, cell)
        window = np.minimum(rng.integers(1, 5, 2), pre.shape[:2])
        stride, padding = int(rng.integers(1, 3)), int(rng.integers(0, 3))
        places = ((np.array(pre.shape[:2]) + 2 * padding - window) // stride + 1).tolist()
        shape = (*places, int(rng.integers(1, 4)))
        size, taps = int(np.prod(shape)), (*window, pre.shape[2], shape[2])
        gain = neuron.tau_m / neuron.tau_syn / 9 if neuron.e_rev else 1

        def weights(of, fan_in, gain=gain):
            return rng.normal(0.7, 1.2, of) * gain * 2 / max(fan_in, 2)

        def sparse(source, count, delay, name=name, size=size):
            chosen = rng.random((count, size)) < 6 / count
            return Sparse.of(source, name, weights(chosen.shape, 12) * chosen, int(delay))

        fan_in, delay = np.prod(taps[:3]), int(rng.choice(delays))
        links = [
            Convolution(pre.name, name, weights(taps, fan_in), stride, padding, delay),
            Local(pre.name, name, weights((*places, *taps), fan_in), stride, padding, delay),
            sparse(pre.name, pre.size, delay),
        ][kind : kind + 1]
        links.append(sparse("input", network.input.size, rng.choice(delays)))
        if loop_delays:
            links.append(sparse(name, size, rng.choice(loop_delays)))
        thresholds = neuron.v_rest + rng.uniform(0.5, 1.2, shape if rng.random() < 0.6 else ())
        network = network.add(Layer(name, shape, neuron, thresholds), *links)
    return network


def grids(layer, tile, convolution=False, corner=(0, 0)):
    """A 2-D part a channel, padded at the corner and then up to whole tiles."""
    parts = []
    for channel in np.moveaxis(np.arange(layer.size).reshape(layer.shape), 2, 0):
        edges = [(c, -(n + c) % t) for c, n, t in zip(corner, channel.shape, tile, strict=True)]
        padded = np.pad(channel, edges, constant_values=-1)
        parts.append(Part(layer.name, padded, tile, convolution))
    return parts


def random_plan(network, seed):
    """Shuffled, padded and 2-D parts, some with synapse cores."""
    rng = np.random.default_rng(seed)
    parts = []
    for layer, whole in zip(network.layers, flat_plan(network).parts, strict=True):
        if rng.random() < 0.4:
            parts += grids(layer, (int(rng.integers(6, 10)), int(rng.integers(7, 12))))
            continue
        shuffled = rng.permutation(np.append(np.arange(layer.size), [-1, -1]))
        for piece in np.array_split(shuffled, 2):
            share = min(whole.per_core[0], int(rng.integers(60, 200)))
            parts.append(Part(layer.name, piece, (share,), synapse_cores=int(rng.integers(0, 3))))
    return Plan(tuple(parts), slowdown=2)


def convolutional(seed):
    """Two layers on convolution cores, with even, oblong and lopsided kernels, and its plan."""
    rng = np.random.default_rng(seed)
    network = Network((Layer("input", (9, 12, 2)),))
    for name, window, padding, delay in ("a", (4, 2), 1, 3), ("b", (3, 5), 0, 1):
        pre, neuron = network.input, random_neuron(rng, "IF_curr_exp")
        kernel = rng.normal(0.12, 0.25, (*window, 2, 2))
        kernel[0, :, 0, 0] = kernel[:, :, 1, 1] = 0
        shape = (*(np.array(pre.shape[:2]) + 2 * padding - window + 1).tolist(), 2)
        layer = Layer(name, shape, neuron, neuron.v_rest + rng.uniform(0.4, 0.8, shape))
        network = network.add(layer, Convolution(pre.name, name, kernel, 1, padding, delay))
    parts = (
        *grids(network["input"], (5, 7), corner=(1, 0)),
        *grids(network["a"], (4, 7), True),
        *grids(network["b"], (7, 6), True, corner=(0, 2)),
    )
    return network, Plan(parts, slowdown=2)


def menagerie(seed, count):
    """Many tiny layers side by side, with parameters from the whole of their ranges."""
    rng = np.random.default_rng(seed)
    network = Network((Layer("input", (1, 12, 1)),))
    for number in range(count):
        cell, rest, span = CELLS[number % 3], rng.uniform(-70, 5), 10 ** rng.uniform(-0.5, 1.3)
        tau_m = rng.choice([1, 20, 1000, *10 ** rng.uniform(0, 3, 6)])
        tau_syn = rng.choice([0.5, 1, 2, 1000, *0.5 * 2000 ** rng.random(8)])
        neuron = Neuron(
            tau_m,
            0 if cell == "IF_curr_delta" else tau_syn,
            int(rng.integers(0, 4)),
            rest,
            rest + span * rng.uniform(-0.5, 0.5),
            (rest + 5 * span, rest - 2 * span) if cell == "IF_cond_exp" else None,
        )
        gain = min(tau_m / tau_syn, 100) / 20 if neuron.e_rev else span / 5
        name, weights = f"layer{number}", rng.normal(0.5, 1, (12, 6)) * gain
        layer = Layer(name, (1, 6, 1), neuron, rest + span)
        network = network.add(layer, Sparse.of("input", name, weights))
    return network
