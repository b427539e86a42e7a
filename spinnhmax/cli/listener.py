"""How `live` shows each label as it comes, and sums the run up."""

import json
import statistics
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from spinnhmax.cli import labelling
from spinnhmax.cli.output import emit, plain
from spinnhmax.errors import FitError

if TYPE_CHECKING:
    from spinnhmax.live.board import BoardRun
    from spinnhmax.live.display import Display
    from spinnhmax.live.labels import Label
    from spinnhmax.live.sources import Source


class Listener:
    """Prints labels as text or as lines of JSON or, with `as_json`, keeps them for the end."""

    def __init__(
        self, classes: Sequence[Any], always_label: bool, as_json: bool, json_lines: bool
    ) -> None:
        self.classes, self.always_label = classes, always_label
        self.as_json, self.json_lines = as_json, json_lines
        self._entries: list[dict[str, Any]] = []
        self._lags_ms: list[float] = []
        self._display: Display | None = None

    @contextmanager
    def watching(self, source: "Source") -> Iterator[None]:
        """On a terminal, also draw the source's events and the latest scores."""
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console

        from spinnhmax.live.display import Display

        with Display([plain(name) for name in self.classes], Console(stderr=True)) as display:
            self._display, source.watch = display, display.see
            yield

    def hear(self, label: "Label") -> None:
        entry = labelling.entry(label, self.always_label)
        entry |= {"scores": label.scores.tolist(), "lag_ms": label.lag_ms}
        self._lags_ms.append(label.lag_ms)
        if self._display:
            self._display.label = label
        if self.as_json:
            self._entries.append(entry)
        elif self.json_lines:
            print(json.dumps(entry), flush=True)
        else:
            text = plain(labelling.window_text(entry))
            print(f"{text}  ({label.lag_ms:.0f} ms later)", flush=True)

    def finish(self, backend: str, speed: float, run: "BoardRun | None") -> None:
        """Print the totals. A board's run that lost spikes then ends in a FitError."""
        faults, lags = run.faults if run else [], self._lags_ms
        lag = {"median": statistics.median(lags), "largest": max(lags)} if lags else None
        result: dict[str, Any] = {"backend": backend, "valid": not faults}
        result |= _figures(run) if run else {}
        result |= {"n": len(lags), "classes": self.classes, "speed": speed, "lag_ms": lag}
        if self.as_json:
            result["labels"] = [] if faults else self._entries
        lines = [f"{len(lags):,} labels on {backend}."]
        if lag:
            lines.append(
                f"From a window's end to its label: {lag['median']:,.1f} ms at the median, "
                f"{lag['largest']:,.1f} ms at most."
            )
        emit(result, self.as_json or self.json_lines, *lines, *(_remarks(run) if run else ()))
        if faults:
            from spinnhmax.backends.spinnaker.cures import way_out

            advice = "use a larger board, a busier --sample or, for a replay, a lower --speed"
            raise FitError(
                f"The board reported {'; '.join(map(str, faults))}, so this run's labels are "
                f"void; {way_out(faults) or advice}."
            )


def _figures(run: "BoardRun") -> dict[str, Any]:
    return {
        "faults": [fault._asdict() for fault in run.faults],
        "cores": run.cores,
        "idle_ticks": run.idle_ticks,
        "late_inputs": run.late_inputs,
        "withheld": run.withheld,
        "recovered": run.recovered,
        "rest_ticks": run.rest_ticks,
    }


def _remarks(run: "BoardRun") -> Iterator[str]:
    if run.idle_ticks or run.late_inputs:
        yield (
            f"The host fell behind: the board waited for it on {run.idle_ticks:,} ticks, "
            f"and up to {run.late_inputs:,} input spikes came after their tick."
        )
    if not run.faults:
        yield "The board's counters show that it lost and delayed no spike."
