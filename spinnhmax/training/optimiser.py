"""Adam (Kingma and Ba 2015), for the layers that learn by gradient descent."""

import numpy as np

_MEAN_STEPS = 10
_TINY = 1e-8


class Adam:
    """Turns the gradients of one array of weights into steps of about unit size.

    `memory` is the number of steps over which a gradient's size is averaged.
    """

    def __init__(self, weights: np.ndarray, memory: int) -> None:
        self._mean = np.zeros_like(weights)
        self._square = np.zeros_like(weights)
        self._memory = memory
        self._steps = 0

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """What to take from the weights, times the learning rate."""
        self._steps += 1
        self._mean += (gradient - self._mean) / _MEAN_STEPS
        self._square += (gradient**2 - self._square) / self._memory
        # Both averages start at zero, and have only got this far.
        mean = self._mean / (1 - (1 - 1 / _MEAN_STEPS) ** self._steps)
        square = self._square / (1 - (1 - 1 / self._memory) ** self._steps)
        return mean / (np.sqrt(square) + _TINY)
