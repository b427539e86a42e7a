"""Membrane voltages, tick by tick, from the firmware and from its twin."""

from dataclasses import replace

import numpy as np

from spinnhmax.backends.fast import Simulation
from spinnhmax.network.firmware import ONE


def on_board(backend, network, spikes):
    """In s16.15, after each tick but the last."""
    names = [layer.name for layer in network.neural]
    [activity] = backend.run(network, [spikes], [], voltages=names)
    return {name: np.rint(activity[name].voltages[:-1] * ONE).astype(int) for name in names}


def on_fast(network, spikes):
    simulation = Simulation(network)
    steps = (simulation.advance(replace(spikes, duration=t)) for t in range(1, spikes.duration))
    history = np.array([step._state[2].copy() for step in steps])
    starts = simulation._program[0]["first"]
    layers = list(zip(network.layers, starts, strict=True))[1:]
    return {layer.name: history[:, start : start + layer.size] for layer, start in layers}
