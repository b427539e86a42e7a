"""The stimuli, drawn in ink on white paper. Coordinates run from 0 to 100, y downwards."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from spinnhmax.errors import InputError

INK, GREY, PAPER = 45, 120, 235


class Pen:
    """Draws filled shapes in units of `scale` pixels; points are given as x, y, x, y..."""

    def __init__(self, image: Image.Image, scale: float) -> None:
        self.draw, self.scale = ImageDraw.Draw(image), scale

    def polygon(self, *points: float, shade: int = INK) -> None:
        self.draw.polygon([value * self.scale for value in points], fill=shade)

    def box(self, left: float, top: float, right: float, bottom: float, shade: int = INK) -> None:
        self.polygon(left, top, right, top, right, bottom, left, bottom, shade=shade)

    def oval(self, x: float, y: float, rx: float, ry: float, shade: int = INK) -> None:
        self.draw.ellipse([v * self.scale for v in (x - rx, y - ry, x + rx, y + ry)], fill=shade)

    def line(self, *points: float, width: float = 4, shade: int = INK) -> None:
        scaled = [value * self.scale for value in points]
        self.draw.line(scaled, fill=shade, width=round(width * self.scale))
        for x, y in zip(points[::2], points[1::2], strict=True):
            self.oval(x, y, width / 2, width / 2, shade)

    def blob(self, *points: float, shade: int = INK) -> None:
        """A polygon with its corners rounded off by Chaikin's rule."""
        corners = np.reshape(points, (-1, 2)).astype(float)
        for _ in range(3):
            step = np.roll(corners, -1, axis=0) - corners
            corners = np.stack([corners + step / 4, corners + 3 * step / 4], axis=1).reshape(-1, 2)
        self.polygon(*corners.ravel(), shade=shade)


def _apple(pen: Pen) -> None:
    pen.blob(50, 36, 28, 18, 4, 40, 12, 80, 34, 102, 50, 90, 66, 102, 88, 80, 96, 40, 72, 18)
    pen.line(50, 34, 49, 20, 43, 7)
    pen.blob(50, 22, 58, 4, 82, 2, 72, 18)
    pen.line(28, 42, 22, 50, 22, 61, width=5, shade=PAPER)


def _butterfly(pen: Pen) -> None:
    for s in -1, 1:
        pen.blob(50, 52, 50 + s * 16, 18, 50 + s * 52, 2, 50 + s * 48, 42, 50 + s * 26, 56)
        pen.blob(50, 52, 50 + s * 36, 56, 50 + s * 42, 86, 50 + s * 18, 100, 50 + s * 7, 72)
        pen.oval(50 + s * 32, 29, 7, 7, PAPER)
        pen.oval(50 + s * 24, 75, 5, 5, PAPER)
        pen.line(50, 30, 50 + s * 5, 15, 50 + s * 12, 6, width=2.5)
    pen.oval(50, 57, 5, 28)
    pen.oval(50, 29, 5, 5)


def _corn(pen: Pen) -> None:
    pen.blob(50, -4, 68, 14, 72, 60, 60, 92, 40, 92, 28, 60, 32, 14)
    for row, y in enumerate(range(12, 76, 10)):
        for x in (45, 55) if row in (0, 6) else (39.5, 50, 60.5):
            pen.oval(x, y, 3.6, 3.4, PAPER)
    for s in -1, 1:
        pen.blob(
            50, 100, 50 + s * 26, 88, 50 + s * 28, 56, 50 + s * 44, 28, 50 + s * 16, 54, 50, 82
        )
    pen.line(50, 90, 50, 97, width=7)


def _dog(pen: Pen) -> None:
    pen.line(36, 55, 76, 55, width=25)
    pen.line(34, 52, 26, 32, width=16)
    pen.oval(25, 28, 13, 12)
    pen.line(20, 32, 6, 34, width=11)
    pen.blob(28, 14, 42, 18, 46, 42, 34, 40, shade=GREY)
    pen.oval(20, 25, 2.5, 2.5, PAPER)
    pen.line(84, 48, 93, 38, 95, 25, width=5)
    pen.line(30, 60, 29, 84, 24, 86, width=7)
    pen.line(43, 60, 45, 84, 41, 86, width=7)
    pen.line(69, 60, 70, 84, 65, 86, width=7)
    pen.line(81, 58, 87, 72, 87, 84, 83, 86, width=7)


def _egg(pen: Pen) -> None:
    angle = np.linspace(0, 2 * np.pi, 60)
    outline = np.stack([34 * np.sin(angle) * (1 - 0.2 * np.cos(angle)), -46 * np.cos(angle)], 1)
    pen.polygon(*(50 + outline).ravel())
    pen.polygon(*(50 + outline * (0.84, 0.88)).ravel(), shade=PAPER)
    pen.line(20, 50, 32, 41, 43, 54, 55, 41, 67, 54, 79, 45, width=3.5)


def _fish(pen: Pen) -> None:
    pen.blob(-4, 52, 22, 26, 56, 26, 86, 50, 56, 76, 22, 76)
    pen.polygon(72, 50, 99, 26, 92, 50, 99, 74)
    pen.polygon(30, 30, 52, 12, 60, 34)
    pen.polygon(36, 72, 52, 87, 55, 70)
    pen.oval(18, 46, 4, 4, PAPER)
    pen.line(30, 37, 35, 50, 30, 64, width=3, shade=PAPER)


def _goat(pen: Pen) -> None:
    pen.blob(6, 42, 40, 46, 72, 40, 74, 72, 40, 72, 8, 72)
    pen.line(64, 52, 76, 28, width=13)
    pen.polygon(71, 21, 83, 19, 99, 35, 94, 41, 74, 35)
    pen.line(80, 21, 76, 9, 67, 3, 57, 5, 52, 11, width=4)
    pen.polygon(74, 22, 59, 25, 72, 30)
    pen.polygon(86, 37, 94, 40, 89, 54)
    pen.oval(82, 27, 2.2, 2.2, PAPER)
    pen.line(12, 48, 5, 37)
    for x, knee in (14, -4), (25, -2), (55, 0), (66, 2):
        pen.line(x, 66, x + knee, 82, x, 97, width=5)


def _house(pen: Pen) -> None:
    pen.polygon(2, 44, 50, 4, 98, 44)
    pen.box(70, 8, 80, 32)
    pen.box(14, 44, 86, 96)
    pen.box(19, 47, 81, 91, PAPER)
    pen.box(27, 62, 44, 92)
    pen.box(54, 56, 74, 76)


def _vertical_bar(pen: Pen) -> None:
    pen.box(41, 2, 59, 98)


def _black_squares(pen: Pen) -> None:
    for x in 4, 40, 76:
        for y in 4, 40, 76:
            pen.box(x, y, x + 20, y + 20)


DRAWINGS: dict[str, Callable[[Pen], None]] = {
    "apple": _apple,
    "butterfly": _butterfly,
    "corn": _corn,
    "dog": _dog,
    "egg": _egg,
    "fish": _fish,
    "goat": _goat,
    "house": _house,
    "vertical_bar": _vertical_bar,
    "black_squares": _black_squares,
}


@cache
def drawing(name: str) -> Image.Image:
    """A stimulus as a 200 x 200 grey image."""
    if name not in DRAWINGS:
        raise InputError(f"There is no stimulus {name!r}; choose from {', '.join(DRAWINGS)}.")
    image = Image.new("L", (400, 400), PAPER)
    DRAWINGS[name](Pen(image, 4))
    return image.reduce(2)
