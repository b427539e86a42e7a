"""Live output from a model of the gatherer's firmware, which holds spikes back at will."""

import struct
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from spinnhmax.live.output import Output
from spinnhmax.lowering.runtime.internals.gatherer import COLOURS

QUEUE, QUEUE_PLACES = 0x401000, 256
KEYS = COLOURS * np.arange(4)


class Board:
    """Stands in for the link, the board's memory and the tape of one core with four neurons.

    `output` checks it. Each read of the gatherer's memory first calls `meanwhile`.
    """

    ticks = 10**9  # the tape is never rewound

    def __init__(self):
        self.heard, self.fired = deque(), []
        self.tick = self.gathered = 0
        self.queue, self.waiting = [], []
        self.meanwhile = lambda: None
        self.output = Output(self, (0, 0, 1), [(self, KEYS)])
        self.output.memory = SimpleNamespace(read=self.read)

    def fire(self, *neurons, hold_last=False):
        self.fired += [(self.tick, neuron) for neuron in neurons]
        self.queue += [KEYS[neuron] + self.tick % COLOURS for neuron in neurons]
        while neurons and len(self.queue) > hold_last:
            self.waiting.append(self.queue.pop(0))
            self.gathered += 1

    def advance(self, ticks=1, lose=False):
        if self.waiting and not lose:
            self.heard.append((self.tick, np.array(self.waiting)))
        self.tick, self.waiting = self.tick + ticks, []

    def read(self, span):
        self.meanwhile()
        if span.address == QUEUE:
            received = self.gathered + len(self.queue)
            return struct.pack("<I4xI", QUEUE_PLACES - 1, received % QUEUE_PLACES)
        return struct.pack("<I12xI8xIi4xI", self.gathered, QUEUE, len(self.waiting), self.tick, 0)

    def since(self, first, _memory):
        records = [(tick, 1 << neuron) for tick, neuron in self.fired if tick >= first]
        return np.array(records, np.int32).reshape(-1, 2)

    def check(self):
        """Whatever is passed on must be all that was fired. Returns the tick that it reaches."""
        output = self.output
        output.check()
        passed = sorted((tick, key) for tick, keys in output.spikes for key in keys)
        assert passed == [(tick, KEYS[n]) for tick, n in self.fired if tick < output.complete]
        assert not output.gaps
        return output.complete


@pytest.mark.parametrize("ticks", [1, 2, COLOURS - 1, COLOURS, COLOURS + 1, 3 * COLOURS])
def test_a_spike_that_was_held_keeps_its_tick(ticks):
    board = Board()
    board.fire(0, 1, hold_last=True)
    board.advance(ticks)
    board.fire(2)
    board.advance()
    assert board.check() == ticks + 1
    assert bool(board.output.recovered) == (ticks % COLOURS == 0)  # its colour cannot tell


def test_a_spike_that_is_still_held_is_passed_on_at_once_and_only_once():
    board = Board()
    board.fire(0, 1, hold_last=True)
    board.advance(5)
    assert board.check() == 5 and board.output.recovered == 1
    board.advance(5)
    assert board.check() == 10
    board.fire(2)
    board.advance()
    assert board.check() == 11 and board.output.recovered == 1


@pytest.mark.parametrize("lose", [False, True])
def test_a_tick_waits_while_its_last_spike_may_be_in_the_next_datagram(lose):
    board = Board()
    board.fire(0, 1, hold_last=True)
    board.advance(5, lose)
    board.fire(2)
    assert [board.check() for _ in range(5)] == [0] * 5
    board.advance()
    assert board.check() == 6


@pytest.mark.parametrize("lose", [False, True])
def test_a_spike_that_comes_during_a_check_hides_no_loss_and_feigns_none(lose):
    board = Board()
    board.fire(0)
    board.advance(lose=lose)
    board.fire(0, 1, hold_last=True)
    board.advance()
    board.fire(2)
    # The counts are those of this tick, whose datagram has come by the time they are compared.
    board.heard.append((board.tick, np.array(board.waiting)))
    assert board.check() >= 1 and board.output.recovered == lose


def test_a_datagram_that_comes_after_its_tick_was_recalled_hides_no_later_loss():
    """One spike a tick. That of tick 1 is slow, and that of tick 2 is lost."""
    board = Board()
    for _ in range(2):
        board.fire(0)
        board.advance()
    slow = board.heard.pop()
    assert board.check() == 2
    board.heard.append(slow)
    for lose in True, False:
        board.fire(0)
        board.advance(lose=lose)
    assert board.check() == 4


def test_ticks_that_the_tape_lacks_too_are_a_gap_and_later_ones_are_whole():
    board = Board()
    board.fire(0)
    board.advance(lose=True)
    board.fired.clear()
    for _ in range(4):
        board.fire(1)
        board.advance()
        board.output.check()
    assert list(board.output.gaps) == [range(4)] and board.output.complete == 5
    assert [tick for tick, _ in board.output.spikes if tick >= 4] == [4]


@pytest.mark.parametrize("seed", range(5))
def test_the_output_is_exact_whenever_the_board_moves_on(seed):
    board, rng = Board(), np.random.default_rng(seed)

    def move_on():
        """By nothing, half a tick or a whole one."""
        for _ in range(rng.choice(3, p=[0.6, 0.2, 0.2])):
            if board.waiting:
                board.advance(int(rng.choice([1, 1, 2, COLOURS, 40])), lose=rng.random() < 0.05)
            else:
                count = rng.integers(1, 5)
                board.fire(*range(count), hold_last=count > 1 and rng.random() < 0.1)

    board.meanwhile = move_on
    for _ in range(200):
        board.check()
    board.meanwhile = lambda: None
    board.advance()
    assert board.check() == board.tick > 500
