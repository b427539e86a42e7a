import numpy as np
import pytest

from spinnhmax.errors import CalibrationError
from spinnhmax.network import Convolution, Layer, Network, Neuron, Spikes
from spinnhmax.training.calibration import calibrate, check_activity, find_gain, respond
from spinnhmax.training.optimiser import Adam

INPUT = Spikes.of(*np.nonzero(np.random.default_rng(0).random((200, 50)) < 0.2), 50, 200)


def relay(gain, threshold=1.0):
    layers = Layer("in", (1, 50, 1)), Layer("out", (1, 50, 1), Neuron(20), threshold)
    return Network(layers, (Convolution("in", "out", np.full((1, 1, 1, 1), gain)),))


@pytest.mark.parametrize("guess", [0.01, 1, 50])
def test_gain_is_found_from_far_away(guess):
    gain = find_gain(lambda gain: int(100 * max(gain - 1, 0) ** 2), 900, guess)
    assert gain == pytest.approx(4, rel=0.02)


def test_a_calibrated_layer_fires_what_was_asked_for():
    gain, [run] = calibrate(relay, [INPUT], 300)
    assert len(run) == pytest.approx(300, rel=0.03)
    assert run.differences(respond(relay(gain), "out", [INPUT])[0]) == 0


def test_the_gain_stops_at_the_caller_s_limit():
    assert calibrate(relay, [INPUT], 1500, largest_gain=0.3).gain == 0.3


def test_a_layer_that_no_weights_can_drive_far_enough_is_refused():
    with pytest.raises(CalibrationError, match="Layer out is saturated: at its largest weights"):
        calibrate(relay, [INPUT], 100 * len(INPUT))


@pytest.mark.parametrize(("share", "word"), [(0, "silent"), (0.9, "saturated")])
def test_silent_and_saturated_layers_are_named(share, word):
    ticks, neurons = np.nonzero(np.random.default_rng(0).random((100, 100)) < share)
    with pytest.raises(CalibrationError, match=f"Layer s2 is {word}"):
        check_activity("s2", [Spikes.of(ticks, neurons, 100, 100)])


def test_adam_steps_by_one_under_a_steady_gradient_of_any_size():
    gradient = np.array([1e-3, -5.0, 0.0])
    adam = Adam(np.zeros(3), memory=100)
    for _ in range(30):
        assert adam.direction(gradient) == pytest.approx([1, -1, 0], abs=1e-4)
