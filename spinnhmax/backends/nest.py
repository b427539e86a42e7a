"""The floating-point reference: NEST, through PyNN."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec

from spinnhmax.backends.base import Backend
from spinnhmax.backends.fast import with_room
from spinnhmax.errors import BackendError
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime import nest as builder
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.lowering.runtime.player import Layers, Recorded
from spinnhmax.network import Activity, Network, Spikes, Stimulus
from spinnhmax.parallel.sandbox import Sandbox

_LIBRARY = "pyNN.nest"
_BATCH = 8
"""Recordings whose input is handed over at once, as that takes a call for every input neuron."""


class _Session:
    """Lives in the sandbox."""

    def __init__(
        self, blueprint: Blueprint, record: Sequence[str], voltages: Sequence[str]
    ) -> None:
        sim = import_module(_LIBRARY)
        builder.setup(sim, blueprint)
        self.player = builder.Player(sim, blueprint, record, voltages)

    def play(self, recordings: list[tuple[int, Layers]]) -> tuple[list[Recorded], float]:
        self.player.run_s = 0
        return self.player.play(recordings), self.player.run_s


@dataclass
class Nest(Backend):
    """Builds the network once, and runs the recordings one after another on one thread.

    It runs the network as described, in double precision. With `rounded`, the weights are first
    rounded as they are for the board. A loop that is too short for NEST is logged as a warning.

    >>> from spinnhmax.network import Layer, Network, Neuron
    >>> network = Network([Layer("clock", 1, Neuron(tau_m=float("inf"), bias=0.25))])
    >>> [activity] = Nest().run(network, [10], record=["clock"])
    >>> activity["clock"].tick.tolist()
    [3, 7]
    """

    rounded: bool = False

    def run(
        self,
        network: Network,
        inputs: Sequence[Stimulus],
        record: Sequence[str],
        voltages: Sequence[str] = (),
    ) -> Iterator[Activity]:
        """Yield the spikes of the layers in `record` or `voltages`, and the latter's voltages."""
        if find_spec("nest") is None:
            raise BackendError(
                "NEST is not installed: pip install nest-simulator, or on Windows, for which "
                "there is no wheel, use WSL or the fast back end"
            )
        if not inputs:
            return
        layers = [network[name] for name in dict.fromkeys([*record, *voltages])]
        if self.rounded:
            network = with_room(network, inputs)
        blueprint = lower(network, rounded=self.rounded)
        if slowed := builder.slowed_loops(blueprint):
            logging.getLogger(__name__).warning(
                f"The loop through {', '.join(slowed)} takes longer on NEST than on the board, so "
                f"their spikes will differ: NEST's decaying synapses need 2 ticks each."
            )
        with Sandbox(_LIBRARY) as sandbox:
            sandbox.create(_Session, blueprint, record, voltages)
            for start in range(0, len(inputs), _BATCH):
                batch = inputs[start : start + _BATCH]
                durations = [network.duration(stimulus) for stimulus in batch]
                given = [network.stimulus(stimulus) for stimulus in batch]
                arrays = [{name: (s.tick, s.neuron) for name, s in one.items()} for one in given]
                results, seconds = sandbox.call("play", list(zip(durations, arrays, strict=True)))
                self.run_s += seconds
                for duration, activity, result in zip(durations, given, results, strict=True):
                    for name, (ticks, neurons) in result.spikes.items():
                        spikes = Spikes.of(ticks, neurons, network[name].size, duration)
                        activity[name] = replace(spikes, voltages=result.voltages.get(name))
                    yield {layer.name: activity[layer.name] for layer in layers}
