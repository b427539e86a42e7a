"""S1: Gabor filters that answer to lines of events."""

from collections.abc import Sequence

import numpy as np

from spinnhmax.network import Convolution, Layer, Network, Neuron, Spikes
from spinnhmax.training.calibration import calibrate
from spinnhmax.training.layers import trained_layer

_WEAKEST_TAP = 0.15
"""Taps under this share of the largest are left out: each synapse costs the board time."""


def gabor(size: int, angle: float) -> np.ndarray:
    """An even Gabor filter of unit length whose taps sum to zero, shape (size, size).

    It prefers a line at `angle` degrees, counter-clockwise from the horizontal.
    """
    y, x = np.indices((size, size)) - size // 2
    turn = np.radians(angle)
    across, along = x * np.sin(turn) + y * np.cos(turn), x * np.cos(turn) - y * np.sin(turn)
    wavelength, sigma = 0.8 * size + 0.8, 0.33 * size
    envelope = np.exp(-(across**2 + (0.8 * along) ** 2) / (2 * sigma**2))
    taps = envelope * np.cos(2 * np.pi * across / wavelength)
    taps -= envelope * taps.sum() / envelope.sum()
    taps[abs(taps) < _WEAKEST_TAP * taps.max()] = 0
    taps[taps < 0] *= taps[taps > 0].sum() / -taps[taps < 0].sum()
    return taps / np.linalg.norm(taps)


def add_s1(
    source: Layer,
    scales: Sequence[int],
    angles: Sequence[float],
    stride: int,
    neuron: Neuron,
    gains: Sequence[float],
) -> Network:
    """The input and S1, whose channels run over scales, then polarities, then orientations."""
    widest, polarities = max(scales), source.shape[2]
    kernel: np.ndarray = np.zeros(
        (widest, widest, polarities, len(scales), polarities, len(angles))
    )
    for scale, polarity, angle in np.ndindex(kernel.shape[3:]):
        taps = gains[scale] * gabor(scales[scale], angles[angle])
        kernel[:, :, polarity, scale, polarity, angle] = np.pad(taps, (widest - scales[scale]) // 2)
    kernel = kernel.reshape(widest, widest, polarities, -1)
    side = -(-source.shape[0] // stride)
    return Network((source,)).add(
        trained_layer("s1", (side, side, kernel.shape[3]), neuron),
        Convolution(source.name, "s1", kernel, stride, widest // 2),
    )


def calibrate_scale(
    source: Layer,
    size: int,
    angles: Sequence[float],
    stride: int,
    neuron: Neuron,
    inputs: Sequence[Spikes],
    spikes: float,
) -> float:
    """The gain at which one scale's filters fire `spikes` for each input spike."""

    def scaled(gain: float) -> Network:
        return add_s1(source, [size], angles, stride, neuron, [gain])

    return calibrate(scaled, inputs, spikes * sum(map(len, inputs)), guess=0.7).gain
