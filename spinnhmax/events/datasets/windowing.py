"""Cutting a data set's recordings into windows, or to the stretch that `span` names.

How many windows there are is known only once every file is read. So they are put aside as they
come, in a list or on disk, and are handed on afterwards.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording
from spinnhmax.events.strays import stream_without_strays, without_strays
from spinnhmax.events.transforms import cut, windows
from spinnhmax.sequences import Spool

Store = list[Recording] | Spool[Recording]


class Window(NamedTuple):
    """A window's place in a store, and the sensor's size that its whole recording showed."""

    place: int
    width: int
    height: int

    def fetched(self, store: Store) -> Recording:
        return replace(store[self.place], width=self.width, height=self.height)


def store_windows(
    chunks: Iterable[Recording], length_us: int, options: ReadOptions, store: Store
) -> list[Window]:
    """Put one recording's windows into a store, and return those within the options' `span`.

    A window belongs to the stretch that holds its middle, so two stretches share none.
    """
    spans: list[tuple[int, int]] = []
    width = height = 0

    def measured() -> Iterator[Recording]:
        nonlocal width, height
        for chunk in stream_without_strays(chunks):
            width, height = max(width, chunk.width), max(height, chunk.height)
            if chunk.whole_span_us:
                spans.append(chunk.whole_span_us)
            yield chunk

    middles_us = {}
    for window in windows(measured(), length_us):
        middles_us[len(store)] = (window.start_us + window.end_us) // 2
        store.append(window)
    if not middles_us:
        return []
    start_us, end_us = _stretch_us(spans[0][0], spans[-1][1], options)
    return [
        Window(place, width, height)
        for place, middle_us in middles_us.items()
        if start_us <= middle_us < end_us
    ]


def stretch(recording: Recording, options: ReadOptions) -> Recording:
    """The part of a recording that the options' `span` names."""
    recording = without_strays(recording)
    start_us, end_us = recording.whole_span_us or (0, 0)
    return cut(recording, *_stretch_us(start_us, end_us, options))


def _stretch_us(start_us: int, end_us: int, options: ReadOptions) -> list[int]:
    return [start_us + round(share * (end_us - start_us)) for share in options.span_shares()]
