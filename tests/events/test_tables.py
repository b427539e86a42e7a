"""Text tables and arrays: the same events however they were saved, or a message."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from spinnhmax import load_dataset
from spinnhmax.errors import InputError
from spinnhmax.events import ReadOptions, as_recordings, from_tonic, read
from spinnhmax.events.formats import containers, text

EVENTS = [(654, 7, 15, 1), (19_878, 19, 18, 0), (23_001, 2, 30, 1)]
BODY = "654,7,15,1\n19878,19,18,0\n23001,2,30,1\n"
TABLE = "t,x,y,p\n" + BODY


@pytest.fixture
def read_text(tmp_path):
    def read_text(content, **options):
        (tmp_path / "a.csv").write_bytes(content if type(content) is bytes else content.encode())
        return read(tmp_path / "a.csv", ReadOptions(**options))

    return read_text


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        BODY,
        TABLE.rstrip(),
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        *(TABLE.replace(",", separator) for separator in (";", "\t", "|", "   ", " , ")),
        TABLE.replace("\n", ",,\n"),
        TABLE.replace("\n", "\n,,,\n\n"),
        "sep=,\nRun 3\n\n" + TABLE,
        "# t, x, y, p\n" + BODY.replace(",", " ").replace("\n", " # seen\n% and\n"),
        TABLE.replace("19878", "t,x,y,p\n19878"),
        TABLE.replace(",0\n", ",-1\n"),
        TABLE.replace(",0\n", ",False\n").replace(",1\n", ",TRUE\n"),
        '"t","x","y","p"\n"654","7","15","1"\n"19878","19","18","0"\n"23001","2","30","1"\n',
        ",Y,Polarity,X,TimeStamp,note\n0,15,1,7,654,a\n1,18,0,19,19878,\n2,30,1,2,23001,c\n",
        "Time (ms);x;y;pol\n0,654;7;15;1\n19,878;19;18;0\n23,001;2;30;1\n",
        "Time;x;y;pol\nms;px;px;-\n0,654;7;15;1\n19,878;19;18;0\n23,001;2;30;1\n",
        "x,y,t,p\n,,ns,\n7,15,654000,1\nx,y,t,p\n,,ns,\n19,18,19878000,0\n2,30,23001000,1\n",
        "# t x y p\n# [ms] [px] [px] [0/1]\n0.654 7 15 1\n19.878 19 18 0\n23.001 2 30 1\n",
        "t_us,x,y,p\n(\xb5s),,,\n" + BODY,
        "# Time unit: ms\n0.654 7 15 1\n19.878 19 18 0\n23.001 2 30 1\n",
        "# exposure time in ms\n" + TABLE,
        "time [\xb5s] x y on\n" + BODY.replace(",", " "),
        "0.000654 7 15 1\n0.019878 19 18 0\n2.3001e-2 2 30 1\n",
        "7 15 654 1\n19 18 19878 0\n2 30 23001 1\n",
        "23001,2,30,1\n654,7,15,1\n19878,19,18,0\n",
        "# Zo\xeb\n".encode("latin-1") + TABLE.encode(),
        *("# 手を振る\n".encode(page) + TABLE.encode() for page in ("cp932", "gbk")),
    ],
)
def test_saved_forms_read_alike(read_text, rows, content):
    assert rows(read_text(content)) == EVENTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE + "23500,4", "line 5"),
        (TABLE + "23500,4,5,1,23600,4,5,1\n", "line 5"),
        (TABLE.replace("654", "#DIV/0!"), "line 2"),
        (TABLE.replace("19878", "#N/A"), "line 3"),
        (TABLE.replace("19878", '"19,878"'), "line 3"),
        (TABLE.replace("19878", "nan"), "not a number"),
        ("t;x;y\n654;7;15\n19.878;19;18\n", "thousands"),
        ("t_us;x;y\n0;1;1\n470;7;15\n1.215;19;18\n", "thousands"),
        ("t_us;x;y\n19,878;19;18\n", "thousands"),
        ("t,x,y\n1.58916E+15,7,15\n", "spreadsheet rounded"),
        ("t,x,y\n0.5,7,15\n1.25,19,18\n", "--time-unit"),
        ("1 2 3 0\n2 3 4 1\n", "--columns"),
        ("a,b,c,d\n" + BODY, "--columns"),
        (TABLE.replace(",7,", ",7.5,"), "whole numbers"),
        (TABLE.replace(",7,", ",-7,"), "whole numbers"),
        (TABLE.replace(",0\n", ",3\n"), "polarity 3"),
        ("t_us,x,y,p\nms,px,px,\n" + BODY, "ms below the heading 't_us'"),
        ("t,x,y,p\nframes,px,px,-\n" + BODY, "line 2"),
        ("t,x,y,p\n", "no events"),
        ("Dear reader,\nhello.\n", "no table"),
    ],
)
def test_doubtful_tables_are_refused(read_text, content, message):
    with pytest.raises(InputError, match=rf"a\.csv .*{message}"):
        read_text(content)


def test_options_settle_columns_and_unit(read_text, rows):
    recording = read_text("9 1 2 3\n9 2 3 4\n", columns="_,y,x,t", time_unit="ms")
    assert rows(recording) == [(3000, 2, 1), (4000, 3, 2)]
    assert recording.p is None
    with pytest.raises(InputError, match="4 columns"):
        read_text(TABLE, columns="t,x,y")
    with pytest.raises(InputError, match="--columns is"):
        read_text(TABLE, columns="t,x,y,q")


def test_lines_are_counted_across_blocks(read_text, rows, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 20)
    assert rows(read_text(TABLE + "\n" * 50 + BODY)) == sorted(EVENTS * 2)
    with pytest.raises(InputError, match="line 35"):
        read_text(TABLE + BODY * 10 + "oops\n")


def test_units_are_told_from_how_often_pixels_fire(make):
    original = make(n=4000, width=10, height=10)

    def times(t):
        return as_recordings(np.column_stack([t, original.x, original.y, original.p]))[0].t

    for t in original.t, original.t / 1e3, original.t / 1e6:
        assert np.array_equal(times(t), original.t)
    assert np.array_equal(times(original.t * 1000 + 17 * 10**17), original.t + 17 * 10**14)
    for t in original.t // 1000, original.t * 1000:
        with pytest.raises(InputError, match="--time-unit"):
            times(t)


@pytest.mark.parametrize(
    ("events", "side", "ms"), [(300, 128, 5000), (3000, 34, 5000), (900, 64, 60_000)]
)
def test_a_sparse_table_of_whole_milliseconds_does_not_pass_for_microseconds(events, side, ms):
    rng = np.random.default_rng(0)
    t, pixels = np.sort(rng.integers(ms, size=events)), rng.integers(side, size=(events, 2))
    table = np.column_stack([t, pixels, t % 2])
    with pytest.raises(InputError, match="--time-unit"):
        as_recordings(table)


@pytest.mark.parametrize("kept", [0.05, 0.2])
def test_a_long_sparse_scene_in_milliseconds_does_not_pass_for_microseconds(data, kept):
    walk, rng = read(data / "formats" / "dvs128_walking.aedat"), np.random.default_rng(0)
    table = np.column_stack([(walk.t - walk.t[0]) // 1000, walk.x, walk.y, walk.p])
    repeats = np.concatenate([table + np.array([10_000 * at, 0, 0, 0]) for at in range(12)])
    with pytest.raises(InputError, match="--time-unit"):
        as_recordings(repeats[rng.random(len(repeats)) < kept])


@pytest.mark.parametrize("start_ms", [0, 500_000])
def test_half_a_minute_of_bursts_does_not_pass_for_microseconds(start_ms):
    rng = np.random.default_rng(0)
    bursts = rng.integers([29_000, 12, 12], size=(3000, 3))
    echoes = bursts[:600] + np.array([6, 0, 0])
    t, x, y = np.unique(np.concatenate([bursts, echoes]), axis=0).T
    with pytest.raises(InputError, match="--time-unit"):
        as_recordings(np.column_stack([t + start_ms, x, y, t % 2]))


def test_a_brief_burst_on_few_pixels_is_still_microseconds():
    rng = np.random.default_rng(0)
    t, pixels = np.sort(rng.integers(15_000, size=1500)), rng.integers(8, size=(1500, 2))
    assert as_recordings(np.column_stack([t, pixels, t % 2]))[0].duration_us == np.ptp(t)


def test_brief_real_recordings_from_0_are_still_microseconds(data):
    for one in load_dataset(data / "poker", limit=40)[0]:
        table = np.column_stack([one.t - one.t[0], one.x, one.y, one.p])
        assert as_recordings(table)[0].duration_us == one.duration_us


@pytest.mark.parametrize("dtype", ["u4", "i4"])
def test_a_wrapped_column_is_unwrapped(monkeypatch, dtype):
    monkeypatch.setattr(containers, "CHUNK_EVENTS", 3)
    t = np.iinfo(dtype).max - 45 + np.arange(12) * 10
    events = np.rec.fromarrays([t.astype(dtype), t % 7, t % 5], names="t,x,y")
    assert np.array_equal(as_recordings(events)[0].t, t)


def _hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("npy", lambda path, m: np.save(path, np.ascontiguousarray(m.T))),
        ("npy", lambda path, m: np.save(path, m.T.astype(">f8"))),
        ("npy", lambda path, m: np.save(path, m)),
        ("npy", lambda path, m: np.save(path, np.asfortranarray(m))),
        ("npz", lambda path, m: np.savez_compressed(path, events=m, label=3)),
        ("npz", lambda path, m: np.savez(path, ts=m[0], xs=m[1], ys=m[2], ps=2 * m[3] - 1)),
        ("h5", lambda path, m: _hdf5(path, events=m.T, image=np.zeros((30, 30)))),
        ("h5", lambda path, m: _hdf5(path, **{f"a/b/{'txyp'[i]}": m[i] for i in range(4)})),
        ("mat", lambda path, m: savemat(path, dict(zip(["ts", *"xyp"], m * 1.0, strict=True)))),
        (
            "mat",
            lambda path, m: savemat(
                path, {"TD": {"ts": m[0], "x": m[1] + 1, "y": m[2] + 1, "p": m[3] + 1}}
            ),
        ),
    ],
)
def test_array_layouts(tmp_path, make, rows, monkeypatch, suffix, save):
    monkeypatch.setattr(containers, "CHUNK_EVENTS", 250)
    save(tmp_path / f"a.{suffix}", np.array(rows(make())).T.copy())
    assert rows(read(tmp_path / f"a.{suffix}")) == rows(make())


def test_matlab_7_3_is_hdf5_behind_a_header(tmp_path, make, rows):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, column in zip(["ts", *"xyp"], np.array(rows(make()), float).T, strict=True):
            file[f"TD/{name}"] = column[None]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert rows(read(path)) == rows(make())


def test_one_of_several_tables_must_be_chosen(tmp_path, rows):
    _hdf5(tmp_path / "a.h5", left=np.array(EVENTS), right=np.array(EVENTS[:2]))
    with pytest.raises(InputError, match="'left', 'right'; choose one with --group"):
        read(tmp_path / "a.h5")
    assert rows(read(tmp_path / "a.h5", ReadOptions(group="/right"))) == EVENTS[:2]


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array(EVENTS, object))
    with pytest.raises(InputError, match="pickled"):
        read(tmp_path / "a.npy")


class TonicLike:
    sensor_size = 34, 32, 2

    def __len__(self):
        return 2

    def __getitem__(self, index):
        dtype = [("x", int), ("y", int), ("t", int), ("p", bool)]
        return np.array([(x, y, t, p) for t, x, y, p in EVENTS], dtype), index


def test_tonic_data_sets(rows):
    X, y = from_tonic(TonicLike())
    assert y.tolist() == ["0", "1"]
    assert (X.shape, X[1].width, X[1].height, X[1].size_known) == ((2,), 34, 32, True)
    assert [rows(x) for x in as_recordings(TonicLike())] == [EVENTS] * 2


@pytest.mark.parametrize("X", [3, [None], [np.zeros((5, 2, 34, 34))], np.zeros((5, 100))])
def test_other_inputs_are_refused(X):
    with pytest.raises(InputError, match="X"):
        as_recordings(X)
