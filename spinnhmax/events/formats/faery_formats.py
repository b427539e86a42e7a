"""AEDAT 4, Prophesee RAW (EVT 2 and 3) and Event Stream, through faery.

The Event Stream specification names no origin. faery takes its rows to count from the bottom.
"""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import faery
import numpy as np
from faery import aedat

from spinnhmax.events.formats import prophesee
from spinnhmax.events.formats.columns import CHUNK_EVENTS, Columns, FormatError, decoding
from spinnhmax.events.formats.containers import chosen_group
from spinnhmax.events.formats.marks import mark_lines, marks_in
from spinnhmax.events.formats.records import bytes_left, records, truncated
from spinnhmax.events.how_read import HowRead
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording

EVT_SIDE = 2048
"""The most that EVT's 11-bit coordinates can span."""
EVT_WORD_BYTES = {"2": 4, "3": 2}
FIELDS = "t", "x", "y", "on"


def chunks(path: str, options: ReadOptions) -> Iterator[Columns]:
    with open(path, "rb") as file:
        header = prophesee.read_header(file)
        if header:
            _check_evt(header, file)
        signature = file.read(12)
    kind: Any = (
        "evt" if header else {b"#!AER-DAT4.0": "aedat", b"Event Stream": "es"}.get(signature)
    )
    if kind is None:
        raise FormatError(
            "does not start as an AEDAT 4, Prophesee RAW or Event Stream file does. "
            "Give it the extension of its true format."
        )
    with decoding("an event file"):
        track = _chosen_track(path, options) if kind == "aedat" else None
        decoder = faery.events_stream_from_file(
            path, track_id=track, dimensions_fallback=(EVT_SIDE, EVT_SIDE), file_type=kind
        )
        size = prophesee.sensor(header) if header else decoder.dimensions()
        how = HowRead(group=options.group if track is not None else None)
        for packets in _batches(decoder):
            t, x, y, on = (np.concatenate([p[name] for p in packets]) for name in FIELDS)
            yield Columns(t.astype(np.int64), x, y, on, size, how).marked(marks_in(header))


def _chosen_track(path: str, options: ReadOptions) -> int | None:
    """Which camera of an AEDAT 4 file to read; None if it lists only one."""
    with aedat.Decoder(path=Path(path)) as decoder:
        listed = sorted(track.id for track in decoder.tracks() if track.data_type == "events")
        if len(listed) < 2:
            return None
        used: set[int] = set()
        for track, packet in decoder:
            if track.data_type == "events" and len(packet):
                used.add(track.id)
            if len(used) == len(listed):
                break
    names = [str(number) for number in sorted(used) or listed[:1]]
    return int(chosen_group(names, options, "event tracks"))


def _batches(packets: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
    batch, held = [np.empty(0, faery.EVENTS_DTYPE)], 0
    for packet in packets:
        if held >= CHUNK_EVENTS:
            yield batch
            batch, held = [], 0
        batch.append(packet)
        held += len(packet)
    yield batch


def _check_evt(header: str, file: BinaryIO) -> None:
    version = re.search(r"^% (?:evt |format evt)([23])(?:\.0)?(?:;|$)", header, re.MULTILINE)
    if not version:
        raise FormatError(
            "does not declare EVT 2.0 or 3.0 in its header. Convert it with Prophesee's "
            "metavision_file_to_dat."
        )
    if bytes_left(file) % EVT_WORD_BYTES[version[1]]:
        raise truncated("a word")
    if version[1] == "3":
        _check_evt3_wraps(file)


def _check_evt3_wraps(file: BinaryIO) -> None:
    """faery sees the clock wrap only in a step from 4095 to 0, and else stops the clock.

    Cameras write every step. Converters may not, and such a file must not be misread.
    """
    high = np.empty(0, np.int16)
    for words in records(file, np.dtype("<u2")):
        highs = words[words >> 12 == prophesee.TIME_HIGH] & 0xFFF
        high = np.concatenate([high[-1:], highs.astype(np.int16)])
        steps = np.diff(high)
        if ((steps < -2048) & (steps != -4095)).any():
            raise FormatError(
                "skips time words where its 16.8 s clock wraps, so it is damaged or badly "
                "converted. Convert the original to another format."
            )


def write(file: BinaryIO, recording: Recording, suffix: str, version: Any = None) -> None:
    events = np.empty(recording.n_events, faery.EVENTS_DTYPE)
    events["t"], events["x"], events["y"] = recording.t, recording.x, recording.y
    events["on"] = recording.on
    stream = faery.events_stream_from_array(events, (recording.width, recording.height))
    if suffix == ".raw":
        file.write(mark_lines(recording, "%"))
    # faery writes only to a path, and picks the format by its extension.
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, f"draft{suffix}")
        stream.to_file(draft, version=version, zero_t0=suffix != ".aedat4")
        with draft.open("rb") as written:
            shutil.copyfileobj(written, file)
