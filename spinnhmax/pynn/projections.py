"""Projections, which hold their synapses as four flat arrays."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from pyNN import common, errors
from pyNN.random import RandomDistribution
from pyNN.space import Space

from spinnhmax.pynn import simulator
from spinnhmax.pynn.models import IF_curr_delta, StaticSynapse, shallow
from spinnhmax.pynn.refusals import refuse
from spinnhmax.pynn.simulator import ID, state, warn

_MERGES = {"sum": np.add, "min": np.minimum, "max": np.maximum}


class Connection(common.Connection):
    """One synapse of a projection, whose `weight` and `delay` can be read and set."""

    def __init__(self, projection: "Projection", index: int) -> None:
        self.__dict__.update(projection=projection, index=index)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.projection.column(name, self.index).item()

    def __setattr__(self, name: str, value: float) -> None:
        self.projection.change({name: value}, [self.index])

    def as_tuple(self, *names: str) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in names)


class Projection(common.Projection):
    """Static synapses from `pre` to `post`.

    Synapse k joins cell `sources[k]` of `pre` to cell `targets[k]` of `post`, with `weights[k]` as
    it was given and `delays[k]` in ticks. The receptor decides whether it inhibits: as in
    sPyNNaker, an inhibitory weight may have either sign.
    """

    _simulator = simulator
    _static_synapse_class = StaticSynapse

    def __init__(
        self,
        presynaptic_population: Any,
        postsynaptic_population: Any,
        connector: Any,
        synapse_type: Any = None,
        source: None = None,
        receptor_type: str | None = None,
        space: Space | None = None,
        label: str | None = None,
        download_synapses: bool = False,
    ) -> None:
        pre, post = (
            cells.as_view() if isinstance(cells, ID) else cells
            for cells in (presynaptic_population, postsynaptic_population)
        )
        if not isinstance(synapse_type, StaticSynapse | None):
            refuse(f"the synapse type {type(synapse_type).__name__}")
        if source is not None:
            refuse("a projection's `source`, which is for cells with compartments")
        if not getattr(post, "receptor_types", True):
            raise errors.ConnectionError(f"{post.label} has spike sources, which take no synapses")
        guessed = receptor_type in (None, "default")
        receptor_type = "excitatory" if guessed else receptor_type
        super().__init__(
            pre, post, connector, synapse_type, None, receptor_type, space or Space(), label
        )
        if any(part.whole not in state.populations for part in (*parts(pre), *parts(post))):
            raise errors.ConnectionError(f"{self.label} has cells from before the last setup()")
        state.engine.change("the set of projections")
        self.links: tuple[Any, ...] | None = None  # the translation, until the synapses change
        self._connect(connector)
        if guessed and not post.conductance_based and (self.weights < 0).any():
            self.receptor_type = "inhibitory"
            warn(
                f"{self.label} has negative weights and no receptor_type. It inhibits, as PyNN "
                "says; on stock sPyNNaker it would excite"
            )
        self._check_weights(self.weights)
        self._warn_of_capacitance()
        state.projections.append(self)

    def _connect(self, connector: Any) -> None:
        self._pieces: list[tuple[np.ndarray, ...]] = [(np.zeros(0, np.int32),) * 4]
        connector.connect(self)
        sources, targets, weights, delays = map(np.concatenate, zip(*self._pieces, strict=True))
        self.sources, self.targets = sources, targets
        self.weights, self.delays = weights.astype(float, copy=False), delays
        del self._pieces

    def _convergent_connect(
        self, sources: Any, targets: Any, location_selector: None = None, **values: Any
    ) -> None:
        """Add synapses: to one target, as PyNN's connectors do, or to a target each."""
        if location_selector is not None:
            refuse("a connector's location_selector")
        sources, targets = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
        columns = sources, targets, values["weight"], self._ticks(values["delay"])
        self._pieces.append(tuple(np.broadcast_to(column, sources.shape) for column in columns))

    def _ticks(self, delays: Any) -> np.ndarray:
        ticks = np.rint(np.asarray(delays, float) * (1000 / state.tick_us))
        if not (np.abs(ticks) < 2**31).all():
            raise errors.ConnectionError(f"{self.label} has delays that are not finite")
        if (ticks < 1).any():
            warn(f"delays of {self.label} are raised to one step, {state.dt} ms")
        return np.maximum(ticks, 1).astype(np.int32)

    def _check_weights(self, weights: np.ndarray) -> None:
        if not np.isfinite(weights).all():
            raise errors.ConnectionError(f"{self.label} has weights that are not finite")
        if weights.min(initial=0) < 0 and (self.receptor_type == "excitatory" or weights.max() > 0):
            raise errors.ConnectionError(
                f"{self.label} is {self.receptor_type} and has weights from {weights.min():g} to "
                f"{weights.max():g}. Excitatory weights must be positive, and inhibitory ones of "
                "one sign: split the projection, or draw from 'normal_clipped'"
            )

    def _warn_of_capacitance(self) -> None:
        for part in parts(self.post):
            if isinstance(part.celltype, IF_curr_delta) and np.any(part.get("cm") != 1):
                warn(
                    f"on SpiNNaker, and so here, a spike moves the IF_curr_delta cells of "
                    f"{part.whole.label} by weight / cm; on NEST it moves them by the weight"
                )

    def evaluate(self, lazy: Any, sources: np.ndarray, targets: np.ndarray) -> Any:
        """A weight or delay, in any of PyNN's forms, for each of these pairs of cells."""
        value = lazy.base_value
        if isinstance(value, RandomDistribution):
            return lazy._apply_operations(value.next(len(sources)))
        if np.ndim(value) == 1:  # as in sPyNNaker: one for each synapse, in order
            if len(value) not in (1, len(sources)):
                raise errors.ConnectionError(
                    f"{self.label} has {len(sources)} synapses, and a list of {len(value)} values"
                )
            return lazy.evaluate()
        lazy = shallow(lazy)
        lazy.shape = self.shape
        if lazy.is_homogeneous:
            return lazy.evaluate(simplify=True)
        if np.ndim(value) == 2:
            return np.reshape(lazy.evaluate(), self.shape)[sources, targets]
        lazy = self._handle_distance_expressions({"value": lazy})["value"]
        values, order = np.empty(len(sources)), np.argsort(targets, kind="stable")
        for column in np.split(order, np.flatnonzero(np.diff(targets[order])) + 1):
            if len(column):
                values[column] = np.ravel(
                    lazy[sources[column].astype(int), int(targets[column[0]])]
                )
        return values

    @cached_property
    def _order(self) -> np.ndarray:
        """Users see the synapses by source and target, as in sPyNNaker."""
        return np.lexsort((self.targets, self.sources))

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, index: int) -> Connection:
        return Connection(self, int(self._order[index]))

    @property
    def connections(self) -> Iterator[Connection]:
        return iter(self)

    def column(self, name: str, chosen: Any = slice(None)) -> np.ndarray:
        """An attribute of the chosen synapses, in PyNN's units."""
        if name == "delay":
            return state.ms(self.delays[chosen])
        if name == "weight":
            return self.weights[chosen]
        if name in ("presynaptic_index", "postsynaptic_index"):
            return (self.sources if name == "presynaptic_index" else self.targets)[chosen]
        raise errors.NonExistentParameterError(name, "StaticSynapse", ["weight", "delay"])

    def change(self, values: dict[str, Any], chosen: Any = slice(None)) -> None:
        """Set the weight or delay of the chosen synapses."""
        for name, value in values.items():
            if name not in ("weight", "delay"):
                raise errors.NonExistentParameterError(name, "StaticSynapse", ["weight", "delay"])
            state.engine.change(f"the {name}s of {self.label}")
            self.links = None
            if name == "delay":
                self.delays[chosen] = self._ticks(value)
            else:
                self._check_weights(np.asarray(value, float))
                self.weights[chosen] = value

    def set(self, **attributes: Any) -> None:
        """Set `weight` or `delay`. A list has a value for each synapse, by source and target."""
        order = self._order
        given = StaticSynapse(**attributes).parameter_space
        sources, targets = self.sources[order], self.targets[order]
        values = {name: self.evaluate(given[name], sources, targets) for name in attributes}
        self.change(values, order)

    def _get_attributes_as_list(self, names: list[str]) -> list[tuple[Any, ...]]:
        columns = (self.column(name, self._order).tolist() for name in names)
        return list(zip(*columns, strict=True))

    def _get_attributes_as_arrays(
        self, names: list[str], multiple_synapses: str = "sum"
    ) -> list[np.ndarray]:
        order = self._order
        places = np.ravel_multi_index((self.sources[order], self.targets[order]), self.shape)
        firsts = np.flatnonzero(np.diff(places, prepend=-1))
        lasts = np.flatnonzero(np.diff(places, append=-1))
        arrays = []
        for name in names:
            array, values = np.full(self.shape, np.nan), self.column(name, order)
            if multiple_synapses in _MERGES:
                merged = _MERGES[multiple_synapses].reduceat(values, firsts)
            else:
                merged = values[firsts if multiple_synapses == "first" else lasts]
            array.flat[places[firsts]] = merged
            arrays.append(array)
        return arrays


def parts(cells: Any) -> list[Any]:
    """The populations and views of an assembly; anything else is its own only part."""
    return getattr(cells, "populations", [cells])
