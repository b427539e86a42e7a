"""The density benchmark's rows as a spreadsheet and as a plot."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import astuple, fields

from matplotlib.figure import Figure

from spinnhmax.bench.density import ORDINARY, OURS, Row

_COLUMNS = 5


def density_csv(rows: Sequence[Row]) -> bytes:
    """Text that a spreadsheet would take for a formula starts with an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(field.name for field in fields(Row))
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
            for cell in astuple(row)
        )
    return text.getvalue().encode("utf-8")


def density_figure(rows: Sequence[Row]) -> Figure:
    """A panel for each workload: neurons a chip that boot, and that keep time at each rate."""
    names = list(dict.fromkeys(row.workload for row in rows if row.script == OURS))
    columns = min(_COLUMNS, len(names))
    lines = math.ceil(len(names) / columns)
    figure = Figure((max(2.6 * columns, 7), 2.2 * lines + 1.1), layout="constrained")
    panels = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
    for name, axes in zip(names, panels, strict=False):
        for script, colour, size in (ORDINARY, "tab:orange", 8), (OURS, "tab:blue", 4):
            own = [row for row in rows if (row.workload, row.script) == (name, script)]
            boots = next(row.per_chip or 0 for row in own if row.level == "boots")
            axes.axhline(boots, color=colour, linestyle=":", label=f"{script}: boots")
            timed = sorted((row.rate_hz, row.per_chip or 0) for row in own if row.rate_hz)
            rates, densities = zip(*timed, strict=True)
            label = f"{script}: real time"
            axes.plot(rates, densities, "o-", color=colour, markersize=size, label=label)
        axes.set_xscale("log")
        axes.set_xticks(rates, [f"{rate:g}" for rate in rates])
        axes.minorticks_off()
        axes.set_title(name, fontsize=10)
    for axes in panels[len(names) :]:
        axes.set_axis_off()
    panels[0].set_ylim(-400, None)
    figure.supxlabel("spikes a second from each input neuron; 0 neurons means late or lost spikes")
    figure.supylabel("neurons a chip (emulated; the same usable cores for both)")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside upper center", ncols=4 if columns > 3 else 2, frameon=False
    )
    return figure
