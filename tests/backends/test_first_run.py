"""Boards as they really are: cold, damaged, congested, or at the end of a bad network."""

import os
import signal
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from networks import noise
from probing_sessions import HastyRouters, Impatient, Probe

from spinnhmax.backends.fast import Fast, with_room
from spinnhmax.backends.spinnaker import SpiNNaker, connection, faults, toolchain
from spinnhmax.backends.spinnaker.cures import Cures
from spinnhmax.backends.spinnaker.faults import Fault
from spinnhmax.backends.spinnaker.session import without_dead
from spinnhmax.backends.spinnaker.trial import trial
from spinnhmax.emulator import EmulatedBoard, Faults
from spinnhmax.lowering.lower import flat_plan, lower
from spinnhmax.lowering.runtime import board_player
from spinnhmax.lowering.runtime.internals import provenance, simulator, sources
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost import hardware
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.network import Layer, Network, Neuron, Sparse, Spikes

SPIN2 = load_board("spin2")
WEIGHTS = np.random.default_rng(0).uniform(-0.1, 0.3, (8, 8))
UNFORGETTING = Network(
    (Layer("input", 8), Layer("sums", 8, Neuron(np.inf)), Layer("slow", 8, Neuron(500, 50))),
    (Sparse.of("input", "sums", WEIGHTS, delay=9), Sparse.of("sums", "slow", 9 * WEIGHTS)),
)
"""Whatever one recording left behind would show in the next."""


def assert_same(activities, network, inputs):
    traced = [layer.name for layer in network.neural]
    for got, stimulus in zip(activities, inputs, strict=True):
        [expected] = Fast().run(network, [stimulus], network.names, traced)
        assert len(expected[traced[0]])
        for name in traced:
            assert expected[name].differences(got[name]) == 0, name
            np.testing.assert_array_equal(got[name].voltages, expected[name].voltages, name)


def assert_runs_as_fast(backend, network, inputs):
    traced = [layer.name for layer in network.neural]
    assert_same(list(backend.run(network, inputs, traced, traced)), network, inputs)


def split(network, *names):
    """One core a layer, and a synapse core for each of those named."""
    parts = flat_plan(network).parts
    return Plan(tuple(replace(part, synapse_cores=int(part.layer in names)) for part in parts))


def test_a_board_that_does_not_boot_at_first_and_loses_and_repeats_datagrams():
    # At this distance, a host with 3 KB unanswered is slower than the board on any computer.
    network = {"lost": 0.004, "repeated": 0.3, "delayed": 0.01, "round_trip_ms": 2}
    unkind = Faults(boot="cold", failed_boots=3, dead_cores=24, seed=2, **network)
    inputs = [noise(UNFORGETTING, 40 + 7 * seed, seed, rate=0.3) for seed in range(7)]
    with EmulatedBoard(version=2, faults=unkind) as board:
        settings = toolchain.settings(SPIN2, **board.settings["Machine"])
        with connection.connected(settings, SPIN2, Impatient):  # the toolchain would try 3 times
            assert board.state == "booted"
        backend = SpiNNaker(host=board.host, plan=split(UNFORGETTING, "slow"), cure=False)
        assert_runs_as_fast(backend, UNFORGETTING, inputs)
        datagrams = board.statistics().datagrams
    assert datagrams.lost and not datagrams.overflowed


def test_a_busy_recording_changes_the_rounding_of_no_other(on_board):
    network = Network(UNFORGETTING.layers[:2], UNFORGETTING.connections[:1])
    calm, flood = noise(network, 40, 0, rate=0.3), Spikes.of([0] * 99, 1, 8, 20, repeats=True)
    [coarse] = Fast().run(with_room(network, [flood]), [calm], [], ["sums"])
    [fine, _] = Fast().run(network, [calm, flood], [], ["sums"])
    assert (coarse["sums"].voltages != fine["sums"].voltages).any()
    assert_runs_as_fast(on_board(plan=flat_plan(network)), network, [calm, flood, calm])


def test_a_board_is_switched_on_and_off_as_its_file_says():
    with EmulatedBoard(version=5, power_controller=True, faults=Faults(boot="stale")) as emulator:
        power = {"reset_machine_on_startup": True, "turn_off_machine": True}
        board = load_board("spin5")
        settings = toolchain.settings(board, **emulator.settings["Machine"] | power)
        with connection.connected(settings, board, Impatient, notify=len):
            assert emulator.state == "booted"
        assert emulator.state == "off"


CONGESTED = Network(
    (Layer("chorus", 16, Neuron(10, tau_refrac=9, bias=2)), Layer("target", 256, Neuron(10))),
    (Sparse.of("chorus", "target", np.full((16, 256), 0.01), delay=3),),
)
"""The chorus fires early in a tick, while the target's synapse core takes no packets."""


def congest(board, session):
    """The activities and faults of that network, and the routers as the emulator saw them."""
    plan, names = split(CONGESTED, "target"), CONGESTED.names
    with connection.emulated(board) as (machine, emulator):
        with connection.connected(toolchain.settings(board, **machine), board, session) as sandbox:
            sandbox.call("load", lower(CONGESTED, plan), names, names)
            activities, reported, _ = connection.play(sandbox, CONGESTED, plan, [35], names, names)
        return activities, reported, emulator.statistics().chips.values()


def test_a_dropped_packet_is_counted_as_lost():
    _, reported, chips = congest(SPIN2, HastyRouters)
    dropped = sum(chip.dropped_packets for chip in chips)
    assert dropped and reported == [Fault("routers", faults.DROPPED, dropped)]


def test_one_that_a_monitor_core_has_resent_is_not():
    cures = Cures(CONGESTED)
    cures.add([Fault("routers", faults.DROPPED, 1)], flat_plan(CONGESTED), SPIN2)
    activities, reported, chips = congest(cures.board(SPIN2), HastyRouters)
    assert sum(chip.reinjected_packets for chip in chips) and not reported
    assert_same(activities, CONGESTED, [35])


def test_by_default_routers_wait_for_a_synapse_core():
    activities, reported, chips = congest(SPIN2, Probe)
    assert not (reported or any(chip.dropped_packets for chip in chips))
    assert_same(activities, CONGESTED, [35])


def test_a_late_handover_is_cured_at_the_same_clock(on_board):
    backend = on_board(plan=split(UNFORGETTING, "slow"), notify=len)
    backend._network, backend._cures = UNFORGETTING, Cures(UNFORGETTING, handover_cycles=40)
    assert_runs_as_fast(backend, UNFORGETTING, [noise(UNFORGETTING, 40, 0, rate=0.3)])
    assert {fault[:2] for fault in backend.faults} == {("slow", faults.HANDOVER)}
    assert backend.plan_.slowdown == 1


@pytest.fixture(scope="module")
def served():
    with connection.emulated(SPIN2) as (machine, emulator):
        yield toolchain.settings(SPIN2, **machine), emulator


@pytest.fixture(scope="module")
def probe(served):
    """A session that has played a recording from four source cores, at 40 ms a tick."""
    network = Network(UNFORGETTING.layers[:2], UNFORGETTING.connections[:1])
    plan = Plan((Part("input", np.arange(8), (2,)), flat_plan(network).parts[1]), slowdown=40)
    with connection.connected(served[0], SPIN2, Probe) as sandbox:
        sandbox.call("load", lower(network, plan), ["sums"])
        connection.play(sandbox, network, plan, [noise(network, 9, 0)], ["sums"])
        yield sandbox


def test_sources_are_spread_over_a_share_of_the_tick(probe):
    assert probe.call("source_starts_us") == [2000, 2500, 3000, 3500]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_an_emulated_board_may_take_longer_than_the_toolchain_allows(served, probe):
    """As it does while it translates a firmware on a busy computer."""
    pid = served[1]._child.pid
    os.kill(pid, signal.SIGSTOP)
    try:
        probe.submit("run_in_a_hurry")
        time.sleep(0.3)
    finally:
        os.kill(pid, signal.SIGCONT)
    probe.result()


def test_the_cost_model_has_the_player_s_settings():
    assert provenance.RESERVED_TICKS == hardware.RESERVED_TICKS
    assert board_player.RESERVED_CELLS == hardware.RESERVED_CELLS
    assert sources.start_share(1, 4) == hardware.FIRST_SOURCE + hardware.SOURCE_WINDOW / 4
    assert simulator._CONTENDED_CYCLES == hardware.SPARE_WORD_CYCLES


def test_a_large_routing_table_loads_though_its_allocation_was_repeated(probe):
    assert probe.call("load_table_after_lost_answer", 600) == list(range(600))


def test_lent_boards_are_planned_for_the_cores_that_work_in_any_arrangement():
    board = replace(load_board("spalloc"), monitors=False)
    working = {(x + 2, y + 4): range(1, count + 1) for (x, y), count in board.chips.items()}
    assert board.cores - 3 <= without_dead(board, working).cores <= board.cores
    lost = len(working.pop((5, 7))) + len(working[6, 6]) - 4
    working[6, 6] = range(1, 5)
    assert board.cores - lost - 3 <= without_dead(board, working).cores <= board.cores - lost


def test_a_network_runs_across_boards():
    layers = [Layer(f"link{number}", 1, Neuron(10)) for number in range(50)]
    names = ["input", *(layer.name for layer in layers)]
    links = [Sparse.of(pre, post, [[1.5]]) for pre, post in pairwise(names)]
    network = Network((Layer("input", 1), *layers), tuple(links))
    board = replace(load_board("spalloc"), monitors=False, sdram_bytes=11_000)
    inputs = [Spikes.of([0, 3], [0, 0], 1, 60), Spikes.of([5], [0], 1, 60)]
    result = trial(network, flat_plan(network), board, inputs, names[1:])
    assert len({(core.x, core.y) for core in result.placement.cores}) > 48 and not result.faults
    assert_same(result.activities, network, inputs)
