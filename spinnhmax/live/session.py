"""A network that runs on a board until it is stopped. For use inside a sandbox."""

import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

import numpy as np

from spinnhmax.backends.spinnaker.provenance import LOST, Fault
from spinnhmax.backends.spinnaker.session import Session
from spinnhmax.live import retina
from spinnhmax.live.link import Keys
from spinnhmax.lowering.runtime import board as builder


class LiveSession(Session):
    def build(self, record: Sequence[str], address: tuple[str, int], tick_us: int) -> None:
        """Send the layers in `record` to `address`. A tick lasts `tick_us` on the wall clock."""
        from spinnhmax.live.injector import TimedInjector

        sim, parts = self.sim, self.blueprint.populations
        self.simulator._data_writer.set_up_timings_and_delay(1000, tick_us / 1000, None)
        if parts[0].layer == retina.NAME:
            built = retina.build(sim, self.blueprint)
        else:
            built = builder.build(sim, self.blueprint, TimedInjector).populations
        self.populations = [
            (part, built[part.label])
            for part in parts
            if part.label in built and (part.layer in record or part.cells is None)
        ]
        for part, population in self.populations:
            if part.cells:
                sim.external_devices.activate_live_output_for(
                    population, host=address[0], port=address[1], notify=False
                )

    def start(self) -> None:
        """Begin to map, load and run."""

        def run() -> None:
            with self.running():
                self.sim.external_devices.run_forever()

        self.run = ThreadPoolExecutor(1).submit(run)

    def loaded(self) -> bool:
        """Whether the board is about to run, or running. Raises whatever has ended the run."""
        from spinn_front_end_common.data import FecDataView
        from spinn_utilities.exceptions import SpiNNUtilsException

        if self.run.done():
            self.run.result()
        with suppress(SpiNNUtilsException):
            return bool(FecDataView.get_notification_protocol())
        return False

    def keys(self) -> list[Keys]:
        """The injectors' cores and the recorded ones, once the board is loaded."""
        from pacman.data import PacmanDataView
        from spinn_front_end_common.utility_models import CommandSenderMachineVertex

        routes, found = PacmanDataView.get_routing_infos(), []
        for part, population in self.populations:
            vertex: Any = population._vertex
            for core in vertex.splitter.get_out_going_vertices("SPIKE"):
                if (route := routes.get_single_info_from(core)) is None:
                    continue  # an input from which no synapse starts
                at = PacmanDataView.get_placement_of_vertex(core)
                neurons = part.neurons.ravel()[core.vertex_slice.get_raster_ids()]
                keys = route.key + (np.arange(len(neurons)) << vertex.n_colour_bits)
                real = neurons >= 0
                found.append(Keys(part.layer, (at.x, at.y, at.p), keys[real], neurons[real]))
        for at in PacmanDataView.iterate_placements_by_vertex_type(CommandSenderMachineVertex):
            # The core that starts SPIF tells the time, as an injector would.
            found.append(Keys(retina.NAME, (at.x, at.y, at.p), *np.zeros((2, 0), int)))
        return found

    def stop(self, injected: int) -> tuple[list[Fault], int]:
        """End the run: its faults, given the spikes sent to it, and the datagrams that it sent."""
        from spinn_front_end_common.utilities.base_database import BaseDatabase

        self.sim.external_devices.request_stop()
        self.run.result()
        with closing(sqlite3.connect(BaseDatabase.default_database_file())) as database:
            query = "SELECT description, SUM(the_value) FROM core_provenance_view GROUP BY 1"
            totals = dict(database.execute(query))
        faults = [
            Fault("the injectors", LOST, abs(injected - totals.get("Send_multicast_packets", 0))),
            Fault("the live output", LOST, totals["lost_packets_without_payload"]),
        ]
        return [f for f in faults if f.count] + self.faults(), totals["messages_sent_to_host"]
