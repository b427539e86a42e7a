from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinnhmax.errors import InputError
from spinnhmax.events import (
    GESTURES,
    ReadOptions,
    gesture_dataset,
    load_dataset,
    source_of,
    write,
    write_gesture_trials,
)
from spinnhmax.events.datasets.loading import spread_sample
from spinnhmax.events.datasets.names import group_in


@pytest.fixture
def folders(tmp_path, make):
    for label in "cat", "dog":
        (tmp_path / "pets" / label).mkdir(parents=True)
        for index in range(3):
            write(tmp_path / "pets" / label / f"{index}.dat", make(seed=index))
    return tmp_path / "pets"


def test_class_folders_with_strays(folders, make, caplog):
    for stray in ".DS_Store", "._0.dat", "Thumbs.db", "notes.txt", "../README.txt":
        (folders / "cat" / stray).write_text("Filmed on day 2.\n")
    (folders / "dog" / "scores.csv").write_text("id,age,mass\n1,2,3\n")
    (folders / ".ipynb_checkpoints").mkdir()
    (folders / "dog" / "more").mkdir()
    write(folders / "dog" / "more" / "3.csv", make())
    X, y = load_dataset(folders)
    assert (X.shape, X.dtype, y.tolist()) == ((7,), object, ["cat"] * 3 + ["dog"] * 4)
    assert "notes.txt" in caplog.text and "scores.csv" in caplog.text


def test_names_are_found_under_the_data_folder(folders, monkeypatch):
    monkeypatch.setenv("SPINNHMAX_DATA", str(folders.parent))
    assert len(load_dataset("pets")[1]) == 6
    with pytest.raises(InputError, match="no such file or folder"):
        load_dataset("pests")


def test_an_empty_class_is_an_error(folders):
    (folders / "eel").mkdir()
    with pytest.raises(InputError, match="'eel' has no recordings"):
        load_dataset(folders)


def test_a_broken_file_is_an_error_unless_the_limit_leaves_it_unread(folders):
    (folders / "dog" / "2.dat").write_bytes(b"")
    assert load_dataset(folders, limit=2)[1].tolist() == ["cat", "dog"]
    with pytest.raises(InputError, match=r"2\.dat is empty"):
        load_dataset(folders)


def test_splits_are_not_taken_for_classes(folders):
    (folders / "cat").rename(folders / "Train")
    (folders / "dog").rename(folders / "Test")
    with pytest.raises(InputError, match="a training and a test set"):
        load_dataset(folders)


@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=40), st.integers(1, 45))
def test_a_limit_is_shared_equally(labels, limit):
    chosen = spread_sample(np.array(labels), limit)
    taken, available = Counter(labels[i] for i in chosen), Counter(labels)
    assert len(set(chosen)) == len(chosen) == min(limit, len(labels))
    assert all(taken[k] >= min(n, max(taken.values()) - 1) for k, n in available.items())


def test_one_long_recording_a_class(tmp_path, make):
    for label in "cat", "dog":
        write(tmp_path / f"{label}.aedat", make(duration=350_000))
    X, y = load_dataset(tmp_path, ReadOptions(window_ms=100))
    assert y.tolist() == ["cat"] * 3 + ["dog"] * 3
    assert [Path(source_of(x)).stem for x in X] == y.tolist()
    assert {x.duration_us for x in X} == {100_000}
    assert load_dataset(tmp_path, ReadOptions(window_ms=100), 4)[1].tolist().count("cat") == 2
    assert load_dataset(tmp_path / "cat.aedat")[1].tolist() == [""]
    with pytest.raises(InputError, match="--window-ms"):
        load_dataset(tmp_path, require_labels=True)


@pytest.fixture
def labelled(tmp_path, make):
    recording = make(start=50_000_000, duration=10_000_000)
    recording.t[0] = 50_000_000
    write(tmp_path / "long.npz", recording)

    def labelled(table):
        (tmp_path / "rows.csv").write_text(table, encoding="utf-8")
        return load_dataset(tmp_path / "long.npz", ReadOptions(labels=tmp_path / "rows.csv"))

    return labelled


@pytest.mark.parametrize(
    "table",
    [
        "class,startTime_usec,endTime_usec\n7,55000000,57500000\nwave ,51000000,52000000\n",
        "\ufeffTrial 1\n\nEnd (s);Label;Start (s)\n57,5;7,0;55\n;;\n52;wave;51\nTotal;;\n",
        "# notes\nlabel start end\n7 55000 57500\nwave 51000 52000",
        "class,start,end\n,[s],[s]\n7,55,57.5\nwave,51,52\n",
        "gesture\tonset\toffset\n7\t5\t7.5\nwave\t1\t2\n",
    ],
)
def test_label_files(labelled, table):
    X, y = labelled(table)
    assert y.tolist() == ["7", "wave"]
    assert [x.span_us for x in X] == [(55_000_000, 57_500_000), (51_000_000, 52_000_000)]
    assert all(x.n_events and x.start_us <= x.t[0] <= x.t[-1] < x.end_us for x in X)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a,1,2\n", "no header"),
        ("class,start,end\na,2,1\n", "line 2"),
        ("start,end,class\n#REF!,2,a\n", "line 2"),
        ("class,start_s,end_s\na,100,200\n", "does not fit"),
        ("class;start_ms;end_ms\na;1.200;5.000\n", "thousands"),
        ("class,start_s,end_ms\na,1,2000\n", "same unit"),
        ("class,start,end\nwave,1,2\nWave,3,4\n", "spell them alike"),
    ],
)
def test_doubtful_label_files_are_refused(labelled, table, message):
    with pytest.raises(InputError, match=rf"rows\.csv .*{message}"):
        labelled(table)


def test_ibm_layout(tmp_path):
    write_gesture_trials(tmp_path, 2, 1, duration_ms=100)
    expected, _ = gesture_dataset(3, duration_ms=100)
    (train, labels), (test, _) = (load_dataset(tmp_path / split) for split in ("train", "test"))
    assert labels.tolist() == list(GESTURES) * 2
    for sample, clip in zip([*train, *test], expected, strict=True):
        assert np.array_equal(sample.t - sample.start_us, clip.t)
        assert np.array_equal(sample.x, clip.x) and np.array_equal(sample.p, clip.p)
    with pytest.raises(InputError, match="a training and a test set"):
        load_dataset(tmp_path)
    with pytest.raises(InputError, match="not empty"):
        write_gesture_trials(tmp_path, 1, 1)
    (tmp_path / "user02_synthetic.aedat").unlink()
    with pytest.raises(InputError, match=r"user02_synthetic\.aedat, which is missing"):
        load_dataset(tmp_path / "train")


def test_tonic_pre_cut_layout(tmp_path, make, rows):
    trial, clip = tmp_path / "ibmGestureTest" / "user24_led", make()
    trial.mkdir(parents=True)
    for index in 2, 10:
        np.save(trial / f"{index}.npy", np.column_stack([clip.x, clip.y, clip.p, clip.t / 1000]))
    X, y = load_dataset(tmp_path / "test")
    assert y.tolist() == ["left_hand_wave", "other_gestures"]
    assert (rows(X[0]), X[0].width) == (rows(clip), 128)


def test_real_data_sets(data):
    assert Counter(load_dataset("nmnist/test", limit=30)[1]) == dict.fromkeys("0123456789", 3)
    assert len(load_dataset("poker")[0]) == 131
    X, y = load_dataset("ibm-clips", ReadOptions(window_ms=1000), limit=5)
    assert len(set(y)) == 5 and all(x.p is None and x.duration_us == 10**6 for x in X)
    X, y = load_dataset(data / "ibm-layout" / "aedat2_led.aedat")
    assert y.tolist() == [GESTURES[label - 1] for label in (2, 3, 8, 7)]
    assert X[0].t.tolist() == [48]


def _tree(root, make, outer, inner):
    for seed, (first, second, index) in enumerate(product(outer, inner, range(2))):
        (root / first / second).mkdir(parents=True, exist_ok=True)
        write(root / first / second / f"{index}.npy", make(n=200, seed=seed))
    return root


@pytest.mark.parametrize(
    "people", [("user01", "user02"), ("take1", "take2"), ("sitting_a", "sitting_b")]
)
def test_people_are_not_taken_for_classes_at_either_level(tmp_path, make, people):
    above = _tree(tmp_path / "above", make, people, ("clap", "wave"))
    below = _tree(tmp_path / "below", make, ("clap", "wave"), people)
    for folder in above, below:
        X, y = load_dataset(folder)
        assert y.tolist() == ["clap"] * 4 + ["wave"] * 4
        assert all(label in Path(x.name).parts for x, label in zip(X, y, strict=True))


def test_a_letter_and_a_number_may_be_a_class_or_a_person(tmp_path, make):
    short = "p1", "p2"
    for top, inner in (short, ("user01", "user02")), (("user01", "user02"), short):
        assert set(load_dataset(_tree(tmp_path / top[0], make, top, inner))[1]) == set(short)
    for top, inner in (short, ("dim", "lit")), (("dim", "lit"), short):
        with pytest.raises(InputError, match="--class-level"):
            load_dataset(_tree(tmp_path / "unclear" / top[0], make, top, inner))
    assert group_in(["p1", "user07_led.npy"]) == "user07"


def test_levels_that_could_both_be_classes_need_the_option(tmp_path, make, caplog):
    folder = _tree(tmp_path, make, ("ann", "bo"), ("clap", "wave"))
    write(folder / "ann" / "loose.npy", make())
    with pytest.raises(InputError, match="--class-level 2 if clap"):
        load_dataset(folder)
    assert set(load_dataset(folder, ReadOptions(class_level=1))[1]) == {"ann", "bo"}
    assert set(load_dataset(folder, ReadOptions(class_level=2))[1]) == {"clap", "wave"}
    assert "loose.npy" in caplog.text
    with pytest.raises(InputError, match="that deep"):
        load_dataset(folder, ReadOptions(class_level=3))


@pytest.mark.parametrize("window_ms", [None, 7])
def test_two_spans_share_out_every_event(folders, window_ms):
    def times(span):
        X, _ = load_dataset(folders, ReadOptions(window_ms=window_ms, span=span))
        return np.concatenate([x.t for x in X if x.name.startswith(str(folders / "cat" / "0"))])

    early, late = times("0-60%"), times("60-100%")
    assert np.array_equal(np.concatenate([early, late]), times("0-100%"))
    assert len(early) / (len(early) + len(late)) == pytest.approx(0.6, abs=0.08)


@pytest.mark.parametrize("span", ["60", "60-40%", "0-120%", "0-0.6"])
def test_a_span_must_be_in_percent(span):
    with pytest.raises(InputError, match="--span"):
        ReadOptions(span=span)
