"""The default back end: the firmware's twin, in Numba.

`program` and `links` lay a network out as the flat arrays of `tables`. On each tick, `kernel` has
`delivery` add up the weights that arrive and `plain` or `update` move the neurons. `Simulation`
holds one run, and `overflow` checks that the firmware's numbers held it.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spinnhmax.backends.base import Backend
from spinnhmax.backends.fast import kernel
from spinnhmax.backends.fast.overflow import watched_sums
from spinnhmax.backends.fast.simulation import Simulation
from spinnhmax.network import Activity, Network, Spikes, Stimulus
from spinnhmax.network.cells import realise
from spinnhmax.parallel.workers import in_batches

__all__ = ["Fast", "Simulation", "with_room"]


class _Batch(NamedTuple):
    activities: list[Activity]
    seconds: float


class _Job(NamedTuple):
    network: Network
    record: Sequence[str]
    voltages: Sequence[str]


def _run_batch(inputs: Sequence[Stimulus], job: _Job) -> _Batch:
    start, names = time.perf_counter(), [*job.record, *job.voltages]
    activities = [
        Simulation(job.network, job.voltages).advance(stimulus).activity(names)
        for stimulus in inputs
    ]
    return _Batch(activities, time.perf_counter() - start)


def _roomier(inputs: Sequence[Stimulus], network: Network) -> Network | None:
    """The network that the first of the inputs to overflow this one needs, if any does."""
    needed = (Simulation(network).advance(stimulus).network for stimulus in inputs)
    return next((other for other in needed if other is not network), None)


def _can_overflow(network: Network, inputs: Sequence[Stimulus]) -> bool:
    given = (network.stimulus(stimulus, poisson=False).values() for stimulus in inputs)
    repeats = any(kernel.repeats(s.tick, s.neuron) for spikes in given for s in spikes)
    return bool(watched_sums(network, repeats))


@dataclass
class Fast(Backend):
    """Runs recordings side by side on `jobs` workers; -1 is one a core.

    A recording that overflows a layer gets more room for itself alone, as by `with_room`.

    >>> from spinnhmax.network import Layer, Network, Neuron, Sparse, Spikes
    >>> layers = Layer("input", 1), Layer("output", 1, Neuron(tau_m=20))
    >>> network = Network(layers, [Sparse.of("input", "output", [[0.6]], delay=2)])
    >>> [activity] = Fast().run(network, [Spikes.of([0, 1], [0, 0], 1, 10)], ["output"])
    >>> activity["output"].tick.tolist()
    [3]
    """

    jobs: int = -1
    events_at_once = 2_000_000

    def run(
        self,
        network: Network,
        inputs: Sequence[Stimulus],
        record: Sequence[str],
        voltages: Sequence[str] = (),
    ) -> Iterator[Activity]:
        given = (layer for layer in network.inputs if not layer.poisson)
        silence = {layer.name: Spikes.of([], [], layer.size, 1) for layer in given}
        job = _Job(network, record, voltages)
        _run_batch([silence or 1], job)  # compile
        for batch in in_batches(_run_batch, inputs, self.jobs, job):
            self.run_s += batch.seconds
            yield from batch.activities


def with_room(network: Network, inputs: Sequence[Stimulus]) -> Network:
    """The network with each layer's `peak` raised until none of these inputs overflows it.

    It is the network itself if none does. Inputs that no scale can hold raise InputError.

    >>> from spinnhmax.network import Layer, Network, Neuron, Sparse, Spikes
    >>> layers = Layer("input", 1), Layer("output", 1, Neuron(tau_m=20))
    >>> network = Network(layers, [Sparse.of("input", "output", [[0.1]])])
    >>> burst = Spikes.of([0] * 9, [0] * 9, size=1, duration=5, repeats=True)
    >>> with_room(network, [burst])["output"].peak > 0.9
    True
    """
    cells = (realise(network, layer.name) for layer in network.neural)
    safe = all(
        c.type == "IF_curr_delta" and c.weights.route.scalable and not c.doubtful for c in cells
    )
    if safe and not _can_overflow(network, inputs):
        return network
    while roomier := next(filter(None, in_batches(_roomier, inputs, -1, network)), None):
        network = roomier
    return network
