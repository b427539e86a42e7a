"""A feed-forward spiking max, designed with the Neural Engineering Framework.

The hidden neurons' encoders are chosen, not drawn. Since max(a, b) = a + relu(b - a), a neuron
that integrates b - a and fires on the excess gives what a lacks of the larger. Stages of such
neurons play a tournament. Its winners need no neurons: each is a sum of earlier spike trains, which
the next stage encodes directly. Blocks of 2 x 2, 4 x 4... are settled once for all the cells whose
windows overlap there. One set of decoders, shared by all cells, is then solved from the window's
sources and hidden neurons to the true max; so the tournament may stop at any stage, or be left out.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from spinnhmax.backends.fast import Fast
from spinnhmax.hmax.pooling import Pool
from spinnhmax.network import Convolution, Network, Neuron, Spikes
from spinnhmax.training.calibration import calibrate
from spinnhmax.training.layers import trained_layer

_LONG_TAU = 400
COUNTING = Neuron(tau_m=_LONG_TAU)
"""With weights of 1 and a threshold of one half, it counts how far excitation leads."""
_DECODING = Neuron(tau_m=_LONG_TAU, tau_syn=2, v_reset=-0.37)
"""The synapse spreads each spike over some ticks, so that a reset discards little."""
_WEAKEST_DECODER = 0.08
DECODER_NOISE = 0.003
"""The noise that decoders must bear, as a share of the largest activity."""


class Timing(NamedTuple):
    """In ticks. A long `tau` gives a truer max, and a short one forgets the last sample sooner."""

    hold: int = 10  # of b. A spike cannot be recalled, so a brief lead must not count
    tau: float = _LONG_TAU


EXACTING = Timing()

_Sum = list[tuple[int, int, int, int]]
"""Spike trains to add: (stage, y, x, slot), y and x in source pixels. Stage 0 is the source."""


@dataclass(frozen=True)
class _Stage:
    step: int  # source pixels between its neurons
    extent: int  # source pixels that one of them sees across
    matches: list[tuple[_Sum, _Sum]]  # one slot of channels for each


def _tournament(pool: Pool) -> Iterator[_Stage]:
    players: list[_Sum] = [[(0, 0, 0, scale)] for scale in range(pool.scales)]
    stage, step, extent = 0, 1, 1
    while True:
        while len(players) > 1:
            stage += 1
            matches = list(zip(players[::2], players[1::2], strict=False))
            yield _Stage(step, extent, matches)
            winners = [[*a, (stage, 0, 0, slot)] for slot, (a, _) in enumerate(matches)]
            players = winners + players[2 * len(matches) :]
        if extent == pool.size:
            return
        across = 2 if pool.size % (2 * extent) == 0 else pool.size // extent
        players = [
            [(s, y + row * extent, x + column * extent, slot) for s, y, x, slot in players[0]]
            for row, column in np.ndindex(across, across)
        ]
        extent *= across
        step = pool.stride if extent == pool.size else math.gcd(extent, pool.stride)


def add_max(
    network: Network,
    source: str,
    name: str,
    pool: Pool,
    stages: int | None,
    sample: Sequence[Spikes] | None,
    timing: Timing = EXACTING,
) -> Network:
    """Add hidden layers and the layer `name`, whose spike counts are the max of its windows'.

    `sample` is the source's spikes on some recordings; with none, all decoders are alike.
    """
    height, width, _ = network[source].shape
    shape = pool.shape(network[source].shape)
    played = [_Stage(1, 1, [([], [])] * pool.scales), *islice(_tournament(pool), stages)]
    names = [source] + [f"{name}_{number}" for number in range(1, len(played))]

    def views(step: int, extent: int) -> list[Pool]:
        """The neurons of each stage that lie within windows of that step and extent."""
        return [
            Pool((extent - s.extent) // s.step + 1, step // s.step, len(s.matches)) for s in played
        ]

    def links(
        post: str, views: list[Pool], weights: list[np.ndarray], lag: int
    ) -> list[Convolution]:
        # Earlier stages are delayed more, so that all speak of the same moment.
        return [
            Convolution(
                pre, post, view.kernel(w, shape[2]), view.stride, delay=lag + len(weights) - depth
            )
            for depth, (pre, view, w) in enumerate(zip(names, views, weights, strict=False))
            if w.any()
        ]

    for number, stage in enumerate(played[1:], 1):
        seen, slots = views(stage.step, stage.extent)[:number], len(stage.matches)
        encoders = [np.zeros((view.size, view.size, view.scales, slots)) for view in seen]
        for slot, match in enumerate(stage.matches):
            for sign, player in zip((-1, 1), match, strict=True):
                for s, y, x, channel in player:
                    encoders[s][y // played[s].step, x // played[s].step, channel, slot] += sign
        hidden = Pool(stage.extent, stage.step).shape((height, width, slots * shape[2]))
        layer = trained_layer(names[number], hidden, Neuron(timing.tau), 0.5)
        network = network.add(
            layer,
            *links(layer.name, seen, [np.minimum(e, 0) for e in encoders], 0),
            *links(layer.name, seen, [np.maximum(e, 0) for e in encoders], timing.hold),
        )

    seen = views(pool.stride, pool.size)
    members = [view.size**2 * view.scales for view in seen]

    def decoded(decoders: np.ndarray) -> Network:
        parts = np.split(decoders, np.cumsum(members)[:-1])
        layer = trained_layer(name, shape, replace(_DECODING, tau_m=timing.tau), 0.5)
        return network.add(layer, *links(name, seen, parts, 0))

    if sample is None:
        return decoded(np.full(sum(members), 1 / sum(members)))
    windows = [
        np.concatenate(
            [
                view.windows(run[layer].counts().reshape(network[layer].shape))
                for layer, view in zip(names, seen, strict=True)
            ],
            axis=-1,
        ).reshape(-1, sum(members))
        for run in Fast(1).run(network.between(source), sample, names)
    ]
    activities = np.concatenate([w[w.any(1)] for w in windows]).astype(np.float64)
    maxima = activities[:, : members[0]].max(1)
    decoders = _decoders(activities, maxima)
    gain, _ = calibrate(lambda gain: decoded(gain * decoders).between(source), sample, maxima.sum())
    return decoded(gain * decoders)


def _decoders(activities: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    """Solved twice, the second time without the weak ones."""
    decoders = solve_decoders(activities, maxima)
    strong = abs(decoders) >= _WEAKEST_DECODER * abs(decoders).max()
    decoders[:] = 0
    decoders[strong] = solve_decoders(activities[:, strong], maxima)
    return decoders


def solve_decoders(activities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Least squares from (samples, neurons) to (samples,), regularised as by Nengo's `LstsqL2`."""
    samples, neurons = activities.shape
    noise = DECODER_NOISE * activities.max()
    gram = activities.T @ activities + samples * noise**2 * np.eye(neurons)
    return np.linalg.solve(gram, activities.T @ targets)
