"""Runs a graph in floating point, step by step, as the framework that trained it would."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numba import njit

from spinnhmax.network import Activity, Spikes
from spinnhmax.nir.semantics import Reset
from spinnhmax.nir.stepping import INPUT, Stepped, size_of

RESETS = get_args(Reset)
ZERO, ZERO_LATE, SUBTRACT, SUBTRACT_LATE, NONE = range(len(RESETS))
SYNAPSE, MEMBRANE, BIAS, OFFSET, V_INIT, THRESHOLD, V_RESET, FLOOR = PARAMETERS = range(8)
"""The rows of the kernel's parameters, which have a column for each neuron."""
MOST_SPIKES = 255
"""Of one neuron in one step."""


class FloatingRun:
    """A stepped circuit as the flat arrays that the kernel reads. The input is layer 0."""

    def __init__(self, stepped: Stepped) -> None:
        self.names = [INPUT, *stepped.cells]
        self.bounds = np.cumsum([0, *(size_of(stepped, name) for name in self.names)])
        rules = [(NONE, 0)]
        parameters = [np.zeros((len(PARAMETERS), self.bounds[1]))]
        links, starts = [], [np.zeros(1, np.int64)]
        targets, weights = [np.zeros(0, np.uint32)], [np.zeros(0)]
        for number, cells in enumerate(stepped.cells.values(), 1):
            own = cells.dynamics
            rules.append((RESETS.index(cells.reset), int(cells.many)))
            floor = np.full_like(own.bias, -np.inf if cells.floor is None else cells.floor)
            linear = [own.synapse, own.membrane, own.bias, own.offset, own.v_init]
            parameters.append(np.array([*linear, cells.threshold, cells.v_reset, floor]))
            for source, delay, matrix in own.links:
                links.append((self.names.index(source), delay, sum(map(len, starts)) - 1))
                starts.append(matrix.indptr[1:] + starts[-1][-1])
                targets.append((matrix.indices + self.bounds[number]).astype(np.uint32))
                weights.append(matrix.data)
        self._rules = np.array(rules, np.int64)
        self._parameters = np.concatenate(parameters, axis=1, dtype=np.float32)
        self._links = np.array(links, np.int64).reshape(-1, 3)
        self._synapses = (
            np.concatenate(starts),
            np.concatenate(targets),
            np.concatenate(weights, dtype=np.float32),
        )

    def __call__(self, inputs: Spikes, record: Sequence[str]) -> Activity:
        """The spikes of some layers, with a repeat for each further spike in a step."""
        numbers = [self.names.index(name) for name in record]
        sizes = np.diff(self.bounds)[numbers]
        columns = np.full(len(self.names), -1)
        columns[numbers] = np.cumsum(sizes) - sizes
        counts = np.zeros((inputs.duration, sizes.sum()), np.uint8)
        _run(
            inputs.tick,
            inputs.neuron,
            self.bounds,
            self._rules,
            self._parameters,
            self._links,
            self._synapses,
            columns,
            counts,
        )
        activity = {}
        for name, column, size in zip(record, columns[numbers], sizes, strict=True):
            own = counts[:, column : column + size].ravel()
            places = np.flatnonzero(own)
            tick, neuron = np.divmod(np.repeat(places, own[places]).astype(np.int32), int(size))
            activity[name] = Spikes(tick, neuron, int(size), inputs.duration)
        return activity


@njit(cache=True, nogil=True)
def _integrate(
    arrived: np.ndarray,
    current: np.ndarray,
    voltage: np.ndarray,
    synapse: np.ndarray,
    membrane: np.ndarray,
    bias: np.ndarray,
    offset: np.ndarray,
    floor: np.ndarray,
) -> None:
    for at in range(len(voltage)):
        current[at] = synapse[at] * current[at] + (arrived[at] + bias[at])
        arrived[at] = 0
    for at in range(len(voltage)):
        voltage[at] = max(membrane[at] * voltage[at] + current[at] + offset[at], floor[at])


@njit(cache=True, nogil=True)
def _fire(
    voltage: np.ndarray,
    fired: np.ndarray,
    threshold: np.ndarray,
    v_reset: np.ndarray,
    reset: int,
    many: int,
    active: np.ndarray,
    previous: int,
) -> int:
    """Fire and reset. `active` lists the neurons that fire, first for the step before."""
    for at in active[:previous]:
        if reset == ZERO_LATE:
            voltage[at] = v_reset[at]
        elif reset == SUBTRACT_LATE:
            voltage[at] -= fired[at] * (threshold[at] - v_reset[at])
    count = 0
    for at in range(len(voltage)):
        if voltage[at] > threshold[at]:
            active[count] = at
            count += 1
    for at in active[:count]:
        height = threshold[at] - v_reset[at]
        fired[at] = np.floor(min((voltage[at] - v_reset[at]) / height, MOST_SPIKES)) if many else 1
        if reset == ZERO:
            voltage[at] = v_reset[at]
        elif reset == SUBTRACT:
            voltage[at] -= fired[at] * height
    return count


@njit(cache=True, nogil=True)
def _run(
    input_ticks: np.ndarray,
    input_neurons: np.ndarray,
    bounds: np.ndarray,
    rules: np.ndarray,
    parameters: np.ndarray,
    links: np.ndarray,
    synapses: tuple[np.ndarray, np.ndarray, np.ndarray],
    columns: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill `counts`, shape (steps, recorded neurons).

    Layer k has the neurons from `bounds[k]` up to `bounds[k + 1]`, the rule (reset, many) in
    `rules[k]`, and its first column of `counts` in `columns[k]`, or -1 if it is not recorded.
    A link is (source layer, delay, first row), and `synapses` holds all links' compressed rows.
    """
    starts, targets, weights = synapses
    slots = links[:, 1].max() + 1 if len(links) else 1
    arriving = np.zeros((slots, bounds[-1]), np.float32)
    current, voltage = np.zeros(bounds[-1], np.float32), parameters[V_INIT].copy()
    fired, active = np.zeros(bounds[-1], np.float32), np.zeros(bounds[-1], np.uint32)
    firing = np.zeros(len(rules), np.int64)
    given = 0
    for now in range(len(counts)):
        for layer in range(len(rules)):
            own = slice(bounds[layer], bounds[layer + 1])
            if layer:
                _integrate(
                    arriving[now % slots][own],
                    current[own],
                    voltage[own],
                    synapse=parameters[SYNAPSE][own],
                    membrane=parameters[MEMBRANE][own],
                    bias=parameters[BIAS][own],
                    offset=parameters[OFFSET][own],
                    floor=parameters[FLOOR][own],
                )
                firing[layer] = _fire(
                    voltage[own],
                    fired[own],
                    threshold=parameters[THRESHOLD][own],
                    v_reset=parameters[V_RESET][own],
                    reset=rules[layer, 0],
                    many=rules[layer, 1],
                    active=active[own],
                    previous=firing[layer],
                )
            else:
                firing[0] = 0
                while given < len(input_ticks) and input_ticks[given] == now:
                    neuron = input_neurons[given]
                    if not firing[0] or active[firing[0] - 1] != neuron:
                        active[firing[0]], fired[neuron] = neuron, 0
                        firing[0] += 1
                    fired[neuron] += 1
                    given += 1
            sources, spikes = active[own][: firing[layer]], fired[own]
            if columns[layer] >= 0:
                for at in sources:
                    counts[now, columns[layer] + at] = min(spikes[at], MOST_SPIKES)
            for link in links:
                if link[0] != layer:
                    continue
                sums, rows = arriving[(now + link[1]) % slots], starts[link[2] :]
                for at in sources:
                    count = spikes[at]
                    for synapse in range(np.uint64(rows[at]), np.uint64(rows[at + 1])):
                        sums[targets[synapse]] += count * weights[synapse]
