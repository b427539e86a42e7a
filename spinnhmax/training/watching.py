"""Running a network on all the training samples, without running its lower layers twice."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spinnhmax.backends.fast import Fast
from spinnhmax.model.focus import Focus
from spinnhmax.model.frontend import Inputs
from spinnhmax.network import Activity, Network, Spikes
from spinnhmax.training.unbroken import run_in_turn

_TURNS = 2
"""With focus, every other sample meets the network as the last one left it, as on a live board."""


class Watched(NamedTuple):
    """What `watch` saw of one layer, through which all input to the layers above must pass."""

    layer: str
    spikes: Sequence[Spikes]


def watch(
    network: Network,
    inputs: Inputs,
    layers: Sequence[str],
    jobs: int,
    earlier: Watched | None = None,
) -> Iterator[Activity]:
    """These layers' activity for each input.

    The run starts from the layer of `earlier`, if that was watched with as long a silent tail and
    no layer below it is wanted. The spikes are the same either way.
    """
    spikes: Sequence[Spikes] = inputs
    if earlier and earlier.spikes[0].duration == inputs[0].duration:
        upper = network.between(earlier.layer)
        if set(layers) <= set(upper.names):
            network, spikes = upper, earlier.spikes
    if isinstance(inputs.frontend.encoder, Focus):
        return run_in_turn(network, spikes, layers, _TURNS, jobs)
    return Fast(jobs).run(network, spikes, layers)
