"""Every file, row and column of a data set is used, refused or accounted for."""

import gzip
import os
import tracemalloc
from dataclasses import replace

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from trained import command

from spinnhmax.errors import InputError
from spinnhmax.events import (
    GESTURES,
    ReadOptions,
    as_recordings,
    from_tonic,
    load_dataset,
    read,
    stream,
    write,
    write_gesture_trials,
)
from spinnhmax.events.formats import compressed, records
from spinnhmax.events.writing import WRITERS


@pytest.fixture
def tree(tmp_path, make):
    """Writes a recording at each path below a folder."""

    def tree(*names):
        for name in names:
            (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            write(tmp_path / "data" / name, make(n=50))
        return tmp_path / "data"

    return tree


def packed(path):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    path.unlink()
    return path.with_name(f"{path.name}.gz")


@pytest.mark.parametrize("format", sorted(WRITERS.keys() - {"aedat3", "evt2", "hdf5", "tsv"}))
def test_gzip_reads_like_the_plain_file(tmp_path, make, rows, format):
    write(path := tmp_path / f"a.{format}", make())
    plain, path = read(path), packed(path)
    assert (rows(read(path)), read(path).how_read) == (rows(plain), plain.how_read)
    for content in path.read_bytes()[:-20], b"not gzip":
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"\.gz is truncated, damaged or not gzip"):
            read(path)


def test_gzip_is_read_in_bounded_memory_and_disk(tmp_path, make, monkeypatch):
    write(path := tmp_path / "a.dat", make(n=1))
    content = path.read_bytes()
    path.write_bytes(content + content[-8:] * 3_000_000)
    path = packed(path)
    monkeypatch.setattr(records, "CHUNK_EVENTS", 10_000)
    monkeypatch.setattr("spinnhmax.events.reading.HELD_EVENTS", 10_000)
    tracemalloc.start()
    events = sum(chunk.n_events for chunk in stream(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert events == 3_000_001 and peak < 10e6
    monkeypatch.setattr(compressed, "SPARE_BYTES", 0)
    with pytest.raises(InputError, match="inflates to over"):
        read(path)


def test_each_file_is_a_sample_or_is_named(tree, capsys):
    data = tree("cat/1.csv", "cat/2.csv", "dog/day/1.npz", "dog/2.csv", "loose.csv")
    packed(data / "cat" / "2.csv")
    (data / "dog" / "2.csv.gz").write_bytes(gzip.compress((data / "dog" / "2.csv").read_bytes()))
    (data / "dog" / "3.bag").write_bytes(b"#ROSBAG")
    (data / "cat" / "notes.txt").write_text("A sunny day.\n")
    np.savez(data / "dog" / "model.npz", spinnhmax=[0])
    (data / "dog" / "day" / "up").symlink_to(data / "dog")
    result, err = command(capsys, "info", str(data), "--json")
    unused = "cat/notes.txt", "dog/2.csv.gz", "dog/3.bag", "dog/model.npz", "loose.csv"
    assert (result["classes"], result["events"]) == ({"cat": 2, "dog": 2}, 200)
    assert result["passed_over"] == [str(data / name) for name in unused]
    assert all(name in err for name in unused)


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("train/cat/1.dat", "val/cat/1.dat", "a training and a validation set"),
        ("Training/1.dat", "test_set/1.dat", "a training and a test set"),
        ("cat/train/1.dat", "dog/x/Test/1.dat", "a training and a test set"),
        ("cat/1.dat", "test/cat/1.dat", "holds a test set"),
        ("cat/1.dat", "cat/test/2.dat", "holds a test set"),
        ("cat/1.dat", "holdout/2.dat", "holds a test set"),
        ("cat/a/1.dat", "cat/a/val/2.dat", "holds a validation set"),
        ("cat/train_1.dat", "cat/cat-test-1.dat", "a training and a test set"),
        ("mnist-Train/0/1.dat", "test_events/0/1.dat", "a training and a test set"),
        ("train.dat", "test.dat", "holds the sets train and test"),
        ("cat/1.dat", "Cat/1.dat", "spell them alike"),
        ("cat/1.dat", "cat /1.dat", "spell them alike"),
        ("caf\xe9/1.dat", "cafe\u0301/1.dat", "spell them alike"),
    ],
)
def test_splits_and_slips_are_not_classes(tree, first, second, message):
    with pytest.raises(InputError, match=message):
        load_dataset(tree(first, second), ReadOptions(window_ms=100))


@pytest.mark.parametrize("classes", [["A", "a", "train"], ["invalid", "valid"]])
def test_a_train_or_a_letter_may_be_a_class(tree, classes):
    assert load_dataset(tree(*(f"{name}/test1.dat" for name in classes)))[1].tolist() == classes


def test_a_converted_copy_is_no_second_sample(tree, make, caplog):
    data = tree("cat/1.npy", "cat/1.dat", "cat/text/1.csv", "dog/1.dat")
    write(data / "dog/1.npy", make(n=50, seed=1))
    names = [x.name.removeprefix(f"{data}/") for x in load_dataset(data)[0]]
    assert names == ["cat/1.dat", "dog/1.dat", "dog/1.npy"]
    assert "2 files beside a copy" in caplog.text


def test_one_split_inside_the_classes_can_be_given(tree):
    data = tree("cat/train/1.dat", "cat/train/2.dat", "cat/test/3.dat", "dog/train/4.dat")
    assert load_dataset(data / "train")[1].tolist() == ["cat", "cat", "dog"]
    with pytest.raises(InputError, match="'dog' has no recordings"):
        load_dataset(data / "test")


def test_a_trial_in_both_splits_is_refused(tmp_path):
    write_gesture_trials(tmp_path, 1, 1, duration_ms=20)
    (tmp_path / "trials_to_test.txt").write_text("user01_synthetic.aedat\n")
    with pytest.raises(InputError, match="both name user01"):
        load_dataset(tmp_path / "train")


def test_classes_from_file_names(tree, caplog):
    data = tree("m00.dat", "m07.dat", "more/m31.dat")
    assert load_dataset(data, ReadOptions(label_pattern=r"m(\d)[0-6]"))[1].tolist() == ["0", "3"]
    assert "m07.dat" in caplog.text
    for pattern, message in ("m", "brackets"), ("(", "Correct it"), ("(z)", "m00.dat"):
        with pytest.raises(InputError, match=message):
            load_dataset(data, ReadOptions(label_pattern=pattern))


def test_classes_from_a_table_of_files(tree):
    data = tree("1.dat", "more/2.dat")
    options = ReadOptions(labels=data / "index.csv")
    options.labels.write_text("Label;File name\ndog;more\\2.dat\ncat;1\n")
    assert load_dataset(data, options)[1].tolist() == ["cat", "dog"]
    options.labels.write_text("file,class\n3.dat,eel\n")
    with pytest.raises(InputError, match=r"'3\.dat' on line 2"):
        load_dataset(data, options)


@pytest.mark.parametrize(
    ("rows", "classes"),
    [
        ("#1,0,50\ntotal,60,90\n%,100,150\nb,200,250", ["#1", "total", "%", "b"]),
        ("caf\xe9,0,50\ncafe\u0301,60,90", ["caf\xe9"] * 2),
        ("a,0,50\nb,60,90\ntotal,100,150", ["a", "b", "total"]),
        ("a,10,50\nb,60,90\nTotal,70,140", ["a", "b"]),
        ("a,0,50\n#a,60,90\n# b,60,90\n# so, it, goes\nc,100,150", ["a", "c"]),
    ],
)
def test_label_rows_are_not_lost_for_their_class(tree, rows, classes):
    data = tree("day.dat")
    (data / "day_labels.csv").write_text(f"class,start_ms,end_ms\n{rows}\n", "utf-16")
    assert load_dataset(data)[1].tolist() == classes


@pytest.mark.parametrize("frames_a_second", [25, 60, 240])
def test_video_frames_are_not_taken_for_milliseconds(tmp_path, make, frames_a_second):
    write(tmp_path / "day.dat", make(duration=10_000_000))
    (tmp_path / "day_labels.csv").write_text(f"class,start,end\na,0,{10 * frames_a_second}\n")
    with pytest.raises(InputError, match="Name the unit"):
        load_dataset(tmp_path)


def table(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%s", ",", header=header, comments="")
    return path


@pytest.mark.parametrize("values", [(0, 1), (-1, 1), ("dark", "bright")])
@pytest.mark.parametrize("comment", ["", "# makes it read line by line\n"])
def test_a_column_that_may_be_polarity_is_not_ignored(tmp_path, make, rows, values, comment):
    r = make()
    path = table(tmp_path / "a.csv", "t,x,y,direction", r.t, r.x, r.y, np.array(values)[r.p])
    path.write_text(path.read_text() + comment)
    with pytest.raises(InputError, match=r"'direction' has two values.*--columns t,x,y,p"):
        read(path)
    assert rows(read(path, ReadOptions(columns="t,x,y,_"))) == rows(replace(r, p=None))


def test_so_too_a_vector_beside_the_others(tmp_path, make, rows):
    r = make()
    np.savez(tmp_path / "a.npz", t=r.t, x=r.x, y=r.y, change=r.p)
    with pytest.raises(InputError, match="'change' has two values"):
        read(tmp_path / "a.npz")
    assert rows(read(tmp_path / "a.npz", ReadOptions(columns="t,x,y,p"))) == rows(r)


def test_trials_in_one_table_are_not_overlaid(tmp_path, make):
    r = make()
    columns = [np.tile(column, 2) for column in (r.t, r.x, r.y, r.p)]
    path = table(tmp_path / "a.csv", "t,x,y,p,trial", *columns, np.repeat([1, 2], r.n_events))
    with pytest.raises(InputError, match="wherever 'trial' changes"):
        read(path)


@pytest.mark.parametrize("micro", [b"\xb5", b"\xc2\xb5", b"?", b"\xef\xbf\xbd"])
def test_a_mangled_micro_is_no_second(tmp_path, micro):
    (tmp_path / "a.csv").write_bytes(b"Time (" + micro + b"s),x,y\n0,1,2\n900,2,3\n")
    assert read(tmp_path / "a.csv").duration_us == 900


@pytest.mark.parametrize(
    ("n", "duration_us", "to_ticks"),
    [
        (60, 17_000, lambda t: t * 1000),
        (60, 17_000, lambda t: t * 1000 + t % 7),
        (3000, 50_000, lambda t: t * 1000),
        (100, 300_000, lambda t: t // 1000),
        (40_000, 9_000_000, lambda t: t // 1000),
    ],
)
def test_whole_times_in_other_units_are_not_taken_for_microseconds(make, n, duration_us, to_ticks):
    r = make(n=n, duration=duration_us)
    with pytest.raises(InputError, match="--time-unit"):
        as_recordings(np.column_stack([to_ticks(r.t), r.x, r.y, r.p]))
    floored = r.t // 1000 * 1000
    assert np.array_equal(as_recordings(np.column_stack([floored, r.x, r.y]))[0].t, floored)


@pytest.mark.parametrize("n", [5, 5000])
def test_milliseconds_since_1970_are_not_taken_for_microseconds(make, n):
    r = make(n=n, duration=20_000_000)
    t = r.t // 1000 + 1_700_000_000_000
    for events in np.column_stack([t, r.x, r.y]), np.rec.fromarrays([t, r.x, r.y], names="t,x,y"):
        with pytest.raises(InputError, match="--time-unit"):
            as_recordings(events)
        assert np.array_equal(as_recordings(events, ReadOptions(time_unit="ms"))[0].t, t * 1000)


def test_tables_of_one_kind_share_their_unit(tmp_path, make):
    r = make()
    table(tmp_path / "a.csv", "t,x,y", r.t, r.x, r.y)
    table(tmp_path / "b.csv", "t,x,y", r.t / 1e6, r.x, r.y)
    with pytest.raises(InputError, match=r"a\.csv seems to count time in us, and .*b\.csv in s"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (["cl", "he"], ["he", "cl"]),
        (["0 - zero", "1 - one"], ["1", "0"]),
        (["Hand clapping", *"abcdefghij"], [GESTURES[1], GESTURES[0]]),
    ],
)
def test_class_names_from_tonic(make, classes, names):
    dataset = type("Dataset", (list,), {"classes": classes})([(make(), 1), (make(), 0)])
    assert from_tonic(dataset)[1].tolist() == names


@pytest.mark.parametrize("clock", ["restarts", 2**16, 2**24])
def test_a_clock_that_starts_again_does_not_overlay_scenes(make, clock):
    r = make(start=2**24 - 100_000)
    t = np.tile(r.t[::2], 2) if clock == "restarts" else r.t % clock
    events = np.rec.fromarrays([t, r.x, r.y], names="t,x,y")
    with pytest.raises(InputError, match=r"goes back in time.*--columns t,x,y"):
        as_recordings(events)
    assert np.array_equal(as_recordings(events, ReadOptions(columns="t,x,y"))[0].t, np.sort(t))


def test_other_orders_are_sorted(make):
    r = make(width=6)
    events = np.rec.fromarrays([r.t, r.x, r.y, r.p], names="t,x,y,p")
    orders = [np.argsort(key, kind="stable") for key in (r.p, r.x, r.y)]
    for order in *orders, np.roll(np.arange(600), 300), np.r_[3:600, 0:3], np.r_[1, 0, 2:600]:
        assert np.array_equal(as_recordings(events[order])[0].t, r.t)


@pytest.mark.parametrize("to_ticks", [lambda t: t // 1000, lambda t: t * 1000])
def test_a_structured_array_is_not_in_microseconds_against_the_evidence(make, to_ticks):
    r = make(n=3000, width=12, height=12)
    with pytest.raises(InputError, match="--time-unit"):
        as_recordings(np.rec.fromarrays([to_ticks(r.t), r.x, r.y], names="t,x,y"))


@pytest.mark.parametrize("place", ["column", "file", "dataset", "npz", "mat"])
def test_a_unit_beside_the_arrays_is_used(tmp_path, make, place):
    r = make(duration=5_000_000)
    arrays = {"t": r.t // 1000, "x": r.x, "y": r.y}
    path = tmp_path / f"a.{place if place in ('npz', 'mat') else 'h5'}"
    if place == "npz":
        np.savez(path, **arrays, time_unit="ms", width=70, height=50)
    elif place == "mat":
        savemat(path, arrays | {"time_unit": "ms", "width": 70, "height": 50})
    else:
        with h5py.File(path, "w") as file:
            file.create_group("events").update(arrays)
            file.attrs.update(width=70, height=50)
            owner = {"column": file["events/t"].attrs, "file": file.attrs, "dataset": file}[place]
            owner["units"] = "milliseconds"
            file.create_dataset("timestamps", data=[0.5]).attrs["units"] = "s"  # of frames
    again = read(path)
    assert np.array_equal(again.t, r.t // 1000 * 1000) and again.width == 70


@pytest.mark.parametrize(
    "lines", ["# width 70\n# height 50", "% geometry 70x50", "# Height=50, Width=70"]
)
def test_a_size_in_a_comment_is_used(tmp_path, lines):
    (tmp_path / "a.csv").write_text(f"{lines}\nt_us,x,y\n0,1,2\n")
    assert read(tmp_path / "a.csv").how_read.sensor == (70, 50)


def test_two_cameras_in_one_table_are_not_overlaid(tmp_path, make):
    r = make()
    table(tmp_path / "a.csv", "t,x,y,p,camera_id", r.t, r.x, r.y, r.p, r.t % 2)
    with pytest.raises(InputError, match="several cameras"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("data", "text", "message"),
    [
        ("", "file,class,split\na.dat,cat,train\nb.dat,dog,test", "sets train and test"),
        ("a.dat", "class,start,end,set\ncat,0,100,train\ndog,100,300,val", "sets train and val"),
        ("a.dat", "file,class,start,end\na,cat,0,100\nb,dog,100,300", "several recordings"),
    ],
)
def test_label_rows_that_belong_elsewhere_are_refused(tree, tmp_path, data, text, message):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load_dataset(tree("a.dat", "b.dat") / data, ReadOptions(labels=tmp_path / "rows.csv"))


def test_a_folder_of_labelled_recordings_is_no_class(tree):
    data = tree("monday/a.dat", "friday/a.dat")
    (data / "monday/a_labels.csv").write_text("class,start_ms,end_ms\ncat,0,100\n")
    with pytest.raises(InputError, match="so would the folder 'monday'"):
        load_dataset(data)


@pytest.mark.parametrize("name", ["2.csv", "2.npz"])
def test_a_pipe_in_a_data_set_is_not_waited_for(tree, name):
    data = tree("cat/1.dat")
    os.mkfifo(data / "cat" / name)
    with pytest.raises(InputError, match="is not a file"):
        load_dataset(data)
