import math
from types import SimpleNamespace

import pytest

from spinnhmax.live.schedule import schedule
from spinnhmax.mapping.cost.clock import LATEST_FINISH, Clock
from spinnhmax.model.focus import Focus
from spinnhmax.model.frontend import Frontend
from spinnhmax.model.gaze import Gaze
from spinnhmax.network import Layer, Network, Neuron

NETWORK = Network((Layer("input", (16, 16, 1)), Layer("out", (1, 1, 2), Neuron(tau_m=20))))


def scheduled(window_ms, needed_ms, step_ms=None, speed=1, spikes=10):
    """For windows of 100 ticks with their tail, on a board that needs so long for a tick."""
    focus = Focus(
        sensor=(16, 16),
        sensor_known=True,
        region=(0, 0, 16),
        side=16,
        polarity=False,
        tick_us=10 * window_ms,
        max_events=spikes,
        window_us=1000 * window_ms,
        longest_us=1000 * window_ms,
        gaze=Gaze((16, 16), True, middle=(8, 8), size=8, view=8, follow=1, zoom=1),
        length=70,
    )

    def planner(wall_ms):
        return SimpleNamespace(slowdown=Clock(1, wall_ms).slowdown(needed_ms * LATEST_FINISH))

    step_us = 1000 * (step_ms or window_ms)
    return schedule(Frontend(focus, tail=30), NETWORK, planner, step_us, speed)


@pytest.mark.parametrize(
    ("settings", "tick_us", "rest"),
    [
        ({"window_ms": 300, "needed_ms": 1.2}, 1500, 100),
        ({"window_ms": 300, "needed_ms": 1.7}, 2000, 50),
        ({"window_ms": 250, "needed_ms": 2.4}, 2500, 0),
        ({"window_ms": 150, "needed_ms": 0.1}, 1000, 50),  # no faster than the network's own tick
        ({"window_ms": 300, "needed_ms": 1, "spikes": 200}, 2400, 25),  # or than the host can send
        ({"window_ms": 300, "needed_ms": 1, "step_ms": 150}, 1000, 50),
        ({"window_ms": 150, "needed_ms": 1.2, "speed": 0.5}, 750, 100),
    ],
)
def test_the_board_rests_for_as_long_as_it_can_spare(settings, tick_us, rest):
    assert scheduled(**settings)[1:] == (tick_us, rest)


@pytest.mark.parametrize("needed_ms", [0.3, 1.01, 1.9, 2.6])
@pytest.mark.parametrize("window_ms", [40, 130, 270, 999])
def test_a_rest_never_makes_a_board_fall_behind(window_ms, needed_ms):
    plan, tick_us, rest = scheduled(window_ms, needed_ms)
    assert (100 + rest) * tick_us <= 1000 * window_ms
    assert (math.floor(1000 * plan.slowdown) <= tick_us) == (needed_ms <= window_ms / 100)
