"""Brunel's (2000) balanced random network, in its asynchronous irregular state, as a PyNN script.

    python scripts/brunel.py spinnhmax.pynn
    python scripts/brunel.py pyNN.nest --threads 2 --native

It prints the mean rate in Hz. With --native, NEST makes the synapses itself, and one of its own
generators replaces PyNN's Poisson cells, as it would in a script written for NEST alone.
"""

import argparse
from importlib import import_module

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("simulator", help="the module to import")
parser.add_argument("--cells", type=int, default=4000)
parser.add_argument("--ms", type=float, default=1000)
parser.add_argument("--threads", type=int, default=1)
parser.add_argument("--native", action="store_true")
options = parser.parse_args()
sim = import_module(options.simulator)

TAU_M, THRESHOLD, WEIGHT, DELAY = 20.0, 20.0, 0.1, 1.5
INHIBITION, DRIVE, DENSITY = 5.0, 2.0, 0.1
RATE = DRIVE * 1000 * THRESHOLD / (WEIGHT * TAU_M)
"""Hz of outside spikes at each cell: DRIVE times what would just take it to its threshold."""

sim.setup(
    timestep=0.1,
    min_delay=DELAY,
    max_delay=DELAY,
    threads=options.threads,
    spike_precision="on_grid",
)
neuron = sim.IF_curr_delta(
    tau_m=TAU_M, v_thresh=THRESHOLD, v_rest=0.0, v_reset=10.0, tau_refrac=2.0, cm=1.0
)
sizes = options.cells * 4 // 5, options.cells // 5
excitatory, inhibitory = (sim.Population(n, neuron, initial_values={"v": 0.0}) for n in sizes)
rng = sim.NativeRNG(1) if options.native else sim.NumpyRNG(1)
connector = sim.FixedProbabilityConnector(DENSITY, rng=rng)
weight = WEIGHT / 1000 if options.native else WEIGHT  # on that path, PyNN takes mV for nA
excite = sim.StaticSynapse(weight=weight, delay=DELAY)
inhibit = sim.StaticSynapse(weight=-INHIBITION * weight, delay=DELAY)
for cells in excitatory, inhibitory:
    if hasattr(sim, "nest"):  # PyNN drops this cell's initial value
        cells.node_collection.set(V_m=0.0)
    if options.native:
        generator = sim.nest.Create("poisson_generator", params={"rate": RATE})
        synapse = {"weight": WEIGHT, "delay": DELAY}
        sim.nest.Connect(generator, cells.node_collection, syn_spec=synapse)
    else:
        noise = sim.Population(cells.size, sim.SpikeSourcePoisson(rate=RATE))
        sim.Projection(noise, cells, sim.OneToOneConnector(), excite, receptor_type="excitatory")
    sim.Projection(excitatory, cells, connector, excite, receptor_type="excitatory")
    sim.Projection(inhibitory, cells, connector, inhibit, receptor_type="inhibitory")
    cells.record("spikes")

sim.run(options.ms)
trains = (cells.get_data().segments[0].spiketrains for cells in (excitatory, inhibitory))
spikes = sum(len(each.multiplexed[1]) for each in trains)
sim.end()
print(1000 * spikes / sum(sizes) / options.ms)
