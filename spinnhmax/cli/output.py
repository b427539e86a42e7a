"""What commands print: results on standard output, progress and notes on standard error."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


class _Notes(logging.Handler):
    """Shows the package's warnings, and keeps the names of the files that were not used."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.passed_over: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())
        self.passed_over += getattr(record, "passed_over", [])


_notes = _Notes()


@contextmanager
def noting() -> Iterator[None]:
    """Within this, `emit` adds the files that a data set passed over to its JSON."""
    logger = logging.getLogger("spinnhmax.events")
    logger.addHandler(_notes)
    try:
        yield
    finally:
        logger.removeHandler(_notes)
        _notes.passed_over.clear()


def plain(text: object) -> str:
    """Text that a terminal shows and never obeys, whatever a file or class is called."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def emit(result: dict[str, Any], as_json: bool, *lines: str) -> None:
    """Print a result as JSON, or else the lines that say it to a person."""
    if as_json:
        if _notes.passed_over:
            result = result | {"passed_over": sorted(set(_notes.passed_over))}
        print(json.dumps(result, default=lambda array: array.tolist(), allow_nan=False))
    else:
        encoding = sys.stdout.encoding or "utf-8"
        print(plain("\n".join(lines)).encode(encoding, "backslashreplace").decode(encoding))


def note(text: str) -> None:
    print(plain(text), file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    cells = [
        [f"{cell:,}" if type(cell) is int else str(cell) for cell in row] for row in (header, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


def progress_bar(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    """A bar on a terminal's standard error, which is gone when the work is."""
    from rich.console import Console
    from rich.progress import track

    yield from track(items, description, total, console=Console(stderr=True), transient=True)
