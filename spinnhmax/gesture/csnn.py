"""The paper's convolutional spiking layer: a block of unshared filters for each class."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.gesture.plasticity import FROZEN, LATERAL_DELAY, Block, Rule
from spinnhmax.network import Connection, Convolution, Layer, Local, Neuron, Spikes
from spinnhmax.training.layers import trained_layer

# Table I, with the reversal potentials and refractory period of Diehl and Cook (2015).
NEURON = Neuron(100, 100, tau_refrac=5, v_rest=-65, v_reset=-65, e_rev=(0, -100))
THRESHOLD = -15.0
MEAN_WEIGHT = 0.05
"""Of each neuron's synapses, whose limit is 1."""
MOST_WEIGHTS = 50_000_000
LARGEST_CONDUCTANCE = 230
"""From a layer's input. A core's arithmetic wraps at 256; the rest is for recurrent synapses."""


def largest_sum(source: Layer) -> float:
    """The sum of a neuron's weights that is safe even if all of `source` fires flat out."""
    interval = 1 + (source.neuron.tau_refrac if source.neuron else 0)
    return LARGEST_CONDUCTANCE * interval / NEURON.tau_syn


@dataclass(frozen=True, eq=False)
class Csnn:
    """Block b is channels b * filters to (b + 1) * filters of the layer, and learns class b."""

    name: str
    source: Layer
    blocks: tuple[Block, ...]

    @classmethod
    def random(
        cls,
        name: str,
        source: Layer,
        classes: int,
        filters: int,
        window: int,
        stride: int,
        inhibition: float,
        rng: np.random.Generator,
    ) -> "Csnn":
        height, width, inputs = source.shape
        if window > min(height, width):
            raise InputError(
                f"filter_windows: a window of {window} does not fit layer {source.name}, which is "
                f"{width} x {height}. Use a smaller window or stride, or a larger input_size."
            )
        grid = (height - window) // stride + 1, (width - window) // stride + 1
        shape = *grid, window, window, inputs, filters
        if (total := classes * math.prod(shape)) > MOST_WEIGHTS:
            raise InputError(
                f"Layer {name} would have {total:,} weights; the limit is {MOST_WEIGHTS:,}. "
                f"Use larger filter_strides, smaller filter_windows or fewer filters."
            )
        blocks = []
        for _ in range(classes):
            weights = rng.random(shape, np.float32)
            thetas = np.zeros((*grid, filters), np.float32)
            block = Block(weights, thetas, source.shape, stride, NEURON, THRESHOLD, inhibition)
            block.normalise(MEAN_WEIGHT)
            blocks.append(block)
        return cls(name, source, tuple(blocks))

    @property
    def conductance(self) -> float:
        """What `freeze` makes of a weight of 1."""
        return largest_sum(self.source) / (
            MEAN_WEIGHT * math.prod(self.blocks[0].weights.shape[2:5])
        )

    def train(
        self, clips: Iterable[tuple[Spikes, int]], gain: float, rules: Sequence[Rule]
    ) -> "Csnn":
        """Learn from clips and their class numbers, with one rule a class.

        The free block that fires most on a class's first clip wins that class. Long-term
        inhibition silences every other block during its clips, so those are not simulated.
        """
        free, won = list(self.blocks), {}
        gain *= self.conductance
        for spikes, label in clips:
            if label not in won:
                counts = [len(block.present(spikes, gain, FROZEN)) for block in free]
                won[label] = free.pop(int(np.argmax(counts)))
            won[label].present(spikes, gain, rules[label])
            won[label].normalise(MEAN_WEIGHT)
        return replace(self, blocks=tuple(won.get(c) or free.pop() for c in range(len(rules))))

    def freeze(self) -> tuple[Layer, list[Connection]]:
        """The layer and its connections: no learning, switcher or inhibition between blocks."""
        first = self.blocks[0]
        weights = np.concatenate([block.weights for block in self.blocks], -1) * self.conductance
        thetas = np.concatenate([block.thetas for block in self.blocks], -1)
        channels = np.arange(thetas.shape[2])
        block = channels // first.thetas.shape[2]
        lateral = np.tile(-first.inhibition * (block[:, None] == block), (3, 3, 1, 1))
        lateral[1, 1, channels, channels] = 0
        links: list[Connection] = [Local(self.source.name, self.name, weights, first.stride)]
        if first.inhibition:
            links.append(Convolution(self.name, self.name, lateral, 1, 1, LATERAL_DELAY))
        return trained_layer(self.name, thetas.shape, NEURON, THRESHOLD + thetas), links
