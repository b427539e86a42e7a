"""What `auto` tries, in order of preference: a later one must clearly win to be chosen.

The order is that of tolerance. A validation sees only the sittings that it is given, so where it
cannot tell two candidates apart, the one that assumes less about the next sitting is the safer.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from spinnhmax.catalogue import from_recipe
from spinnhmax.training.estimator import SpikingClassifier

READOUTS: tuple[dict[str, Any], ...] = (
    {"time_bins": 1},
    {"time_bins": 1, "penalty": 1.0},
    {"time_bins": 3},
)
_LARGE_BOARD = 200
"""Cores from which the larger HMAX is tried."""
_FEWEST_TICKS = 20
"""In a sample, for motion detectors whose lags reach 12."""
_ANY_GAZE = {"follow": None, "zoom": None}
_LIGHT = {"input_size": 32, "max_events": 96, "motion_lags": [2], "reservoir_size": 0}


@dataclass(frozen=True)
class Candidate:
    """A shipped recipe, and the keys that differ from it."""

    recipe: str
    changes: dict[str, Any] = field(default_factory=dict)

    def with_keys(self, keys: dict[str, Any]) -> "Candidate":
        return replace(self, changes=self.changes | keys)

    def weighs_as(self, other: "Candidate") -> bool:
        """Whether they differ only in where they look, and so ask the same of a board."""
        return self.with_keys(_ANY_GAZE) == other.with_keys(_ANY_GAZE)

    def estimator(self, **keys: Any) -> SpikingClassifier:
        return from_recipe(self.recipe, **self.changes | keys)


def networks(cores: int | None, window_us: int) -> list[Candidate]:
    """For samples of this length, and so many cores or no board."""
    gesture = _gesture(window_us)
    return [
        gesture.with_keys({"follow": 1.0}),  # place does not tell the class
        Candidate("hmax-spin4" if cores and cores >= _LARGE_BOARD else "hmax-spin2"),
        gesture,  # place does, a little
        gesture.with_keys({"follow": 0.0, "zoom": 0.0}),  # place and size both do
    ]


def light(window_us: int) -> Candidate:
    """For a board that the others overload. Fewer neurons cost less accuracy than fewer events."""
    return _gesture(window_us).with_keys({"follow": 1.0} | _LIGHT)


def _gesture(window_us: int) -> Candidate:
    gesture = Candidate("gesture")
    if (tick_us := max(window_us // _FEWEST_TICKS, 1)) < (gesture.estimator().tick_us or 0):
        return gesture.with_keys({"tick_us": tick_us})
    return gesture
