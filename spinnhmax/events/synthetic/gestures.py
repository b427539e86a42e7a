"""Synthetic people making the eleven gestures of the IBM DVS128 Gesture set.

A person faces the camera, so their right arm is on the left of the picture. Clockwise is as
the person sees it. These recordings test the software; they say nothing of accuracy on real ones.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from spinnhmax.errors import InputError
from spinnhmax.events.recording import Recording, object_array
from spinnhmax.events.synthetic.camera import EventCamera
from spinnhmax.events.synthetic.drawings import Pen

SIDE, FRAME_US = 128, 10_000
CAMERA = EventCamera(threshold=0.2, noise_hz=0.1)

Arm = tuple[complex, complex]
"""Elbow and hand as x + iy, in pixels from the neck at normal size, y downwards."""


def _left(arm: Arm) -> Arm:
    """Arms are described as right arms; this mirrors one."""
    return -arm[0].conjugate(), -arm[1].conjugate()


def _rest(phase: float) -> Arm:
    return -19 + 28j, -18 + 52j


def _clap(phase: float) -> Arm:
    return -21 + 26j, -13 + 14j + 10 * np.cos(2 * phase)


def _wave(phase: float) -> Arm:
    elbow = -32 + 12j
    return elbow, elbow - 27j * np.exp(0.6j * np.sin(1.5 * phase))


def _circle(phase: float) -> Arm:
    """Clockwise for the person, which is anticlockwise in the picture."""
    turn = np.exp(-1j * phase)
    return -24 + 10j + 9 * turn, -31 + 4j + 20 * turn


def _roll(phase: float) -> Arm:
    return -22 + 25j + 2j * np.sin(1.5 * phase), 6 + 21j + 8j * np.sin(1.5 * phase)


def _drum(phase: float) -> Arm:
    return -20 + 26j, -23 + 17j + 15j * np.sin(2 * phase)


def _strum(phase: float) -> Arm:
    return -23 + 26j, -3 + 36j + (2 + 8j) * np.sin(2.5 * phase)


def _fret(phase: float) -> Arm:
    return -25 + 24j, -42 + 12j + (5 + 3j) * np.sin(0.5 * phase)


def _other(phase: float, habit: np.ndarray) -> Arm:
    """A figure of the person's own choosing, which is neither a wave nor a circle."""
    hand = -18 - 14j + 30j * habit[0] + 18 * np.sin(0.6 * phase) * np.exp(2j * np.pi * habit[1])
    return -16 + 14j + hand / 2, hand + 6 * np.sin(1.2 * phase)


POSES: dict[str, Callable[[float, np.ndarray], tuple[Arm, Arm]]] = {
    "hand_clapping": lambda a, _: (_clap(a), _clap(a)),
    "right_hand_wave": lambda a, _: (_wave(a), _rest(a)),
    "left_hand_wave": lambda a, _: (_rest(a), _wave(a)),
    "right_arm_clockwise": lambda a, _: (_circle(a), _rest(a)),
    "right_arm_counter_clockwise": lambda a, _: (_circle(-a), _rest(a)),
    # Mirroring an arm reverses its turn.
    "left_arm_clockwise": lambda a, _: (_rest(a), _circle(-a)),
    "left_arm_counter_clockwise": lambda a, _: (_rest(a), _circle(a)),
    "arm_roll": lambda a, _: (_roll(a), _roll(-a)),
    "air_drums": lambda a, _: (_drum(a), _drum(-a)),
    "air_guitar": lambda a, _: (_strum(a), _fret(a)),
    "other_gestures": lambda a, habit: (_other(a, habit[:2]), _other(a, habit[2:])),
}
GESTURES = tuple(POSES)
"""In IBM's order: class 1 is the first."""


@dataclass(frozen=True)
class Person:
    """Where a person stands, and how they look and move."""

    neck: complex
    size: float
    limb: float
    hz: float
    wall: int
    shirt: int
    skin: int
    habit: np.ndarray

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Person":
        return cls(
            neck=complex(rng.uniform(56, 72), rng.uniform(44, 58)),
            size=rng.uniform(0.85, 1.1),
            limb=rng.uniform(6, 8.5),
            hz=rng.uniform(1.0, 1.6),
            wall=int(rng.integers(190, 240)),
            shirt=int(rng.integers(35, 65)),
            skin=int(rng.integers(95, 125)),
            habit=rng.random(4),
        )

    def frames(self, gesture: str, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        start, sway = rng.uniform(0, 4 * np.pi, 2)
        hz = self.hz * rng.uniform(0.85, 1.15)
        for seconds in np.arange(count) * FRAME_US / 1e6:
            phase = start + 2 * np.pi * hz * seconds + 0.3 * np.sin(sway + 2 * seconds)
            right, left = POSES[gesture](phase, self.habit)
            yield self._draw(self.neck + 0.8 * np.sin(sway + phase / 2), right, _left(left))

    def _draw(self, neck: complex, right: Arm, left: Arm) -> np.ndarray:
        def at(*points: complex) -> list[float]:
            return (neck + self.size * np.array(points, complex)).view(float).tolist()

        image = Image.new("L", (2 * SIDE, 2 * SIDE), self.wall)
        pen, limb = Pen(image, 2), self.limb * self.size
        pen.polygon(
            *at(-15 + 2j, 15 + 2j, 12 + 50j, 15 + 99j, -15 + 99j, -12 + 50j), shade=self.shirt
        )
        x, y = at(-11j)
        pen.oval(x, y, 8 * self.size, 11 * self.size, self.skin)
        for shoulder, (elbow, hand) in (-14 + 6j, right), (14 + 6j, left):
            pen.line(*at(shoulder, elbow), width=limb + 1, shade=self.shirt)
            pen.line(*at(elbow, hand), width=limb - 1, shade=self.skin)
            x, y = at(hand)
            pen.oval(x, y, 0.7 * limb, 0.7 * limb, self.skin)
        return np.asarray(image.reduce(2), np.float32) / 255


def performances(people: int, duration_ms: float, random_state: int) -> Iterator[list[Recording]]:
    """For each person, one recording of each of GESTURES."""
    if people < 1 or duration_ms * 1000 < FRAME_US:
        raise InputError(
            f"people={people} and duration_ms={duration_ms} film nothing; use at least 1 and 10."
        )
    count = round(duration_ms * 1000 / FRAME_US) + 1
    for index, rng in enumerate(np.random.default_rng(random_state).spawn(people), 1):
        person = Person.random(rng)
        yield [
            CAMERA.record(
                person.frames(name, count, rng), FRAME_US, rng, f"synthetic user{index:02d} {name}"
            )
            for name in GESTURES
        ]


def gesture_dataset(
    people: int, *, duration_ms: float = 1500, random_state: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Synthetic 128 x 128 recordings and their labels. Sample i is by person i // 11.

    >>> X, y = gesture_dataset(people=1, duration_ms=20)
    >>> len(X), str(y[0])
    (11, 'hand_clapping')
    """
    trials = performances(people, duration_ms, random_state)
    return object_array(clip for trial in trials for clip in trial), np.array(GESTURES * people)
