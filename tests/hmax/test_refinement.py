import numpy as np
import pytest
from scipy.signal import correlate

from spinnhmax.hmax import c2
from spinnhmax.hmax.rate_model import gradient_of, spikes_of, strongest
from spinnhmax.hmax.refinement import refine

PATCH, CELLS = 2, c2.pyramid((4, 4, 1), [2])


@pytest.fixture
def maps_and_weights():
    rng = np.random.default_rng(0)
    return rng.random((3, 5, 5, 2), "f"), rng.standard_normal((4, PATCH * PATCH * 2), "f")


def slopes(function, weights, step=1e-3):
    """By central differences."""
    nudges = step * np.eye(weights.size, dtype=np.float32).reshape(-1, *weights.shape)
    rises = [function(weights + nudge) - function(weights - nudge) for nudge in nudges]
    return np.reshape(rises, weights.shape) / (2 * step)


def test_the_rate_model_is_a_correlation_and_a_max(maps_and_weights):
    maps, weights = maps_and_weights
    best, _ = strongest(maps, weights, PATCH, CELLS)
    for k, own in enumerate(weights):
        drive = correlate(maps, own.reshape(1, PATCH, PATCH, 2), "valid")
        expected = drive.reshape(3, 2, 2, 2, 2).max((2, 4)).reshape(3, 4)
        assert best[..., k] == pytest.approx(expected, abs=1e-5)


def test_its_gradients_are_its_slopes(maps_and_weights):
    maps, weights = maps_and_weights
    best, winners = strongest(maps, weights, PATCH, CELLS)
    back = np.random.default_rng(1).standard_normal(best.shape, "f")
    expected = slopes(lambda w: np.vdot(strongest(maps, w, PATCH, CELLS)[0], back), weights)
    assert gradient_of(maps, winners, back, PATCH) == pytest.approx(expected, abs=0.02)
    expected = slopes(lambda w: spikes_of(maps, w, PATCH)[0], weights)
    assert spikes_of(maps, weights, PATCH)[1] == pytest.approx(expected, abs=0.02)


def test_prototypes_turn_to_the_features_that_tell_classes_apart():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    counts = rng.poisson(1, (200, 1, 5, 5, 4))
    counts[np.arange(200), :, :, :, labels] += 2  # features 2 and 3 say nothing
    start = rng.normal(0, 0.25, (4, PATCH * PATCH * 4))
    refined = refine(start, counts, labels, PATCH, CELLS, 2, density=0.5, steps=200, rng=rng)
    assert np.mean(refined != 0) == pytest.approx(0.5)
    assert (refined.reshape(-1, 4)[:, :2] ** 2).sum() > 0.8 * (refined**2).sum()
