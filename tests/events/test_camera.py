import numpy as np
import pytest

from spinnhmax.errors import InputError
from spinnhmax.events import (
    ALPHABET,
    GESTURES,
    REPORT_STIMULI,
    EventCamera,
    gesture_dataset,
    load_dataset,
    object_dataset,
)
from spinnhmax.events.synthetic.camera import DARK


@pytest.mark.parametrize("sign", [1, -1])
def test_a_steady_change_of_log_intensity_fires_at_equal_intervals(sign):
    frames = np.full((5, 2, 3), 0.3)
    frames[:, 1, 2] = 0.3 * np.exp(sign * 0.275 * np.arange(5))
    camera = EventCamera(threshold=0.2, mismatch=0, noise_hz=0)
    recording = camera.record(frames - DARK, 1000)
    assert recording.t == pytest.approx(np.arange(1, 6) * 0.2 / 0.275 * 1000, abs=2)
    assert set(zip(recording.x, recording.y, recording.p, strict=True)) == {(2, 1, sign > 0)}


def test_a_still_scene_gives_noise_at_the_stated_rate():
    recording = EventCamera(noise_hz=2).record(np.full((3, 50, 50), 0.5), 500_000)
    assert recording.n_events == pytest.approx(2 * 2500, rel=0.05)


def test_objects_vary_are_repeatable_and_stay_in_view(rows):
    names = sorted({*ALPHABET, *REPORT_STIMULI})
    X, y = object_dataset(names, 3, random_state=1)
    assert y.tolist() == names * 3
    assert all(x.duration_us == 150_000 and 5 < x.n_events / 150 < 50 for x in X)
    assert np.ptp([x.x.mean() for x in X]) > 8
    assert rows(object_dataset(names, 1, random_state=1)[0][4]) == rows(X[4])
    assert rows(object_dataset(names, 1, random_state=2)[0][4]) != rows(X[4])
    with pytest.raises(InputError, match="no stimulus 'cat'"):
        object_dataset(["cat"], 1)


def _turn(recording):
    """Positive if the events' centre goes round clockwise in the picture."""
    bins = (recording.t - recording.start_us) // 40_000
    path = np.bincount(bins, recording.x) + 1j * np.bincount(bins, recording.y)
    path /= np.bincount(bins)
    path -= path.mean()
    return (path[:-1].conj() * path[1:]).imag.sum()


def _check_sides_and_turns(X, y):
    for recording, name in zip(X, y, strict=True):
        if name.startswith(("left", "right")):
            assert (recording.x.mean() > 64) == name.startswith("left")
        if name.endswith("clockwise"):
            assert (_turn(recording) > 0) == ("counter" in name)


def test_synthetic_gestures_have_their_named_side_and_turn():
    X, y = gesture_dataset(2, duration_ms=1000)
    assert y.tolist() == list(GESTURES) * 2
    _check_sides_and_turns(X, y)


def test_real_gestures_follow_the_same_convention(data):
    _check_sides_and_turns(*load_dataset("ibm-clips", limit=5))
