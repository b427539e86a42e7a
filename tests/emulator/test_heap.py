import itertools

from hypothesis import given
from hypothesis import strategies as st

from spinnhmax.emulator.monitor.heap import Heap, RouteHeap

BASE, TOP = 0x40000, 0x41000


class Memory:
    def __init__(self):
        self.bytes = memoryview(bytearray(TOP + 0x4100))

    def view(self, address, size):
        return self.bytes[address : address + size]


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(1, 3)), max_size=30))
def test_blocks_never_overlap_and_freeing_restores_the_heap(steps):
    heap, live = Heap(Memory(), BASE, TOP, tags=0), []
    whole = heap.largest()
    for size, app in steps:
        if size % 5 == 0:
            assert heap.free(app_id=app) == sum(owner == app for *_, owner in live)
            live = [block for block in live if block[2] != app]
            continue
        room, address = heap.largest(), heap.allocate(size, app)
        assert bool(address) == (size <= room)
        if address:
            live.append((address, address + size, app))
        edges = [BASE, *itertools.chain.from_iterable(block[:2] for block in sorted(live)), TOP]
        assert edges == sorted(edges)
    for app in (1, 2, 3):
        heap.free(app_id=app)
    assert heap.largest() == whole


def test_a_tag_names_one_block_until_it_is_freed():
    heap = Heap(Memory(), BASE, TOP, tags=0)
    address = heap.allocate(64, 16, tag=7)
    assert heap.allocate(64, 16, tag=7) == 0
    assert (heap.tagged(64, 16, 7), heap.tagged(32, 16, 7)) == (address, 0)
    heap.free(address=address)
    assert heap.allocate(32, 16, tag=7) == address


def test_routing_entries_are_shared_out_and_returned():
    routes = RouteHeap(Memory(), BASE, 1024, root=0)
    assert [routes.allocate(n, app) for n, app in ((1000, 16), (24, 17), (23, 17))] == [1, 0, 1001]
    assert routes.free(16) == [range(1, 1001)]
    assert routes.largest() == 1000
