"""A network that runs on a board until it is stopped. For use inside a sandbox."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from spinnhmax.backends.spinnaker.faults import LATE, LOST, MISSING, Fault, check_counted
from spinnhmax.backends.spinnaker.session import Session
from spinnhmax.errors import FitError
from spinnhmax.live import retina
from spinnhmax.live.link import Keys, ring_filling
from spinnhmax.lowering.runtime import board as builder
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.lowering.runtime.board_player import allow_for_handovers
from spinnhmax.lowering.runtime.internals import (
    gatherer,
    machine,
    populations,
    recordings,
    simulator,
    sources,
)
from spinnhmax.lowering.runtime.internals.counters import Gauges
from spinnhmax.lowering.runtime.internals.memory import Place
from spinnhmax.lowering.runtime.internals.replay import Cores
from spinnhmax.lowering.runtime.internals.tapes import Tape, tape


class LiveSession(Session):
    """Takes its input from injectors or a SPIF camera, and sends spikes on as they come."""

    def build(
        self, blueprint: Blueprint, record: Sequence[str], address: tuple[str, int], tick_us: int
    ) -> None:
        """Send the layers in `record` to `address`. A tick lasts `tick_us` on the wall clock."""
        from spinnhmax.lowering.runtime.internals.injector import TimedInjector

        check_counted(blueprint)
        self.blueprint, sim, parts = blueprint, self.sim, blueprint.populations
        simulator.set_clock(blueprint.tick_ms, wall_ms=tick_us / 1000)
        allow_for_handovers(blueprint)
        if retina.relays(blueprint):
            built = retina.build(sim, blueprint)
        else:
            built = builder.build(sim, blueprint, lambda: TimedInjector(ring_filling())).populations
        self.populations = [
            (part, built[part.label])
            for part in parts
            if part.label in built and (part.layer in record or part.cells is None)
        ]
        for part, population in self.populations:
            if part.cells:
                population.record(recordings.SPIKES)  # for what is lost on the way to the host
                gatherer.send_spikes(population, address)

    def prepare(self) -> None:
        """Map the network and load the board."""
        with self.running():
            simulator.load(self.sim)
            self._cores, self._gauges = Cores(), Gauges()

    def outputs(self) -> tuple[Place, list[tuple[Tape, np.ndarray]]]:
        """The core that gathers the output, and each sending core's recording and keys."""
        tapes = []
        for population in (population for part, population in self.populations if part.cells):
            keys = {place: keys for place, _, keys in populations.spike_keys(population)}
            if not all(map(machine.is_on_first_board, keys)):
                raise FitError("A live network must fit on one board. Use a smaller model.")
            with self.running():
                for channel in recordings.channels(population, recordings.SPIKES):
                    tapes.append((tape(channel), keys[channel.place]))
        return gatherer.place(), tapes

    def start(self) -> None:
        """Begin the run."""
        with self.running():
            self._cores.start()

    def keys(self) -> list[Keys]:
        """The injectors' cores and the recorded ones, once the board is loaded."""
        cores = []
        for part, population in self.populations:
            for place, cells, keys in populations.spike_keys(population):
                neurons = part.neurons.ravel()[cells]
                ring = 0 if part.cells else sources.queue_address(population, place)
                real = neurons >= 0
                cores.append(Keys(part.layer, place, keys[real], neurons[real], ring))
        # The core that starts SPIF tells the time, as an injector would.
        none = np.zeros(0, int)
        return cores + [Keys(retina.NAME, at, none, none) for at in populations.command_senders()]

    def stop(self, injected: int) -> list[Fault]:
        """End the run, and return its faults, given the number of spikes that were sent to it."""
        with self.running():
            self._cores.stop()
            counters = self._gauges.read()
        totals: Counter[str] = Counter()
        for values in counters.cores.values():
            totals.update(values)
        faults = [
            Fault("the injectors", LOST, abs(injected - totals["Send_multicast_packets"])),
            Fault("the live output", LOST, totals["lost_packets_without_payload"]),
        ]
        if "messages_sent_to_host" not in totals:
            faults.append(Fault("the live output", MISSING, 1))
        # A camera's events come at any moment, and those at a tick's end just count on the next.
        expected = {(layer, LATE) for layer in retina.relays(self.blueprint)}
        faults += [
            fault for fault in self.faults(counters) if (fault.layer, fault.kind) not in expected
        ]
        return [fault for fault in faults if fault.count]
