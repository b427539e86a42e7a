"""Starting, running and ending a simulation."""

import itertools
import math
import os
from collections.abc import Callable
from typing import Any

from pyNN import common
from pyNN.recording import get_io

from spinnhmax.errors import InputError
from spinnhmax.pynn import simulator
from spinnhmax.pynn.engine import Engine
from spinnhmax.pynn.on_fast import FastEngine
from spinnhmax.pynn.simulator import state, warn

_WHERE = ("host", "spalloc", "emulate")
_setups = itertools.count()


def setup(
    timestep: float | str | None = common.control.DEFAULT_TIMESTEP,
    min_delay: float | str | None = "auto",
    max_delay: float | str | None = "auto",
    *,
    rng_seed: int | None = None,
    **options: Any,
) -> int:
    """Start a new simulation, with steps of `timestep` ms. It runs on `fast` unless told where.

    Args:
        rng_seed: Seeds the Poisson sources, and connectors that have no generator. By default it
            counts this process's calls: a script repeats itself, and its simulations differ.
        options: `host`, `spalloc` or `emulate=True` say where a board is, and `board` is its name
            or file. Variables such as SPINNHMAX_PYNN_HOST are their defaults.
            Options of other simulators, such as `threads` and `time_scale_factor`, are ignored.

    >>> setup(timestep=1.0)
    0
    >>> run(5)
    5.0
    """
    step: Any = common.control.DEFAULT_TIMESTEP if timestep is None else timestep
    step = 1.0 if step == "auto" else step  # as in sPyNNaker
    if isinstance(step, str) or not 0 < step < math.inf:
        raise InputError(f"timestep must be a positive number of ms, not {timestep!r}")
    tick_us = round(step * 1000)
    if not math.isclose(tick_us, step * 1000):
        raise InputError(f"timestep must be a whole number of microseconds, not {step} ms")
    min_delay, max_delay = min_delay or "auto", max_delay or "auto"
    common.setup(step, min_delay, max_delay=max_delay, **options)
    if options.get("spike_precision") == "off_grid":
        warn("spike_precision='off_grid' is ignored: on SpiNNaker, spikes fall on whole steps")
    engine = choose_engine(options)
    seed = next(_setups) if rng_seed is None else rng_seed
    for recorder in state.recorders:  # its data can still be read
        recorder.store_to_cache()
    state.clear(engine, tick_us, min_delay, max_delay, seed)
    return state.mpi_rank


def choose_engine(options: dict[str, Any]) -> Engine:
    """A board, if the options of `setup` or else the environment name one."""
    place: dict[str, Any] = {
        name: os.environ.get(f"SPINNHMAX_PYNN_{name.upper()}") for name in _WHERE
    }
    place["emulate"] = str(place["emulate"]).lower() in ("1", "true", "yes")
    if options.keys() & _WHERE:
        place = {name: options.get(name) for name in _WHERE}
    if not (any(place.values()) or options.get("board")):
        return FastEngine()
    place["board"] = options.get("board") or os.environ.get("SPINNHMAX_PYNN_BOARD")
    from spinnhmax.pynn.on_board import BoardEngine

    return BoardEngine({name: value for name, value in place.items() if value})


def end(compatible_output: bool = True) -> None:
    """Finish the simulation, and write the files that `record` was given."""
    state.engine.end()
    for population, variables, filename in state.write_on_end:
        population.write_data(get_io(filename), variables)
    state.write_on_end = []


run: Callable[..., float]
run, run_until = common.build_run(simulator)
reset = common.build_reset(simulator)
(
    get_current_time,
    get_time_step,
    get_min_delay,
    get_max_delay,
    num_processes,
    rank,
) = common.build_state_queries(simulator)


def name() -> str:
    """The simulator's name, which says where it runs."""
    return f"{simulator.name} on {state.engine.annotations['backend']}"


def set_number_of_neurons_per_core(*_: Any, **__: Any) -> None:
    """Ignored, like sPyNNaker's other advice on cores: the planner decides."""
