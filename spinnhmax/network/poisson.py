"""Poisson spikes that follow from a seed, a tick and a neuron's number alone.

A hash of the three gives 32 random bits, and the count on that tick is the number of steps of
the cumulative distribution that lie below them. So any tick can be drawn without those before it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from spinnhmax.network.layers import Layer
from spinnhmax.network.spikes import MAX_TICKS, Spikes
from spinnhmax.network.values import uniform

_ALL_BITS = 2**32 - 1


class Source(NamedTuple):
    """What `draw` needs of a layer. An axis of neurons has length 1 if all are alike."""

    steps: np.ndarray  # uint32 (most spikes on a tick, neurons): bits above step k give k + 1
    window: np.ndarray  # int32 (2, neurons): the first tick, and the one after the last
    seed: int

    @classmethod
    def of(cls, layer: Layer, tick_ms: float) -> "Source":
        assert layer.poisson is not None
        mean = np.atleast_1d(uniform(layer.each(layer.poisson.rate))) * np.float64(tick_ms / 1000)
        chance = np.exp(-mean)
        below, steps = chance, list[np.ndarray]()
        while (step := np.floor(below * 2**32).clip(max=_ALL_BITS)).min() < _ALL_BITS:
            steps.append(step)
            chance = chance * mean / len(steps)
            below = below + chance
        ends = (uniform(layer.each(end)) for end in (layer.poisson.start, layer.poisson.stop))
        window = np.ceil(np.broadcast_arrays(*ends)).clip(max=MAX_TICKS).reshape(2, -1)
        table = np.array(steps, np.uint32).reshape(-1, len(mean))
        return cls(table, window.astype(np.int32), layer.poisson.seed)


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
def draw(
    steps: np.ndarray,
    window: np.ndarray,
    seed: int,
    tick: int,
    bits: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write each neuron's spikes on a tick to `counts` (int32). `bits` (uint32) is for scratch."""
    key = _mix64(_mix64(np.uint64(seed)) + np.uint64(tick))
    low, high = np.uint32(key), np.uint32(key >> np.uint64(32))
    size = len(counts)
    for neuron in range(size):
        bits[neuron] = _mix32(np.uint32(_mix32(np.uint32(np.uint32(neuron) ^ low)) + high))
        counts[neuron] = 0
    if window.shape[1] > 1:
        for neuron in range(size):
            bits[neuron] *= (window[0, neuron] <= tick) & (tick < window[1, neuron])
    elif not window[0, 0] <= tick < window[1, 0]:
        return
    for row in range(len(steps)):
        if steps.shape[1] > 1:
            for neuron in range(size):
                counts[neuron] += bits[neuron] > steps[row, neuron]
        else:
            step = steps[row, 0]
            for neuron in range(size):
                counts[neuron] += bits[neuron] > step


@njit(cache=True, nogil=True)
def _listed(
    steps: np.ndarray, window: np.ndarray, seed: int, size: int, duration: int
) -> tuple[np.ndarray, np.ndarray]:
    bits, counts = np.empty(size, np.uint32), np.empty(size, np.int32)
    total = 0
    for tick in range(duration):
        draw(steps, window, seed, tick, bits, counts)
        total += counts.sum()
    ticks, neurons = np.empty(total, np.int32), np.empty(total, np.int32)
    total = 0
    for tick in range(duration):
        draw(steps, window, seed, tick, bits, counts)
        for neuron in range(size):
            for _ in range(counts[neuron]):
                ticks[total], neurons[total] = tick, neuron
                total += 1
    return ticks, neurons


def draw_spikes(layer: Layer, tick_ms: float, duration: int) -> Spikes:
    """A Poisson layer's spikes on the first `duration` ticks."""
    tick, neuron = _listed(*Source.of(layer, tick_ms), layer.size, duration)
    return Spikes(tick, neuron, layer.size, duration)
