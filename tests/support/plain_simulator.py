"""The firmware's update with dense matrices and no vector code, to check `fast` against."""

import numpy as np

from spinnhmax.network import Spikes
from spinnhmax.network.cells import realise


def plain_simulation(network, stimulus):
    """Every layer's spikes, with the voltages. Nothing saturates, and nothing wraps."""
    duration, activity = network.duration(stimulus), network.stimulus(stimulus)
    fired = {layer.name: np.zeros((duration, layer.size), int) for layer in network.layers}
    for name, spikes in activity.items():
        np.add.at(fired[name], (spikes.tick, spikes.neuron), 1)
    layers = {layer.name: _Cells(network, layer) for layer in network.neural}
    for tick in range(duration):
        for name, cells in layers.items():
            fired[name][tick] = cells.step(cells.arriving(fired, tick))
    for name, cells in layers.items():
        ticks, neurons = fired[name].nonzero()
        voltages = cells.cell.millivolts(np.array(cells.history) / 2**15)
        activity[name] = Spikes(ticks, neurons, network[name].size, duration, voltages)
    return activity


def _times(a, b):
    return a * b >> 15


class _Cells:
    def __init__(self, network, layer):
        self.cell = realise(network, layer.name)
        self.synapses = [(link.pre, network.synapses(link)) for link in self.cell.connections]
        numbers, zeros = self.cell.numbers, np.zeros(layer.size, int)
        self.v, self.wait, self.history = zeros + numbers.v, zeros, []
        self.exc, self.inh = zeros + numbers.current_exc, zeros + numbers.current_inh

    def arriving(self, fired, tick):
        sums = np.zeros((2, len(self.v)), int)
        for pre, (sources, targets, weights, delays) in self.synapses:
            counts = np.where(delays <= tick, fired[pre][(tick - delays).clip(0), sources], 0)
            np.add.at(sums, ((weights < 0).astype(int), targets), abs(weights) * counts)
        return sums << self.cell.shift

    def step(self, sums):
        kind, n, v = self.cell.type, self.cell.numbers, self.v
        if kind.endswith("delta"):
            exc, inh = _times(sums, n.input_scale)
        else:
            exc = self.exc + (sums[0] * n.intake_exc >> 32)
            inh = self.inh + (sums[1] * n.intake_inh >> 32)
            self.exc, self.inh = exc * n.decay_exc >> 32, inh * n.decay_inh >> 32
        if kind == "IF_cond_exp":
            exc, inh = _times(exc >> 10, n.e_exc - v), _times(inh >> 10, v - n.e_inh)
        drive = _times(exc - inh + n.i_offset, n.resistance)
        if kind == "IF_trunc_delta":
            moved = np.maximum(v + drive, n.v_reset)
        else:
            moved = drive + n.v_rest - _times(drive + n.v_rest - v, n.leak)
        v = np.where(self.wait > 0, v, moved)
        spikes = v >= n.threshold
        self.v = np.where(spikes, n.v_reset, v)
        self.wait = np.where(spikes, n.refractory, self.wait - 1)
        self.history.append(self.v)
        return spikes
