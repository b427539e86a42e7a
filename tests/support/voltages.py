"""Membrane voltages, tick by tick, from the firmware and from its twin."""

from dataclasses import replace

import numpy as np

from spinnhmax.backends.fast import Simulation
from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.connection import connected
from spinnhmax.backends.spinnaker.session import Session
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime.board import LEAD
from spinnhmax.mapping.boards import load_board
from spinnhmax.network.fixed_point import ONE


class VoltageSession(Session):
    def voltages(self, blueprint, duration, inputs):
        self.load(blueprint, list(blueprint.layers))
        for _, population in self.player.neurons:
            population.record("v")
        self.play(duration, inputs)
        return {
            part.layer: population.spinnaker_get_data("v", as_matrix=True)[LEAD + 1 :][
                : duration - 1
            ]
            for part, population in self.player.neurons
        }


def on_board(backend, network, spikes):
    """In s16.15, after each tick but the last; the firmware records before it updates."""
    board = load_board(backend.board)
    with backend.located(board) as (machine, _):
        settings = toolchain.settings(board, **machine)
        with connected(settings, board, VoltageSession) as sandbox:
            inputs = {"input": (spikes.tick, spikes.neuron)}
            found = sandbox.call("voltages", lower(network, backend.plan), spikes.duration, inputs)
    return {name: np.rint(values * ONE).astype(int) for name, values in found.items()}


def on_fast(network, spikes):
    simulation = Simulation(network)
    steps = (simulation.advance(replace(spikes, duration=t)) for t in range(1, spikes.duration))
    history = np.array([step._state[2].copy() for step in steps])
    starts = simulation._program[0]["first"]
    layers = list(zip(network.layers, starts, strict=True))[1:]
    return {layer.name: history[:, start : start + layer.size] for layer, start in layers}
