from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinnhmax.events import Recording, concatenate, load_dataset
from spinnhmax.events.strays import stream_without_strays, without_strays


def at_times(times):
    t = np.sort(np.asarray(times, np.int64))
    return Recording(t, *np.zeros((2, len(t)), np.uint16), None, 8, 8)


def steady(seed, n):
    return np.random.default_rng(seed).integers(0, 300_000, n)


far = st.lists(st.integers(-(10**9), -150_000) | st.integers(450_000, 10**9), max_size=5)


@given(st.integers(0, 1000), st.integers(200, 5000), far)
def test_exactly_the_strays_are_left_out(seed, n, strays):
    times = steady(seed, n)
    assert np.array_equal(without_strays(at_times([*times, *strays])).t, np.sort(times))


def test_a_second_scene_and_a_window_s_frame_are_kept():
    scenes = at_times([*steady(0, 3000), *steady(1, 200) + 60_000_000])
    window = replace(at_times([*steady(0, 3000), 900_000]), span_us=(0, 10**6))
    for recording in scenes, window, at_times([]), at_times([5]), at_times([7] * 50):
        assert without_strays(recording) is recording


@pytest.mark.parametrize("cuts", [[1], [250_000, 500_002], range(30_000, 500_000, 30_000)])
def test_a_stream_loses_the_same_events_as_the_whole(cuts):
    times = steady(0, 500_000)
    whole = at_times([-(10**6), *times, 10**6, 10**7])
    chunks = (whole.select(slice(a, b)) for a, b in pairwise([0, *cuts, whole.n_events]))
    assert np.array_equal(concatenate(list(stream_without_strays(chunks))).t, np.sort(times))


@pytest.mark.parametrize("name", ["nmnist-raw", "signs"])
def test_real_recordings_keep_their_frames(data, name):
    recordings, _ = load_dataset(data / name, limit=60)
    assert all(without_strays(recording) is recording for recording in recordings)
