"""From a Recording to a file, in any format that is read."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from spinnhmax.errors import InputError
from spinnhmax.events.formats.columns import FormatError
from spinnhmax.events.reading import naming
from spinnhmax.events.recording import Recording
from spinnhmax.files import replacing

WRITERS: dict[str, tuple[str, ...]] = {
    "aedat": ("aedat_writing", "write_version_2"),
    "aedat3": ("aedat_writing", "write_version_3"),
    "aedat4": ("faery_formats", "write", ".aedat4"),
    "bin": ("nmnist", "write"),
    "csv": ("text", "write", ","),
    "dat": ("prophesee", "write_dat"),
    "es": ("faery_formats", "write", ".es"),
    "evt2": ("faery_formats", "write", ".raw", "evt2"),
    "h5": ("hdf5", "write"),
    "hdf5": ("hdf5", "write"),
    "mat": ("matlab", "write"),
    "npy": ("arrays", "write_npy"),
    "npz": ("arrays", "write_npz"),
    "raw": ("prophesee", "write_evt3"),
    "tsv": ("text", "write", "\t"),
    "txt": ("text", "write", " "),
}
"""Each format's module and function, and the function's arguments after file and recording."""
CAMERA_MODULES = "aedat_writing", "faery_formats", "nmnist", "prophesee"
UNMARKED = "aedat4", "bin", "es"
"""The formats that have no place to say that a recording was flipped."""


def write(path: str | Path, recording: Recording, format: str | None = None) -> None:
    """Write a recording, whole or not at all.

    Args:
        format: by default the extension. Use "aedat3" for AEDAT 3.1 in place of 2.0 in an
            `.aedat` file, and "evt2" for EVT 2 in place of EVT 3 in a `.raw` file.

    >>> from spinnhmax.events import object_dataset
    >>> (recording,), _ = object_dataset(["fish"], per_class=1)
    >>> write("fish.aedat", recording)
    """
    path = Path(path)
    format = format or path.suffix[1:].lower()
    if format not in WRITERS:
        raise InputError(f"{path}: {format!r} is no format; use one of {', '.join(WRITERS)}.")
    module, function, *arguments = WRITERS[format]
    with replacing(path) as file, naming(path):
        if not recording.n_events:
            raise FormatError(f"would be empty: {recording.name} has no events to write.")
        if module in CAMERA_MODULES and recording.t[0] < 0:
            raise FormatError("cannot hold negative times; write .npz or .h5.")
        how = recording.how_read
        if format in UNMARKED and how.flip_y and (how.format == format or "flip_y" in how.marked):
            raise FormatError(
                f"cannot say that {recording.name} was flipped, so a model could flip it again; "
                "write another format, such as .npz."
            )
        getattr(import_module(f"spinnhmax.events.formats.{module}"), function)(
            file, recording, *arguments
        )


def write_by_class(
    folder: Path, recordings: Iterable[Recording], labels: Iterable[str], suffix: str
) -> None:
    """Write the n-th recording as folder/CLASS/n.suffix."""
    for number, (recording, label) in enumerate(zip(recordings, labels, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        write(folder / label / f"{number}.{suffix}", recording)
