"""The floating-point reference: NEST, through PyNN."""

import logging
import math
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise

import numpy as np

from spinnhmax.backends.base import Backend
from spinnhmax.backends.rooms import run_by_room
from spinnhmax.errors import BackendError
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime import nest as builder
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.lowering.runtime.nest_player import Player
from spinnhmax.lowering.runtime.player import Layers, Recorded
from spinnhmax.network import Activity, Network, Spikes, Stimulus
from spinnhmax.parallel.sandbox import Sandbox

_LIBRARY = "pyNN.nest"
_BATCH = 8
"""Recordings whose input is handed over at once, as that takes a call for every input neuron."""
_LEAST_EACH = 4
"""Recordings that make it worth building the network once more."""
_PROCESS_BYTES, _SYNAPSE_BYTES = 300_000_000, 2_000
"""A bound on a worker's memory, from HMAX networks: the classic S1 takes 1.8 GB."""

_Batch = list[tuple[int, Activity]]
"""Each recording's duration and input spikes."""


class _Session:
    """Lives in the sandbox."""

    def __init__(
        self, blueprint: Blueprint, record: Sequence[str], voltages: Sequence[str]
    ) -> None:
        sim = import_module(_LIBRARY)
        builder.setup(sim, blueprint)
        self.player = Player(sim, blueprint, record, voltages)

    def play(self, recordings: list[tuple[int, Layers]]) -> tuple[list[Recorded], float]:
        self.player.run_s = 0
        return self.player.play(recordings), self.player.run_s


@dataclass
class Nest(Backend):
    """Shares the recordings among up to `jobs` processes, each with the network; -1 is one a core.

    It runs the network as described, in double precision. With `rounded`, the weights are first
    rounded as they are for the board. A loop that is too short for NEST is logged as a warning.

    >>> from spinnhmax.network import Layer, Network, Neuron
    >>> network = Network([Layer("clock", 1, Neuron(tau_m=float("inf"), bias=0.25))])
    >>> [activity] = Nest().run(network, [10], record=["clock"])
    >>> activity["clock"].tick.tolist()
    [3, 7]
    """

    rounded: bool = False
    jobs: int = -1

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
        run = partial(self._run_alike, record=record, voltages=voltages)
        yield from run_by_room(run, network, inputs) if self.rounded else run(network, inputs)

    def _run_alike(
        self,
        network: Network,
        inputs: Sequence[Stimulus],
        record: Sequence[str],
        voltages: Sequence[str],
    ) -> Generator[Activity, None, None]:
        layers = [network[name] for name in dict.fromkeys([*record, *voltages])]
        blueprint = lower(network, rounded=self.rounded)
        if slowed := builder.slowed_loops(blueprint):
            logging.getLogger(__name__).warning(
                f"The loop through {', '.join(slowed)} takes longer on NEST than on the board, so "
                f"their spikes will differ: NEST's decaying synapses need 2 ticks each."
            )
        workers = self._workers(network, len(inputs))
        rounds = math.ceil(len(inputs) / (workers * _BATCH))
        edges = np.linspace(0, len(inputs), rounds * workers + 1).astype(int).tolist()
        batches = (_batch(network, inputs[start:stop]) for start, stop in pairwise(edges))
        with ExitStack() as stack:
            sandboxes = [stack.enter_context(Sandbox(_LIBRARY)) for _ in range(workers)]
            for sandbox in sandboxes:
                sandbox.submit(_Session, blueprint, record, voltages)
            for batch, results, seconds in _play_in_turn(sandboxes, batches):
                self.run_s += seconds
                for (duration, activity), result in zip(batch, results, strict=True):
                    for name, (ticks, neurons) in result.spikes.items():
                        spikes = Spikes.of(ticks, neurons, network[name].size, duration)
                        activity[name] = replace(spikes, voltages=result.voltages.get(name))
                    yield {layer.name: activity[layer.name] for layer in layers}

    def _workers(self, network: Network, recordings: int) -> int:
        """As many as were asked for, if they have work and take at most half of the memory."""
        from joblib.parallel import ThreadingBackend

        # This computer's count, even while joblib is set to use a cluster.
        wanted = min(ThreadingBackend().effective_n_jobs(self.jobs), recordings // _LEAST_EACH)
        if wanted <= 1:
            return 1
        synapses = sum(network.matrix(link).nnz for link in network.connections)
        each = _PROCESS_BYTES + _SYNAPSE_BYTES * synapses
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return max(min(wanted, memory // (2 * each)), 1)


def _batch(network: Network, inputs: Sequence[Stimulus]) -> _Batch:
    return [(network.duration(stimulus), network.stimulus(stimulus)) for stimulus in inputs]


def _play_in_turn(
    sandboxes: Sequence[Sandbox], batches: Iterator[_Batch]
) -> Iterator[tuple[_Batch, list[Recorded], float]]:
    """Each batch with its results, in order. A worker gets its next before the caller has these."""
    playing: deque[tuple[Sandbox, _Batch]] = deque()

    def hand_over(sandbox: Sandbox) -> None:
        if batch := next(batches, None):
            arrays = [
                (duration, {name: (spikes.tick, spikes.neuron) for name, spikes in given.items()})
                for duration, given in batch
            ]
            sandbox.submit("play", arrays)
            playing.append((sandbox, batch))

    for sandbox in sandboxes:
        hand_over(sandbox)
    while playing:
        sandbox, batch = playing.popleft()
        results, seconds = sandbox.result()
        hand_over(sandbox)
        yield batch, results, seconds
