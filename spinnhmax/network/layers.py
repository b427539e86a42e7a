"""Layers: neurons of one kind, or inputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network.neurons import Neuron, Poisson
from spinnhmax.network.values import Immutable, PerNeuron, frozen, per_neuron, require, whole

Shape = tuple[int, int, int]

MAX_NEURONS = 2**25
"""In a layer and in a network: some fifty times what a 48-chip board holds."""


@dataclass(frozen=True, eq=False)
class Layer(Immutable):
    """Neurons of one kind, numbered with channels last. A layer without `neuron` is an input.

    `shape` is kept as (height, width, channels): n becomes (1, 1, n), (h, w) becomes (h, w, 1),
    and further axes are folded into the height. `threshold` (mV), like the neuron's parameters,
    is a number, an array that broadcasts to the shape, or a flat array. At `math.inf` a neuron
    never fires. An input fires as it is told on each run, or by itself if it has `poisson`.

    `peak` is the largest sum of one sign that a neuron gets on a tick, in the units of its
    weights. It sets how finely the weights are rounded. Leave it out to have it worked out, or
    give `math.inf` to leave room for all synapses at once.

    >>> from spinnhmax.network import Neuron
    >>> layer = Layer("hidden", 100, Neuron(tau_m=20), threshold=np.linspace(1, 2, 100))
    >>> layer.shape, layer.size
    ((1, 1, 100), 100)
    """

    name: str
    shape: Shape
    neuron: Neuron | None = None
    threshold: PerNeuron = 1.0
    poisson: Poisson | None = None
    peak: float | None = None

    if TYPE_CHECKING:

        def __init__(
            self,
            name: str,
            shape: int | Sequence[int],
            neuron: Neuron | None = None,
            threshold: PerNeuron = 1.0,
            poisson: Poisson | None = None,
            peak: float | None = None,
        ) -> None: ...

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise InputError(f"a layer's name must be some text, not {self.name!r}")
        try:
            self._fit_arrays(self._fold_shape())
            self._check()
        except InputError as error:
            raise InputError(f"layer {self.name}: {error}") from None

    def _fold_shape(self) -> tuple[int, ...]:
        """Make the shape three-dimensional, and return it as it was given."""
        if not frozen(self.shape, "its shape").size or np.min(self.shape) < 1:
            raise InputError(f"it would have the empty shape {self.shape}")
        given = tuple(whole(self.shape, "each side", 1, MAX_NEURONS).ravel().tolist())
        if math.prod(given) > MAX_NEURONS:
            raise InputError(f"the shape {given} has more than {MAX_NEURONS:,} neurons")
        sides = {1: (1, 1, *given), 2: (*given, 1)}.get(len(given), given)
        self._set("shape", (math.prod(sides[:-2]), *sides[-2:]))
        return given

    def _fit_arrays(self, given: tuple[int, ...]) -> None:
        """Make every array one that broadcasts to the three-dimensional shape."""

        def fitted(values: np.ndarray, name: str) -> np.ndarray:
            if values.shape == (self.size,):
                return values.reshape(self.shape)
            try:
                spread = np.broadcast_to(values, given)
            except ValueError:
                if values.shape == self.shape:
                    return values
                raise InputError(f"{name} has shape {values.shape}, not that of {given}") from None
            return values if given == self.shape else spread.reshape(self.shape)

        threshold = per_neuron(self.threshold, "threshold")
        if isinstance(threshold, np.ndarray):
            threshold = frozen(fitted(threshold, "threshold"), "threshold")
        self._set("threshold", threshold)
        for name, kind in ("neuron", Neuron), ("poisson", Poisson):
            if (parameters := getattr(self, name)) is not None:
                if not isinstance(parameters, kind):
                    raise InputError(f"{name} must be a {kind.__name__}, not {parameters!r}")
                self._set(name, parameters.with_arrays(fitted))

    def _check(self) -> None:
        if self.peak is not None:
            self._set("peak", peak := float(per_neuron(self.peak, "peak")))
            require(peak > 0, peak, "peak must be positive")
        if (neuron := self.neuron) is None:
            return
        if self.poisson is not None:
            raise InputError("it can have a neuron or be a Poisson input, but not both")
        above = np.greater_equal if neuron.subtract else np.greater
        require(
            above(self.threshold, neuron.v_reset),
            self.threshold,
            "thresholds must lie above v_reset",
        )
        if neuron.floor:
            require(np.isfinite(self.threshold), self.threshold, "a floor needs a finite threshold")

    @classmethod
    def from_pynn(
        cls,
        name: str,
        size: int,
        cell: str,
        parameters: Mapping[str, Any],
        v_init: PerNeuron | None = None,
    ) -> "Layer":
        """A layer of IF_curr_delta, IF_curr_exp or IF_cond_exp, from all its PyNN parameters."""
        names = {name: name for name in ("tau_m", "cm", "tau_refrac", "v_rest", "v_reset")}
        names["bias"] = "i_offset"
        if cell not in ("IF_curr_delta", "IF_curr_exp", "IF_cond_exp"):
            raise InputError(f"layer {name}: there is no cell type {cell}")
        if cell != "IF_curr_delta":
            names |= {"tau_syn": "tau_syn_E", "tau_syn_inh": "tau_syn_I"}
        try:
            values = {ours: parameters[theirs] for ours, theirs in names.items()}
            if cell == "IF_cond_exp":
                values["e_rev"] = parameters["e_rev_E"], parameters["e_rev_I"]
            neuron, threshold = Neuron(v_init=v_init, **values), parameters["v_thresh"]
        except KeyError as error:
            raise InputError(f"layer {name}: {cell} needs the parameter {error}") from None
        except InputError as error:
            raise InputError(f"layer {name}: {error}") from None
        if neuron.cell != cell:
            raise InputError(f"layer {name}: {cell} needs tau_syn_E and tau_syn_I above 0")
        return cls(name, size, neuron, threshold)

    @property
    def size(self) -> int:
        """The number of neurons."""
        return math.prod(self.shape)

    @property
    def thresholds(self) -> np.ndarray:
        """One threshold a neuron, shape (size,)."""
        return self.each(self.threshold)

    def each(self, values: PerNeuron) -> np.ndarray:
        """One of this layer's parameters with a value for each neuron, shape (size,)."""
        flat = np.shape(values) == (self.size,)
        return np.asarray(values) if flat else np.broadcast_to(values, self.shape).ravel()
