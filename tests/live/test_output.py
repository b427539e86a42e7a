"""The output of an endless run on the emulated board, over a network that loses much of it."""

import time
from dataclasses import replace

import numpy as np
import pytest

from spinnhmax.backends.fast import Fast
from spinnhmax.backends.spinnaker import connection, toolchain
from spinnhmax.emulator import Faults
from spinnhmax.live.link import Link
from spinnhmax.live.output import Output
from spinnhmax.live.session import LiveSession
from spinnhmax.lowering.lower import flat_plan, lower
from spinnhmax.mapping.boards import load_board
from spinnhmax.network import Layer, Network, Neuron

NETWORK = Network([Layer("clocks", 300, Neuron(10, bias=np.linspace(0.1, 0.7, 300)))])
"""It fires more spikes a tick than one datagram holds, on two cores."""
TICKS = 1500


@pytest.fixture(scope="module")
def run():
    """The output, each spike's neuron by its key, and the size of a recording in ticks."""
    board = replace(load_board("spin2"), sdram_bytes=160_000)
    faults = Faults(lost=0.03, repeated=0.03, delayed=0.03, delay_ms=5)
    with connection.emulated(board, faults=faults) as (machine, _):
        settings = toolchain.settings(board, **machine)
        with (
            Link(machine["machine_name"]) as link,
            connection.connected(settings, board, LiveSession) as sandbox,
        ):
            blueprint = lower(NETWORK, flat_plan(NETWORK))
            sandbox.call("build", blueprint, ["clocks"], link.address, 2000)
            sandbox.call("prepare")
            place, tapes = sandbox.call("outputs")
            cores = sandbox.call("keys")
            with Output(link, place, tapes) as output:
                sandbox.call("start")
                while not output.has(TICKS):
                    time.sleep(0.02)
            assert sandbox.call("stop", 0) == []
    neurons = {key: n for core in cores for key, n in zip(core.keys, core.neurons, strict=True)}
    return output, neurons, 3 * tapes[0][0].ticks


def test_every_tick_is_that_of_fast_or_is_marked_as_a_gap(run):
    output, neurons, _ = run
    [activity] = Fast().run(NETWORK, [TICKS], ["clocks"])
    expected, unsure = activity["clocks"], {tick for gap in output.gaps for tick in gap}
    assert np.bincount(expected.tick).max() > 64
    got = [(tick, neurons[key]) for tick, keys in output.spikes for key in keys]
    assert sorted(spike for spike in got if spike[0] < TICKS and spike[0] not in unsure) == [
        spike
        for spike in zip(expected.tick, expected.neuron, strict=True)
        if spike[0] not in unsure
    ]
    assert output.recovered > 0.01 * len(expected)


def test_recovery_outlasts_the_board_s_memory(run):
    output, _, ticks = run
    assert ticks < TICKS and sum(map(len, output.gaps)) < TICKS / 6
