from collections import deque
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from samples import FIXED, objects
from trained import one_after_another, small_hmax

from spinnhmax.backends.fast import Simulation
from spinnhmax.backends.spinnaker import SpiNNaker
from spinnhmax.emulator import EmulatedBoard, Faults
from spinnhmax.errors import FitError, InputError
from spinnhmax.events import cut
from spinnhmax.live.board import label_on_board
from spinnhmax.live.exchange import Exchange
from spinnhmax.live.labels import window_step
from spinnhmax.live.link import RING_BYTES, Keys
from spinnhmax.live.reader import Reader, Spif
from spinnhmax.live.sources import Replay
from spinnhmax.network import Layer, Network, Neuron, Spikes


@pytest.fixture
def far_ahead(monkeypatch):
    """Spikes are sent so early that a busy computer does not make them late."""
    monkeypatch.setattr("spinnhmax.live.exchange._LEAD_US", 800_000)


def assert_scores_of_one_unbroken_run(model, stream, labels, run):
    if run.idle_ticks or run.late_inputs:
        pytest.skip("this computer stalled for most of a second")
    assert (run.faults, run.withheld) == ([], 0) and len(labels) >= 3
    unbroken = Simulation(model.network).advance(model.frontend(stream))
    activity = unbroken.activity(model.readout.layers)
    for label in labels:
        first = (label.start_us - stream.start_us) // model.frontend.encoder.tick_us
        ticks = model.frontend(replace(stream, span_us=(label.start_us, label.end_us))).duration
        own = {n: Spikes.of(s.tick - first, s.neuron, s.size, ticks) for n, s in activity.items()}
        assert any(map(len, own.values()))
        np.testing.assert_array_equal(label.scores, model.readout(own))


def test_the_emulated_board_gives_the_spikes_of_one_unbroken_run_on_fast(far_ahead):
    model, recordings = small_hmax(spiking_readout=True, **FIXED).recogniser_, objects(2, seed=1)[0]
    stream = one_after_another(recordings, 200_000)
    source, labels = Replay([stream]), []
    source.speed, source.age_s = 0.5, lambda _: 1.0  # the stream is never late
    run = label_on_board(model, source, 200_000, labels.append, SpiNNaker(emulate=True), recordings)
    assert 4 * len(model.frontend(stream)) > RING_BYTES  # so the injector's queue has come round
    assert_scores_of_one_unbroken_run(model, stream, labels, run)


def test_the_windows_of_a_focus_take_turns_and_get_the_scores_of_predict(far_ahead):
    model, (recordings, names) = small_hmax().recogniser_, objects(1, seed=1)
    stream = one_after_another(recordings, 150_000)
    source, labels = Replay([stream]), []
    source.speed = 0.5
    step_us = window_step(model, None, on_board=True)
    run = label_on_board(model, source, step_us, labels.append, SpiNNaker(emulate=True), recordings)
    if run.late_inputs:
        pytest.skip("this computer was too busy to send every spike in time")
    assert (run.faults, run.idle_ticks) == ([], 0)
    assert [label.label for label in labels[:3]] == names.tolist()
    first = cut(recordings[0], recordings[0].t[0], recordings[0].t[0] + 150_000)
    np.testing.assert_array_equal(labels[0].scores, next(model.scores([first])))
    assert run.rest_ticks >= 100  # five time constants
    windows = model.sliding([stream], step_us)
    np.testing.assert_allclose(
        [one.scores for one in labels], list(model.scores(windows)), atol=0.02
    )


def test_no_spike_is_lost_in_or_out_though_datagrams_are(far_ahead):
    model, recordings = small_hmax(**FIXED).recogniser_, objects(1, seed=1)[0]
    stream = one_after_another(recordings, 200_000)
    source, labels = Replay([stream]), []
    source.speed, source.age_s = 0.5, lambda _: 1.0
    with EmulatedBoard(version=2, faults=Faults(lost=0.02, repeated=0.01, seed=1)) as board:
        backend = SpiNNaker(host=board.host)
        run = label_on_board(model, source, 200_000, labels.append, backend, recordings)
    # The injectors' own count is among the counters.
    assert run.recovered > 0 and not [fault for fault in run.faults if "lost" in fault.kind]
    assert_scores_of_one_unbroken_run(model, stream, labels, run)


def test_a_board_that_cannot_follow_a_camera_is_refused():
    model = small_hmax(**FIXED | {"max_events": 0}).recogniser_
    encoder = replace(model.frontend.encoder, tick_us=10)
    model = replace(model, frontend=replace(model.frontend, encoder=encoder))
    with pytest.raises(FitError, match="cannot follow a camera"):
        backend = SpiNNaker("spin4", emulate=True)
        label_on_board(model, Spif(), 50_000, print, backend, [cut(objects(1)[0][0], 0, 10_000)])


def test_a_network_that_never_forgets_is_refused():
    model = small_hmax().recogniser_
    network = model.network.with_layers(replace(model.network["s2"], neuron=Neuron(np.inf)))
    with pytest.raises(InputError, match="s2 never forgets"):
        board = SpiNNaker(emulate=True)
        label_on_board(replace(model, network=network), Replay([]), 50_000, print, board, [])


def checked_output(*spikes):
    return SimpleNamespace(spikes=deque(spikes), gaps=deque(), has=lambda _: True)


def test_windows_keep_their_place_when_the_board_has_to_wait():
    network = Network((Layer("input", (1, 1, 1)), Layer("out", (1, 1, 2), Neuron(10))))
    output = checked_output()
    keys = Keys("out", (0, 0, 2), np.array([32, 16]), np.array([0, 1]))
    exchange = Exchange(None, output, [keys], network, 1000)
    exchange.clock = 100
    exchange.inject(Spikes.of([], [], 1, 10))
    exchange.clock += 500
    exchange.inject(Spikes.of([], [], 1, 20))
    assert exchange.idle_ticks == 490
    lead = 44
    output.spikes += [(100 + lead + 3, np.array([16, 999])), (600 + lead + 2, np.array([32]))]
    exchange.expect("first", 0, 10)
    exchange.expect("second", 10, 10)
    [(name, first)] = exchange.finished(0)
    assert (name, first["out"].tick.tolist(), first["out"].neuron.tolist()) == ("first", [3], [1])
    exchange.clock = 600 + lead + 11
    [(_, second)] = exchange.finished(20)
    assert (second["out"].tick.tolist(), second["out"].neuron.tolist()) == ([2], [0])
    assert not output.spikes

    exchange.inject(Spikes.of([], [], 1, 40))
    exchange.expect("short of spikes", 20, 10)
    exchange.expect("whole", 30, 10)
    output.gaps.append(range(exchange._place(29), exchange._place(30)))
    exchange.clock += 500
    assert [name for name, _ in exchange.finished(40)] == ["whole"] and exchange.withheld == 1

    exchange.inject(Spikes.of([], [], 1, 45))
    exchange.clock += 500
    exchange.inject(Spikes.of([], [], 1, 50))
    exchange.expect("interrupted", 40, 10)
    exchange.clock += 500
    assert not list(exchange.finished(50)) and exchange.withheld == 2


def test_with_spif_the_boards_clock_sets_the_windows():
    model, source, found = small_hmax(spiking_readout=True, **FIXED).recogniser_, Spif(), []
    ticks = iter(range(0, 10_000, 10))
    link = SimpleNamespace(answers=deque(), wait=lambda _: None)
    output = checked_output((20, np.array([102])), (700, np.array([101])))
    link.send = lambda sent: link.answers.append(
        (int.from_bytes(sent[0][12:14], "little"), next(ticks))
    )
    cores = [
        Keys("input", (0, 0, 1), *np.zeros((2, 0), int)),
        Keys("label", (0, 0, 2), np.arange(100, 103), np.arange(3)),
    ]
    exchange = Exchange(link, output, cores, model.network, 1000)
    exchange.synchronise()
    source.limit_s = 1.5
    Reader(model, source, exchange, found.append).listen(200_000)
    assert [(f.start_us, f.label) for f in found] == [
        (0, model.classes[2]),
        (600_000, model.classes[1]),
    ]
