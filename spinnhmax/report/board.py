"""Pictures of a board, with the layer that each core holds."""

import string
from typing import TYPE_CHECKING

from spinnhmax.verdict.fit import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ACROSS, _DOWN = 6, 3
_GAP = 0.7
_LETTERS = string.ascii_lowercase + string.ascii_uppercase


def board_text(fit: Fit) -> str:
    """A letter for each core in use, a dot for each free one, and north at the top."""
    letters = {name: _LETTERS[n % len(_LETTERS)] for n, name in enumerate(fit.estimate.layers)}
    used = dict.fromkeys(fit.board.chips, "")
    for core in fit.placement.cores if fit.placement else ():
        used[core.x, core.y] += letters[core.layer]
    cells = {chip: used[chip].ljust(cores, ".") for chip, cores in fit.board.chips.items()}
    right, top = (max(chip[axis] for chip in fit.chips) for axis in (0, 1))
    lines = []
    for y in reversed(range(top + 1)):
        for half, label in (slice(9), f"{y:3} "), (slice(9, None), " " * 4):
            row = (cells.get((x, y), "")[half].ljust(9) for x in range(right + 1))
            lines.append((label + " ".join(row)).rstrip())
    lines.append("    " + " ".join(f"{x:^9}" for x in range(right + 1)).rstrip())
    return "\n".join([*lines, "    " + ", ".join(f"{a} {name}" for name, a in letters.items())])


def board_figure(fit: Fit) -> "Figure":
    """Each core in its layer's colour, and filled as far as its busiest tick if that is known."""
    from matplotlib import colormaps
    from matplotlib.collections import PatchCollection
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch, Rectangle

    board, estimate = fit.board, fit.estimate
    palette = [colormaps["tab20"]((2 * n + n // 10) % 20) for n in range(len(estimate.layers))]
    colours = dict(zip(estimate.layers, palette, strict=True))
    patches = []

    def box(x: int, y: int, place: int, height: float, **style: object) -> None:
        row, column = divmod(place, _ACROSS)
        corner = x * (_ACROSS + _GAP) + column, y * (_DOWN + _GAP) + _DOWN - 1 - row
        patches.append(Rectangle(corner, 0.88, 0.88 * height, linewidth=0, **style))  # type: ignore[arg-type]

    clock_ms = estimate.plan.slowdown * fit.network.tick_ms
    taken = dict.fromkeys(board.chips, 0)
    for core in fit.placement.cores if fit.placement else ():
        chip, colour = (core.x, core.y), colours[core.layer]
        load = 1 if estimate.timing is None else estimate.timing.load[fit.tile(core)] / clock_ms
        box(*chip, taken[chip], 1, facecolor=colour, alpha=0.35)
        box(*chip, taken[chip], min(load, 1), facecolor=colour)
        taken[chip] += 1
    for chip, cores in board.chips.items():
        for place in range(taken[chip], cores):
            box(*chip, place, 1, facecolor="0.93")

    scale = 0.2 if board.width > 2 else 0.45
    figure = Figure(
        (min(board.width * 6.7 * scale, 30) + 2.6, min(board.height * 3.7 * scale, 17) + 1.2),
        layout="constrained",
    )
    axes = figure.subplots()
    axes.add_collection(PatchCollection(patches, match_original=True))
    axes.autoscale_view()
    axes.set(aspect="equal", xlabel="chip x", ylabel="chip y", frame_on=False)
    for axis, count, cores in (axes.xaxis, board.width, _ACROSS), (axes.yaxis, board.height, _DOWN):
        axis.set_ticks(
            [n * (cores + _GAP) + cores / 2 for n in range(count)], map(str, range(count))
        )
    axes.tick_params(length=0)
    filled = (
        "" if estimate.timing is None else "\nfilled as far as each core's busiest tick, estimated"
    )
    title = f"{estimate.plan.cores} of {board.cores} cores on {board.name}{filled}"
    axes.set_title(title, parse_math=False, fontsize=11)
    legend = figure.legend(
        [Patch(facecolor=colour) for colour in colours.values()],
        [f"{name} ({layer.cores})" for name, layer in estimate.layers.items()],
        loc="outside right center",
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
