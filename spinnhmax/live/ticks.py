"""A stream of events as input spikes, a few whole ticks at a time."""

from dataclasses import dataclass, field, replace

import numpy as np

from spinnhmax.events import HotPixelFilter, Recording, concatenate, cut
from spinnhmax.model.parts import AnyEncoder
from spinnhmax.network import Spikes


@dataclass
class Ticks:
    """Gathers adjoining chunks. Tick 0 starts at `start_us`, and `taken` ticks are encoded."""

    encoder: AnyEncoder
    start_us: int
    taken: int = 0
    held: list[Recording] = field(default_factory=list)
    hot_pixels: HotPixelFilter = field(default_factory=HotPixelFilter)

    @property
    def ready(self) -> int:
        """How many ticks wait to be taken, in whole frames."""
        ticks = (self.held[-1].end_us - self.start_us) // self.encoder.tick_us - self.taken
        return ticks - ticks % self.encoder.frame_ticks

    def take(self, count: int) -> Spikes:
        """The spikes of the next ticks, numbered from `start_us`; `duration` is where they end."""
        tick_us, joined = self.encoder.tick_us, concatenate(self.held)
        begin = self.start_us + self.taken * tick_us
        end = begin + count * tick_us
        events = replace(cut(joined, begin, end), span_us=(self.start_us, end))
        self.taken += count
        self.held = [cut(joined, min(end, joined.end_us), joined.end_us)]
        size = int(np.prod(self.encoder.shape))
        return Spikes(*self.encoder.encode(events, self.hot_pixels), size, self.taken)
