"""What goes wrong on the way to a board, and on it."""

import socket
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from networks import noise, random_network
from plans import grids

from spinnhmax.backends import spinnaker
from spinnhmax.backends.fast import Fast, with_room
from spinnhmax.backends.spinnaker import SpiNNaker, connection, faults
from spinnhmax.backends.spinnaker.cures import Cures, buffered
from spinnhmax.backends.spinnaker.faults import Fault
from spinnhmax.backends.spinnaker.trial import trial
from spinnhmax.emulator import EmulatedBoard, Faults
from spinnhmax.errors import BackendError, FitError, InputError
from spinnhmax.lowering.lower import flat_plan
from spinnhmax.lowering.runtime.internals.provenance import Counters
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost.estimate import estimate
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.planner import plan_network
from spinnhmax.network import Convolution, Layer, Network, Neuron, Sparse, Spikes

SMALL = random_network(0)


def run(backend, network=SMALL):
    return list(backend.run(network, [noise(network, 10, 0)], network.names))


def filtered(side, kernel, outputs):
    network = Network((Layer("input", (side, side, 1)),))
    link = Convolution("input", "s1", np.full((kernel, kernel, 1, 1), 0.02), padding=1)
    return network.add(Layer("s1", (outputs, outputs, 1), Neuron(10, 2)), link)


def burst(network, count):
    """Light noise, with that many spikes on tick 9."""
    light = noise(network, 30, 1, rate=0.03)
    ticks, neurons = np.r_[light.tick, np.full(count, 9)], np.r_[light.neuron, :count]
    return Spikes.of(ticks, neurons, light.size, 30)


def test_a_crash_names_its_layer_and_shows_the_log(on_board):
    network = filtered(32, 3, 32)
    plan = Plan((*grids(network["input"], (32, 32)), *grids(network["s1"], (32, 32), True)))
    with pytest.raises(
        FitError, match=r"(?s)cores of s1 crashed.*1024 neurons.*\[ERROR\].*(?i:allocate)"
    ):
        run(on_board(plan=plan), network)


def overloaded():
    network = filtered(20, 15, 8)
    parts = tuple(replace(part, spike_buffer=128) for part in flat_plan(network).parts)
    inputs = [noise(network, 20, 0, rate=0.03), burst(network, 300)]
    return with_room(network, inputs), Plan(parts, slowdown=2), inputs


def test_a_run_that_lost_spikes_gives_no_result(on_board):
    network, plan, inputs = overloaded()
    results = on_board(plan=plan, cure=False).run(network, inputs, ["s1"])
    assert len(next(results)["s1"]) > 0
    with pytest.raises(FitError, match=r"s1: \d+ lost spikes"):
        next(results)


def test_an_overload_is_cured_and_told(on_board):
    network, plan, inputs = overloaded()
    told = []
    backend = on_board(plan=plan, notify=told.append)
    got = list(backend.run(network, inputs, ["s1"]))
    expected = Fast().run(network, inputs, ["s1"])
    assert [a["s1"].differences(b["s1"]) for a, b in zip(got, expected, strict=True)] == [0, 0]
    assert "lost spikes" in told[0] and "buffers" in told[0] and "slower" in " ".join(told)
    assert backend.plan_.slowdown > 2 and {fault.layer for fault in backend.faults} == {"s1"}

    cures, cured = list(told), backend.plan_.slowdown
    list(backend.run(network, inputs[1:], ["s1"]))  # as the next batch of recordings would
    assert (told, backend.plan_.slowdown) == (cures, cured)


def test_a_recording_busier_than_the_sample_gets_a_new_plan(on_board, monkeypatch):
    monkeypatch.setattr(spinnaker, "_SAMPLE", 1)
    network, _, inputs = overloaded()
    backend = on_board(notify=len)
    got = list(backend.run(network, inputs, ["s1"]))
    [expected] = Fast().run(network, inputs[1:], ["s1"])
    assert got[1]["s1"].differences(expected["s1"]) == 0 and "a plan made" in backend.cures[0]


def test_a_convolution_core_s_overload_is_seen_though_no_counter_shows_it():
    network = filtered(20, 15, 8)
    parts = (*grids(network["input"], (20, 20)), *grids(network["s1"], (8, 8), True))
    plan = Plan(tuple(replace(part, spike_buffer=1024) for part in parts), slowdown=4)
    spikes = burst(network, 400)
    result = trial(network, plan, load_board("spin2"), [spikes])
    [expected] = Fast().run(network, [spikes], ["s1"])
    assert result.activities[0]["s1"].differences(expected["s1"]) > 0
    assert [fault[:2] for fault in result.faults] == [("s1", faults.LATE)]
    assert result.statistics[result.placement.cores[-1]].packets_received == len(spikes)


def test_counters_are_summed_by_layer():
    owners = {(0, 0, 1): "s1", (0, 0, 2): "s1"}
    cores = [
        (0, 0, 1, "Times_synaptic_weights_have_saturated", 3),
        (0, 0, 2, "Times_synaptic_weights_have_saturated", 4),
        (0, 0, 1, "Max_backgrounds_queued", 1),
        (0, 0, 1, "Total_pre_synaptic_events", 99),
    ]
    routers = [
        (0, 0, "RunDropped_Multicast_Packets", 5),
        (0, 0, "RunMissed_For_Reinjection", 2),
        (0, 0, "RunReinjected", 3),
        (0, 0, "RunDumped_from_a_processor", 1),  # which the monitor has resent
    ]
    for reinjected, dropped in (False, 5), (True, 2):
        assert faults.count_faults(Counters.of_rows(cores, routers), owners, reinjected) == [
            Fault("s1", faults.SATURATED, 7),
            Fault("routers", faults.DROPPED, dropped),
        ]


def test_a_core_or_router_without_counters_is_a_fault():
    counters = Counters.of_rows([(0, 0, 1, "Late_packets", 0)], [(0, 0, "Routing_entries", 3)])
    assert faults.count_faults(counters, {(0, 0, 1): "input", (0, 0, 2): "s1"}, False) == [
        Fault("s1", faults.MISSING, 1),
        Fault("routers", faults.MISSING, 1),
    ]


def test_each_fault_gets_its_cure_and_saturation_has_none():
    cures, plan, board = Cures(SMALL), flat_plan(SMALL), load_board("spin2")
    dropped = Fault("routers", faults.DROPPED, 1)
    assert cures.add([dropped, Fault("layer0", faults.SATURATED, 1)], plan, board) == []
    assert cures.add([Fault("layer0", faults.MISSING, 1)], plan, board) == []
    assert cures.add([Fault("layer0", faults.HANDOVER, 1)], plan, board)
    assert cures.settings(board, {})["Simulation"] == {"transfer_overhead_clocks": "800"}
    assert cures.plan(partial(buffered, plan)).slowdown == 1
    assert cures.add([dropped], plan, board)
    assert (cures.board(board).cores, cures.plan(partial(buffered, plan)).slowdown) == (63, 2)


def test_no_buffer_grows_beyond_a_core_s_memory():
    network, board = filtered(52, 3, 52), load_board("spin2")
    cures, plan = Cures(network), plan_network(network, board)
    while cures.add([Fault("s1", faults.LOST, 1)], plan, board):
        plan = cures.plan(partial(buffered, plan))
    assert estimate(network, plan).boots and plan.parts[-1].spike_buffer < 4096


def test_a_silent_board_is_given_up(monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_S", 0.5)
    address = "127.0.0.201"
    with ExitStack() as stack:
        for port in 17893, 54321:  # commands, and booting
            held = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            try:
                held.bind((address, port))
            except OSError:
                pytest.skip(f"{address} is not free here")
        with pytest.raises(BackendError, match=f"no SpiNNaker board answers at {address}"):
            run(SpiNNaker(host=address, plan=flat_plan(SMALL)))


def test_the_plan_is_for_the_cores_that_really_work(monkeypatch):
    def one_a_core(network, board, *_, **__):
        """As many parts as the board has room for."""
        pieces = np.array_split(np.arange(70), board.cores - 1)
        parts = (Part("s1", piece, (len(piece),)) for piece in pieces)
        return Plan((flat_plan(network).parts[0], *parts))

    monkeypatch.setattr(spinnaker, "plan_network", one_a_core)
    network = Network([Layer("input", 8)])
    network = network.add(Layer("s1", 70, Neuron(9)), Sparse.of("input", "s1", np.ones((8, 70))))
    with EmulatedBoard(version=2, faults=Faults(dead_cores=40)) as board:
        backend = SpiNNaker(host=board.host)
        [got], [expected] = run(backend, network), run(Fast(), network)
    assert backend.plan_.cores == 68 - 40
    assert len(got["s1"]) and got["s1"].differences(expected["s1"]) == 0


def test_a_board_with_old_software_is_not_called_silent():
    stale = EmulatedBoard(version=2, faults=Faults(boot="stale"))
    with stale as board, pytest.raises(BackendError, match=r"reset it.*booted with SC&MP"):
        run(SpiNNaker(host=board.host, plan=flat_plan(SMALL)))


def test_a_board_of_another_size_is_refused():
    with EmulatedBoard(version=2) as board, pytest.raises(BackendError, match=r"2 x 2.*8 x 8"):
        run(SpiNNaker("spin5", host=board.host, plan=flat_plan(SMALL)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "one of --host, --spalloc and --emulate"),
        ({"host": "localhost", "emulate": True}, "one of --host"),
        ({"host": "localhost:17893"}, "no port"),
        ({"spalloc": "https://localhost/"}, "48-chip"),
        ({"board": "spin5", "spalloc": "https://me:secret@localhost/"}, "SPALLOC_PASSWORD"),
        ({"board": replace(load_board("spalloc"), width=24), "emulate": True}, "more boards"),
    ],
)
def test_a_target_that_cannot_be_is_refused(settings, message):
    with pytest.raises(InputError, match=message) as caught:
        run(SpiNNaker(**settings))
    assert "secret" not in str(caught.value)
