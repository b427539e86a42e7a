"""Currents that change in steps. They are added to the cells' `i_offset` while they flow."""

from typing import Any

import numpy as np
from pyNN.parameters import Sequence
from pyNN.standardmodels import electrodes

from spinnhmax.pynn.models import Model
from spinnhmax.pynn.projections import parts
from spinnhmax.pynn.simulator import ID, state


class _Current(Model):
    """`steps` has the ticks on which it changes, and its nA from each of them on."""

    values: dict[str, Any]
    _given: dict[str, Any]
    targets: list[Any]
    history: Any

    def __init__(self, *values: Any, **parameters: Any) -> None:
        vars(self).update(values={}, _given={}, targets=[], history=None)
        super().__init__(*values, **parameters)
        self.parameter_space.shape = (1,)
        self.set_parameters(**self.parameter_space.evaluate(simplify=True).as_dict())

    def get_parameters(self) -> dict[str, Any]:
        return dict(self.values)

    def set_parameters(self, **parameters: Any) -> None:
        if unknown := parameters.keys() - self.default_parameters.keys():
            raise TypeError(f"{type(self).__name__} has no parameter {min(unknown)}")
        self.values, self.steps = self._stepped(self._given | parameters)
        self._given |= parameters

    def _stepped(self, values: dict[str, Any]) -> tuple[dict[str, Any], tuple[np.ndarray, ...]]:
        """The parameters as they will act, and the steps."""
        raise NotImplementedError

    def at(self, ticks: Any) -> Any:
        """The nA on those ticks."""
        times, amplitudes = self.steps
        return np.append(0, amplitudes)[np.searchsorted(times, ticks, "right")]

    def inject_into(self, cells: Any) -> None:
        """Make it flow into a population, view, assembly or list of cells."""
        self._enter()
        for group in cells if isinstance(cells, list | tuple | np.ndarray) else [cells]:
            for part in parts(group.as_view() if isinstance(group, ID) else group):
                if not part.injectable:
                    raise TypeError("Can't inject current into a spike source.")
                if part.whole not in state.populations:
                    raise ValueError(f"{part.label} is from before the last setup()")
                self.targets.append(part)

    def _enter(self) -> None:
        """Join the present simulation. A source may have been made before its `setup`."""
        if self not in state.currents:
            self.targets = []
            self.set_parameters()
            state.currents.append(self)

    def record(self) -> None:
        """Keep the current on each tick, for `get_data`."""
        self._enter()
        self.history = np.zeros(0)

    def flowed(self, stop: int) -> None:
        """Note the current from the present tick up to `stop`."""
        if self.history is not None:
            earlier = np.pad(self.history, (0, state.tick))[: state.tick]
            self.history = np.append(earlier, self.at(np.arange(state.tick, stop + 1)))

    def _get_data(self) -> tuple[np.ndarray, np.ndarray]:
        return state.ms(np.arange(len(self.history))), self.history


def _ticks(times: Any) -> np.ndarray:
    return np.rint(np.asarray(times, float) / state.dt)


class DCSource(_Current, electrodes.DCSource):
    """A current of `amplitude` nA from `start` until `stop`, in ms."""

    positional = ("amplitude", "start", "stop")

    def _stepped(self, values: dict[str, Any]) -> tuple[dict[str, Any], tuple[np.ndarray, ...]]:
        times = _ticks([values["start"], max(values["start"], values["stop"])])
        return values, (times, np.array([values["amplitude"], 0.0]))


class StepCurrentSource(_Current, electrodes.StepCurrentSource):
    """A current that takes each of `amplitudes`, in nA, at the matching one of `times`, in ms."""

    positional = ("times", "amplitudes")

    def _stepped(self, values: dict[str, Any]) -> tuple[dict[str, Any], tuple[np.ndarray, ...]]:
        times, amplitudes = (Sequence(values[name]).value for name in self.positional)
        if len(times) != len(amplitudes):
            raise ValueError(
                "StepCurrentSource needs as many amplitudes as times; set both at once"
            )
        if (times < 0).any() or (np.diff(times) <= 0).any():
            raise ValueError("the times of a StepCurrentSource must be 0 or more, and rise")
        ticks = _ticks(times)
        last = np.diff(ticks, append=np.inf) > 0  # of several on one tick
        ticks, amplitudes = ticks[last], amplitudes[last]
        return {"times": state.ms(ticks), "amplitudes": amplitudes}, (ticks, amplitudes)
