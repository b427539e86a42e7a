import numpy as np
import pytest

from spinnhmax.gesture.motion import DIRECTIONS, detectors
from spinnhmax.gesture.stack import Stack
from spinnhmax.network import Layer, Spikes
from spinnhmax.training.calibration import respond

LAGS = 2, 12


def moving_edge(direction, speed, channels):
    """Cells fire while a band two cells wide crosses them, at `speed` cells a tick."""
    y, x = np.indices((24, 24))
    angle = 2 * np.pi * direction / DIRECTIONS
    along = x * np.cos(angle) + y * np.sin(angle)
    ticks, cells = np.nonzero(abs(along.ravel() - along.min() - speed * np.c_[:400]) < 1)
    return Spikes.of(ticks, cells * channels + channels - 1, 576 * channels, 400)


def response(inputs, channels):
    """Spikes away from the border, shape (inputs, lags, directions)."""
    source = Layer("input", (24, 24, channels))
    stack = Stack(source, inputs)
    stack.add(*detectors("csnn", source, LAGS), 0.3)
    counts = [run.counts().reshape(12, 12, 2, -1) for run in respond(stack.network, "csnn", inputs)]
    return np.array(counts)[:, 2:-2, 2:-2].sum((1, 2))


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("lag", range(2))
def test_detectors_prefer_their_own_direction_to_the_opposite(channels, lag):
    edges = [moving_edge(d, 1.5 / LAGS[lag], channels) for d in range(DIRECTIONS)]
    for direction, counts in enumerate(response(edges, channels)[:, lag]):
        assert counts[direction] == counts.max()
        assert counts[direction] > 4 * counts[direction - DIRECTIONS // 2]


def test_flicker_of_the_whole_scene_fires_no_detector():
    flicker = Spikes.of(np.repeat([10, 12, 22], 576), np.tile(np.arange(576), 3), 576, 400)
    edge, flash = response([moving_edge(0, 0.75, 1), flicker], 1)
    assert edge.sum() > 0
    assert flash.sum() == 0
