"""Sessions that run in a sandbox, and reach where a test needs to."""

import time
from types import SimpleNamespace

import numpy as np
from spalloc_server import TOKEN

from spinnhmax.backends.spinnaker.session import Session
from spinnhmax.live import retina
from spinnhmax.live.session import LiveSession
from spinnhmax.lowering.runtime.internals import memory, routers, sources
from spinnhmax.lowering.runtime.internals.names import assign


class HastyRouters(Session):
    """Its routers drop a blocked packet as soon as sPyNNaker's do."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        routers.hold_packets_longer = lambda: None


class Probe(Session):
    def source_starts_us(self):
        """From each source core's configuration, as it is in the board's memory."""
        cores = [c for _, built in self.player.sources for c in built._vertex.machine_vertices]
        spans = memory.regions((core, core._Regions.CONFIGURATION) for core in cores)
        return [int.from_bytes(words[-4:], "little") for words in memory.read(spans)]

    def run_in_a_hurry(self):
        """Ask for an answer, and then for the end of a run, far sooner than either can come."""
        from spinnman.messages.scp.impl import GetVersion
        from spinnman.model.enums import CPUState
        from spinnman.processes import SendSingleCommandProcess
        from spynnaker.pyNN.data import SpynnakerDataView as view

        hurried = SendSingleCommandProcess(view.get_scamp_connection_selector(), 1, timeout=0.02)
        hurried.execute(GetVersion(0, 0, 0))
        cores = self.player._cores
        cores.start(0, 8)
        view.get_transceiver().wait_for_cores_to_be_in_state(
            cores._subsets, view.get_app_id(), CPUState.READY, timeout=0.01
        )

    def load_table_after_lost_answer(self, entries):
        """The keys on a chip, once a table has been loaded whose first allocation went unheard."""
        from spinn_machine import MulticastRoutingEntry, RoutingEntry
        from spinnman.messages.scp.impl import RouterAlloc
        from spynnaker.pyNN.data import SpynnakerDataView as view

        route = RoutingEntry(processor_ids=[1], link_ids=[])
        table = [MulticastRoutingEntry(key, 0xFFFFFFFF, route) for key in range(entries)]
        memory.ask([RouterAlloc(1, 1, 99, entries)])
        view.get_transceiver().load_multicast_routes(1, 1, table, 99)
        return [entry.key for entry in view.get_transceiver().get_multicast_routes(1, 1)]


class Impatient(Session):
    """It hardly waits while it switches a board and boots it, and looks only once between boots."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        from spinnman.connections.udp_packet_connections import boot_connection
        from spinnman.transceiver import base_transceiver

        assign(base_transceiver, "POWER_CYCLE_WAIT_TIME_IN_SECONDS", 0)
        assign(base_transceiver, "BOOT_RETRIES", 0)
        hasty = SimpleNamespace(time=time.time, sleep=lambda seconds: time.sleep(seconds / 50))
        assign(base_transceiver, "time", hasty)
        assign(boot_connection, "time", hasty)


class InTheLab(Session):
    """The EBRAINS Drive knows one folder, and is asked nothing over the network."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        from spinnman.spalloc import spalloc_allocator

        def connect(token):
            repositories = {(TOKEN, "Vision"): [SimpleNamespace(owner="collab-eyes-editor")]}
            by_name = lambda name: repositories[token, name]  # noqa: E731
            return SimpleNamespace(repos=SimpleNamespace(get_repos_by_name=by_name))

        spalloc_allocator.ebrains_drive = SimpleNamespace(connect=connect)
        setattr(spalloc_allocator, "__bearer_token", lambda: TOKEN)


class LateCamera(LiveSession):
    """A spike array stands in for SPIF, and sends unstamped events at the very end of a tick."""

    def build(self, *arguments):
        def camera(sim, size):
            cell = sim.SpikeSourceArray([[0]] * size)
            options = {"n_colour_bits": 0}
            self.camera = sim.Population(size, cell, label="camera", additional_parameters=options)
            return self.camera

        retina._camera, sources.start_share = camera, lambda *_: 0.98
        super().build(*arguments)

    def film(self, ticks, pixels):
        [queue] = sources.queues(self.camera)
        memory.write([queue.block(np.asarray(ticks), np.asarray(pixels))])

    def totals(self, name):
        return sum(values.get(name, 0) for values in self._gauges.read().cores.values())
