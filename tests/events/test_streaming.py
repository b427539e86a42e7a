"""Streams, windows and filters give in parts what they give whole.

Set SPINNHMAX_STREAM_EVENTS=100000000 for the full-size measure, and pass -s to see it.
"""

import os
import time
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinnhmax.errors import InputError
from spinnhmax.events import (
    HotPixelFilter,
    NoiseFilter,
    ReadOptions,
    Recording,
    concatenate,
    cut,
    object_dataset,
    read,
    reading,
    rescale,
    shift,
    source_of,
    strays,
    stream,
    windows,
    write,
)
from spinnhmax.events.datasets.loading import open_dataset
from spinnhmax.events.formats import containers
from spinnhmax.events.recording import in_time_order


def at(*times, x=0, y=0):
    x, y = (np.full(len(times), value, np.uint16) for value in (x, y))
    return Recording(np.array(times, np.int64), x, y, None, 10, 10)


def parts(recording, edges):
    return [recording.select(slice(a, b)) for a, b in pairwise([0, *sorted(edges), None])]


def test_memory_does_not_grow_with_the_file(tmp_path):
    millions = int(os.environ.get("SPINNHMAX_STREAM_EVENTS", 16e6)) // 10**6
    block = np.random.default_rng(0).integers(2**15, size=(10**6, 2)).astype(">u4")
    with (tmp_path / "a.aedat").open("wb") as file:
        file.write(b"#!AER-DAT2.0\r\n")
        for second in range(millions):
            block[:, 1] = np.arange(second * 10**6, (second + 1) * 10**6)
            file.write(block.data)
    tracemalloc.start()
    start = time.process_time()
    _, quarters = open_dataset(tmp_path / "a.aedat", ReadOptions(window_ms=250))
    counts = [window.n_events for window in quarters]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    (tmp_path / "a.aedat").unlink()
    print(f"{millions} million events: {time.process_time() - start:.1f} s, {peak / 1e6:.0f} MB")
    assert counts == [250_000] * 4 * millions
    assert peak < 130e6


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(containers, "CHUNK_EVENTS", 20)
    monkeypatch.setattr(reading, "CHUNK_EVENTS", 20)
    monkeypatch.setattr(reading, "HELD_EVENTS", 100)
    monkeypatch.setattr(strays, "_CONTEXT", 100)


def test_local_disorder_is_sorted_and_more_is_refused(tmp_path, make, rows, small_chunks):
    path, rng = tmp_path / "a.npy", np.random.default_rng(0)
    write(path, make().select(np.argsort(np.arange(600) + rng.uniform(0, 90, 600))))
    chunks = list(stream(path))
    assert len(chunks) > 20
    assert rows(concatenate(chunks)) == rows(read(path))
    write(path, make().select(rng.permutation(600)))
    assert np.array_equal(read(path).t, make().t)
    with pytest.raises(InputError, match="out of time order"):
        list(stream(path))


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_data_set_s_windows_are_those_of_the_whole_file(
    tmp_path, make, rows, small_chunks, shuffled
):
    whole = make()
    whole.x[:500] //= 2  # the file states no size, and shows its true one late
    order = np.random.default_rng(0).permutation(600) if shuffled else slice(None)
    table = np.rec.fromarrays([whole.t, whole.x, whole.y, whole.p], names="t,x,y,p")[order]
    np.save(path := tmp_path / "a.npy", table)
    expected = list(windows(read(path), 29_000))[:6]
    _, given = open_dataset(path, ReadOptions(window_ms=29, span="0-60%"))
    for window, wanted in zip(given, expected, strict=True):
        assert (window.name, window.span_us, window.width) == (wanted.name, wanted.span_us, 60)
        assert rows(window) == rows(wanted)


@given(
    times=st.lists(st.integers(-20, 100), min_size=1, max_size=30).map(sorted),
    edges=st.lists(st.integers(0, 30), max_size=6),
    length=st.integers(1, 40),
    step=st.integers(1, 40),
    partial=st.booleans(),
)
def test_windows_match_their_definition(times, edges, length, step, partial):
    end, expected = times[-1] + 1, []
    for start in range(times[0], end, step):
        inside = [t for t in times if start <= t < start + length]
        whole = start + length <= end
        unseen = not expected or (partial and times[-1] >= expected[-1][0][1])
        if inside and (whole or unseen):
            expected.append(((start, min(start + length, end)), inside))
        if not whole:
            break
    for source in at(*times), parts(at(*times), edges):
        result = windows(source, length, step, partial=partial)
        assert [(w.span_us, w.t.tolist()) for w in result] == expected


def test_windows_leap_over_silence():
    assert [w.start_us for w in windows(at(0, 10**17 + 5), 10, partial=True)] == [0, 10**17]


def test_a_window_comes_as_soon_as_a_chunk_reaches_its_end():
    chunks = iter([cut(at(3, 25), start, start + 5) for start in range(0, 30, 5)])
    assert next(windows(chunks, 10)).span_us == (0, 10)
    assert next(chunks).start_us == 10


def test_a_cut_keeps_its_silent_edges_and_its_source():
    window = cut(cut(at(5, 10, 20), 0, 50), 8, 20)
    assert (window.t.tolist(), window.start_us, window.duration_us) == ([10], 8, 12)
    assert source_of(window) == "recording"


def test_shift_drops_what_leaves_and_keeps_the_start(rows):
    moved = shift(concatenate([at(1, x=1, y=5), at(9, x=5, y=5)]), -2, 3)
    assert (rows(moved), moved.start_us) == ([(9, 3, 8)], 1)


def test_rescale_is_about_the_centre_and_leaves_no_gaps(make, rows):
    assert rows(rescale(make(), 1)) == rows(make())
    grown = rescale(at(*range(100), x=6, y=4), 2)
    assert set(zip(grown.x, grown.y, strict=True)) == {(7, 3), (7, 4), (8, 3), (8, 4)}


@pytest.mark.parametrize("new", [HotPixelFilter, lambda: NoiseFilter(3000)])
@given(edges=st.lists(st.integers(0, 900), max_size=5))
def test_filters_give_the_same_in_chunks(make, rows, new, edges):
    noisy = in_time_order(concatenate([make(width=12, height=9), make(300, 1, 1)]))
    whole = new()(noisy)
    assert 0 < whole.n_events < noisy.n_events
    inferred = [
        replace(part, width=int(part.x.max(initial=0)) + 1, height=int(part.y.max(initial=0)) + 1)
        for part in parts(noisy, edges)
    ]
    assert rows(concatenate(list(map(new(), inferred)))) == rows(whole)


def test_noise_filter_matches_its_definition(make, rows):
    events = rows(make(width=12, height=9))
    expected = [
        (t, x, y, p)
        for i, (t, x, y, p) in enumerate(events)
        if any(max(abs(x - u), abs(y - v)) == 1 and t - s <= 3000 for s, u, v, _ in events[:i])
    ]
    assert rows(NoiseFilter(3000)(make(width=12, height=9))) == expected


def test_options_remove_hot_pixels_and_noise_but_not_the_object(tmp_path, make):
    clean = object_dataset(["butterfly"], 1)[0][0]
    pair = make(600, 2, 1, start=0, duration=150_000)
    noise = make(600, 64, 64, start=0, duration=150_000)
    write(tmp_path / "a.npz", in_time_order(concatenate([clean, pair])))
    write(tmp_path / "b.npz", noise)
    cooled = read(tmp_path / "a.npz", ReadOptions(hot_pixels=True))
    assert clean.n_events <= cooled.n_events < clean.n_events + 60
    assert read(tmp_path / "b.npz", ReadOptions(denoise_ms=10)).n_events < 0.15 * noise.n_events
    assert NoiseFilter(10_000)(clean).n_events > 0.85 * clean.n_events
