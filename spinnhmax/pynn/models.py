"""The cell types and the synapse. Their parameters are PyNN's own, with no translation."""

from typing import Any, ClassVar

import numpy as np
from pyNN.parameters import Sequence
from pyNN.standardmodels import build_translations, cells, synapses

from spinnhmax.pynn.simulator import state

TRACES = ("v", "gsyn_exc", "gsyn_inh")
"""What a neuron can record on every tick."""

_STATES = ("v", "isyn_exc", "isyn_inh")


class Model:
    """Also takes what sPyNNaker's constructors do: positional parameters, and `None`."""

    default_parameters: dict[str, Any]
    parameter_space: Any
    translations: ClassVar[dict[str, Any]]
    positional: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        names = getattr(cls, "default_parameters", ())
        cls.translations = build_translations(*((name, name) for name in names))

    def __init__(self, *values: Any, **parameters: Any) -> None:
        if len(values) > len(self.positional):
            raise TypeError(f"give the parameters of {type(self).__name__} by name")
        parameters |= dict(zip(self.positional, values, strict=False))
        given = {name: value for name, value in parameters.items() if value is not None}
        super().__init__(**self.standardise(given))

    @staticmethod
    def standardise(parameters: dict[str, Any]) -> dict[str, Any]:
        """Parameters in the forms that PyNN takes."""
        return parameters

    @property
    def native_parameters(self) -> Any:
        """PyNN would copy random generators here, so that each user drew the same numbers."""
        return self.translate(self.parameter_space, copy=False)

    def translate(self, parameters: Any, copy: bool = True) -> Any:
        values = {name: shallow(value) for name, value in parameters.items()}
        return type(parameters)(values, shape=parameters.shape)

    @classmethod
    def set_model_max_atoms_per_dimension_per_core(cls, *_: Any) -> None:
        """Ignored: the planner decides."""

    set_model_n_synapse_cores = set_model_max_atoms_per_dimension_per_core
    set_model_allow_delay_extensions = set_model_max_atoms_per_dimension_per_core


def shallow(lazy: Any) -> Any:
    """A lazy array that can be given its own shape, and shares its random generator."""
    twin = object.__new__(type(lazy))
    vars(twin).update(vars(lazy), operations=list(lazy.operations))
    return twin


class Neuron(Model):
    """As in sPyNNaker, a neuron's initial values can be given among its parameters."""

    default_initial_values: dict[str, Any]
    recordable: ClassVar = ["spikes", *TRACES]

    def __init__(self, **parameters: Any) -> None:
        initial = {name: parameters.pop(name) for name in _STATES if name in parameters}
        super().__init__(**parameters)
        self.default_initial_values = self.default_initial_values | initial


class IF_curr_delta(Neuron, cells.IF_curr_delta):
    """A leaky neuron with instant synapses. As on SpiNNaker, a spike adds weight / cm, in mV."""

    units = cells.IF_curr_delta.units | {"gsyn_exc": "nA", "gsyn_inh": "nA"}


class IF_curr_exp(Neuron, cells.IF_curr_exp):
    """A leaky neuron with decaying synaptic currents. Weights are in nA."""

    units = cells.IF_curr_exp.units | {"gsyn_exc": "nA", "gsyn_inh": "nA"}


class IF_cond_exp(Neuron, cells.IF_cond_exp):
    """A leaky neuron with decaying synaptic conductances. Weights are in uS."""

    receptor_types = ("excitatory", "inhibitory")


class SpikeSourcePoisson(Model, cells.SpikeSourcePoisson):
    """Fires at random, at `rate` Hz, from `start` for `duration` ms."""

    positional = ("rate", "start", "duration")


class SpikeSourceArray(Model, cells.SpikeSourceArray):
    """Fires at `spike_times` in ms: one list for all cells, or a list for each."""

    positional = ("spike_times",)

    @staticmethod
    def standardise(parameters: dict[str, Any]) -> dict[str, Any]:
        times = parameters.get("spike_times")
        if times is None or callable(times) or isinstance(times, Sequence):
            return parameters
        if hasattr(times, "evaluate"):
            return parameters
        listed = [times] if np.isscalar(times) else list(times)
        if not any(isinstance(item, Sequence) or np.iterable(item) for item in listed[:1]):
            return parameters | {"spike_times": _train(listed)}
        trains = np.empty(len(listed), object)
        for cell, train in enumerate(listed):
            trains[cell] = _train(train)
        return parameters | {"spike_times": trains[0] if len(trains) == 1 else trains}


def _train(times: Any) -> Sequence:
    if isinstance(times, Sequence):
        times = times.value
    if hasattr(times, "rescale"):  # a Neo spike train, which may be in seconds
        times = times.rescale("ms").magnitude
    return Sequence(np.array(times, float).ravel())


class StaticSynapse(Model, synapses.StaticSynapse):
    """A fixed `weight`, and a `delay` in ms that is rounded to whole steps."""

    positional = ("weight", "delay")
    parameter_checks: ClassVar[dict] = {}  # a projection checks all its synapses at once

    def _get_minimum_delay(self) -> float:
        return state.default_delay
