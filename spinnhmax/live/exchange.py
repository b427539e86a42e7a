"""A stream's ticks on a running board's clock: spikes go in ahead of time, and windows come out."""

import itertools
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinnhmax.live.link import FIRST_TICK, SILENCE_S, Injector, Keys, Link, silent
from spinnhmax.live.output import Output
from spinnhmax.mapping.replay import Copier
from spinnhmax.network import Activity, Network, Spikes

_MARGIN_US, _LEAD_US = 12_000, 40_000
"""The least and the usual time by which spikes are sent before their tick."""
_QUEUED_TICKS = 64
"""How much further a stream may run ahead of a slow board."""
_BURSTS = 4
"""Unanswered at once: a board can keep track of eight questions."""
_ASK_S, _LEAST_PATIENCE_S = 0.002, 0.01


@dataclass
class _Question:
    """About an injector's burst: first the core's time, which is then `tick`, and then proof."""

    core: Injector
    began: float  # when the burst was first sent, by `time.monotonic`
    patience: float  # the seconds after which it is asked again
    asked: float = 0
    tick: int | None = None


class Exchange:
    """`tick_us` is a tick's length on the wall clock.

    Whenever the stream falls behind the board, silent ticks are put in between: `idle_ticks`.
    A spike that still reaches the board after its tick is fired on the next: `late_inputs`.
    A window that holds either, or whose output could not be recovered, is passed over: `withheld`.
    """

    def __init__(
        self,
        link: Link,
        output: Output,
        cores: Sequence[Keys],
        network: Network,
        tick_us: int,
        lags: Sequence[int] = (0,),
    ) -> None:
        self.link, self.output, self.network = link, output, network
        self.injected = self.idle_ticks = self.late_inputs = self.withheld = 0
        self.clock = -1  # the board's tick
        self.clock_asked = -math.inf  # when that was asked, by `time.monotonic`
        self.given: float = 0  # the stream's ticks so far
        self._margin = 3 + math.ceil(_MARGIN_US / tick_us)
        self._lead = 4 + math.ceil(_LEAD_US / tick_us)
        self._shifts: deque[tuple[int, int]] = deque([(0, 0)])  # from this tick on, add so many
        self._late: list[range] = []  # the board's ticks, from a spike's own to the one it took
        self._windows: deque[tuple[Any, int, int]] = deque()

        self._questions: dict[int, _Question] = {}
        self._round_trip_s = 0.0
        self._numbers = itertools.count()

        inputs = [core for core in cores if core.layer == network.input.name]
        self._injectors = [Injector(core.place, core.ring) for core in inputs]
        self._copier = Copier(lags, network.input.size)
        self._owner, self._key = np.full((2, network.input.size * len(lags)), -1)
        for number, core in enumerate(inputs):
            self._owner[core.neurons], self._key[core.neurons] = number, core.keys
        self._outputs = {}
        for name in {core.layer for core in cores} - {network.input.name}:
            pairs = np.hstack([(core.keys, core.neurons) for core in cores if core.layer == name])
            self._outputs[name] = pairs[:, pairs[0].argsort()]

    def inject(self, spikes: Spikes, may_wait: bool = False) -> None:
        """Queue the stream's ticks from `given` up to `spikes.duration`.

        If the board `may_wait` before them at no harm, they get the usual lead, and not the least.
        """
        start, clock = int(self.given), self.clock
        may_wait = may_wait or not start
        if self._place(start) < clock + (self._lead if may_wait else self._margin) or not start:
            shift = max(clock + self._lead, FIRST_TICK) - start
            self.idle_ticks += 0 if may_wait else shift - self._shifts[-1][1]
            self._shifts.append((start, shift))
        ticks, cells = self._copier.due(spikes)
        owners, shift = self._owner[cells], self._shifts[-1][1]
        for number in np.unique(owners[owners >= 0]):
            own = owners == number
            self._injectors[number].add(ticks[own] + shift, self._key[cells[own]])
            self.injected += int(own.sum())
        self.given = spikes.duration

    def send(self) -> bool:
        """Send what the board has room for, and ask its time. True if nothing is left to send."""
        now, questions = time.monotonic(), self._questions
        while self.link.answers:
            number, answer = self.link.answers.popleft()
            if number in questions:
                self._hear(questions.pop(number), answer, now)
        for number, question in list(questions.items()):
            if now > question.began + SILENCE_S:
                raise silent(self.link.host)
            if now > question.asked + question.patience:
                question.patience *= 2
                self._ask(questions.pop(number), now)
        horizon = self.clock + self._lead + _QUEUED_TICKS
        busy = [question.core for question in questions.values()]
        ready = [c for c in self._injectors if c not in busy and c.ready(self.clock, horizon)]
        ready.sort(key=lambda core: core.waiting[0][0])
        if not (ready or questions) and now > self.clock_asked + _ASK_S:
            ready = self._injectors[:1]
        patience = max(4 * self._round_trip_s, _LEAST_PATIENCE_S)
        for core in ready[: _BURSTS - len(questions)]:
            core.begin_burst(horizon)
            self._ask(_Question(core, began=now, patience=patience), now)
        return not any(core.waiting for core in self._injectors)

    def _ask(self, question: _Question, now: float) -> None:
        number, core = next(self._numbers) % 2**16, question.core
        self.link.send(core.ask_time(number) if question.tick is None else core.ask_proof(number))
        question.asked, self._questions[number] = now, question

    def _hear(self, question: _Question, answer: int, now: float) -> None:
        self._round_trip_s += (now - question.asked - self._round_trip_s) / 4
        if question.tick is None:
            self.clock = max(self.clock, answer)
            self.clock_asked = max(self.clock_asked, question.asked)
            if question.core.burst:
                question.tick = answer
                self._ask(question, now)
        elif question.core.is_proof(answer):
            due = question.core.unconfirmed[0][0]
            if late := question.core.confirm(question.tick):
                self.late_inputs += late
                self._late.append(range(due, question.tick + 2))
        else:
            question.tick = None
            self._ask(question, now)

    def wait(self) -> None:
        """Let a moment pass, or less if the board speaks."""
        self.link.wait(_ASK_S)
        self.send()

    def synchronise(self) -> None:
        """Make sure of the board's time, in case the host has been held up."""
        stale = time.monotonic() - _MARGIN_US / 2e6
        self.send()
        while self.clock_asked < stale:
            self.wait()

    def played(self, tick: int) -> bool:
        """Whether the board has reported all of the stream's ticks before this one."""
        last = self._place(tick - 1)
        unsure = any(core.lacks(last) for core in self._injectors)
        over = tick <= self.given and last < self.clock and not unsure
        return over and self.output.has(last + 1)

    def expect(self, name: Any, first: int, ticks: int) -> None:
        """Ask for the spikes of some of the stream's ticks. Windows must end in order."""
        self._windows.append((name, first, first + ticks))

    def finished(self, needed: int) -> Iterator[tuple[Any, Activity]]:
        """The windows that the board has played. No later one will start before `needed`."""
        while self._windows and self.played(self._windows[0][2]):
            name, first, end = self._windows.popleft()
            start, stop = self._place(first), self._place(end - 1) + 1
            spoilt = (*self.output.gaps.copy(), *self._late)
            if stop - start > end - first or any(r.start < stop and start < r.stop for r in spoilt):
                self.withheld += 1
            else:
                yield name, self._activity(start, stop)
        needed = min(needed, self._windows[0][1]) if self._windows else needed
        while len(self._shifts) > 1 and self._shifts[1][0] <= needed:
            self._shifts.popleft()
        heard, gaps, oldest = self.output.spikes, self.output.gaps, self._place(needed)
        self._late = [ticks for ticks in self._late if ticks.stop > oldest]
        while gaps and gaps[0].stop <= oldest:
            gaps.popleft()
        while heard and heard[0][0] < oldest:
            heard.popleft()

    def _place(self, tick: int) -> int:
        """The board's tick for one of the stream's."""
        return tick + next(shift for at, shift in reversed(self._shifts) if at <= tick)

    def _activity(self, first: int, end: int) -> Activity:
        when, groups = zip((first, np.zeros(0, np.uint32)), *self.output.spikes.copy(), strict=True)
        keys, ticks = np.concatenate(groups), np.repeat(when, list(map(len, groups))) - first
        activity = {}
        for name, (known, neurons) in self._outputs.items():
            at = known.searchsorted(keys) % len(known)
            own, size = known[at] == keys, self.network[name].size
            activity[name] = Spikes.of(ticks[own], neurons[at[own]], size, end - first)
        return activity
