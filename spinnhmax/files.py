"""Files that ship with the package, and files that users keep.

While a command runs, `guarding` holds its inputs and outputs. Whatever finds an input calls
`protect`, and whatever writes goes through `replacing`. Each refuses an output that is an input.
"""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import IO, Any, BinaryIO, TextIO

from spinnhmax.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251"]
"""A few words cannot tell more code pages apart: with all allowed, "µs" is read as Chinese."""
SAMPLE_BYTES = 1 << 16
LARGEST_TEXT = 64 << 20
"""Bytes. Event tables are streamed; any other text file of this size is the wrong file."""

FileId = tuple[int, int]
"""Device and inode, which all names and links of one file share."""


@dataclass
class _Guard:
    inputs: dict[FileId, str | Path] = field(default_factory=dict)
    outputs: dict[FileId, str | Path] = field(default_factory=dict)


_guards: list[_Guard] = []


def shipped(package: str, suffix: str) -> dict[str, Path]:
    """The files of `spinnhmax.<package>` with that suffix, by name."""
    paths = Path(str(files(f"spinnhmax.{package}"))).glob(f"*{suffix}")
    return {path.stem: path for path in sorted(paths)}


def locate(name: str | Path, package: str, suffix: str, what: str) -> Path:
    """The user's file of that name, or else the shipped one."""
    known = {} if Path(name).is_file() else shipped(package, suffix)
    path = known.get(str(name), Path(name))
    if not path.is_file():
        choices = f", or one of {', '.join(known)}" if known else ""
        raise InputError(f"{name}: no such {what}. Give the path of a {suffix} file{choices}.")
    protect(path)
    return path


def read_text(path: str | Path) -> str:
    """A small text file in UTF-8, UTF-16 or a Windows code page, with newlines as in Python."""
    protect(path)
    with open(path, "rb") as file:
        data = file.read(LARGEST_TEXT + 1)
    if len(data) > LARGEST_TEXT:
        raise InputError(f"{path} is over {LARGEST_TEXT >> 20} MB; is it the right file?")
    return io.TextIOWrapper(io.BytesIO(data), _encoding(data, path)).read()


def as_text(file: IO[bytes], name: str | Path) -> TextIO:
    """A stream of any length, in the encoding of its first lines."""
    head = file.read(SAMPLE_BYTES)
    file.seek(0)
    if len(head) == SAMPLE_BYTES:
        # An even length next to a line break splits no character of UTF-8 or UTF-16.
        head = head[: (head.rfind(b"\n") + 1) // 2 * 2 or None]
    return io.TextIOWrapper(file, _encoding(head, name), errors="replace")


def _encoding(data: bytes, name: str | Path) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0)
    # The best comes first, but valid UTF-8 does not arise by chance, however rare its characters.
    match = max(matches, key=lambda m: m.encoding == "utf_8" and b"\0" not in data, default=None)
    if match is None:
        raise InputError(f"{name} is not text in a known encoding; save it as UTF-8.")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


@contextmanager
def guarding(inputs: Iterable[str | Path], outputs: Iterable[str | Path]) -> Iterator[None]:
    """Within this, no output may replace these inputs or any that are met later."""
    _guards.append(guard := _Guard())
    try:
        places = set()
        for output in outputs:
            if (place := os.path.realpath(output)) in places:
                raise InputError(f"{output} is named for two outputs; give each its own name.")
            places.add(place)
            if identity := _identity(output):
                guard.outputs[identity] = output
        for path in inputs:
            protect(path)
        yield
    finally:
        _guards.pop()


def protect(path: str | Path) -> None:
    """Mark a file as an input of the running command, and refuse if it is also an output."""
    if _guards and (identity := _identity(path)):
        guard = _guards[-1]
        guard.inputs.setdefault(identity, path)
        if identity in guard.outputs:
            raise _would_replace(guard.outputs[identity], path)


def _identity(path: str | Path) -> FileId | None:
    """None for all but an existing, ordinary file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def _would_replace(output: str | Path, source: str | Path) -> InputError:
    other_name = "" if Path(output) == Path(source) else f" ({source})"
    return InputError(f"{output} is an input{other_name}, and would be lost. Name another output.")


def check_writable(path: Path) -> None:
    """Refuse a destination before any long work is done for it."""
    identity, folder = _identity(path), Path(os.path.realpath(path)).parent
    if _guards and identity and identity in _guards[-1].inputs:
        raise _would_replace(path, _guards[-1].inputs[identity])
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(
            f"{path} cannot be written. Name a file in a folder that you may write to."
        )
    if path.exists() and not identity:
        raise InputError(f"{path} is a pipe or a device. Name an ordinary file.")
    if identity and not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. Name another output, or remove it first.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all: what was there stays until the new one is complete.

    The new file has the mode of the old one and, where that is allowed, its owner and group.
    """
    check_writable(path)
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.part")
    old = path.stat() if path.exists() else None

    def create(name: str, flags: int) -> int:
        return os.open(name, flags, 0o600 if old else 0o666)

    try:
        with open(draft, "xb", opener=create) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old:
            _inherit(draft, old)
            for guard in _guards:  # the system may give the old inode to another file
                guard.outputs.pop((old.st_dev, old.st_ino), None)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _inherit(draft: Path, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    draft.chmod(stat.S_IMODE(old.st_mode))


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a picture's name must end in .png, .svg or .pdf.")
    check_writable(path)


def save_picture(figure: Any, path: Path) -> None:
    """Write a Matplotlib figure in the format that the name ends in."""
    check_picture(path)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)
