"""Drawn objects, filmed by the simulated camera while it makes small saccades."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from spinnhmax.errors import InputError
from spinnhmax.events.recording import object_array
from spinnhmax.events.synthetic.camera import EventCamera
from spinnhmax.events.synthetic.drawings import PAPER, drawing

REPORT_STIMULI = ("butterfly", "vertical_bar", "black_squares")
ALPHABET = ("apple", "butterfly", "corn", "dog", "egg", "fish", "goat", "house")

SACCADES, FRAMES_PER_SACCADE, FRAME_US = 3, 5, 10_000
SACCADE_RADIUS = 1.2
"""Pixels from the centre of gaze to each corner of the triangle that it traces."""


def object_dataset(
    names: Sequence[str],
    per_class: int,
    *,
    size: int = 64,
    random_state: int = 0,
    shift: float = 0.12,
    scale: tuple[float, float] = (0.6, 0.75),
    camera: EventCamera | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Synthetic recordings of 150 ms and their labels, with the classes taking turns.

    Args:
        names: stimuli from REPORT_STIMULI and ALPHABET.
        size: the sensor's side in pixels.
        shift: the furthest that an object lies off centre in x and in y, as a fraction of size.
        scale: the least and greatest side of an object, as fractions of size.

    >>> X, y = object_dataset(["fish", "house"], per_class=2)
    >>> X.shape, y.tolist()
    ((4,), ['fish', 'house', 'fish', 'house'])
    """
    if not (0 < scale[0] <= scale[1] and size * scale[0] >= 1 and per_class > 0):
        raise InputError(
            f"per_class={per_class}, size={size} and scale={scale} draw nothing; "
            "all must be positive, with the smaller scale first."
        )
    camera, rng = camera or EventCamera(), np.random.default_rng(random_state)
    y = list(names) * per_class
    recordings = []
    for index, name in enumerate(y):
        side = round(size * rng.uniform(*scale))
        corner = (size - side) / 2 + size * rng.uniform(-shift, shift, 2)
        picture = drawing(name).resize((side, side), Image.Resampling.BOX)
        frames = _views(np.asarray(picture), corner + _saccades(rng), size)
        recordings.append(camera.record(frames, FRAME_US, rng, f"synthetic {name} {index}"))
    return object_array(recordings), np.array(y)


def _saccades(rng: np.random.Generator) -> np.ndarray:
    """(frames, 2) offsets round a triangle, so that edges of every orientation make events."""
    turns = rng.random() + np.arange(SACCADES + 1) / SACCADES
    corners = SACCADE_RADIUS * np.exp(2j * np.pi * turns)
    steps = np.linspace(0, SACCADES, SACCADES * FRAMES_PER_SACCADE + 1)
    path = np.interp(steps, np.arange(SACCADES + 1), corners)
    return np.stack([path.real, path.imag], axis=1)


def _views(picture: np.ndarray, corners: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """The sensor's view of the picture with its top left at each of the (x, y) corners."""
    ink = (picture.astype(np.float32) - PAPER) / 255
    offsets = np.subtract.outer(np.arange(size), np.arange(len(picture))).astype(np.float32)
    for corner in corners.astype(np.float32):
        # The share of each pixel of the picture that falls on each pixel of the sensor.
        across, down = (np.maximum(1 - np.abs(offsets - edge), 0) for edge in corner)
        yield down @ ink @ across.T + PAPER / 255
