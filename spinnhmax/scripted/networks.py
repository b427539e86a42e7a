"""The networks that a PyNN script runs, with their spikes, so that the planner can judge them."""

import atexit
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from spinnhmax.errors import InputError
from spinnhmax.network import Activity, Network
from spinnhmax.pynn import control
from spinnhmax.pynn.engine import with_given_inputs
from spinnhmax.pynn.on_fast import FastEngine
from spinnhmax.pynn.simulator import state
from spinnhmax.scripted import inside
from spinnhmax.scripted.process import TIMEOUT_S, Script, run_script

_ORDERS = inside.Orders(
    aliases={"pyNN.spiNNaker": "spinnhmax.pynn"},
    triggers={
        "spinnhmax.pynn": f"{__name__}:collect",
        "spynnaker.pyNN": "spinnhmax.scripted.takeover:take_over",
    },
)


@dataclass(frozen=True)
class _Trial:
    """A run from rest. A later record with the same `number` is that run, gone further."""

    number: tuple[int, int, int]
    """The process, the engine and the count of resets."""
    network: Network
    activity: Activity
    voltages: list[str]


class Ran(NamedTuple):
    """A network, all its spikes in each trial, and the layers whose voltages the script records."""

    network: Network
    trials: list[Activity]
    voltages: list[str]


def script_networks(
    path: str | os.PathLike[str], arguments: Sequence[str] = (), timeout_s: float = TIMEOUT_S
) -> list[Ran]:
    """Run a script on `fast`, and give each of its networks.

    The script may import `spinnhmax.pynn` or `pyNN.spiNNaker`. It reaches no board, whatever it
    tells `setup`, and prints to standard error. Trials of one `setup` that have the same layers and
    connections count as one network, with the parameters of the last.
    """
    outcome = run_script(Script(path, arguments, timeout_s), _ORDERS, stdout=2)
    if outcome.error:
        raise InputError(outcome.error)
    networks: dict[Any, Ran] = {}
    for trial in {trial.number: trial for trial in outcome.of(_Trial)}.values():
        key = trial.number[:2], len(trial.network.layers), len(trial.network.connections)
        earlier = networks[key].trials if key in networks else []
        networks[key] = Ran(trial.network, [*earlier, trial.activity], trial.voltages)
    if not networks:
        raise InputError(
            f"{os.fspath(path)} ended without running any neurons. It must import spinnhmax.pynn "
            "or pyNN.spiNNaker, and call setup() and run()"
        )
    return list(networks.values())


class _Collector(FastEngine):
    """Runs as usual, and leaves a record of each trial."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self._number, self._resets, self._left = number, 0, 0

    def end(self) -> None:
        if (run := self.simulation) and run.network.neural and run.tick > self._left:
            number = os.getpid(), self._number, self._resets
            network = with_given_inputs(run.network)  # as each trial draws other Poisson spikes
            traced = [cells.layer for cells in state.populations if "v" in cells.recorder.cells]
            spikes = {k: replace(v, voltages=None) for k, v in run.activity(network.names).items()}
            inside.leave(_Trial(number, network, spikes, traced))
            self._left = run.tick

    def reset(self) -> None:
        self.end()
        super().reset()
        self._resets, self._left = self._resets + 1, 0


def collect(_: None) -> None:
    """In a script's process: have every simulation run on a collector."""
    collectors: list[_Collector] = []

    def finish() -> None:
        if collectors:
            collectors[-1].reset()

    def choose(options: dict[str, Any]) -> _Collector:
        finish()
        collectors.append(_Collector(len(collectors)))
        return collectors[-1]

    control.choose_engine = choose
    atexit.register(finish)
