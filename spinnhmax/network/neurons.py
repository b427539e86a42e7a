"""What the cells of a layer do: integrate and fire, or fire at random."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network.values import Immutable, PerNeuron, per_neuron, require, whole

CellType = Literal["IF_curr_delta", "IF_curr_exp", "IF_cond_exp", "IF_trunc_delta"]

SHORTEST_TAU = 0.001
LONGEST_TAU = 32_000.0


class _Parameters(Immutable):
    """Fields that hold a value for each neuron, and that compare by value."""

    def _numbers(self) -> dict[str, Any]:
        values = {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]
        return {name: value for name, value in values.items() if value is not None}

    def with_arrays(self, change: Callable[[np.ndarray, str], np.ndarray]) -> Self:
        """These parameters, with `change(array, name)` in place of each array."""

        def changed(value: Any, name: str) -> Any:
            if isinstance(value, tuple):
                return tuple(changed(item, name) for item in value)
            return change(value, name) if isinstance(value, np.ndarray) else value

        values = {name: changed(value, name) for name, value in self._numbers().items()}
        return replace(self, **values)  # type: ignore[type-var]

    def __eq__(self, other: object) -> bool:
        def same(a: Any, b: Any) -> bool:
            return all(map(same, a, b)) if isinstance(a, tuple) else np.array_equal(a, b)

        if not isinstance(other, type(self)):
            return NotImplemented
        mine, theirs = self._numbers(), other._numbers()
        return mine.keys() == theirs.keys() and all(same(mine[key], theirs[key]) for key in mine)

    def __hash__(self) -> int:
        return hash(tuple(self._numbers()))


@dataclass(frozen=True, eq=False)
class Neuron(_Parameters):
    """An integrate-and-fire neuron. Times are in ms and voltages in mV.

    Each number may be an array with a value for each neuron of the layer. On every tick the
    voltage leaks towards `v_rest` with `tau_m`, which is `math.inf` for no leak, and then takes
    its input and `bias`. It starts at `v_init`, or else at `v_rest`. At the layer's threshold the
    neuron fires, goes to `v_reset` and stays there for `tau_refrac`, rounded up to whole ticks.

    A weight is the voltage that one spike adds in all, leak aside: at once if `tau_syn` is 0,
    otherwise through a decaying current. With `e_rev`, the (excitatory, inhibitory) reversal
    potentials, a weight is the step in conductance over the leak's. Negative weights inhibit,
    with `tau_syn_inh` if that is given. `bias` is the voltage added on each tick.

    With `floor`, the voltage never falls below `v_reset`. With `subtract`, a spike lowers the
    voltage by the threshold less `v_reset`, so that what overshot is kept.

    With a capacitance `cm` (nF), the neuron is sPyNNaker's own cell with these very parameters:
    `bias` is then `i_offset` in nA, and weights are in nA, or in uS with `e_rev`.

    >>> Neuron(tau_m=20, tau_syn=5).cell
    'IF_curr_exp'
    >>> Neuron(tau_m=np.inf, floor=True).cell
    'IF_trunc_delta'
    """

    tau_m: PerNeuron
    tau_syn: PerNeuron = 0.0
    tau_refrac: PerNeuron = 0
    v_rest: PerNeuron = 0.0
    v_reset: PerNeuron = 0.0
    e_rev: tuple[PerNeuron, PerNeuron] | None = None
    tau_syn_inh: PerNeuron | None = None
    bias: PerNeuron = 0.0
    v_init: PerNeuron | None = None
    floor: bool = False
    subtract: bool = False
    cm: PerNeuron | None = None

    def __post_init__(self) -> None:
        for name, value in self._numbers().items():
            if name in ("floor", "subtract"):
                self._set(name, bool(value))
            elif name == "e_rev":
                if not hasattr(value, "__len__") or len(value) != 2:
                    raise InputError("e_rev must be a pair: (excitatory, inhibitory), in mV")
                self._set(name, tuple(_finite(item, name) for item in value))
            else:
                self._set(name, (per_neuron if name == "tau_m" else _finite)(value, name))
        self._check_ranges()
        self._check_route()

    def _check_ranges(self) -> None:
        span = f"must lie between {SHORTEST_TAU} and {LONGEST_TAU:,.0f} ms"
        if self.leaks:
            require(_is_tau(self.tau_m), self.tau_m, f"tau_m {span}, or be inf in a whole layer")
        if self.e_rev is not None or any(map(np.any, self.synaptic_times)):
            for name, tau in zip(("tau_syn", "tau_syn_inh"), self.synaptic_times, strict=True):
                rule = f"{name} {span}, or be 0 for all synapses of a layer without e_rev"
                require(_is_tau(tau), tau, rule)
        inside = (self.tau_refrac >= 0) & (self.tau_refrac <= LONGEST_TAU)
        require(inside, self.tau_refrac, f"tau_refrac must lie between 0 and {LONGEST_TAU:,.0f} ms")
        if self.cm is not None:
            require(self.cm > 0, self.cm, "cm must be positive")

    def _check_route(self) -> None:
        """Refuse what no cell of the stock firmware can be made to do."""
        if self.floor and (self.leaks or not self.instant or self.subtract):
            raise InputError(
                "the firmware has a floor only for tau_m=inf and tau_syn=0, without subtract"
            )
        if self.subtract and (not self.instant or np.any(self.tau_refrac)):
            raise InputError("the firmware can subtract only with tau_syn=0 and tau_refrac=0")
        if not self.leaks and self.e_rev is not None:
            raise InputError("conductances are relative to the leak, so e_rev needs a finite tau_m")
        if self.cm is not None and (self.subtract or not self.leaks):
            raise InputError("with cm a neuron is a PyNN cell, which leaks and does not subtract")

    @property
    def leaks(self) -> bool:
        """Whether `tau_m` is finite."""
        return not np.all(np.isposinf(self.tau_m))

    @property
    def instant(self) -> bool:
        """Whether a spike moves the voltage at once."""
        return not np.any(self.tau_syn)

    @property
    def synaptic_times(self) -> tuple[PerNeuron, PerNeuron]:
        """The excitatory and the inhibitory time constant, in ms."""
        return self.tau_syn, self.tau_syn if self.tau_syn_inh is None else self.tau_syn_inh

    @property
    def initial_voltage(self) -> PerNeuron:
        """The voltage before the first tick, in mV."""
        return self.v_rest if self.v_init is None else self.v_init

    @property
    def cell(self) -> CellType:
        """The name of the sPyNNaker cell type that runs this neuron."""
        if self.e_rev is not None:
            return "IF_cond_exp"
        if self.floor:
            return "IF_trunc_delta"
        return "IF_curr_delta" if self.instant and not self.subtract else "IF_curr_exp"


@dataclass(frozen=True, eq=False)
class Poisson(_Parameters):
    """Inputs that fire at random at `rate` Hz, on the ticks from `start` up to `stop`.

    Each of the three may be an array with a value for each input. An input can fire several times
    on a tick. The spikes follow from `seed` and the layer's name, so they are the same on every
    back end and in every recording, and differ between layers.

    >>> Poisson(rate=20, seed=1).stop
    inf
    """

    rate: PerNeuron
    seed: int = 0
    start: PerNeuron = 0
    stop: PerNeuron = math.inf

    def __post_init__(self) -> None:
        self._set("seed", int(whole(self.seed, "a Poisson seed", 0, 2**63 - 1)))
        for name in "rate", "start", "stop":
            self._set(name, value := per_neuron(getattr(self, name), name))
            require(value >= 0, value, f"a Poisson {name} must be 0 or more")


def _finite(values: Any, name: str) -> PerNeuron:
    values = per_neuron(values, name)
    require(np.isfinite(values), values, f"{name} must be finite")
    return values


def _is_tau(tau: PerNeuron) -> Any:
    return (tau >= SHORTEST_TAU) & (tau <= LONGEST_TAU)
