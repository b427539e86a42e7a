"""The loop over ticks and layers.

All spikes are kept in one array of neuron numbers: those of layer l on tick t are
spikes[starts[i] : starts[i + 1]], where i = t * layers + l. Poisson spikes are left out, since
they can be drawn again.
"""

from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast.caching import compiled
from spinnhmax.backends.fast.delivery import deliver
from spinnhmax.backends.fast.lanes import WIDTH, load, store
from spinnhmax.backends.fast.plain import update_plain
from spinnhmax.backends.fast.tables import (
    CONDUCTANCE,
    CURRENT,
    DELTA,
    GIVEN,
    POISSON,
    Program,
    State,
)
from spinnhmax.backends.fast.update import update_any
from spinnhmax.network.poisson import Source, draw


class Given(NamedTuple):
    """The input spikes of all layers, end to end. Layer l has those in the range `left[l]`."""

    ticks: np.ndarray
    neurons: np.ndarray
    left: np.ndarray  # int64 (layers, 2); the kernel moves each start on


@compiled(_nrt=False)  # no reference counts in the inner loops
def advance(
    program: Program,
    state: State,
    given: Given,
    spikes: np.ndarray,
    starts: np.ndarray,
    probes: np.ndarray,
    trace: np.ndarray,
    tick: int,
    stop: int,
    replay: bool,
) -> int:
    """Simulate until `stop`, or until `spikes` might overflow; return the tick reached.

    The last row of `trace` gets `state.neurons[probes]` after the last tick, and so on backwards.
    With `replay`, only deliver the spikes there are, to fill the rings with those under way.
    """
    layers, parameters, neurons = program.layers, program.parameters, state.neurons
    count = starts[tick * len(layers)]
    room = len(spikes) - len(given.ticks) - len(neurons) - WIDTH
    while tick < stop and (replay or count <= room):
        for number in range(len(layers)):
            layer, kind = layers[number], layers[number]["kind"]
            if kind > POISSON:
                sums, marks = deliver(program, state, layer, spikes, starts, tick)
                highs = state.highs[3 * WIDTH * number :]
                # A constant kind gives each a loop of its own.
                if replay:
                    for at in range(2 * layer["padded"]):
                        sums[at] = 0
                elif not layer["plain"]:
                    count = update_any(layer, parameters, neurons, sums, highs, spikes, count)
                elif kind == DELTA:
                    count = update_plain(
                        DELTA, layer, parameters, state, sums, marks, highs, spikes, count
                    )
                elif kind == CURRENT:
                    count = update_plain(
                        CURRENT, layer, parameters, state, sums, marks, highs, spikes, count
                    )
                else:
                    count = update_plain(
                        CONDUCTANCE, layer, parameters, state, sums, marks, highs, spikes, count
                    )
            elif kind == GIVEN and not replay:
                at, end = given.left[number, 0], given.left[number, 1]
                while at < end and given.ticks[at] <= tick:
                    spikes[count] = given.neurons[at]
                    count, at = count + (given.ticks[at] == tick), at + 1
                given.left[number, 0] = at
            elif not replay:
                steps = program.poisson[layer["steps"][0] : layer["steps"][1]]
                window = program.poisson[layer["window"][0] : layer["window"][1]]
                first = layer["ring"] + tick % layer["slots"] * layer["padded"]
                counts = state.counts[first : first + layer["size"]]
                draw(Source(steps, layer["most"], window, layer["seed"]), tick, state.bits, counts)
            if not replay:
                starts[tick * len(layers) + number + 1] = count
        for probe in range(len(probes)):
            trace[len(trace) - stop + tick, probe] = neurons[probes[probe]]
        tick += 1
    return tick


@compiled()
def gather(
    spikes: np.ndarray, starts: np.ndarray, layers: int, number: int, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ticks and neurons of one layer's spikes from `start` up to `stop`."""
    total = 0
    for slot in range(start * layers + number, stop * layers, layers):
        total += starts[slot + 1] - starts[slot]
    # A whole vector is copied at a time, so the arrays need room for one more.
    tick, neuron = np.empty(total + WIDTH, np.int32), np.empty(total + WIDTH, np.int32)
    count = 0
    for now in range(start, stop):
        first, last = starts[now * layers + number], starts[now * layers + number + 1]
        for done in range(0, last - first, WIDTH):
            store(tick, count + done, now)
            store(neuron, count + done, load(spikes, first + done))
        count += last - first
    return tick[:total], neuron[:total]


@compiled()
def repeats(ticks: np.ndarray, neurons: np.ndarray) -> bool:
    """Whether a neuron may fire twice on a tick: true unless each tick's numbers rise."""
    doubts = 0
    for at in range(1, len(ticks)):
        doubts += (ticks[at] == ticks[at - 1]) & (neurons[at] <= neurons[at - 1])
    return doubts > 0
