"""A damaged file gives a recording or an InputError, in little time and memory.

Set SPINNHMAX_DAMAGED_FILES=10000 for the full run.
"""

import os
import tracemalloc

import h5py
import numpy as np
import pytest

from spinnhmax.errors import InputError
from spinnhmax.events import read, write
from spinnhmax.events.formats import isolation
from spinnhmax.events.reading import READERS
from spinnhmax.events.writing import WRITERS

FILES = int(os.environ.get("SPINNHMAX_DAMAGED_FILES", 480))
SUFFIXES = {format: {"aedat3": "aedat", "evt2": "raw"}.get(format, format) for format in WRITERS}


def damaged(content, rng):
    content = bytearray(content)
    # Half of the damage is to the start, where the headers are.
    at = rng.integers(rng.choice([min(300, len(content)), len(content)]))
    match rng.integers(6):
        case 0:
            del content[at:]
        case 1:
            content[at] ^= 1 << rng.integers(8)
        case 2:
            for index in rng.integers(len(content), size=10):
                content[index] = rng.integers(256)
        case 3:
            content[at : at + 4] = [b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4)][rng.integers(3)]
        case 4:
            content[at:at] = rng.bytes(rng.integers(1, 40))
        case 5:
            del content[at : at + rng.integers(1, 40)]
    return content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", WRITERS)
def test_damage_gives_a_result_or_a_message(tmp_path, make, capfd, format):
    path, rng = tmp_path / f"a.{SUFFIXES[format]}", np.random.default_rng(list(format.encode()))
    write(path, make(n=200), format)
    content, refusals = path.read_bytes(), 0
    read(path)
    tracemalloc.start()
    for _ in range(FILES // len(WRITERS)):
        path.write_bytes(damaged(content, rng))
        try:
            recording = read(path)
        except InputError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
            refusals += 1
        else:
            assert (np.diff(recording.t) >= 0).all()
            assert recording.x.max() < recording.width <= 4096
            assert recording.y.max() < recording.height <= 4096
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refusals and peak < 50e6
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    "content",
    [b"", b"Not events, only words.\n" * 10, np.random.default_rng(0).bytes(4000), bytes(4000)],
    ids=["empty", "prose", "random", "zeros"],
)
def test_empty_and_foreign_files_are_refused(tmp_path, suffix, content):
    (tmp_path / f"a{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\{suffix} "):
        read(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("format", sorted(WRITERS.keys() - {"es"}))
def test_truncation_is_noticed(tmp_path, make, format):
    path = tmp_path / f"a.{SUFFIXES[format]}"
    write(path, make(), format)
    # AEDAT 4 ends with an index, whose loss loses no events.
    path.write_bytes(path.read_bytes()[: -1000 if format == "aedat4" else -3])
    with pytest.raises(InputError, match=r"truncated|damaged"):
        read(path)


def test_hdf5_columns_that_were_never_written_are_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in "txy":
            file.create_dataset(name, (10**12,), "i8", chunks=(1000,))
    with pytest.raises(InputError, match="lacks part"):
        read(tmp_path / "a.h5")


def test_a_dead_decoder_is_an_error_and_is_replaced(tmp_path, make, monkeypatch):
    write(tmp_path / "a.h5", make())
    dying = isolation._take()
    dying.submit(os._exit, 1)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="decoder crashed"):
        patch.setattr(isolation, "_take", lambda: dying)
        read(tmp_path / "a.h5")
    assert read(tmp_path / "a.h5").n_events == 600


@pytest.mark.parametrize(
    ("name", "message"),
    [("none.bin", "cannot be read"), (".", "not a file"), ("a.png", "extension")],
)
def test_paths_that_are_no_recording(tmp_path, name, message):
    (tmp_path / "a.png").write_bytes(b"x")
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)
