"""Spreads an input over the cores that play its spikes.

Such a core holds no neurons, so one can stand for a great many inputs. It takes more only to keep
up with its own sending, to bound the rows that its hearers store, or so that fewer cores hear each
of them. Tiles are runs along a space-filling curve that send about equally many spikes.
"""

import math
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from spinnhmax.mapping.cost import costs
from spinnhmax.mapping.plan import Part
from spinnhmax.mapping.tiling import convolution
from spinnhmax.mapping.tiling.curves import neuron_orders
from spinnhmax.mapping.wiring import Wiring, membership
from spinnhmax.network import Layer

_UNSEEN_SHARE = 0.1
"""Each input counts as sending this share of the mean besides, as the sample is only a sample."""
_GROWTH = 1.25
"""The step between numbers of cores that are tried when an input cannot keep up."""
_MOST_CELLS = 100_000
"""On a core. Each tile that hears it has a row in SDRAM for every one, of up to 1 KB."""
_MOST_CORES = 256
"""Each is a population, with a projection onto every part that it feeds."""


class InputTiler:
    """`spikes` is a sample's busiest ticks, shape (ticks, all neurons), or None."""

    def __init__(self, wiring: Wiring, layer: Layer, spikes: csr_array | None) -> None:
        self.layer, self.lags = layer, wiring.lags[layer.name]
        # Shape (ticks, the layer's neurons), over all of its copies.
        self.spikes = csr_array((1 if spikes is None else spikes.shape[0], layer.size))
        if spikes is not None:
            for first in wiring.copies[layer.name]:
                self.spikes += spikes[:, first : first + layer.size]
        self.sent = float(self.spikes.sum())
        self._split = cache(self._even_split)

    def tile(self, cores: int, budget: float) -> list[Part]:
        """About that many parts of one core each, or more if they cannot keep within the budget.

        There are none if no number of cores can.
        """
        most = min(self.layer.size, _MOST_CORES)
        cores = min(max(cores, 1), most)
        while True:
            parts, peak = self._split(cores)
            small_enough = cores == most or max(part.cells for part in parts) <= _MOST_CELLS
            if peak <= budget and small_enough:
                return parts
            if cores == most:
                return []
            cores = min(math.ceil(cores * _GROWTH), most)

    def grids(self, budget: float) -> list[Part]:
        """A core for each channel, as convolution cores need; none if these cannot keep up."""
        parts = convolution.source_parts(self.layer)
        return parts if self._peak(parts) <= budget else []

    def _even_split(self, cores: int) -> tuple[list[Part], float]:
        order = neuron_orders(self.layer.shape)[0]
        sent = self.spikes.sum(0)[order] if self.sent else np.ones(len(order))
        so_far = np.cumsum(sent + _UNSEEN_SHARE * sent.mean())
        ends = np.searchsorted(so_far, so_far[-1] * np.arange(1, cores) / cores, side="right")
        tiles = [np.sort(tile) for tile in np.split(order, ends) if len(tile)]
        parts = [Part(self.layer.name, tile, tile.shape, lags=self.lags) for tile in tiles]
        return parts, self._peak(parts)

    def _peak(self, parts: list[Part]) -> float:
        """The most cycles that one of these one-core parts spends on a tick."""
        core = np.empty(self.layer.size, int)
        for number, part in enumerate(parts):
            core[part.neurons] = number
        fired = (self.spikes @ membership(core, len(parts))).max()
        return costs.source_cycles(fired)
