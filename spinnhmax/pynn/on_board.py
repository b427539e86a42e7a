"""A simulation on a physical or emulated board."""

from typing import Any

import numpy as np

from spinnhmax.backends.fast import with_room
from spinnhmax.backends.spinnaker import SpiNNaker
from spinnhmax.errors import InputError
from spinnhmax.mapping.boards import load_board
from spinnhmax.network import Activity, Network, Spikes, Stimulus
from spinnhmax.network.cells import realise
from spinnhmax.network.poisson import Source
from spinnhmax.pynn import translation
from spinnhmax.pynn.engine import Engine, with_given_inputs
from spinnhmax.pynn.refusals import UnsupportedError
from spinnhmax.pynn.simulator import state, warn


class BoardEngine(Engine):
    """A board, which the planner fills and which never returns a run that lost spikes.

    A board plays a trial from its start. So runs after the first are put off until their records
    are needed, and then the trial so far is played. Its input is the same each time, as the host
    has drawn it, and the board gives the same input the same answer.
    """

    def __init__(self, place: dict[str, Any]) -> None:
        super().__init__()
        self.backend = SpiNNaker(**place, notify=warn)
        board = load_board(self.backend.board)
        if place.keys() == {"board"} and not (board.host or board.spalloc):
            raise InputError(
                f"setup() must say where {board.name} is: give host=, spalloc= or emulate=True"
            )
        emulated = not self.backend.address(board)
        self.annotations = {"backend": "spinnaker (emulated)" if emulated else "spinnaker"}
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._loaded: Network | None = None
        self._inputs: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
        self._played = self._wanted = 0

    def can_record(self, variable: str) -> bool:
        return not variable.startswith("gsyn")

    def change(self, what: str, layout: bool = False) -> None:
        super().change(what, layout)
        if state.tick:
            raise UnsupportedError(
                f"on a board, spinnhmax.pynn cannot change {what} once a trial has begun: only "
                "spike sources can change. Call reset() first, run on `fast`, or use "
                "`spinnhmax emulate SCRIPT.py`"
            )

    def set_voltages(self, population: Any, cells: np.ndarray, voltages: np.ndarray) -> None:
        raise UnsupportedError("on a board, use reset() and initialize() in place of set_state()")

    def run_until(self, stop: int) -> None:
        first = not state.tick
        super().run_until(stop)
        if first:
            self.catch_up()

    def _advance(self, network: Network, start: int, stop: int) -> None:
        if self._loaded is None:
            self._loaded = with_given_inputs(network)
        given = translation.given_spikes(start, stop)
        for layer in network.inputs:
            if layer.poisson:
                fired = Source.of(layer, network.tick_ms).spikes(layer.size, start, stop)
            else:
                fired = given[layer.name].tick, given[layer.name].neuron
            self._inputs.setdefault(layer.name, []).append(fired)
        self._wanted = stop

    def catch_up(self) -> None:
        network, start, stop = self._loaded, self._played, self._wanted
        if network is None or start == stop:
            return
        activity: Activity = {}
        for name, pieces in self._inputs.items():
            ticks, cells = map(np.concatenate, zip(*pieces, strict=True))
            activity[name] = Spikes(ticks, cells, network[name].size, stop)
        recorders = {cells.layer: cells.recorder for cells in state.populations}
        if network.neural:
            names = [layer.name for layer in network.neural]
            record = [name for name in names if "spikes" in recorders[name].cells]
            traced = [name for name in names if "v" in recorders[name].cells]
            stimuli: list[Stimulus] = [dict(activity) or stop]
            self._loaded = with_room(network, stimuli)
            if start and self._loaded is not network:
                warn(
                    "the latest input needs the weights rounded more coarsely, so the trial was "
                    "run so from its start, and its earlier records are replaced"
                )
                for recorder in recorders.values():
                    recorder.forget_trial()
                start = 0
            [result] = self.backend.run(self._loaded, stimuli, record, traced)
            activity |= result
        self._played = stop
        for name, recorder in recorders.items():
            if "spikes" in recorder.cells:
                new = activity[name].tick >= start
                recorder.take_spikes(activity[name].tick[new], activity[name].neuron[new])
            if "v" in recorder.cells:
                layer, cell = network[name], realise(network, name)
                first = cell.millivolts(layer.each(cell.initial["v"]))
                rows = np.vstack([first, np.asarray(activity[name].voltages)])
                recorder.take_trace("v", start, rows[start:], np.arange(layer.size))
