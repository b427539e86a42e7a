"""Ordinary sPyNNaker scripts. Each line of input names one, and gets a line of JSON."""

import json
import sys
import threading
import time
import traceback
from contextlib import nullcontext

import numpy as np
import pyNN.spiNNaker as sim
from pyNN.space import Grid2D
from spinn_front_end_common.interface.provenance import ProvenanceReader
from spinn_front_end_common.utility_models import ReverseIPTagMulticastSourceMachineVertex
from spinn_utilities.config_holder import set_config

from spinnhmax.lowering.runtime.internals.waiting import sleep_skipped, start_not_awaited

ANSWERS = sys.stdout


def setup(monitors=False, timestep=1.0, **settings):
    sim.setup(timestep=timestep, **settings)
    # This count outlives a simulation, and sets the phase of each spike source's timer.
    ReverseIPTagMulticastSourceMachineVertex._n_data_specs = 0
    set_config("Machine", "enable_advanced_monitor_support", monitors)
    set_config("Machine", "enable_reinjection", monitors)
    set_config("Reports", "read_placements_provenance_data", True)
    set_config("Reports", "write_provenance", True)


def spikes(population, segment=0):
    trains = population.get_data("spikes").segments[segment].spiketrains
    return [train.magnitude.tolist() for train in trains]


def voltages(population, segment=0):
    return population.get_data("v").segments[segment].analogsignals[0].magnitude[:, 0].tolist()


def provenance(name):
    with ProvenanceReader() as reader:
        query = "SELECT SUM(the_value) FROM core_provenance WHERE description = ?"
        return reader.run_query(query, [name])[0][0]


def cells():
    setup(monitors=True)
    set_config("Mapping", "router_table_compress_as_far_as_possible", True)  # runs on the board
    charging = [
        sim.Population(1, model(i_offset=0.5, tau_m=20.0, cm=1.0))
        for model in (sim.IF_curr_exp, sim.IF_curr_delta, sim.IF_cond_exp)
    ]
    source = sim.Population(256, sim.SpikeSourceArray([[5, 130]] + [[]] * 255))
    delayed = sim.Population(256, sim.IF_curr_delta())
    synapses = [(0, 0, 20.0, 1), (0, 1, 20.0, 10), (0, 2, 20.0, 100)]
    sim.Projection(source, delayed, sim.FromListConnector(synapses))
    for population in charging:
        population.record("v")
    delayed.record(["spikes", "v"])
    sim.run(60)
    charging[0].set_state(v=-80.0)
    sim.run(440)
    result = {"v": list(map(voltages, charging)), "delayed": spikes(delayed)[:3]}
    result["resting"] = np.unique(
        delayed.get_data("v").segments[0].analogsignals[0].magnitude[:, 3:]
    ).size
    sim.reset()
    sim.run(20)
    return result | {"again": spikes(delayed, 1)[:3]}


def load(rate, slowdown=1, synapse_cores=0):
    """`rate` spikes a tick onto one core, with 8 synapses each; as many again have none."""
    setup(time_scale_factor=slowdown)
    sim.set_number_of_synapse_cores(sim.IF_curr_exp, synapse_cores)
    source = sim.Population(2 * rate, sim.SpikeSourceArray(list(range(2, 30))))
    target = sim.Population(128, sim.IF_curr_exp())
    rng = np.random.default_rng(0)
    synapses = [(2 * i, j, 8 / rate, 1) for i in range(rate) for j in rng.choice(128, 8, False)]
    sim.Projection(source, target, sim.FromListConnector(synapses))
    target.record("spikes")
    sim.run(40)
    return {"spikes": spikes(target), "late": provenance("Number_of_late_spikes")}


def congestion(monitors):
    """16 cells fire early in a tick, while their target's synapse core has its interrupts off."""
    setup(monitors=monitors)
    set_config("Reports", "read_router_provenance_data", True)
    source = sim.Population(16, sim.IF_curr_delta(i_offset=1000.0, tau_refrac=9.0))
    target = sim.Population(256, sim.IF_curr_delta(), n_synapse_cores=1)
    sim.Projection(source, target, sim.AllToAllConnector(), sim.StaticSynapse(2**-4, delay=3))
    source.record("spikes")
    sim.run(35)
    with ProvenanceReader() as reader:
        query = "SELECT description, SUM(the_value) FROM router_provenance GROUP BY description"
        counters = dict(reader.run_query(query))
    arrived = provenance("Total_pre_synaptic_events") / target.size
    return {"sent": sum(map(len, spikes(source))), "arrived": arrived, "routers": counters}


def unit_costs():
    """Silent cores of 128 and 256 cells. The second gets 1, 17, 33 and 1 spikes in four ticks.

    The last spike has 129 synapses, and the others one.
    """
    setup()
    narrow = sim.Population(33, sim.SpikeSourceArray([[4, 8, 12]] + [[8, 12]] * 16 + [[12]] * 16))
    wide = sim.Population(1, sim.SpikeSourceArray([16]))
    _, target = (sim.Population(size, sim.IF_curr_exp()) for size in (128, 256))
    sim.Projection(narrow, target, sim.FromListConnector([(i, i, 0.01, 1) for i in range(33)]))
    sim.Projection(wide, target, sim.FromListConnector([(0, j, 0.01, 1) for j in range(129)]))
    sim.run(20)


def first_tick(timestep):
    """The spikes that one input spike at time 0 causes, with 0, 1 and 2 synapse cores, twice."""
    setup(timestep=timestep, time_scale_factor=1)
    source = sim.Population(1, sim.SpikeSourceArray([0]))
    targets = [sim.Population(1, sim.IF_curr_exp(), n_synapse_cores=n) for n in range(3)]
    for target in targets:
        target.record("spikes")
        sim.Projection(source, target, sim.FromListConnector([(0, 0, 5, timestep)]))
    sim.run(20)
    sim.reset()
    sim.run(20)
    return [spikes(target, segment)[0] for segment in range(2) for target in targets]


def rings(delays, duration):
    """The ring of 20 cells of sPyNNaker's hardware tests, once for each delay."""
    setup()
    cell = sim.IF_curr_exp(cm=0.25, tau_refrac=2.0, v_reset=-70.0)
    source = sim.Population(1, sim.SpikeSourceArray([0]))
    populations = [sim.Population(20, cell) for _ in delays]
    for ring, delay in zip(populations, delays, strict=True):
        ring.record(["spikes", "v"])
        synapses = [(n, (n + 1) % 20, 2.0, delay) for n in range(20)]
        sim.Projection(ring, ring, sim.FromListConnector(synapses))
        sim.Projection(source, ring, sim.FromListConnector([(0, 0, 2.0, 1)]))
    sim.run(duration)
    return [
        {name: ring.spinnaker_get_data(name).tolist() for name in ("spikes", "v")}
        for ring in populations
    ]


def tour(chips, slowdown=1):
    """One spike visits a cell on each of these chips in turn. When does each fire?"""
    setup(time_scale_factor=slowdown)
    previous, stops = sim.Population(1, sim.SpikeSourceArray([1])), []
    for x, y in chips:
        stops.append(cell := sim.Population(1, sim.IF_curr_delta()))
        cell.add_placement_constraint(x, y)
        cell.record("spikes")
        sim.Projection(previous, cell, sim.FromListConnector([(0, 0, 20.0, 2)]))
        previous = cell
    sim.run(20)
    return [spikes(cell)[0] for cell in stops]


def convolution(width):
    """A 2 x `width` map on one core."""
    setup()
    shape = {"structure": Grid2D(width / 2)}
    source = sim.Population(
        2 * width, sim.SpikeSourceArray([[2]] + [[]] * (2 * width - 1)), **shape
    )
    target = sim.Population(2 * width, sim.IF_curr_exp(), **shape)
    connector = sim.ConvolutionConnector(np.full((3, 3), 6.0), padding=(1, 1))
    sim.Projection(source, target, connector, sim.Convolution())
    for population in (source, target):
        population.set_max_atoms_per_core((width, 2))
    target.record("spikes")
    sim.run(20)
    return [index for index, train in enumerate(spikes(target)) if train]


def live():
    setup()
    devices, heard, done = sim.external_devices, [], threading.Event()
    link = devices.SpynnakerLiveSpikesConnection(["out"], ["in"], "127.0.0.1", None)
    notify = {"database_notify_port_num": link.local_port}
    source = sim.Population(10, devices.SpikeInjector(**notify), label="in")
    target = sim.Population(10, sim.IF_curr_delta(), label="out")
    sim.Projection(source, target, sim.OneToOneConnector(), sim.StaticSynapse(weight=20.0))
    devices.activate_live_output_for(target, **notify)

    def send(label, _):
        time.sleep(0.2)
        link.send_spikes(label, [3, 7])
        done.wait(30)
        devices.request_stop()

    def hear(label, tick, neurons):
        heard.extend(neurons)
        if len(heard) == 2:
            done.set()

    link.add_start_resume_callback("in", send)
    link.add_receive_callback("out", hear)
    devices.run_forever()
    link.close()
    return sorted(heard)


def skipped_sleeps(injector):
    """The seconds that a run of 20 ms gives away, with a silent source or with an injector."""
    setup()
    model = sim.external_devices.SpikeInjector(notify=False) if injector else sim.SpikeSourceArray()
    cell = sim.Population(1, sim.IF_curr_exp())
    sim.Projection(sim.Population(1, model), cell, sim.OneToOneConnector())
    seconds = []
    with sleep_skipped(seconds.append):
        sim.run(20)
    return seconds


def busy(ticks, rate):
    """60 cores of 256 neurons, each of which gets `rate` spikes a tick, with 8 synapses a spike."""
    setup()
    rng = np.random.default_rng(0)
    times = [np.sort(rng.choice(ticks, ticks * rate // 256, False)) for _ in range(256)]
    source = sim.Population(256, sim.SpikeSourceArray(times))
    for _ in range(60):
        target = sim.Population(256, sim.IF_curr_exp())
        synapses = [(i, j, 0.1, 1) for i in range(256) for j in rng.choice(256, 8, False)]
        sim.Projection(source, target, sim.FromListConnector(synapses))
    sim.run(ticks)
    return provenance("Number_of_late_spikes")


def endless():
    setup()
    sim.Population(10, sim.IF_curr_exp())
    sim.run(1_000_000)


if __name__ == "__main__":
    sys.stdout = sys.stderr
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            # One script keeps the toolchain's own pauses, as a user's would.
            with nullcontext() if name == "cells" else start_not_awaited():
                answer = globals()[name](*arguments)
        except Exception as error:
            traceback.print_exc()
            answer = type(error).__name__
        print(json.dumps(answer), file=ANSWERS, flush=True)
        sim.end()
        print(file=ANSWERS, flush=True)
