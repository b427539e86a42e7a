from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinnhmax.errors import InputError
from spinnhmax.events import Recording, load_dataset
from spinnhmax.model.encoder import Encoder


def scatter(seed=0, n=2000, box=(0, 32), size=(32, 32), duration_us=300_000, **more):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(*box, (2, n)).astype(np.uint16)
    t = np.sort(rng.integers(0, duration_us, n)) + 5_000_000
    return Recording(t, x, y, rng.integers(0, 2, n).astype(np.uint8), *size, **more)


def fitted(recordings, max_events=None):
    return Encoder.fit(recordings, 32, True, None, max_events)


@given(st.integers(0, 1000), st.sampled_from([1000, 30_000, 300_000]))
def test_each_pixel_that_has_events_in_a_tick_spikes_once(seed, duration_us):
    r = scatter(seed, duration_us=duration_us)
    ticks, neurons = Encoder.fit([r], 32, True, 1000, None).encode(r)
    expected = np.unique(np.stack([(r.t - r.t[0]) // 1000, (r.y * 32 + r.x) * 2 + r.p], 1), axis=0)
    assert np.array_equal(np.stack([ticks, neurons], 1), expected)


def test_busy_ticks_are_thinned_evenly():
    r = scatter(n=60_000)
    ticks, neurons = fitted([r], max_events=20).encode(r)
    assert set(np.bincount(ticks)[:-1]) == {20}
    assert np.bincount(neurons // 512) == pytest.approx([1500] * 4, rel=0.05)


def test_a_hot_pixel_is_silenced():
    r = scatter(n=3000)
    r.x[::10], r.y[::10] = 7, 9
    _, neurons = fitted([r]).encode(r)
    assert np.count_nonzero(neurons // 2 == 9 * 32 + 7) < 30


def test_short_recordings_in_a_corner_are_found_and_slowed():
    encoder = fitted(
        [scatter(s, box=(98, 126), size=(128, 128), duration_us=15_000) for s in range(9)]
    )
    left, top, side = encoder.region
    assert max(left, top) <= 98
    assert min(left, top) + side >= 126
    assert side <= 34
    assert encoder.tick_us == pytest.approx(100, abs=2)
    assert encoder.share_in_view(scatter(box=(0, 60), size=(128, 128))) == 0


def test_poker_is_taken_as_it_is(data):
    encoder = fitted(load_dataset(data / "poker")[0])
    assert min(encoder.region[:2]) > 90
    assert encoder.tick_us < 150


def test_a_finer_sensor_gives_the_same_spikes():
    r = scatter()
    corners = np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], r.n_events).astype(np.uint16)
    t, x, y, p = (a.repeat(4) for a in (r.t, r.x, r.y, r.p))
    fine = Recording(t, 2 * x + corners[0], 2 * y + corners[1], p, 64, 64)
    assert np.array_equal(fitted([r]).encode(fine), fitted([r]).encode(r))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 64, "height": 48}, "another shape"),
        ({"width": 16, "height": 16}, "detail is missing"),
        ({"width": 60, "height": 64, "size_known": False}, "--sensor"),
        ({"p": None}, "no polarity"),
    ],
)
def test_other_sensors_are_refused_with_the_reason(changes, message):
    with pytest.raises(InputError, match=message):
        box = 0, changes.get("width", 16) // 4 * 3
        fitted([scatter()]).encode(replace(scatter(box=box), **changes))


@pytest.mark.parametrize(
    ("other", "message"),
    [(scatter(size=(64, 64)), "one kind"), (scatter(duration_us=10**9), "--window-ms")],
)
def test_unusable_training_sets_are_refused(other, message):
    with pytest.raises(InputError, match=message):
        fitted([scatter(), other])


def test_one_file_without_polarity_is_named_and_does_not_turn_it_off():
    mixed = [scatter(), replace(scatter(1), p=None, name="odd.csv")]
    with pytest.raises(InputError, match=r"odd\.csv has no polarity.*polarity = false"):
        fitted(mixed)
    assert not Encoder.fit(mixed, 32, False, None, None).polarity
    assert not fitted(mixed[1:]).polarity


def test_strays_among_the_events_move_neither_a_guessed_size_nor_the_region():
    clean = [scatter(seed, box=(40, 90), size=(90, 90), size_known=False) for seed in range(4)]
    strayed = []
    for seed, recording in enumerate(clean):
        x, y = recording.x.copy(), recording.y.copy()
        x[100::100], y[100::100] = np.random.default_rng(seed).integers(100, 600, (2, 19))
        strayed.append(replace(recording, x=x, y=y, width=600, height=600))
    assert fitted(strayed) == fitted(clean)
    assert fitted(clean).sensor == (90, 90)


def test_one_freak_training_recording_does_not_decide_what_is_taken_whole():
    usual = [scatter(seed) for seed in range(8)]
    assert fitted([*usual, scatter(duration_us=20_000_000)]).longest_us == fitted(usual).longest_us
