"""A convolutional spiking layer that tells directions of motion apart by synaptic delays."""

from collections.abc import Sequence

import numpy as np

from spinnhmax.network import Convolution, Layer, Neuron
from spinnhmax.training.layers import trained_layer

DIRECTIONS = 8
"""Direction d is d eighths of a turn from rightward, clockwise in the picture."""
WINDOW, WAVELENGTH, SIGMA = 7, 6.0, 1.6  # in input cells
STRIDE = 2
DETECTOR = Neuron(tau_m=2)


def _gabors(phase: float) -> np.ndarray:
    """Unit-length kernels with no response to uniform flicker, (rows, columns, directions)."""
    y, x = np.indices((WINDOW, WINDOW, 1))[:2] - WINDOW // 2
    envelope = np.exp(-(x**2 + y**2) / (2 * SIGMA**2))
    envelope[envelope < 0.1] = 0
    angles = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
    along = x * np.cos(angles) + y * np.sin(angles)
    kernels = envelope * np.cos(2 * np.pi * along / WAVELENGTH - phase)
    kernels -= envelope * kernels.sum((0, 1)) / envelope.sum()
    return kernels / np.linalg.norm(kernels, axis=(0, 1))


def detectors(name: str, source: Layer, lags: Sequence[int]) -> tuple[Layer, list[Convolution]]:
    """Channel i * DIRECTIONS + d prefers a quarter wavelength in lags[i] ticks, in direction d.

    Each adds a Gabor kernel on the present input to one a quarter wave behind it on the input
    of `lag` ticks ago. With polarity, they see ON minus OFF.
    """
    height, width, inputs = source.shape
    signs = np.array([-1, 1] if inputs == 2 else [1])[:, None]
    ahead, behind = (0.3 * signs * _gabors(phase)[:, :, None] for phase in (np.pi / 4, -np.pi / 4))
    kernels = {0: np.tile(ahead, len(lags))}
    for lag in lags:
        kernels[lag] = np.concatenate([behind * (other == lag) for other in lags], -1)
    shape = -(-height // STRIDE), -(-width // STRIDE), DIRECTIONS * len(lags)
    return trained_layer(name, shape, DETECTOR), [
        Convolution(source.name, name, kernel.astype(np.float32), STRIDE, WINDOW // 2, 1 + lag)
        for lag, kernel in kernels.items()
    ]


def pooling(name: str, source: Layer, stride: int, tau: float) -> tuple[Layer, list[Convolution]]:
    """Neurons that add up one channel each, over overlapping windows with soft edges."""
    height, width, channels = source.shape
    taper = np.hanning(2 * stride + 2)[1:-1]
    kernel = np.multiply.outer(np.outer(taper, taper), np.eye(channels)) / taper.sum()
    link = Convolution(source.name, name, kernel.astype(np.float32), stride, stride // 2)
    shape = -(-height // stride), -(-width // stride), channels
    return trained_layer(name, shape, Neuron(tau)), [link]
