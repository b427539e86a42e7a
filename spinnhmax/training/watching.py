"""Running a network on all the training samples, without running its lower layers twice."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spinnhmax.backends.fast import Fast
from spinnhmax.model.focus import Focus
from spinnhmax.model.frontend import Frontend, Inputs
from spinnhmax.network import Activity, Network, Spikes
from spinnhmax.training.unbroken import Turns, run_in_turn


class Watched(NamedTuple):
    """What `watch` saw of one layer, through which all input to the layers above must pass."""

    layer: str
    spikes: Sequence[Spikes]


def watch(
    network: Network,
    inputs: Inputs,
    layers: Sequence[str],
    jobs: int,
    unbroken: bool,
    earlier: Watched | None = None,
) -> Iterator[Activity]:
    """These layers' activity for each input.

    With `unbroken`, some meet the network as the last one left it, as on a live board.

    The run starts from the layer of `earlier`, if that was watched with as long a silent tail and
    no layer below it is wanted. The spikes are the same either way.
    """
    spikes: Sequence[Spikes] = inputs
    if earlier and earlier.spikes[0].duration == inputs[0].duration:
        upper = network.between(earlier.layer)
        if set(layers) <= set(upper.names):
            network, spikes = upper, earlier.spikes
    if not unbroken:
        return Fast(jobs).run(network, spikes, layers)
    return run_in_turn(network, spikes, layers, _live_turns(inputs.frontend), jobs)


def _live_turns(frontend: Frontend) -> Turns:
    """A focus's windows take turns, each with its tail. Any other stream is played as it comes.

    That disturbs a sample far more, so fewer are taken: more would cost `predict` its accuracy.
    """
    if isinstance(frontend.encoder, Focus):
        return Turns(together=2)
    return Turns(together=3, alone=5, overlap=frontend.tail)
