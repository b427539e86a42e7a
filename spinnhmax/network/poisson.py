"""Poisson spikes that follow from a seed, a tick and a neuron's number alone.

A hash of the three gives 32 random bits, and the count on that tick is the number of steps of
the cumulative distribution that lie below them. So any tick can be drawn without those before it.
"""

import hashlib
from typing import NamedTuple

import numpy as np
from numba import njit

from spinnhmax.network.layers import Layer
from spinnhmax.network.spikes import MAX_TICKS
from spinnhmax.network.values import uniform

_ALL_BITS = 2**32 - 1


class Source(NamedTuple):
    """What `draw` needs of a layer. Its arrays are flat, with one neuron if all are alike."""

    steps: np.ndarray  # uint32 (most, neurons): random bits above step k give k + 1 spikes
    most: int  # spikes of a neuron on one tick
    window: np.ndarray  # uint32 (2, neurons): the first tick, and the one after the last
    seed: int  # made of the layer's seed and its name

    @classmethod
    def of(cls, layer: Layer, tick_ms: float) -> "Source":
        assert layer.poisson is not None
        mean = np.atleast_1d(uniform(layer.each(layer.poisson.rate))) * np.float64(tick_ms / 1000)
        chance = np.exp(-mean)
        below, steps = chance, list[np.ndarray]()
        while (step := np.floor(below * 2**32).clip(max=_ALL_BITS)).min() < _ALL_BITS:
            steps.append(step.astype(np.uint32))
            chance = chance * mean / len(steps)
            below = below + chance
        ends = (uniform(layer.each(end)) for end in (layer.poisson.start, layer.poisson.stop))
        window = np.ceil(np.broadcast_arrays(*ends)).clip(max=MAX_TICKS).astype(np.uint32)
        table = np.array(steps, np.uint32)
        key = hashlib.sha256(f"{layer.poisson.seed} {layer.name!a}".encode()).digest()
        return cls(table.ravel(), len(table), window.ravel(), int.from_bytes(key[:7], "little"))

    def counts(self, size: int, tick: int) -> np.ndarray:
        """Each neuron's spikes on a tick, as uint8."""
        counts = np.empty(size, np.uint8)
        draw(self, tick, np.empty(size, np.uint32), counts)
        return counts

    def spikes(self, size: int, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The ticks and neurons of the spikes from `start` up to `stop`."""
        return _listed(self, size, start, stop)


@njit(inline="always")
def _mix64(x: np.uint64) -> np.uint64:
    """SplitMix64's step (Steele, Lea and Flood, 2014)."""
    x += np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@njit(inline="always")
def _mix32(x: np.uint32) -> np.uint32:
    """MurmurHash3's finaliser. The casts keep Numba from widening it to 64 bits."""
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(x ^ (x >> np.uint32(16)))


@njit(cache=True, nogil=True, _nrt=False)
def draw(source: Source, tick: int, bits: np.ndarray, counts: np.ndarray) -> None:
    """Write each neuron's spikes on a tick to `counts`. `bits` (uint32) is for scratch."""
    steps, most, window, seed = source
    key = _mix64(_mix64(np.uint64(seed)) + np.uint64(tick))
    low, high = np.uint32(key), np.uint32(key >> np.uint64(32))
    size = len(counts)
    for neuron in range(size):
        bits[neuron] = _mix32(np.uint32(_mix32(np.uint32(np.uint32(neuron) ^ low)) + high))
        counts[neuron] = 0
    if len(window) > 2:
        stops = window[size:]
        for neuron in range(size):
            bits[neuron] *= (window[neuron] <= tick) & (tick < stops[neuron])
    elif not window[0] <= tick < window[1]:
        return
    for row in range(most):
        if len(steps) > most:
            own = steps[row * size :]
            for neuron in range(size):
                counts[neuron] += bits[neuron] > own[neuron]
        else:
            step = steps[row]
            for neuron in range(size):
                counts[neuron] += bits[neuron] > step


@njit(cache=True, nogil=True)
def _listed(source: Source, size: int, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    bits, counts = np.empty(size, np.uint32), np.empty(size, np.uint8)
    total = 0
    for tick in range(start, stop):
        draw(source, tick, bits, counts)
        total += int(counts.astype(np.int64).sum())
    ticks, neurons = np.empty(total, np.int32), np.empty(total, np.int32)
    total = 0
    for tick in range(start, stop):
        draw(source, tick, bits, counts)
        for neuron in range(size):
            for _ in range(counts[neuron]):
                ticks[total], neurons[total] = tick, neuron
                total += 1
    return ticks, neurons
