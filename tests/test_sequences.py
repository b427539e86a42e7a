import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spinnhmax.sequences import Mapped, Selection, Spool


@given(st.lists(st.integers(), max_size=9), st.slices(9), st.slices(9))
def test_they_read_as_lists_do(items, first, second):
    backwards = Selection(items[::-1], np.arange(len(items))[::-1])
    for lazy in Spool(items), backwards, Mapped(int, list(map(str, items))):
        assert list(lazy[first][second]) == items[first][second]
        assert pickle.loads(pickle.dumps(lazy[first])) == items[first]


def test_threads_share_a_spool_that_memory_does_not_hold():
    tracemalloc.start()
    spool = Spool(np.full(10_000, number) for number in range(600))  # 48 MB
    with ThreadPoolExecutor(4) as pool:
        means = list(pool.map(lambda number: spool[number].mean(), range(600)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert means == list(range(600))
    assert peak < 20e6
