"""Fills the templates in. Every value is text, and is escaped."""

import base64
import io
import warnings
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

_DPI = 130


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("spinnhmax.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(show=_show, short=_short, png=_png)
    return environment.get_template(template).render(values)


def _show(number: float | None, form: str = ",", unit: float = 1) -> str:
    """A number in one of Python's formats, or a dash for none."""
    if number is None:
        return "\N{EN DASH}"
    return format(number if unit == 1 else number / unit, form)


def _short(name: str) -> str:
    """A recording's class folder and file, without the folders above."""
    return "/".join(PurePath(name).parts[-2:])


def _png(figure: Figure) -> str:
    """A figure as a data address."""
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page has the names as text too
        figure.savefig(png, format="png", dpi=_DPI, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
