"""The memory in which an Ethernet chip keeps frames until its monitor has read them."""

from collections import deque
from collections.abc import Sequence

_BYTES = 0xC00
_CABLE_BYTES_A_SECOND, _READ_BYTES_A_SECOND = 12.5e6, 10e6
_HEADERS, _GAP = 46, 20
"""The bytes that Ethernet, IP and UDP add to a datagram, and those between frames on the cable."""


class ReceiveBuffer:
    """The cable is faster than the monitor, so a long enough burst overflows. Times are seconds."""

    def __init__(self) -> None:
        self._cable_free = self._monitor_free = 0.0
        self._frames: deque[tuple[float, int]] = deque()  # when each will have been read; its size

    def admit(self, sizes: Sequence[int], since: float, now: float) -> list[float | None]:
        """When the monitor has read each of some datagrams, or None for one that finds no room.

        They were sent between two times, and count as evenly spaced, so that none is lost only
        because the emulator looked late. Nor is any lost to an earlier frame that has been read
        by `now`, since its answer may be what prompted the host.
        """
        self._free(now)
        since = max(since, self._cable_free)
        step = max(now - since, 0) / max(len(sizes), 1)
        return [self._admit(size + _HEADERS, since + step * n) for n, size in enumerate(sizes)]

    def _admit(self, size: int, sent: float) -> float | None:
        arrival = max(self._cable_free, sent) + (size + _GAP) / _CABLE_BYTES_A_SECOND
        self._cable_free = arrival
        self._free(arrival)
        if size + sum(held for _, held in self._frames) > _BYTES:
            return None
        self._monitor_free = max(self._monitor_free, arrival) + size / _READ_BYTES_A_SECOND
        self._frames.append((self._monitor_free, size))
        return self._monitor_free

    def _free(self, until: float) -> None:
        while self._frames and self._frames[0][0] <= until:
            self._frames.popleft()
