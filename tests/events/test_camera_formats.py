"""Binary formats, against public samples and against bytes laid out from the specifications."""

import struct

import h5py
import numpy as np
import pytest

from spinnhmax.errors import InputError
from spinnhmax.events import ReadOptions, concatenate, read, stream, write
from spinnhmax.events.writing import WRITERS

DAVIS = b"#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.DAVIS240C\r\n"
VERSION_3 = b"#!AER-DAT3.1\r\n#Source 1: DVS128\r\n#!END-HEADER\r\n"


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    ("name", "events", "duration_us", "size"),
    [
        ("dvs128_walking.aedat", 70_304, 9_243_604, (128, 128)),
        ("mnist_0_scale04_0001.aedat", 15_744, 2_210_588, (128, 128)),
        ("davis346_trimmed.aedat4", 6_676, 169_941, (346, 260)),
        ("nmnist_tonic.bin", 4_325, 310_521, (34, 34)),
        ("nmnist_00002.es", 5_028, 304_404, (34, 34)),
        ("evt2_sparklers.raw", 521_252, 95_871, (640, 480)),
        ("evt3_pedestrians.raw", 5_000, 45_210, (1280, 720)),
        ("ncars_obj_004397_td.dat", 4_407, 99_937, None),
        ("event.txt", 17, 5_748, None),
        ("event.hdf5", 17, 5_748, None),
        ("mnist_dvs_m00.txt", 7_418, 200_010, None),
        ("tonic_cache_train0_hand_clap.hdf5", 213_025, 5_044_433, None),
    ],
)
def test_public_samples(data, name, events, duration_us, size):
    recording = read(data / "formats" / name)
    assert (recording.n_events, recording.duration_us) == (events, duration_us)
    assert ((recording.width, recording.height) if recording.size_known else None) == size


@pytest.mark.parametrize(
    ("name", "flip_y"),
    [
        ("mnist_0_scale04_0001.aedat", False),
        ("mnist_dvs_m00.txt", False),
        ("nmnist_00002.es", True),
    ],
)
def test_handwritten_zeros_lean_forwards(data, name, flip_y):
    zero = read(data / "formats" / name, ReadOptions(flip_y=flip_y))
    assert np.corrcoef(zero.x, zero.y)[0, 1] < -0.1


def test_nmnist_bytes(saved, rows):
    path = saved("a.bin", bytes([3, 4, 0x80, 0, 7, 33, 0, 0x7F, 0xFF, 0xFF]))
    assert rows(read(path)) == [(7, 3, 4, 1), (2**23 - 1, 33, 0, 0)]


def test_caltech_overflow_marker_delays_later_events(saved):
    events = [bytes([100, 240 if i == 5 else 9, 0, 0, i]) for i in range(10)]
    recording = read(saved("a.bin", b"".join(events)))
    assert recording.t.tolist() == [0, 1, 2, 3, 4, *(8192 + i for i in range(6, 10))]
    assert not recording.size_known


def test_dvs128_words_sync_pulses_and_wrap(saved, rows):
    words = 0x0000, 2**32 - 2, 0x8000, 2**32 - 1, 5 << 8 | 7 << 1 | 1, 3
    path = saved("a.aedat", b"#!AER-DAT2.0\n" + struct.pack(">6I", *words))
    assert rows(read(path)) == [(2**32 - 2, 127, 127, 1), (2**32 + 3, 120, 122, 0)]


@pytest.mark.parametrize(("x", "y"), [(7, 5), (160, 140)], ids=["plain", "looks like a comment"])
def test_davis_words_among_frames_and_imu(saved, rows, x, y):
    words = y << 22 | x << 12 | 1 << 11, 10, 1 << 31 | 99, 11, 1 << 10, 12, 0, 13
    recording = read(saved("a.aedat", DAVIS + struct.pack(">8I", *words)))
    assert rows(recording) == [(10, 239 - x, 179 - y, 1), (13, 239, 179, 0)]


def test_a_clock_reset_is_told_from_a_shuffle(saved):
    def times(ticks):
        words = np.column_stack([np.ones_like(ticks), ticks]).astype(">u4")
        return read(saved("a.aedat", b"#!AER-DAT2.0\n" + words.tobytes())).t

    ticks = np.arange(300) * 10_000
    assert np.array_equal(times(np.r_[ticks, ticks]), np.r_[ticks, ticks + ticks[-1]])
    assert np.array_equal(times(np.random.default_rng(0).permutation(ticks)), ticks)


def test_aedat_3_honours_type_validity_capacity_and_overflow(saved, rows):
    imu = struct.pack("<HH6I", 3, 1, 36, 4, 0, 1, 1, 1) + b"\xff" * 36
    events = struct.pack("<6I", 9 << 17 | 8 << 2 | 3, 5, 1 << 17, 6, 1, 7)
    polarity = struct.pack("<HH6I", 1, 1, 8, 4, 2, 3, 2, 1) + events
    assert rows(read(saved("a.aedat", VERSION_3 + imu + polarity))) == [(2**32 + 5, 9, 8, 1)]


def test_dat_words_and_wrap(saved, rows):
    events = struct.pack("<4I", 2**32 - 1, 1 << 28 | 400 << 14 | 600, 4, 0)
    recording = read(saved("a.dat", b"% Version 2\n% Height 480\n% Width 640\n\x0c\x08" + events))
    assert rows(recording) == [(2**32 - 1, 600, 400, 1), (2**32 + 4, 0, 0, 0)]
    assert (recording.width, recording.height) == (640, 480)


@pytest.mark.parametrize("format", WRITERS)
def test_every_format_round_trips_whole_and_streamed(tmp_path, make, rows, format):
    original = make(start=0)
    original.t[0] = 0
    path = tmp_path / f"a.{ {'aedat3': 'aedat', 'evt2': 'raw'}.get(format, format) }".upper()
    write(path, original, format)
    for recording in read(path), concatenate(list(stream(path))):
        assert rows(recording) == rows(original)
        assert (recording.width, recording.height) == (60, 40)
        assert [c.dtype for c in (recording.t, recording.x, recording.p)] == ["i8", "u2", "u1"]


@pytest.mark.parametrize("format", ["aedat", "aedat3", "aedat4", "dat", "evt2", "raw", "es"])
def test_times_survive_a_wrap_of_each_clock(tmp_path, make, format):
    original = make(n=3000, start=2**32 - 10**7, duration=4 * 10**7)
    path = tmp_path / f"a.{ {'aedat3': 'aedat', 'evt2': 'raw'}.get(format, format) }"
    write(path, original, format)
    assert np.array_equal(np.diff(read(path).t), np.diff(original.t))


def test_an_evt3_wrap_that_faery_would_miss_is_refused(saved):
    words = struct.pack("<6H", 0x8FF0, 0x0001, 0x2001, 0x8002, 0x0001, 0x2001)
    with pytest.raises(InputError, match="clock wraps"):
        read(saved("a.raw", b"% evt 3.0\n" + words))


def test_aedat_4_is_known_by_its_signature(tmp_path, make, rows):
    write(tmp_path / "a.aedat", make(), "aedat4")
    assert rows(read(tmp_path / "a.aedat")) == rows(make())


def test_a_refused_write_keeps_the_old_file(saved, make):
    path = saved("a.bin", b"old")
    with pytest.raises(InputError, match=r"a\.bin can hold only"):
        write(path, make(width=640))
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_sensor_and_flip_options(tmp_path, make):
    write(tmp_path / "a.npy", make())
    flipped = read(tmp_path / "a.npy", ReadOptions(sensor=(64, 48), flip_y=True))
    assert flipped.size_known
    assert np.array_equal(flipped.y, 47 - make().y)
    with pytest.raises(InputError, match="beyond its sensor of 32 x 32"):
        read(tmp_path / "a.npy", ReadOptions(sensor=(32, 32)))
    with pytest.raises(InputError, match="add --sensor"):
        read(tmp_path / "a.npy", ReadOptions(flip_y=True))


V2E = b"#!AER-DAT2.0\r\n# This is a raw AE data file created by AEDat2Output in v2e\r\n"


@pytest.mark.parametrize(
    ("size", "shifts"),
    [((346, 260), (12, 22, 11)), ((240, 180), (12, 22, 11)), ((640, 480), (1, 11, 0))],
)
def test_v2e_names_no_camera(saved, make, rows, size, shifts):
    r = make(width=size[0], height=size[1])
    parts = size[0] - 1 - r.x.astype(int), size[1] - 1 - r.y.astype(int), r.p.astype(int)
    address = sum(part << shift for part, shift in zip(parts, shifts, strict=True))
    body = np.column_stack([address, r.t]).astype(">u4").tobytes()
    recording = read(path := saved("a.aedat", V2E + body), ReadOptions(sensor=size))
    assert rows(recording) == rows(r)
    assert rows(read(path, ReadOptions(like=(recording.how_read,)))) == rows(r)
    if size == (640, 480):
        for header in V2E + b"# AEChip: DAVIS346\r\n", DAVIS:
            with pytest.raises(InputError, match="its addresses are another's"):
                read(saved("b.aedat", header + body))
    else:
        with pytest.raises(InputError, match="--sensor"):
            read(path)


@pytest.mark.parametrize(("special", "times"), [(3, [5, 90, 95, 180]), (5, [5, 5, 90, 90])])
def test_aedat_3_carries_on_after_a_reset_but_not_a_trigger(saved, special, times):
    scene = struct.pack("<HH6I4I", 1, 1, 8, 4, 0, 2, 2, 2, 1, 5, 1, 90)
    between = struct.pack("<HH6I2I", 0, 1, 8, 4, 0, 1, 1, 1, special, 2**31 - 1)
    assert read(saved("a.aedat", VERSION_3 + scene + between + scene)).t.tolist() == times


@pytest.mark.parametrize(
    "attributes",
    [
        {"geometry": "1280x720"},
        {"geometry": np.bytes_("1280x720")},
        {"width": "1280", "height": "720"},
        {"sensor_size": (1280, 720, 2)},
    ],
)
def test_hdf5_states_its_sensor_in_attributes(tmp_path, make, attributes):
    r = make()
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.attrs.update(attributes)
        file["CD/events"] = np.rec.fromarrays([r.x, r.y, r.p, r.t], names="x,y,p,t")
    assert read(tmp_path / "a.hdf5").how_read.sensor == (1280, 720)
