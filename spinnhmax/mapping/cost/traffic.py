"""The spikes of a sample of recordings, tick by tick.

The verdict prices every tick, but packing is repeated many times, and looks at only a few hundred:
those on which a layer, or one region of it, fires most.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.errors import InputError
from spinnhmax.mapping.cost.costs import power_of_two
from spinnhmax.mapping.wiring import Wiring, membership
from spinnhmax.network import Activity, Layer

_REGIONS = 5
"""Along each side of a layer, which makes a region about as large as a tile."""
_TICKS_A_REGION = 4
_TICKS_A_LAYER = 40
"""More than a region's, since a tile that hears a whole layer has many near ties for its peak."""
_SHORTEST_QUEUE, LONGEST_QUEUE = 256, 8192
"""sPyNNaker's default, and the most that leaves half of the data memory for neurons."""
_QUEUE_ROOM = 1.5
"""For recordings that are busier than the sample."""


def spike_matrix(wiring: Wiring, sample: Sequence[Activity]) -> csr_array:
    """Shape (ticks of all recordings, neurons of all layers), with the number of spikes."""
    ticks, neurons, start = [], [], 0
    for activity in sample:
        for layer in wiring.network.layers:
            spikes = activity.get(layer.name)
            if spikes is None or spikes.size != layer.size:
                raise InputError(
                    f"the sample lacks the spikes of this network's layer {layer.name}; "
                    f"record every layer"
                )
            for first, lag in zip(wiring.copies[layer.name], wiring.lags[layer.name], strict=True):
                played = spikes.tick + lag < spikes.duration if lag else slice(None)
                ticks.append(spikes.tick[played] + lag + start)
                neurons.append(spikes.neuron[played] + first)
        start += activity[wiring.network.names[0]].duration
    if not start:
        raise InputError("the sample has no ticks; give recordings that last, or no sample")
    rows, columns = np.concatenate(ticks), np.concatenate(neurons)
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), (start, wiring.size))


def first_ticks(wiring: Wiring, sample: Sequence[Activity]) -> np.ndarray:
    """The rows of `spike_matrix` on which a recording starts."""
    durations = np.array([activity[wiring.network.names[0]].duration for activity in sample])
    return np.asarray(durations.cumsum() - durations)[durations > 0]


def busiest_ticks(wiring: Wiring, spikes: csr_array) -> np.ndarray:
    """The ticks that may set some core's peak: each layer's busiest, whole and region by region."""
    chosen = []
    for layer in wiring.network.layers:
        regions = np.full(wiring.size, -1)
        regions[wiring.span[layer.name]] = _regions(layer)
        counts = (spikes @ membership(regions[wiring.origin], _REGIONS**2)).toarray()
        chosen += [highest(counts.sum(1), _TICKS_A_LAYER), highest(counts, _TICKS_A_REGION)]
    return np.unique(np.concatenate(chosen))


def _regions(layer: Layer) -> np.ndarray:
    """Each neuron's region: a square of a map, or a run of a layer that is hardly a map."""
    height, width, _ = layer.shape
    if min(height, width) < _REGIONS:
        return np.arange(layer.size) * _REGIONS**2 // layer.size
    y, x, _ = np.indices(layer.shape).reshape(3, -1)
    return y * _REGIONS // height * _REGIONS + x * _REGIONS // width


def one_by_one(counts: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Compressed rows, as starts and columns, in which a count of n appears n times."""
    repeats = counts.data.astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(repeats)])[counts.indptr]
    return starts.astype(np.int32), np.repeat(counts.indices, repeats).astype(np.int32)


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The rows that hold each column's `count` highest values."""
    count = min(count, len(values))
    return np.argpartition(values, -count, axis=0)[-count:].ravel()


def queue_length(wiring: Wiring, name: str, spikes: csr_array | None) -> int:
    """A spike buffer for the most that a layer's sources send in a tick, with room to spare."""
    if spikes is None:
        return _SHORTEST_QUEUE
    feeds = np.zeros(wiring.size, np.float32)
    for source in wiring.sources(name):
        feeds[wiring.span[source]] = 1
    wanted = power_of_two(_QUEUE_ROOM * (spikes @ feeds[wiring.origin]).max())
    return min(max(wanted, _SHORTEST_QUEUE), LONGEST_QUEUE)
