"""SARK's allocators, kept in the board's memory because the firmware allocates from them too.

Both are a chain of blocks in address order, ended by an empty one. A block's header holds the
start of the next block and a mark. The mark of a free block is the start of the next free one.
"""

import struct
from collections.abc import Callable
from typing import Protocol

Block = tuple[int, int, int | None]
"""Start, end, and the mark if the block is in use."""


class Memory(Protocol):
    def view(self, address: int, size: int) -> memoryview: ...


class _Chain:
    _header: struct.Struct
    _in_use: int
    _smallest: int
    """A remainder of this size or less stays with the block that it was cut from."""

    def __init__(self, memory: Memory, first: int) -> None:
        self._memory, self._first = memory, first

    def _header_of(self, start: int) -> memoryview:
        raise NotImplementedError

    def _store_free(self, free: list[Block]) -> None:
        raise NotImplementedError

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        start = self._first
        while True:
            end, mark = self._header.unpack(self._header_of(start))
            if end <= start:
                return blocks
            blocks.append((start, end, mark if mark & self._in_use == self._in_use else None))
            start = end

    def _store(self, blocks: list[Block]) -> None:
        merged: list[Block] = []
        for start, end, mark in blocks:
            if mark is None and merged and merged[-1][2] is None:
                start = merged.pop()[0]
            merged.append((start, end, mark))
        next_free = 0
        for start, end, mark in reversed(merged):
            self._header.pack_into(self._header_of(start), 0, end, mark or next_free)
            if mark is None:
                next_free = start
        self._store_free([block for block in merged if block[2] is None])

    def _take(self, size: int, mark: int) -> int:
        blocks = self._blocks()
        for index, (start, end, used) in enumerate(blocks):
            if used is None and start + size <= end:
                cut = start + size if end - start - size > self._smallest else end
                blocks[index] = (start, cut, self._in_use | mark)
                if cut < end:
                    blocks.insert(index + 1, (cut, end, None))
                self._store(blocks)
                return start
        return 0

    def _release(self, chosen: Callable[[int, int], bool]) -> list[tuple[int, int, int]]:
        """Free the blocks in use that are chosen by their start and mark, and return them."""
        blocks = self._blocks()
        freed = [(a, b, mark) for a, b, mark in blocks if mark is not None and chosen(a, mark)]
        self._store([(a, b, None if (a, b, mark) in freed else mark) for a, b, mark in blocks])
        return freed

    def _largest(self) -> int:
        return max((end - start for start, end, mark in self._blocks() if mark is None), default=0)


class Heap(_Chain):
    """Bytes from `base` to `top`. `tags` is the address of the table of tagged blocks."""

    _header, _in_use, _smallest = struct.Struct("<II"), 0xFFFF0000, 8

    def __init__(self, memory: Memory, base: int, top: int, tags: int) -> None:
        super().__init__(memory, base + 16)
        self.base, self._last, self._tags = base, top - 8, tags
        self._store([(self._first, self._last, None)])

    def _header_of(self, start: int) -> memoryview:
        return self._memory.view(start, 8)

    def _store_free(self, free: list[Block]) -> None:
        size = max(sum(end - start for start, end, _ in free) - 8, 0)
        root = (free[0][0] if free else 0, self._first, self._last, size)
        struct.pack_into("<4I", self._memory.view(self.base, 16), 0, *root)

    def _tag(self, owner: int) -> memoryview:
        return self._memory.view(self._tags + 4 * (owner & 0xFFFF), 4).cast("I")

    def allocate(self, size: int, app_id: int = 0, tag: int = 0) -> int:
        """The address of a new block, or 0 if there is no room or the tag is taken."""
        owner = app_id << 8 | tag
        if size == 0 or tag > 255 or (tag and self._tag(owner)[0]):
            return 0
        start = self._take((size + 3 & ~3) + 8, owner)
        if start and tag:
            self._tag(owner)[0] = start + 8
        return start and start + 8

    def tagged(self, size: int, app_id: int, tag: int) -> int:
        """The address of the block of `size` bytes that has a tag, or 0 if there is none."""
        address = self._tag(app_id << 8 | tag & 255)[0]
        end = address and self._header.unpack(self._header_of(address - 8))[0]
        return address if end - address == size else 0

    def free(self, *, address: int | None = None, app_id: int | None = None) -> int:
        """Free one block or all of an application's, and return how many that was."""
        freed = self._release(lambda start, mark: start + 8 == address or mark >> 8 & 255 == app_id)
        for _, _, mark in freed:
            if mark & 255:
                self._tag(mark)[0] = 0
        return len(freed)

    def largest(self) -> int:
        """The most bytes that one allocation can get."""
        return max(self._largest() - 8, 0)


class RouteHeap(_Chain):
    """Routing entries 1 to `entries - 1`. `root` is the address of the first free one's number."""

    _header, _in_use, _smallest = struct.Struct("<HH"), 0x8000, 0

    def __init__(self, memory: Memory, table: int, entries: int, root: int) -> None:
        super().__init__(memory, 1)
        self._table, self._root = table, root
        self._store([(1, entries, None)])

    def _header_of(self, start: int) -> memoryview:
        return self._memory.view(self._table + 16 * start, 4)

    def _store_free(self, free: list[Block]) -> None:
        self._memory.view(self._root, 2).cast("H")[0] = free[0][0] if free else 0

    def allocate(self, count: int, app_id: int) -> int:
        """The first of `count` entries in a row, or 0 if there is no room."""
        return count and self._take(count, app_id)

    def free(self, app_id: int | None) -> list[range]:
        """Free an application's entries, or with None everyone's, and return them."""
        freed = self._release(lambda _, mark: app_id in (None, mark & 255))
        return [range(start, end) for start, end, _ in freed]

    def largest(self) -> int:
        """The most entries that one allocation can get."""
        return self._largest()
