"""The injection of spikes over a bad network, into a model of the firmware's queue."""

import itertools
import struct
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from spinnhmax.live import exchange
from spinnhmax.live.link import RING_BYTES, Keys, ring_filling
from spinnhmax.network import Layer, Network, Spikes

RING = 0x6000_0000


class LossyBoard:
    """Stands in for the link. It takes data only in sequence, and says nothing if it does not."""

    host = "the model"

    def __init__(self, seed):
        self.rng, self.answers = np.random.default_rng(seed), deque()
        self.ring, self.taken = bytearray(ring_filling()), b""
        self.sequence = self.tick = self.ignored = 0

    def send(self, datagrams):
        for datagram in datagrams:
            for _ in range(self.rng.choice(3, p=[0.1, 0.8, 0.1])):
                self.receive(datagram)

    def receive(self, datagram):
        command, number = struct.unpack_from("<2H", datagram, 10)
        if command == 0x4007 and number >> 8 != self.sequence % 256:
            self.ignored += 1
        elif command == 0x4007:
            for at, byte in enumerate(datagram[14:], len(self.taken)):
                self.ring[at % RING_BYTES] = byte
            self.taken, self.sequence = self.taken + datagram[14:], self.sequence + 1
        elif self.rng.random() > 0.1:
            address, length = struct.unpack_from("<2I", datagram, 14)
            read = int.from_bytes(self.ring[address - RING :][:length], "little", signed=True)
            self.answers.append((number, read if command == 2 else self.tick))

    def keys(self):
        keys, rest = [], self.taken
        while rest:
            keys += np.frombuffer(rest, "<u4", rest[0], 6).tolist()
            rest = rest[6 + 4 * rest[0] :]
        return keys


@pytest.mark.parametrize("seed", range(3))
def test_every_spike_reaches_the_queue_once_and_in_order(monkeypatch, seed):
    monkeypatch.setattr(exchange.time, "monotonic", itertools.count(step=0.001).__next__)
    board, size = LossyBoard(seed), 200
    core = Keys("input", (0, 0, 1), 512 + np.arange(size), np.arange(size), RING)
    output = SimpleNamespace(has=lambda _: True, gaps=deque(), spikes=deque())
    stream = exchange.Exchange(board, output, [core], Network([Layer("input", size)]), tick_us=1000)
    spikes = Spikes.of(*np.nonzero(board.rng.random((500, size)) < 0.3), size, 500)
    stream.inject(spikes)
    while not (stream.send() and stream.played(500)):
        board.tick += 1
    assert board.keys() == (512 + spikes.neuron).tolist()
    assert board.ignored > 50 and len(board.taken) > 3 * RING_BYTES
    assert 0 < stream.late_inputs <= len(spikes)
    stream.expect("a window with late spikes", 0, 500)
    assert not list(stream.finished(500)) and stream.withheld == 1


def test_a_window_is_not_read_while_one_injector_has_yet_to_send(monkeypatch):
    """The first core's answer is slow, and the second's move the clock past the window."""
    monkeypatch.setattr(exchange.time, "monotonic", lambda: 0.0)
    link = SimpleNamespace(answers=deque(), send=lambda _: None)
    cores = [Keys("input", (0, 0, 1 + n), np.array([n]), np.array([n]), RING) for n in range(2)]
    output = SimpleNamespace(has=lambda _: True, gaps=deque(), spikes=deque())
    stream = exchange.Exchange(link, output, cores, Network([Layer("input", 2)]), tick_us=1000)
    stream.send()  # asks the first core for the time
    stream.inject(Spikes.of([5, 20], [0, 1], 2, 100))
    stream.expect("the first core's spike", 0, 10)
    stream.send()  # the second core's burst
    link.answers.append((1, 100))
    stream.send()
    assert stream.clock == 100 and not list(stream.finished(0))
