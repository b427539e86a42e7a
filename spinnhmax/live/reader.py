"""A stream on a running board: its events go in, and its windows come out as labels."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

from spinnhmax.events import Recording
from spinnhmax.live.exchange import Exchange
from spinnhmax.live.labels import Label, Listener
from spinnhmax.live.sources import Source, silence
from spinnhmax.live.ticks import Ticks
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.model.sampling import sliding_windows
from spinnhmax.network import Spikes

_SEND_EVERY_US = 4000


class Spif(Source):
    """The board's clock, in chunks without events: the camera's go straight to the board."""

    reader: "Reader"

    def _chunks(self) -> Generator[Recording, None, None]:
        blank, exchange = silence(self.reader.encoder.sensor), self.reader.exchange
        tick_us = self.reader.encoder.tick_us
        now = exchange.clock * tick_us
        self._seen = now, time.perf_counter()
        while True:
            self.reader.wait()
            until = exchange.clock * tick_us
            yield replace(blank, span_us=(now, until))
            now = until


@dataclass
class Reader:
    """Turns a running board's output into labels."""

    recogniser: Recogniser
    source: Source
    exchange: Exchange
    tell: Listener
    needed: int = 0  # the first tick of the earliest window yet to be asked for

    def __post_init__(self) -> None:
        self.encoder, self.tail = self.recogniser.frontend.encoder, self.recogniser.frontend.tail
        self.window_ticks = -(-self.encoder.window_us // self.encoder.tick_us)

    def wait(self) -> None:
        self.exchange.wait()
        self._release()

    def feed(self, step_us: int) -> None:
        """Inject the source's events, and label the windows that hold some."""
        with closing(iter(self.source)) as played:
            chunks = self._injected(self.recogniser.alike(played))
            for window in sliding_windows(chunks, self.encoder.window_us, step_us):
                first = (window.start_us - self.ticks.start_us) // self.encoder.tick_us
                self.exchange.expect(window, first, self.encoder.ticks(window) + self.tail)
        self._finish()

    def feed_in_turn(self, step_us: int, rest: int) -> None:
        """Inject each window once it has ended, with its tail and `rest` more silent ticks."""

        def attended(chunks: Iterator[Recording]) -> Iterator[Recording]:
            for chunk in chunks:
                yield chunk
                self.exchange.send()
                self._release()

        with closing(iter(self.source)) as played:
            chunks = attended(self.recogniser.alike(played))
            for window in sliding_windows(chunks, self.encoder.window_us, step_us):
                self.needed = start = int(self.exchange.given)
                spikes = self.recogniser.frontend(window)
                self.exchange.expect(window, start, spikes.duration)
                self._play(replace(spikes, duration=spikes.duration + rest), start, may_wait=True)
                while not self.exchange.send():
                    self.wait()
        self._finish()

    def _finish(self) -> None:
        if self.exchange.given:
            while not (self.exchange.send() and self.exchange.played(int(self.exchange.given))):
                self.wait()
            self._release()

    def listen(self, step_us: int) -> None:
        """Label the windows in which the board's own input has made the readout's layers fire."""
        self.source.reader, self.exchange.given = self, math.inf  # type: ignore[attr-defined]
        start, tick_us = None, self.encoder.tick_us
        for chunk in self.source:
            start = chunk.start_us if start is None else start
            while (end := start + self.encoder.window_us) <= chunk.end_us:
                window = replace(chunk, span_us=(start, end))
                self.exchange.expect(window, start // tick_us, self.window_ticks + self.tail)
                start += step_us
            self.needed = start // tick_us

    def _injected(self, chunks: Iterator[Recording]) -> Iterator[Recording]:
        # The host's layers start from rest, so they are given a window at a time.
        host = self.recogniser.frontend.host
        least = self.window_ticks if host else math.ceil(_SEND_EVERY_US / self.encoder.tick_us)
        if (first := next(chunks, None)) is None:
            return
        self.ticks = ticks = Ticks(self.encoder, first.start_us)
        for chunk in chain([first], chunks):
            ticks.held.append(chunk)
            while (ready := ticks.ready) >= least:
                self._inject(least if host else ready)
            yield chunk
            self.needed = max(ticks.taken - self.window_ticks - 1, 0)
            while not self.exchange.send():
                self.wait()
            self._release()
        self._inject(ticks.ready + 2 * self.encoder.frame_ticks + self.tail)

    def _inject(self, count: int) -> None:
        start, spikes = self.ticks.taken, self.ticks.take(count)
        spikes = replace(spikes, tick=spikes.tick - start, duration=count)
        host = self.recogniser.frontend.host
        self._play(host(spikes) if host else spikes, start)

    def _play(self, spikes: Spikes, start: int, may_wait: bool = False) -> None:
        """From that tick of the stream on."""
        self.exchange.synchronise()
        end = start + spikes.duration
        self.exchange.inject(replace(spikes, tick=spikes.tick + start, duration=end), may_wait)

    def _release(self) -> None:
        for window, activity in self.exchange.finished(self.needed):
            if not isinstance(self.source, Spif):
                spikes = self.recogniser.frontend.encode(window)
            elif any(map(len, activity.values())):
                spikes = None  # the host never sees the camera's events
            else:
                continue
            self.tell(Label.of(self.recogniser.judge(window, spikes, activity), self.source))
