"""The camera path, on a mock with the interface of neuromorphic_drivers 0.18."""

import sys
from itertools import pairwise, repeat
from types import SimpleNamespace

import numpy as np
import pytest
from samples import objects
from trained import command, one_after_another, small_hmax

from spinnhmax.errors import BackendError
from spinnhmax.events import concatenate
from spinnhmax.live.sources import Camera

STREAM = one_after_another(objects(1, seed=1)[0], 200_000)
EVENT = np.dtype([("t", "<u8"), ("x", "<u2"), ("y", "<u2"), ("on", "?")])


class Device:
    """A sensor 20 pixels wider than the stream's, with noise in the margins."""

    closed = False

    def __init__(self, overflow_at=None):
        self.overflow_at = overflow_at

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed = True

    def properties(self):
        return SimpleNamespace(width=STREAM.width + 20, height=STREAM.height)

    def __iter__(self):
        events = np.repeat(
            np.rec.fromarrays([STREAM.t, STREAM.x + 10, STREAM.y, STREAM.p], EVENT), 2
        )
        events["x"][1::2] = np.resize([0, 9, STREAM.width + 10], STREAM.n_events)
        yield SimpleNamespace(ring=None), None  # a time-out
        for number, some in enumerate([*np.array_split(events, 97), None]):
            now = STREAM.end_us + 1 if some is None else int(some["t"][-1])
            overflow = np.array([0]) if number == self.overflow_at else None
            yield (
                SimpleNamespace(ring=SimpleNamespace(current_t=now), delay=lambda: 0.001),
                SimpleNamespace(polarity_events=some, polarity_events_overflow_indices=overflow),
            )


def plug_in(monkeypatch, device):
    def open_device(*, iterator_timeout):
        if device is None:
            raise RuntimeError("no device found")
        return device

    monkeypatch.setitem(sys.modules, "neuromorphic_drivers", SimpleNamespace(open=open_device))
    return device


def test_a_wider_sensor_is_cropped_and_no_event_is_lost_between_packets(monkeypatch):
    device = plug_in(monkeypatch, Device())
    chunks = list(Camera((STREAM.width, STREAM.height)))
    assert all(a.end_us == b.start_us for a, b in pairwise(chunks))
    assert all((chunk.t < chunk.end_us).all() for chunk in chunks)
    whole = concatenate(chunks)
    for field in "t", "x", "y", "p", "width", "height":
        np.testing.assert_array_equal(getattr(whole, field), getattr(STREAM, field))
    assert device.closed


def test_a_camera_gets_the_labels_of_its_recording(monkeypatch, capsys, tmp_path):
    plug_in(monkeypatch, Device())
    small_hmax().save(tmp_path / "model.npz")
    result, _ = command(capsys, "live", tmp_path / "model.npz", "--camera", "--json")
    model = small_hmax().recogniser_
    length = model.frontend.encoder.window_us
    expected = [s.tolist() for s in model.scores(model.sliding([STREAM], length // 2))]
    assert [label["scores"] for label in result["labels"]] == expected != []


def test_dropped_events_end_the_stream_and_free_the_camera(monkeypatch):
    device = plug_in(monkeypatch, Device(overflow_at=5))
    with pytest.raises(BackendError, match="dropped events"):
        list(Camera((32, 32)))
    assert device.closed


def test_a_missing_camera_or_driver_is_named(monkeypatch):
    plug_in(monkeypatch, None)
    with pytest.raises(BackendError, match=r"no device found.*udev"):
        list(Camera((32, 32)))
    monkeypatch.setitem(sys.modules, "neuromorphic_drivers", None)
    with pytest.raises(BackendError, match=r"pip install neuromorphic-drivers"):
        Camera((32, 32))


def test_options_for_files_are_refused_for_a_camera(capsys):
    error = command(capsys, "live", "nmnist-spin2", "--camera", "--flip-y", status=2)[1]
    assert "own size and way up" in error


def test_a_camera_that_sees_nothing_stops_on_time(monkeypatch):
    monkeypatch.setattr(Device, "__iter__", lambda _: repeat((SimpleNamespace(ring=None), None)))
    plug_in(monkeypatch, Device())
    camera = Camera(None)
    camera.limit_s = 0.01
    assert list(camera) == []
