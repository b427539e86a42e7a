"""How fast a live board ticks, and how long it rests between windows.

`predict` starts each window from rest, but a live board is never reset: the voltages that one
window leaves change the spikes of the next. The windows of a `Focus` are played in turn, on any
clock that gets through one while the next is filmed. So the board ticks as much faster as it can,
and spends the ticks that it gains in silence, while those voltages leak away.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spinnhmax.backends.spinnaker import plan_for
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.plan import Plan
from spinnhmax.model.focus import Focus
from spinnhmax.model.frontend import Frontend
from spinnhmax.network import Network, Spikes

Planner = Callable[[float], Plan]
"""Gives the plan for a tick of so many ms on the wall clock."""

_TIME_CONSTANTS = 5
"""In a rest of so many, a voltage falls to under 1%."""
_SPIKE_US = 12
"""What the host is allowed for sending one input spike: about 2 ms for a burst of datagrams."""


class Schedule(NamedTuple):
    """A plan, the microseconds of the stream that pass in a tick, and the ticks of each rest."""

    plan: Plan
    tick_us: int
    rest: int = 0


def live_planner(
    network: Network, board: Board, inputs: Sequence[Spikes], spare_cores: int, replay: bool = True
) -> Planner:
    """For a run that has only the board's counters to show an overload."""
    return lambda wall_ms: plan_for(
        network,
        board,
        inputs,
        spare_cores=spare_cores,
        convolution_cores=False,
        replay=replay,
        roomy_queues=True,
        wall_ms=wall_ms,
    )


def schedule(
    frontend: Frontend, network: Network, planner: Planner, step_us: int, speed: float = 1
) -> Schedule:
    """With the longest useful rest that the board has time for. It may not keep up even with none.

    A window starts every `step_us`, and the stream runs at `speed` times the wall clock.
    """
    encoder = frontend.encoder

    def planned(tick_us: int) -> Plan:
        return planner(tick_us / 1000 / speed)

    if not isinstance(encoder, Focus):
        return Schedule(planned(encoder.tick_us), encoder.tick_us)

    def in_stream(wall_us: float) -> int:
        return math.ceil(round(wall_us * speed, 6))

    turn_us, ticks = min(step_us, encoder.window_us), encoder.length + frontend.tail
    restless_us = max(turn_us // ticks, 1)
    sending_us = _SPIKE_US * (encoder.max_events or 0)
    tick_us = max(
        turn_us // (ticks + _full_rest(network)), in_stream(max(1000 * network.tick_ms, sending_us))
    )
    if tick_us < restless_us and not frontend.host:  # nothing bounds the spikes of a host's layers
        plan = planned(tick_us)
        tick_us = max(tick_us, in_stream(1000 * network.tick_ms * plan.slowdown))
        if tick_us <= restless_us:
            return Schedule(plan, tick_us, rest=turn_us // tick_us - ticks)
    return Schedule(planned(restless_us), restless_us)


def _full_rest(network: Network) -> int:
    neurons = [layer.neuron for layer in network.neural if layer.neuron]
    slowest_ms = max(np.max(tau) for neuron in neurons for tau in (neuron.tau_m, neuron.tau_syn))
    return math.ceil(_TIME_CONSTANTS * slowest_ms / network.tick_ms)
