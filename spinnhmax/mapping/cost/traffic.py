"""The spikes of a sample of recordings, tick by tick."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.errors import InputError
from spinnhmax.mapping.cost.costs import power_of_two
from spinnhmax.mapping.wiring import Wiring, membership
from spinnhmax.network import Activity

_REGIONS = 5
_TICKS_A_REGION = 4
_TICKS_A_LAYER = 40
_SHORTEST_QUEUE, _LONGEST_QUEUE = 256, 8192


def spike_matrix(wiring: Wiring, sample: Sequence[Activity]) -> csr_array:
    """Shape (ticks of all recordings, neurons of all layers), with a 1 for each spike."""
    ticks, neurons, start = [], [], 0
    for activity in sample:
        for layer in wiring.network.layers:
            spikes = activity.get(layer.name)
            if spikes is None or spikes.size != layer.size:
                raise InputError(
                    f"the sample lacks the spikes of this network's layer {layer.name}; "
                    f"record every layer"
                )
            ticks.append(spikes.tick + start)
            neurons.append(spikes.neuron + wiring.span[layer.name].start)
        start += activity[wiring.network.input.name].duration
    rows, columns = np.concatenate(ticks), np.concatenate(neurons)
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), (start, wiring.size))


def busiest_ticks(wiring: Wiring, spikes: csr_array) -> np.ndarray:
    """The ticks that may set some core's peak: each layer's busiest, whole and region by region."""
    chosen = []
    for layer in wiring.network.layers:
        y, x, _ = np.indices(layer.shape).reshape(3, -1)
        height, width, _ = layer.shape
        regions = np.full(wiring.size, -1)
        regions[wiring.span[layer.name]] = y * _REGIONS // height * _REGIONS + x * _REGIONS // width
        counts = (spikes @ membership(regions, _REGIONS**2)).toarray()
        chosen += [highest(counts.sum(1), _TICKS_A_LAYER), highest(counts, _TICKS_A_REGION)]
    return np.unique(np.concatenate(chosen))


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The rows that hold each column's `count` highest values."""
    count = min(count, len(values))
    return np.argpartition(values, -count, axis=0)[-count:].ravel()


def queue_length(wiring: Wiring, name: str, spikes: csr_array | None) -> int:
    """A spike buffer for all that a layer's sources send in a tick, and half as much again."""
    if spikes is None:
        return _SHORTEST_QUEUE
    feeds = np.zeros(wiring.size, np.float32)
    for source in wiring.sources(name):
        feeds[wiring.span[source]] = 1
    return min(max(power_of_two(1.5 * (spikes @ feeds).max()), _SHORTEST_QUEUE), _LONGEST_QUEUE)
