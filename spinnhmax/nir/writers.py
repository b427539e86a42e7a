"""Tells from a graph's numbers which framework wrote it, and so what to try first.

snnTorch writes r = tau / dt, Rockpool r = tau exp(-dt / tau) / dt, and Spyx r = 1 - dt / tau.
Each of those gives dt away. Sinabs and Norse write r = 1, with tau in steps and in seconds.
"""

from itertools import product
from typing import Any, NamedTuple, get_args

import numpy as np
from scipy.special import lambertw

from spinnhmax.nir.circuit import Circuit
from spinnhmax.nir.graph import GraphError
from spinnhmax.nir.semantics import Reset, Semantics, Update
from spinnhmax.nir.stepping import coefficients

USUAL_STEPS = (1e-3, 1e-4, 1.0, 1e-2, 5e-4, 2e-3, 5e-3, 1e-6)
"""Seconds. The last is what early versions of Norse's exporter amount to."""


class Writer(NamedTuple):
    name: str
    defaults: dict[str, Any]  # of Semantics
    updates: tuple[Update, ...]  # the rules that its neurons can follow, the usual one first
    resets: tuple[Reset, ...] = ("zero", "subtract")
    states_dt: bool = False


def _writer(name: str, dt: float, synapses: bool = False, loops: bool = False) -> Writer:
    several = {"reset": "subtract", "firing": "many"}
    late = {"reset": "subtract-late"}
    # Without synapses, what Norse writes may as well be meant in continuous time.
    norse: tuple[Update, ...] = ("norse", "exponential") if synapses else ("exponential", "euler")
    # snnTorch's plain Leaky resets to zero at once, and its other neurons a step late.
    snntorch = tuple(
        reset for reset in get_args(Reset) if reset != "zero-late" or synapses or loops
    )
    writer = {
        "snnTorch": Writer(name, late, ("euler",), snntorch, states_dt=True),
        "Spyx": Writer(name, late, ("euler-raw",), ("subtract-late", "subtract"), states_dt=True),
        "Rockpool": Writer(name, several, ("rockpool",), states_dt=True),
        "Sinabs": Writer(name, several, ("exponential", "exponential-raw", "euler", "euler-raw")),
        "Norse": Writer(name, {}, (*norse, "euler", "euler-raw")),
    }.get(name, Writer(name, {}, get_args(Update), get_args(Reset)))
    return writer._replace(defaults=writer.defaults | {"dt": dt, "update": writer.updates[0]})


def likely_writer(circuit: Circuit) -> Writer:
    membranes = [stage for stage in circuit.stages if stage.role == "membrane"]
    leaky = [(stage.tau, stage.r) for stage in membranes if stage.tau is not None]
    tau, r = np.concatenate([np.zeros((2, 0)), *leaky], axis=1)
    usable = np.isfinite(tau) & (tau > 0) & (r > 0)
    tau, r = tau[usable], r[usable]
    synapses = len(membranes) < len(circuit.stages)
    drives = ((name, cells.drive) for name, cells in circuit.populations.items())
    loops = any(source == name for name, drive in drives for source, _ in drive.terms)
    if leaky and not len(tau):
        return _writer("snnTorch", 1e-4, synapses, loops)
    if not leaky:
        gain = max((float(np.median(stage.r)) for stage in membranes), default=1)
        return _writer("Sinabs", 1 / gain if gain >= 50 else 1.0)
    if not (r == 1).all():
        steps = {
            "snnTorch": tau / r,
            "Rockpool": tau * lambertw(1 / r).real,
            "Spyx": (tau * (1 - r))[r < 1],
        }
        for name, estimates in steps.items():
            if dt := _round_step(estimates):
                return _writer(name, dt, synapses, loops)
    typical = float(np.median(tau))
    dt = next((dt for dt in USUAL_STEPS if 0.005 <= dt / typical <= 0.5), typical / 10)
    if not (r == 1).all():
        return _writer("Lava or another", min(dt, float(tau.min())))
    if typical >= 1:
        return _writer("Sinabs", 1.0)
    return _writer("Norse", min(dt, float(tau.min())), synapses)


def _round_step(estimates: np.ndarray) -> float | None:
    """The step on which most neurons agree, if it is a number that a person would choose."""
    if not len(estimates):
        return None
    step = float(f"{np.median(estimates):.2g}")
    return step if np.isclose(estimates, step, rtol=2e-4, atol=0).mean() >= 0.5 else None


def needs_dt(circuit: Circuit) -> bool:
    """Whether anything in the graph is measured in seconds."""
    delays = (seconds for signal in circuit.signals for _, seconds in signal.terms)
    return any(delays) or any(stage.tau is not None for stage in circuit.stages)


def step_choices(circuit: Circuit, writer: Writer, dt: float | None) -> list[dict[str, Any]]:
    """Time steps and update rules under which the graph is stable, no two of them alike."""
    if not needs_dt(circuit):
        return []
    steps = [dt or writer.defaults["dt"], *(() if dt or writer.states_dt else USUAL_STEPS)]
    choices = []
    seen: list[np.ndarray] = []
    for seconds, update in product(steps, writer.updates):
        try:
            pairs = [coefficients(stage, Semantics(seconds, update)) for stage in circuit.stages]
        except GraphError:
            continue
        decay, gain = np.concatenate([np.ones((2, 1)), *pairs], axis=1)
        numbers = np.concatenate([1 - decay, gain, [seconds]])
        remembers = 1e-3 <= np.median(1 - decay) <= 0.99 or seconds == steps[0]
        if remembers and not any(np.allclose(numbers, other, rtol=0.02, atol=0) for other in seen):
            choices.append({"dt": seconds, "update": update})
            seen.append(numbers)
    return choices
