import tracemalloc
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from samples import TINY

from spinnhmax import HMAX
from spinnhmax.events import (
    DISTURBANCES,
    EventCamera,
    Recording,
    Sitting,
    add_noise,
    change_speed,
    disturb,
    shift,
    turntable_dataset,
)
from spinnhmax.model.background import without_background
from spinnhmax.model.frontend import Frontend, Inputs
from spinnhmax.training.augmentation import Augmented, Variety
from spinnhmax.training.timing import time_bins_for


def ring(seed=0, n=4000, middle=(60, 70), radius=20, turns=7.0):
    """A bright spot that goes round in 300 ms."""
    rng = np.random.default_rng(seed)
    t = np.sort(rng.integers(0, 300_000, n))
    angle = 2 * np.pi * turns * t / 300_000 + rng.normal(0, 0.3, n)
    points = complex(*middle) + (radius + rng.normal(0, 0.7, n)) * np.exp(1j * angle)
    x, y = points.real.astype(np.uint16), points.imag.astype(np.uint16)
    return Recording(t, x, y, np.ones(n, np.uint8), 128, 128, span_us=(0, 300_000))


def fitted(**keys):
    estimator = HMAX(input_size=16, max_events=20, polarity=False, **keys)
    return estimator._encoder([ring(seed) for seed in range(3)])


def picture(encoder, recording):
    counts = np.bincount(encoder.encode(recording)[1], minlength=256).reshape(16, 16)
    return counts / np.linalg.norm(counts)


@pytest.mark.parametrize("name", DISTURBANCES)
def test_the_network_sees_much_the_same_under_each_disturbance(name):
    encoder, (changed,) = fitted(), disturb([ring(5)], name)
    assert np.vdot(picture(encoder, changed), picture(encoder, ring(5))) > 0.95
    assert len(encoder.encode(changed)[0]) == pytest.approx(len(encoder.encode(ring(5))[0]), 0.15)
    assert changed.duration_us <= encoder.longest_us


CLUTTER = {
    "a noisy floor": {"ratio": 1, "y": (0.6, 1)},
    "a noisy corner": {"ratio": 0.5, "x": (0.55, 1), "y": (0, 0.43)},
    "a flash": {"ratio": 2, "t": (0.33, 0.34)},
    "a lamp": {"ratio": 1.5, "x": (0.9, 0.94), "y": (0.04, 0.08)},
    "a clump of hot pixels": {"ratio": 1, "x": (0.065, 0.075), "y": (0.785, 0.795)},
}


@pytest.mark.parametrize("name", CLUTTER)
def test_uneven_noise_moves_the_view_little_and_takes_few_of_its_spikes(name):
    encoder, cluttered = fitted(), add_noise(ring(5), **CLUTTER[name])
    assert np.vdot(picture(encoder, cluttered), picture(encoder, ring(5))) > 0.9
    spikes = len(encoder.encode(ring(5))[0])
    assert len(encoder.encode(cluttered)[0]) == pytest.approx(spikes, 0.15)


def test_a_filled_object_is_not_taken_for_a_noisy_part():
    square = add_noise(ring(n=40), 100, x=(0.15, 0.7), y=(0.25, 0.8))
    assert without_background(add_noise(square, 0.1), cell=2).n_events > 0.95 * 4000


def test_speed_and_whole_cells_of_shift_change_no_spike():
    encoder = fitted()
    np.testing.assert_equal(encoder.encode(change_speed(ring(), 0.5)), encoder.encode(ring()))
    assert np.vdot(picture(encoder, shift(ring(), 30, -24)), picture(encoder, ring())) > 0.999


def in_frames(recording, frame_us, order):
    """With floored times, and the events of each time sorted by `order`."""
    floored = replace(recording, t=recording.t // frame_us * frame_us)
    return floored.select(np.lexsort((order, floored.t)))


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_simultaneous_events_changes_no_spike(seed):
    rng = np.random.default_rng(seed)
    one = add_noise(ring(seed, n=rng.choice([40, 4000])), rng.choice([0, 1, 60]), rng)
    one.x[::9], one.y[::9] = 60, 50  # a hot pixel on the ring
    frame_us, encoder = rng.choice([1000, 40_000, 300_000]), replace(fitted(), polarity=True)
    saved = [in_frames(one, frame_us, order) for order in (one.y, rng.random(one.n_events))]
    np.testing.assert_equal(*map(encoder.encode, saved))
    variety = Variety(shift=0.1, rescale=0.1, trim=0.3, noise=1)
    samples = (Augmented.of([x], encoder, 3, variety, np.random.default_rng(0)) for x in saved)
    np.testing.assert_equal(*([encoder.encode(copy) for copy in copies] for copies in samples))


def test_batches_of_copies_take_memory_in_proportion():
    variety = Variety(shift=0.1, rescale=0.1, trim=0.3, noise=1)
    samples = Augmented.of([ring()] * 10_000, fitted(), 3, variety, np.random.default_rng(0))
    tracemalloc.start()
    batches = [samples[at : at + 32] for at in range(0, len(samples), 32)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / len(batches) < 3000  # an array of all the numbers has 320,000 bytes


def test_a_frame_saved_row_by_row_makes_no_sweep():
    ticks, neurons = fitted().encode(in_frames(ring(), 300_000, ring().y))
    assert abs(np.corrcoef(ticks, neurons // 16)[0, 1]) < 0.1


def test_what_is_not_followed_or_zoomed_stays_visible():
    encoder, places = fitted(follow=0.5, zoom=0), np.arange(16)

    def mean_and_spread(recording):
        columns = picture(encoder, recording).sum(0)
        mean = np.average(places, weights=columns)
        return mean, np.average((places - mean) ** 2, weights=columns) ** 0.5

    usual, moved = mean_and_spread(ring()), mean_and_spread(ring(middle=(92, 70), radius=10))
    assert moved[0] - usual[0] == pytest.approx(0.5 * 32 / 128 * 16, abs=0.2)
    assert moved[1] / usual[1] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("other", [{"middle": (105, 20), "radius": 12}, {"radius": 30}])
def test_classes_that_differ_only_in_place_or_size_are_still_told_apart(other):
    X = [ring(seed, **(other if seed % 2 else {"radius": 12})) for seed in range(16)]
    y, keys = np.arange(16) % 2, TINY | {"calibrate": False, "n_jobs": 1}
    assert HMAX.from_recipe("hmax-spin2", **keys).fit(X[:8], y[:8]).score(X[8:], y[8:]) == 1


def test_a_finer_sensor_gives_the_same_picture():
    one = ring(5)
    fine = replace(one, x=2 * one.x, y=2 * one.y, width=256, height=256)
    assert np.vdot(picture(fitted(), fine), picture(fitted(), one)) > 0.95


@pytest.mark.parametrize("ratio", [0, 1, 5])
def test_the_background_goes_and_the_object_stays(ratio):
    kept = without_background(add_noise(ring(), ratio), cell=2)
    away = np.abs(np.hypot(kept.x - 59.5, kept.y - 69.5) - 20) > 5
    assert np.count_nonzero(away) < 0.04 * 4000
    assert np.count_nonzero(~away) > 0.9 * 4000


@pytest.mark.parametrize("events", [0, 1, 3, 50])
def test_a_near_empty_sample_stays_near_empty(events):
    few = ring().select(slice(events))
    ticks, _ = fitted().encode(few)
    assert len(ticks) <= 4 * events


def test_nothing_stands_out_of_pure_noise():
    noise = add_noise(ring(n=100), 100)
    noise = noise.select(noise.p == 0)  # the ring is all ON
    assert without_background(noise, cell=2) is None


def test_time_bins_are_taken_only_where_the_timing_repeats():
    frontend, labels = Frontend(fitted()), np.zeros(8, int)
    locked = [ring(seed, turns=1) for seed in range(8)]
    rng = np.random.default_rng(0)
    drifting = [ring(seed, turns=rng.uniform(6, 30)) for seed in range(8)]
    assert time_bins_for(Inputs(frontend, locked), labels) == 3
    assert time_bins_for(Inputs(frontend, drifting), labels) == 1


@cache
def sittings():
    names = "mug", "car", "lamp"
    near = Sitting(size=80, turn_s=2)
    far = Sitting(size=55, place=(18, -12), turn_s=2.5, camera=EventCamera(0.35, noise_hz=1))
    return (
        turntable_dataset(names, 8, near, window_ms=150),
        turntable_dataset(names, 8, far, window_ms=150, random_state=1),
    )


def test_a_model_holds_from_one_sitting_to_the_next_and_its_board_keeps_up():
    train, test = sittings()
    keys = TINY | {"calibrate": False, "n_jobs": 1}
    model = HMAX.from_recipe("hmax-spin2", **keys).fit(*train)
    assert model.score(*test) >= 0.9
    assert HMAX.from_recipe("hmax-spin2", **keys, focus=False).fit(*train).score(*test) < 0.7
    frontend = model.recogniser_.frontend
    turn_us = frontend(test[0][0]).duration * frontend.encoder.tick_us
    assert 0.99 * 150_000 < turn_us <= 150_000
