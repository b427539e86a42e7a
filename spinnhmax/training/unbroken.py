"""Samples that follow one another in one run, as on a live board, which is never reset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spinnhmax.backends.fast import Simulation
from spinnhmax.network import Activity, Network, Spikes
from spinnhmax.parallel.workers import LARGEST_BATCH, in_batches


class Turns(NamedTuple):
    """A pattern that repeats: so many samples in one run, and then so many that each start at rest.

    In the run, each starts `overlap` ticks before the last one's silent tail ends.
    """

    together: int
    alone: int = 0
    overlap: int = 0


def run_in_turn(
    network: Network, inputs: Sequence[Spikes], layers: Sequence[str], turns: Turns, jobs: int = -1
) -> Iterator[Activity]:
    """Each input's activity, in order."""
    rounds = _Rounds(inputs, turns.together + turns.alone)
    largest = max(LARGEST_BATCH // rounds.size, 1)
    for activities in in_batches(_play, rounds, jobs, network, layers, turns, largest=largest):
        yield from activities


def _play(
    rounds: Sequence[list[Spikes]], network: Network, layers: Sequence[str], turns: Turns
) -> list[Activity]:
    activities = []
    for inputs in rounds:
        together, alone = inputs[: turns.together], inputs[turns.together :]
        stream, starts = joined(together, turns.overlap)
        run, *others = (
            Simulation(network).advance(one).activity(layers) for one in (stream, *alone)
        )
        for one, start in zip(together, starts, strict=True):
            activities.append(part_of(run, start, one.duration))
        activities += others
    return activities


def joined(inputs: Sequence[Spikes], overlap: int = 0) -> tuple[Spikes, list[int]]:
    """One input, and where each starts: `overlap` ticks before the last one ends.

    Those ticks are then the later one's alone, so what `part_of` has cut can be joined again.
    """
    *starts, end = np.cumsum([0, *(one.duration - overlap for one in inputs)]).tolist()
    stops, ticks, neurons = [*starts[1:], end + overlap], [], []
    for one, start, stop in zip(inputs, starts, stops, strict=True):
        own = slice(one.tick.searchsorted(stop - start))
        ticks.append(one.tick[own] + start)
        neurons.append(one.neuron[own])
    return Spikes(np.concatenate(ticks), np.concatenate(neurons), inputs[0].size, stops[-1]), starts


def part_of(run: Activity, start: int, ticks: int) -> Activity:
    """So many ticks of a run, numbered from 0."""
    parts = {}
    for name, spikes in run.items():
        own = slice(*spikes.tick.searchsorted([start, start + ticks]))
        parts[name] = Spikes(spikes.tick[own] - start, spikes.neuron[own], spikes.size, ticks)
    return parts


@dataclass(frozen=True, eq=False)
class _Rounds(Sequence[list[Spikes]]):
    """The inputs, `size` at a time. A slice encodes none of them, so the workers do that."""

    inputs: Sequence[Spikes]
    size: int

    def __len__(self) -> int:
        return -(-len(self.inputs) // self.size)

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return _Rounds(
                self.inputs[chosen.start * self.size : chosen.stop * self.size], self.size
            )
        return list(self.inputs[chosen * self.size : (chosen + 1) * self.size])
