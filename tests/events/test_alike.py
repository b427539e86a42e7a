from dataclasses import replace

import numpy as np
import pytest

from spinnhmax.errors import InputError
from spinnhmax.events import (
    NoiseFilter,
    ReadOptions,
    as_recordings,
    concatenate,
    made_like,
    read,
    shift,
    stream,
    ways_read,
    windows,
    write,
)
from spinnhmax.events.writing import UNMARKED, WRITERS


def like(path, **options):
    return ReadOptions(like=ways_read([read(path, ReadOptions(**options))]))


def test_how_it_was_read_survives_cutting_and_joining(tmp_path, make):
    write(path := tmp_path / "a.csv", make())
    whole = read(path, ReadOptions(flip_y=True, denoise_ms=50))
    how = whole.how_read
    assert (how.flip_y, how.denoise_ms, how.sensor) == (True, 50, (60, 40))
    assert (how.columns, how.time_unit) == ("t,x,y,p", "us")
    parts = list(windows(whole, 50_000))
    assert ways_read([*parts, concatenate(parts), shift(whole, 1, 1)]) == (how,)


@pytest.mark.parametrize("first", [{}, {"flip_y": True}, {"denoise_ms": 40}, {"hot_pixels": True}])
@pytest.mark.parametrize("suffix", ["csv", "npz", "npy"])
def test_each_step_is_done_exactly_once(tmp_path, make, rows, first, suffix):
    write(tmp_path / "a.csv", make(3000))
    write(later := tmp_path / f"b.{suffix}", make(3000))
    steps = {"flip_y": True, "denoise_ms": 40, "hot_pixels": True}
    wanted = rows(read(tmp_path / "a.csv", ReadOptions(**steps)))
    options = like(tmp_path / "a.csv", **steps)
    assert rows(read(later, replace(options, **first))) == wanted
    assert rows(concatenate(list(stream(later, replace(options, **first))))) == wanted
    already = read(later, ReadOptions(sensor=(60, 40), **first))
    assert rows(as_recordings(as_recordings(already, options), options)[0]) == wanted


def test_another_format_is_not_flipped_on_a_guess(tmp_path, make, rows):
    write(tmp_path / "a.csv", make())
    write(tmp_path / "a.dat", make())
    options = like(tmp_path / "a.csv", flip_y=True)
    with pytest.raises(InputError, match="--flip-y or --no-flip-y"):
        read(tmp_path / "a.dat", options)
    assert rows(read(tmp_path / "a.dat", replace(options, flip_y=False))) == rows(make())
    assert rows(as_recordings(make(), options)[0]) == rows(make())


def test_a_filter_applied_by_hand_is_not_repeated(tmp_path, make, rows):
    write(tmp_path / "a.csv", make(3000))
    once = NoiseFilter(40_000)(make(3000))
    (same,) = made_like([once], like(tmp_path / "a.csv", denoise_ms=40).like)
    assert rows(same) == rows(once) != rows(NoiseFilter(40_000)(once))


def test_columns_unit_and_sensor_go_to_tables_of_the_same_kind_alone(tmp_path, make, rows):
    original = replace(make(), t=make().t // 1000 * 1000)
    table = np.column_stack([original.y, original.x, original.t // 1000, original.p])
    np.savetxt(tmp_path / "a.txt", table, "%d")
    np.save(tmp_path / "matrix.npy", table)
    for name in "named.csv", "fields.npy", "camera.dat":
        write(tmp_path / name, original)
    options = like(tmp_path / "a.txt", columns="y,x,t,p", time_unit="ms", sensor=(64, 64))
    for path in tmp_path.iterdir():
        assert rows(read(path, options)) == rows(original)
    assert read(tmp_path / "matrix.npy", options).width == 64
    assert read(tmp_path / "named.csv", options).width == 60


def test_a_table_that_was_read_otherwise_is_refused(tmp_path, make):
    events = make()
    np.savetxt(path := tmp_path / "a.txt", np.column_stack([events.t, events.y, events.x]), "%d")
    with pytest.raises(InputError, match="read with columns t,x,y, and the model's"):
        as_recordings(read(path), like(path, columns="t,y,x"))


@pytest.mark.parametrize("format", sorted(WRITERS.keys() - {*UNMARKED, "hdf5", "tsv", "txt"}))
def test_a_written_file_says_that_it_is_upright_and_denoised(tmp_path, make, rows, format):
    path = tmp_path / f"a.{ {'aedat3': 'aedat', 'evt2': 'raw'}.get(format, format) }"
    write(path, make(3000), format)
    steps = ReadOptions(sensor=(60, 40), flip_y=True, denoise_ms=40)
    ready = read(path, steps)
    write(path, ready, format)
    write(path, read(path), format)
    for options in steps, ReadOptions(like=ways_read([ready])):
        assert rows(read(path, options)) == rows(ready)
    if format == "npy":
        assert np.array_equal(np.load(path)["y"], ready.y)


@pytest.mark.parametrize("format", UNMARKED)
def test_a_flip_is_not_written_where_it_would_be_repeated(tmp_path, make, format):
    write(path := tmp_path / f"a.{format}", make(width=34, height=34))
    upright = read(path, ReadOptions(flip_y=True))
    write(tmp_path / "upright.npz", upright)
    for recording in upright, read(tmp_path / "upright.npz"):
        with pytest.raises(InputError, match="could flip it again"):
            write(path, recording)


def test_training_on_upright_exports_does_not_settle_raw_files(tmp_path, make, rows):
    write(raw := tmp_path / "raw.csv", make())
    write(export := tmp_path / "export.csv", read(raw, ReadOptions(flip_y=True)))
    with pytest.raises(InputError, match="--flip-y or --no-flip-y"):
        read(raw, like(export))
    assert rows(read(raw, replace(like(export), flip_y=True))) == rows(read(export, like(export)))


def test_a_file_that_was_denoised_otherwise_is_filtered_or_refused(tmp_path, make, rows):
    write(raw := tmp_path / "raw.csv", make(3000))
    write(mild := tmp_path / "mild.csv", read(raw, ReadOptions(denoise_ms=40)))
    for options in ReadOptions(denoise_ms=5), like(raw, denoise_ms=5):
        assert rows(read(mild, options)) == rows(NoiseFilter(5000)(read(mild)))
    with pytest.raises(InputError, match="accept it with --denoise-ms 40"):
        read(mild, like(raw, denoise_ms=90))
    for model in like(raw, denoise_ms=5), like(raw, denoise_ms=90):
        accepted = read(mild, replace(model, denoise_ms=40))
        assert rows(as_recordings(accepted, model)[0]) == rows(read(mild))
