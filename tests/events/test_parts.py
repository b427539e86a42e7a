"""Files of several recordings, and tables of times and addresses."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
from faery import EVENTS_DTYPE, aedat
from scipy.io import savemat

from spinnhmax.errors import InputError
from spinnhmax.events import ReadOptions, load_dataset, read, ways_read

FIELDS = "ts", "x", "y", "p"


def fields(recording):
    return dict(zip(FIELDS, (recording.t, recording.x, recording.y, recording.p), strict=True))


def objects(items):
    array = np.empty(len(items), object)
    array[:] = items
    return array


def cell_of_structs(path, recordings):
    savemat(path, {"ROI": objects([fields(r) for r in recordings])})


def cell_of_matrices(path, recordings):
    matrices = np.empty(len(recordings), object)
    for index, recording in enumerate(recordings):
        matrices[index] = np.column_stack(list(fields(recording).values()))
    savemat(path, {"ROI": matrices})


def struct_array(path, recordings):
    items = [tuple(fields(r).values()) for r in recordings]
    savemat(path, {"ROI": np.array(items, [(name, object) for name in FIELDS])})


def numbered_groups(path, recordings):
    with h5py.File(path, "w") as file:
        for number, recording in enumerate(recordings, 1):
            file.create_group(f"ROI/{number}").update(fields(recording))


def cells_of_7_3(path, recordings):
    with h5py.File(path, "w") as file:
        cells = file.create_dataset("ROI", (len(recordings), 1), h5py.ref_dtype)
        cells.attrs["MATLAB_class"] = "cell"
        for index, recording in enumerate(recordings):
            group = file.create_group(f"#refs#/{99 - index}")
            group.update({name: column[None] for name, column in fields(recording).items()})
            cells[index, 0] = group.ref


def structs_of_7_3(path, recordings):
    with h5py.File(path, "w") as file:
        for name in FIELDS:
            references = file.create_dataset(f"ROI/{name}", (len(recordings), 1), h5py.ref_dtype)
            for index, recording in enumerate(recordings):
                column = fields(recording)[name][None]
                references[index, 0] = file.create_dataset(f"#refs#/{name}{index}", data=column).ref


@pytest.mark.parametrize(
    ("save", "suffix"),
    [
        (cell_of_structs, "mat"),
        (cell_of_matrices, "mat"),
        (struct_array, "mat"),
        (numbered_groups, "h5"),
        (cells_of_7_3, "h5"),
        (structs_of_7_3, "h5"),
    ],
)
def test_each_recording_gets_its_line_of_the_labels(tmp_path, make, rows, save, suffix):
    recordings = [make(n=40 + seed, seed=seed) for seed in range(11)]
    save(path := tmp_path / f"all.{suffix}", recordings)
    (tmp_path / "labels.txt").write_text("\n".join("abcdefghijk"))
    X, y = load_dataset(tmp_path)
    assert (list(map(rows, X)), "".join(y)) == (list(map(rows, recordings)), "abcdefghijk")
    assert len({x.name for x in X}) == 11
    X, y = load_dataset(path, ReadOptions(group="9-10"))
    assert (rows(X[1]), "".join(y)) == (rows(recordings[9]), "ij")
    assert rows(read(path, ReadOptions(group="ROI/2"))) == rows(recordings[1])
    with pytest.raises(InputError, match=r"11 tables 'ROI/1', 'ROI/2'.*--group"):
        read(path)
    (tmp_path / "labels.txt").write_text("a\nb\n")
    with pytest.raises(InputError, match=r"names 2 classes, and .* holds 11"):
        load_dataset(path)


def test_a_file_of_recordings_for_each_class(tmp_path, make):
    (tmp_path / "pets" / "cat").mkdir(parents=True)
    for name in "cat.mat", "dog.mat", "pets/cat/1.mat":
        cell_of_structs(tmp_path / name, [make(), make()])
    assert load_dataset(tmp_path / "pets")[1].tolist() == ["cat", "cat"]
    (tmp_path / "pets" / "cat" / "1.mat").unlink()
    assert load_dataset(tmp_path)[1].tolist() == ["cat", "cat", "dog", "dog"]


def test_two_views_are_not_two_samples(tmp_path, make):
    with h5py.File(path := tmp_path / "stereo.h5", "w") as file:
        for name, width in ("left", 64), ("right", 128):
            file.create_group(name).update(fields(make()))
            file[name].attrs.update(width=width, height=48)
    with pytest.raises(InputError, match="choose one with --group"):
        load_dataset(path)
    assert [x.width for x in load_dataset(path, ReadOptions(group="*"))[0]] == [64, 128]
    like = ways_read([read(path, ReadOptions(group="right"))])
    assert read(path, ReadOptions(like=like)).width == 128


@pytest.mark.parametrize(
    ("formula", "pack"),
    [
        ("128*y+x", lambda x, y, p: 128 * y + x),
        ("x + 60y", lambda x, y, p: 60 * y + x),
        ("p+2*y+x*512", lambda x, y, p: x << 9 | y << 1 | p),
        ("DVS128", lambda x, y, p: (127 - y) << 8 | (127 - x) << 1 | 1 - p),
    ],
)
def test_times_and_addresses(tmp_path, make, rows, formula, pack):
    r = make()
    address = pack(r.x.astype(int), r.y.astype(int), r.p.astype(int))
    pairs = np.column_stack([r.t, address])
    savemat(tmp_path / "matrix.mat", {"spikes": pairs[:, ::-1] * 1.0})
    savemat(tmp_path / "jaer.mat", {"allAddr": address, "allTs": r.t})
    np.save(tmp_path / "a.npy", pairs)
    np.savetxt(tmp_path / "spaces.txt", pairs, "%d")
    np.savetxt(tmp_path / "commas.csv", pairs, "%d", ",")
    np.savetxt(tmp_path / "named.txt", pairs, "%d", header="time address", comments="")
    np.savetxt(tmp_path / "named.csv", pairs, "%d", ";", header="Time (us);Address", comments="")
    wanted = [row if "p" in formula or "DVS" in formula else row[:3] for row in rows(r)]
    for path in tmp_path.iterdir():
        assert rows(read(path, ReadOptions(address=formula))) == wanted, path
        with pytest.raises(InputError, match="holds times and addresses"):
            read(path)


@pytest.mark.parametrize("formula", ["x+y", "128*y", "128*y+x+x", "y<<7|x", "256*y+2*x"])
def test_a_wrong_formula_is_refused(tmp_path, formula):
    (tmp_path / "a.csv").write_text("t_us,address\n0,131\n")
    with pytest.raises(InputError, match="--address"):
        read(tmp_path / "a.csv", ReadOptions(address=formula))


def test_real_files_as_they_are(data):
    X, y = load_dataset("characters", ReadOptions(group="1-36"))
    assert (len(set(y)), y[0], X[0].n_events) == (36, "X", 14_813)
    fist = read(data / "postures" / "fist.mat", ReadOptions(address="128*y+x", time_unit="ms"))
    assert (fist.duration_us, fist.p) == (12_392_000, None)


@pytest.mark.parametrize("save", [cell_of_structs, struct_array])
@pytest.mark.parametrize("group", [None, "1-1", "3-3"])
def test_matlab_counts_from_one_in_all_of_a_file_or_none(tmp_path, make, rows, save, group):
    only_off = replace(make(), p=np.zeros(600, np.uint8))
    recordings = [only_off, make(), only_off]
    save(tmp_path / "a.mat", [replace(r, x=r.x + 1, y=r.y + 1, p=r.p + 1) for r in recordings])
    X, _ = load_dataset(tmp_path / "a.mat", ReadOptions(group=group))
    assert list(map(rows, X)) == list(map(rows, [only_off] if group else recordings))


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("1,cat\n2,dog\n3,cat\n", ["cat", "dog", "cat"]),
        (",0\n0,7\n1,0\n2,7\n", ["7", "0", "7"]),
        ("3 big cat\n1 dog\n2 dog\n", ["dog", "dog", "big cat"]),
        ("id;who;label\n1;a;cat\n2;b;dog\n3;c;cat\n", ["cat", "dog", "cat"]),
        ('labels\n"cat, big"\nsmall dog,\n2,0\n', ["cat, big", "small dog", "2"]),
        ("1,cat\n2,dog\n4,cat\n", None),
        ("cat\tAnn\ndog\tAnn\ncat\tBo\n", None),
    ],
)
def test_a_list_of_classes_may_number_its_lines(tmp_path, make, text, classes):
    cell_of_structs(tmp_path / "a.mat", [make(n=40)] * 3)
    (tmp_path / "labels.txt").write_text(text)
    if classes:
        assert load_dataset(tmp_path / "a.mat")[1].tolist() == classes
    else:
        with pytest.raises(InputError, match="several fields"):
            load_dataset(tmp_path / "a.mat")


def stereo(path, recordings):
    """An AEDAT 4 file that lists two cameras."""

    def node(place, nodes=(), **values):
        attributes = {
            key: aedat.DescriptionAttribute("int" if isinstance(value, int) else "string", value)
            for key, value in values.items()
        }
        return aedat.DescriptionNode(place.split("/")[-2], place, attributes, list(nodes))

    cameras = [
        node(
            f"/outInfo/{n}/",
            [node(f"/outInfo/{n}/info/", sizeX=60, sizeY=40)],
            typeIdentifier="EVTS",
        )
        for n in (0, 1)
    ]
    with aedat.Encoder(path, [node("/outInfo/", cameras)], compression=None) as encoder:
        for track, r in recordings.items():
            encoder.write(track, np.rec.fromarrays([r.t, r.x, r.y, r.on], EVENTS_DTYPE))


def test_no_camera_of_an_aedat_4_file_is_passed_over(tmp_path, make, rows):
    stereo(path := tmp_path / "a.aedat4", {0: make(), 1: make(seed=1)})
    with pytest.raises(InputError, match="event tracks '0', '1'; choose one with --group"):
        read(path)
    right = read(path, ReadOptions(group="1"))
    assert (
        rows(right) == rows(read(path, ReadOptions(like=ways_read([right])))) == rows(make(seed=1))
    )
    stereo(path, {1: make(seed=1)})
    assert rows(read(path)) == rows(right)
