"""A script for both `spinnhmax.pynn` and stock sPyNNaker, whose weights are exact on either.

It saves all that it records in the file that its first argument names. Further arguments are the
seeds of its simulations: an even one has steps of 1 ms, and an odd one of 0.1 ms.
"""

import sys

import numpy as np

import spinnhmax.pynn as sim


def neurons(rng, label, kind, size, **parameters):
    """Some parameters are the same for all cells, and others are not."""
    if kind is not sim.IF_curr_delta:
        parameters |= {"tau_syn_E": rng.uniform(0.5, 6), "tau_syn_I": rng.uniform(1, 9, size)}
    celltype = kind(
        tau_m=rng.uniform(5, 30),
        cm=1.0 if kind is sim.IF_curr_delta else rng.uniform(0.2, 1.2, size),
        v_reset=-70.0,
        v_thresh=rng.uniform(-57, -52, size),
        tau_refrac=rng.choice([0.0, 0.1, 1.0, 2.5]),
        i_offset=rng.uniform(0, 0.5),
        **parameters,
    )
    # Left to itself, stock sPyNNaker would cut some sums off, and keep some input over a reset.
    largest = 0.25 if kind is sim.IF_cond_exp else 64
    cores = {"max_expected_summed_weight": [largest] * 2, "n_synapse_cores": 0}
    cells = sim.Population(size, celltype, label=label, additional_parameters=cores)
    cells.initialize(v=rng.uniform(-70, -58, size))
    return cells


def listed(rng, pre, post, weight, longest):
    """Random synapses, with repeats and with delays that are not whole steps."""
    count = 4 * post.size
    rows = [
        rng.integers(pre.size, size=count),
        rng.integers(post.size, size=count),
        weight * rng.integers(1, 5, count),
        rng.uniform(1, longest, count),
    ]
    return sim.FromListConnector(np.transpose(rows).tolist())


def simulate(seed):
    rng = np.random.default_rng(seed)
    step = 0.1 if seed % 2 else 1.0
    sim.setup(timestep=step, time_scale_factor=4 / step)
    times = [np.sort(rng.uniform(0, 50, 8)).round(2).tolist() for _ in range(9)]
    source = sim.Population(10, sim.SpikeSourceArray([[0, 3, 3], *times]), label="source")
    delta = neurons(rng, "delta", sim.IF_curr_delta, 7)
    current = neurons(rng, "current", sim.IF_curr_exp, 12)
    conductance = neurons(rng, "conductance", sim.IF_cond_exp, 9, e_rev_I=-80.0)
    for post, weight in (delta, 1), (current, 0.25), (conductance, 2**-8):
        sim.Projection(source, post, listed(rng, source, post, weight, 5))
        inhibition = listed(rng, current, post, weight / 2, 12)
        sim.Projection(current, post, inhibition, receptor_type="inhibitory")
    synapse = sim.StaticSynapse
    sim.Projection(delta, current[2:9], sim.OneToOneConnector(), synapse(1.5, 20.0))
    everyone = sim.AllToAllConnector(allow_self_connections=False)
    sim.Projection(delta, delta, everyone, synapse(-0.5, 2), receptor_type="inhibitory")
    sim.Projection(conductance[:4], current, sim.AllToAllConnector(), synapse(weight=0.125))
    sim.DCSource(amplitude=0.75, start=10, stop=40).inject_into(current[3:6])
    sim.StepCurrentSource(times=[5, 40], amplitudes=[0.3, -0.2]).inject_into(conductance)
    source.record("spikes")
    for cells in delta, current, conductance:
        cells.record(["spikes", "v", "gsyn_exc", "gsyn_inh"])

    sim.run(32)
    current.set(i_offset=0.8)
    sim.run(32)
    sim.reset()
    source.set(spike_times=[4.0, 9.0, 9.5])
    sim.run(32)

    results = {}
    for cells in source, delta, current, conductance:
        for trial, segment in enumerate(cells.get_data().segments):
            name = f"{seed} {cells.label} {trial}"
            trains = enumerate(segment.spiketrains)
            spikes = [(cell, round(time / step)) for cell, own in trains for time in own.magnitude]
            results[f"{name} spikes"] = np.array(spikes)
            for signal in segment.analogsignals:
                ticks = round((64, 32)[trial] / step)
                results[f"{name} {signal.name}"] = signal.magnitude[:ticks]
    sim.end()
    return results


if __name__ == "__main__":
    recorded = {}
    for seed in sys.argv[2:]:
        recorded |= simulate(int(seed))
    np.savez(sys.argv[1], **recorded)
