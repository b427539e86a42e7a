"""Populations, views and assemblies. A population holds an array for each parameter."""

from itertools import chain, count
from typing import Any

import numpy as np
from pyNN import common, errors
from pyNN.parameters import LazyArray, ParameterSpace, Sequence, simplify

from spinnhmax.pynn import simulator
from spinnhmax.pynn.models import Model, Neuron
from spinnhmax.pynn.recording import Recorder
from spinnhmax.pynn.refusals import refuse
from spinnhmax.pynn.simulator import ID, state, warn

_SYNAPTIC_STATES = ("isyn_exc", "isyn_inh", "gsyn_exc", "gsyn_inh")


class Assembly(common.Assembly):
    """Several populations or views, used as one."""

    _simulator = simulator

    @property
    def receptor_types(self) -> list[str]:
        """In a fixed order, as the first is the default."""
        return sorted(super().receptor_types)

    @property
    def position_generator(self) -> Any:
        positions = self.positions.T
        return lambda index: positions[index]


class _Cells:
    """What populations and views share: each is some `indices` of a `whole` population."""

    _simulator = simulator
    _assembly_class = Assembly
    whole: "Population"
    indices: np.ndarray
    celltype: Any
    size: int
    recorder: Recorder
    _reordered = False

    def _get_view(self, selector: Any, label: str | None = None) -> "PopulationView":
        return PopulationView(self, selector, label)

    def _get_parameters(self, *names: str) -> ParameterSpace:
        values = self.whole.parameters
        chosen = {name: simplify(values[name][self.indices]) for name in names if name in values}
        return ParameterSpace(chosen, self.celltype.get_schema(), (self.size,))

    def set(self, **parameters: Any) -> None:
        """Change parameters. Each is a number, an array, a random distribution or a function."""
        self._warn_of_order(parameters)
        super().set(**self.celltype.standardise(parameters))  # type: ignore[misc]

    def _warn_of_order(self, values: dict[str, Any]) -> None:
        if self._reordered and any(
            isinstance(v, list | tuple | np.ndarray) for v in values.values()
        ):
            warn(
                "PyNN puts a view's cells in rising order, and the values go to them in that "
                "order; stock sPyNNaker would keep the order in which you named the cells"
            )

    def _set_parameters(self, parameter_space: ParameterSpace) -> None:
        values = _evaluate(parameter_space, self.whole)
        if isinstance(self.celltype, Neuron):
            state.engine.change(f"{', '.join(values)} of {self.whole.label}")
        elif "spike_times" in values:
            self.whole.schedule = None
        else:
            state.engine.outdate()
        for name, value in values.items():
            self.whole.parameters[name][self.indices] = value

    def initialize(self, **initial_values: Any) -> None:
        """Set the voltages, `v` in mV, from which the first run and each after a reset start."""
        self._warn_of_order(initial_values)
        for variable, value in initial_values.items():
            if (voltages := self._voltages(variable, value)) is None:
                continue
            if state.tick:
                warn(
                    "as on sPyNNaker, initialize() has no effect until the next reset(); "
                    "set_state(v=...) changes the voltages now"
                )
            self.whole.v_init[self.indices] = voltages
            state.engine.outdate()
            shown = simplify(self.whole.v_init.copy())
            self.whole.initial_values["v"] = LazyArray(shown, (self.whole.size,), float)

    def set_state(self, **values: Any) -> None:
        """Set the present voltages, `v` in mV, as in sPyNNaker. A reset forgets them."""
        for variable, value in values.items():
            if (voltages := self._voltages(variable, value)) is not None:
                state.engine.set_voltages(self.whole, self.indices, voltages)

    def _voltages(self, variable: str, value: Any) -> np.ndarray | None:
        """One for each cell, or None if this only sets a synaptic state to zero."""
        if not isinstance(self.celltype, Neuron) or variable not in ("v", *_SYNAPTIC_STATES):
            valid = list(self.celltype.default_initial_values)
            raise errors.NonExistentParameterError(variable, type(self.celltype).__name__, valid)
        values = np.broadcast_to(LazyArray(value, (self.size,), float).evaluate(), self.size)
        if variable == "v":
            return values
        if values.any():
            refuse(f"an initial {variable} other than 0")
        return None

    def _set_cell_initial_value(self, cell: ID, variable: str, value: float) -> None:
        cell.as_view().initialize(**{variable: value})

    def spinnaker_get_data(self, variable: str, as_matrix: bool = False) -> np.ndarray:
        """As in sPyNNaker: rows of (cell, ms) for spikes, and else of (cell, ms, value)."""
        return self.recorder.as_array(variable, self.indices, as_matrix)

    def write_data(self, io: Any, *arguments: Any, **options: Any) -> None:
        """Write recorded data to a file in one of Neo's formats, such as .pkl or .mat."""
        if isinstance(io, str) and io.endswith(".csv"):
            refuse("sPyNNaker's .csv files; write .pkl or .mat")
        super().write_data(io, *arguments, **options)  # type: ignore[misc]


class PopulationView(_Cells, common.PopulationView):
    """Some of a population's cells."""

    def __init__(self, parent: Any, selector: Any, label: str | None = None) -> None:
        if not isinstance(selector, slice):
            selector = np.array(selector, ndmin=1)  # a copy, which PyNN sorts
            self._reordered = selector.dtype != bool and bool((np.diff(selector) < 0).any())
        super().__init__(parent, selector, label)
        self.whole, self.indices = parent.whole, parent.indices[self.mask]

    @property
    def initial_values(self) -> dict[str, LazyArray]:
        return {
            name: LazyArray(values[self.indices], (self.size,), float)
            for name, values in self.whole.initial_values.items()
        }


class Population(_Cells, common.Population):
    """Cells of one type. Of sPyNNaker's `additional_parameters`, only `seed` has an effect.

    `layer` is its name in the network: its label, numbered if an earlier population has that too.
    """

    _recorder_class = Recorder

    def __init__(
        self,
        size: Any,
        cellclass: Any,
        cellparams: dict[str, Any] | None = None,
        structure: Any = None,
        initial_values: dict[str, Any] | None = None,
        label: str | None = None,
        additional_parameters: dict[str, Any] | None = None,
        **additional: Any,
    ) -> None:
        celltype = cellclass(**cellparams or {}) if isinstance(cellclass, type) else cellclass
        if not isinstance(celltype, Model):
            refuse(f"the cell type {type(celltype).__module__}.{type(celltype).__name__}")
        if cellparams and celltype is cellclass:
            raise TypeError("give parameters to the cell type or as cellparams, not both")
        if isinstance(size, float) and abs(size - round(size)) < 1e-3:
            size = round(size)
        if np.prod(size) < 1:
            raise errors.InvalidDimensionsError(f"a population cannot have {size} cells")
        state.engine.change("the set of populations", layout=True)
        self.seed = ((additional_parameters or {}) | additional).get("seed")
        label = label or f"population{len(state.populations)}"  # PyNN would count earlier setups
        super().__init__(size, celltype, None, structure, initial_values or {}, label)
        taken = {population.layer for population in state.populations}
        names = chain([str(label)], (f"{label} ({number})" for number in count(2)))
        self.layer: str = next(name for name in names if name not in taken)
        state.populations.append(self)
        state.recorders.add(self.recorder)

    def _create_cells(self) -> None:
        self.whole, self.indices = self, np.arange(self.size)
        self._mask_local = np.ones(self.size, bool)
        self.all_cells = np.empty(self.size, object)
        for index in range(self.size):
            self.all_cells[index] = cell = ID(state.id_counter + index)
            cell.parent = self
        state.id_counter += self.size
        parameters = self.celltype.native_parameters
        parameters.shape = (self.size,)
        self.parameters = _evaluate(parameters, self)
        self.v_init = np.zeros(self.size)
        self.schedule: tuple[np.ndarray, np.ndarray] | None = None  # made from the spike times

    def set_max_atoms_per_core(self, *_: Any, **__: Any) -> None:
        """Ignored: the planner decides."""

    add_placement_constraint = set_max_atoms_per_core


def _evaluate(space: ParameterSpace, population: Population) -> dict[str, np.ndarray]:
    """A checked array for each parameter, with a value for each cell."""
    arrays = {}
    for name, lazy in space.items():
        value = lazy.evaluate(simplify=True)
        arrays[name] = np.empty(space.shape, object if name == "spike_times" else float)
        if isinstance(value, Sequence):
            arrays[name].fill(value)
        else:
            arrays[name][:] = value
        if name == "spike_times":
            _check_trains(arrays[name], population.label)
    return arrays


def _check_trains(trains: np.ndarray, label: str) -> None:
    for cell, train in enumerate(trains):
        times = train.value if isinstance(train, Sequence) else train
        trains[cell] = Sequence(times := np.array(times, float, ndmin=1))
        if not (times >= 0).all() or (times[1:] < times[:-1]).any():
            raise errors.InvalidParameterValueError(
                f"the spike_times of cell {cell} of {label} must be 0 or more, and in rising "
                "order as PyNN demands; sort them"
            )
