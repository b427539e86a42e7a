"""Brunel's (2000) balanced random network, in its asynchronous irregular state, as a PyNN script.

    python scripts/brunel.py spinnhmax.pynn
    python scripts/brunel.py pyNN.nest --threads 2 --native

It prints the mean rate in Hz. With --native, NEST's own calls replace PyNN's projections and
Poisson cells, as they would in a script written for NEST alone.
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
    min_delay=DELAY,  # which is also the synapses' default
    max_delay=DELAY,
    threads=options.threads,
    spike_precision="on_grid",
)
neuron = sim.IF_curr_delta(
    tau_m=TAU_M, v_thresh=THRESHOLD, v_rest=0.0, v_reset=10.0, tau_refrac=2.0, cm=1.0
)
sizes = options.cells * 4 // 5, options.cells // 5
excitatory, inhibitory = (sim.Population(n, neuron, initial_values={"v": 0.0}) for n in sizes)
connector = sim.FixedProbabilityConnector(DENSITY, rng=sim.NumpyRNG(1))
recurrent = (excitatory, WEIGHT, "excitatory"), (inhibitory, -INHIBITION * WEIGHT, "inhibitory")


def connect(cells):
    noise = sim.Population(cells.size, sim.SpikeSourcePoisson(rate=RATE))
    sim.Projection(noise, cells, sim.OneToOneConnector(), sim.StaticSynapse(weight=WEIGHT))
    for sources, weight, receptor in recurrent:
        synapse = sim.StaticSynapse(weight=weight)
        sim.Projection(sources, cells, connector, synapse, receptor_type=receptor)


def connect_natively(cells):
    nest, targets = sim.nest, cells.node_collection
    generator = nest.Create("poisson_generator", params={"rate": RATE})
    nest.Connect(generator, targets, "all_to_all", {"weight": WEIGHT, "delay": DELAY})
    rule = {"rule": "pairwise_bernoulli", "p": DENSITY}
    for sources, weight, _ in recurrent:
        nest.Connect(sources.node_collection, targets, rule, {"weight": weight, "delay": DELAY})


for cells in excitatory, inhibitory:
    if hasattr(sim, "nest"):  # PyNN drops this cell's initial value
        cells.node_collection.set(V_m=0.0)
    if options.native:
        connect_natively(cells)
    else:
        connect(cells)
    cells.record("spikes")

sim.run(options.ms)
trains = (cells.get_data().segments[0].spiketrains for cells in (excitatory, inhibitory))
spikes = sum(len(each.multiplexed[1]) for each in trains)
sim.end()
print(1000 * spikes / sum(sizes) / options.ms)
