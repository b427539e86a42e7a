"""A running board's output, of which no spike goes missing on its way to the host unnoticed.

The board sends its spikes in datagrams that carry no sequence number. But the core that gathers
them counts them, so before any tick is passed on, that count is compared with what has come. If
they differ, the ticks are read from the recordings that the layers' cores keep in the board's
memory, and compared again. Ticks that still fall short are marked as a gap. A spike that is lost
on the board itself shows only in the counters, when the run ends.

That core can also hold a spike back. If it has sent it since, `dating` puts it on its own tick. If
not, the spike is counted all the same, and so is read from the recordings like a lost one.
"""

import itertools
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

import numpy as np

from spinnhmax.live.dating import Heard, dated, held_over
from spinnhmax.live.link import (
    BOARD_PORT,
    SILENCE_S,
    Link,
    parse_answer,
    read_request,
    silent,
    write_request,
)
from spinnhmax.lowering.runtime.internals import gatherer, recordings
from spinnhmax.lowering.runtime.internals.gatherer import Count
from spinnhmax.lowering.runtime.internals.memory import Block, Place, Span, pieces
from spinnhmax.lowering.runtime.internals.tapes import Tape

_ATTEMPTS = 3
"""Each is made on a tick of its own, as a spike that was held can spoil all counts of one tick."""
_IDLE_S = 0.25
"""The longest time between two comparisons."""
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.01, 0.5


class Memory:
    """Reads and writes a board's memory through a socket of its own, a datagram at a time."""

    def __init__(self, host: str) -> None:
        self.host, self._numbers = host, itertools.count()
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.connect((host, BOARD_PORT))

    def read(self, span: Span) -> bytes:
        return b"".join(self._ask(partial(read_request, piece)) for piece in pieces(span))

    def write(self, block: Block) -> None:
        self._ask(partial(write_request, block))

    def close(self) -> None:
        self._socket.close()

    def _ask(self, request: Callable[[int], bytes]) -> bytes:
        number, began = next(self._numbers) % 2**16, time.monotonic()
        while (waited_s := time.monotonic() - began) < SILENCE_S:
            self._socket.settimeout(min(max(waited_s, _FIRST_WAIT_S), _LONGEST_WAIT_S))
            with suppress(OSError):  # silence, or word that the board has gone
                self._socket.send(request(number))
                while True:
                    answer = parse_answer(self._socket.recv(512))
                    if answer and answer[0] == number:
                        return answer[1]
        raise silent(self.host)


class Output:
    """Checks what the link hears against the gatherer at `place`, within a `with` block.

    `tapes` has each sending core's recording, with the keys of its cells.

    Attributes:
        complete: the ticks before this one have been checked.
        spikes: their (tick, keys), in order of ticks, until the caller takes them.
        gaps: the ranges of those ticks that lack spikes.
        recovered: how many spikes did not come, or not with a sure tick, and were read from the
            board.
    """

    def __init__(self, link: Link, place: Place, tapes: Sequence[tuple[Tape, np.ndarray]]) -> None:
        self.complete = self.recovered = 0
        self.spikes: deque[tuple[int, np.ndarray]] = deque()
        self.gaps: deque[range] = deque()
        self._link, self._place, self._tapes = link, place, tapes
        self._unchecked: Heard = []  # datagrams, as they came
        self._last_busy: int | None = None  # the latest tick before `complete` that had a spike
        self._failed: list[int] = []  # the ticks of the attempts that have failed in a row
        self._counted = 0  # the spikes before `complete`
        self._rewound = 0  # the tick on which the tapes last were
        self._kept: list[tuple[np.ndarray, np.ndarray]] = []  # what was unchecked on them then
        self._wanted = threading.Event()
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        self.memory, self._open = Memory(self._link.host), True
        self._thread = threading.Thread(target=self._keep_checking, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._open = False
        self._wanted.set()
        self._thread.join(_LONGEST_WAIT_S)

    def has(self, end: int) -> bool:
        """Whether the ticks before `end` have been checked. If not, that is done at once."""
        if self._error:
            raise self._error
        if end > self.complete:
            self._wanted.set()
        return end <= self.complete

    def _keep_checking(self) -> None:
        try:
            while self._open:
                self._wanted.wait(_IDLE_S)
                self._wanted.clear()
                self.check()
                self._link.wake()
        except Exception as error:
            self._error = error
        finally:
            self.memory.close()

    def check(self) -> None:
        """Check the ticks that the board has finished."""
        first, second = counts = gatherer.counts(self._place, self.memory.read)
        if first.tick <= max([self.complete, *self._failed]):
            return
        while self._link.heard:
            self._unchecked.append(self._link.heard.popleft())
        self._unchecked = [entry for entry in self._unchecked if entry[0] >= self.complete]
        heard = [e for e in dated(self._unchecked, self._last_busy) if e[0] >= self.complete]
        if self._agrees(heard, counts):
            busy = [tick for tick, _ in heard if tick < first.tick]
            self._pass_on(heard, end=busy[-1] if busy and not first.settled else first.tick)
        elif self._agrees(recalled := self._recall(second.tick), counts):
            self.recovered += _total(recalled, second.tick) - _total(heard, second.tick)
            self._pass_on(recalled, end=second.tick)
        elif len(self._failed) + 1 < _ATTEMPTS:
            self._failed.append(second.tick)
        else:
            self.gaps.append(range(self.complete, first.tick))
            self._pass_on(heard, end=first.tick)
            self._counted = self._fired(first)
            busy = [tick for tick, _ in self._unchecked + recalled if tick < first.tick]
            self._last_busy = max(busy, default=self._last_busy)

    def _pass_on(self, heard: Heard, end: int) -> None:
        """Take the ticks before `end` as checked. `heard` is in order of ticks."""
        if passed := [entry for entry in heard if entry[0] < end]:
            self.spikes += passed
            self._last_busy = passed[-1][0]
        self._counted += _total(passed, end)
        self.complete, self._failed = end, []
        self._rewind()

    def _agrees(self, heard: Heard, counts: Sequence[Count]) -> bool:
        return all(
            (self._counted + _total(heard, count.tick) - self._fired(count)) % 2**32 == 0
            for count in counts
        )

    def _fired(self, count: Count) -> int:
        """The count, with the spike that it left out if that has come since."""
        return count.spikes + (0 if count.settled else held_over(self._unchecked, count.tick))

    def _recall(self, end: int) -> Heard:
        """The unchecked ticks before `end`, as the cores have recorded them."""
        recalled: Heard = []
        records = [(tape.since(self.complete, self.memory), keys) for tape, keys in self._tapes]
        for rows, keys in self._kept + records:
            ticks, places = recordings.spikes(rows)
            own = (self.complete <= ticks) & (ticks < end)
            recalled += [(int(tick), keys[places[ticks == tick]]) for tick in np.unique(ticks[own])]
        return sorted(recalled, key=lambda entry: entry[0])

    def _rewind(self) -> None:
        """Have the cores record over what has been checked, well before their memory is full."""
        if any(self.complete - self._rewound > tape.ticks for tape, _ in self._tapes):
            self._kept = [
                (tape.rewind(self.complete, self.memory), keys) for tape, keys in self._tapes
            ]
            self._rewound = self.complete


def _total(heard: Heard, end: int) -> int:
    return sum(len(keys) for tick, keys in heard if tick < end)
