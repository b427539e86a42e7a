"""Running each recording with the weights' scale that it needs, whatever is run beside it.

A recording that overflows a layer's sums needs that layer's weights rounded more coarsely. A
simulator holds one scale at a time, so recordings are run in groups that need the same.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import NamedTuple

from spinnhmax.backends.fast import with_room
from spinnhmax.network import Activity, Network, Stimulus
from spinnhmax.sequences import Selection


class Group(NamedTuple):
    """A network, the inputs for which it has just the room, and their numbers among all."""

    network: Network
    inputs: Sequence[Stimulus]
    numbers: Sequence[int]


Run = Callable[[Network, Sequence[Stimulus]], Generator[Activity, None, None]]


def by_room(network: Network, inputs: Sequence[Stimulus]) -> list[Group]:
    """Each network that `with_room` gives for a single input, with those inputs; most last."""
    if with_room(network, inputs) is network:
        return [Group(network, inputs, range(len(inputs)))]
    groups: dict[tuple[float | None, ...], tuple[Network, list[int]]] = {}
    for number, stimulus in enumerate(inputs):
        roomy = with_room(network, [stimulus])
        peaks = tuple(layer.peak for layer in roomy.layers)
        groups.setdefault(peaks, (roomy, []))[1].append(number)
    ordered = sorted(groups.values(), key=lambda group: len(group[1]))
    return [Group(roomy, Selection(inputs, numbers), numbers) for roomy, numbers in ordered]


def run_by_room(
    run: Run, network: Network, inputs: Sequence[Stimulus]
) -> Generator[Activity, None, None]:
    """Call `run` for each group, and yield the activities in the order of the inputs."""
    held, done = {}, 0
    # The largest group comes last, so that its results need not be held.
    for roomy, own, numbers in by_room(network, inputs):
        with closing(run(roomy, own)) as activities:
            for number, activity in zip(numbers, activities, strict=True):
                held[number] = activity
                while done in held:
                    yield held.pop(done)
                    done += 1
