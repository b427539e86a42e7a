"""What a check has shown: as a report, which holds no address or name, and as a board file."""

from dataclasses import asdict, dataclass, field
from typing import Any

from spinnhmax.mapping.board_options import CORRECTION, POWER_CONTROL
from spinnhmax.mapping.boards import Board
from spinnhmax.verdict.check.probes import CLOCK_MS, Cost
from spinnhmax.verdict.check.survey import Survey
from spinnhmax.verdict.check.twin import Agreement


@dataclass(frozen=True)
class Checkup:
    """The result of `check_board`. `address` holds the [Machine] options that led to the board."""

    board: Board = field(repr=False)
    survey: Survey
    twin: Agreement
    cost: Cost
    address: dict[str, str] = field(repr=False)

    @property
    def ok(self) -> bool:
        """Whether the twin is exact and the cost is known. Dead parts can be planned around."""
        return self.twin.exact and self.cost.ratio is not None

    @property
    def correction(self) -> float | None:
        """What plans multiply costs by. One cheap load does not show that all are, so 1 or more."""
        return self.cost.ratio and max(1.0, self.cost.ratio)

    def figures(self) -> dict[str, Any]:
        """Everything as JSON data. The board's name is left out: a file's path can say where."""
        return {
            "ok": self.ok,
            "version": self.board.version,
            "described_cores": self.board.cores,
            **asdict(self.survey),
            "exact": self.twin.exact,
            "twin": asdict(self.twin) | {"faults": [str(fault) for fault in self.twin.faults]},
            "cost_ratio": self.cost.ratio,
            "correction": self.correction,
            "cost": asdict(self.cost) | {"clock_ms": CLOCK_MS},
        }

    def lines(self) -> list[str]:
        """The report in sentences."""
        survey = self.survey
        dead = [
            f"Dead {kind}: {_listed(parts, ' ')}"
            for kind, parts in self._dead_parts().items()
            if parts
        ]
        return [
            f"Board: version {self.board.version}, {self._kind()}.",
            f"Cores: {survey.cores} work, on {survey.chips} chips; "
            f"its description has {self.board.cores}.",
            *dead,
            f"Twin: {self._agreement()}.",
            f"Cost: {self._cost()}.",
            f"Check: {'passed' if self.ok else 'failed'}{' (emulated)' * survey.emulated}.",
        ]

    def board_file(self) -> str:
        """The text of a board file, which is also a configuration for sPyNNaker."""
        lines = [f"# Written by `spinnhmax check`. The board was {self._kind()}."]
        if self.survey.lent:
            lines.append("# The next job may get other boards, so the dead parts are not added.")
        if self.correction:
            lines.append(f"# {CORRECTION} = {self.correction:g}")
        options = [f"{key} = {value}" for key, value in self._options().items()]
        return "\n".join([*lines, "", "[Machine]", *options, ""])

    def _options(self) -> dict[str, object]:
        board = self.board
        options: dict[str, object] = {"version": board.version}
        if len(board.ethernet_chips) > 1:
            options |= {"width": board.width, "height": board.height}
        # sPyNNaker has monitors unless it is told otherwise.
        options["enable_advanced_monitor_support"] = options["enable_reinjection"] = board.monitors
        options |= board.options
        if not self.survey.lent:
            for kind, parts in self._dead_parts().items():
                key = f"down_{kind}"
                if new := [part for part in parts if part not in getattr(board, key)]:
                    options[key] = ":".join(filter(None, [board.options.get(key), _listed(new)]))
        if self.survey.emulated:  # its figures must not lead to a physical board
            return {key: value for key, value in options.items() if key not in POWER_CONTROL}
        return options | self.address

    def _dead_parts(self) -> dict[str, list[Any]]:
        survey = self.survey
        return {"chips": survey.dead_chips, "cores": survey.dead_cores, "links": survey.dead_links}

    def _kind(self) -> str:
        kind = "emulated, and not hardware" if self.survey.emulated else "physical"
        return f"{kind}, lent by spalloc" if self.survey.lent else kind

    def _agreement(self) -> str:
        twin = self.twin
        if twin.exact:
            return (
                f"exact; all {twin.spikes:,} spikes and {twin.voltages:,} voltages of a network "
                f"with each cell type and route are those of fast"
            )
        causes = [f"the board reported {fault}" for fault in twin.faults]
        if twin.differing_layers:
            causes.append(
                f"{twin.spike_differences:,} spikes and {twin.voltage_differences:,} voltages "
                f"differ from those of fast, in {', '.join(twin.differing_layers)}"
            )
        return f"not exact; {'; '.join(causes)}. Reset the board and check it again"

    def _cost(self) -> str:
        cost = self.cost
        if cost.ratio is None:
            return f"not measured, as {cost.failure}"
        return (
            f"{cost.ratio:.2f} times the estimate; the most work that a core finishes in "
            f"{CLOCK_MS} ms, {cost.spikes} spikes, is estimated at {cost.estimated_ms:.2f} ms"
        )


def _listed(parts: list[tuple[int, ...]], separator: str = ":") -> str:
    return separator.join(",".join(map(str, part)) for part in parts)
