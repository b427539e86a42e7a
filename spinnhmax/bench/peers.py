"""A recipe's network in Brian2 and in native NEST, as their own users would write it.

Each function runs in a sandbox, on one thread, and returns the CPU seconds of simulation alone and
the number of spikes, which shows that it did the same work.
"""

import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.network import Layer, Network, Neuron, Spikes


def check_plain(network: Network) -> None:
    """Refuse a feature that the peers' scripts lack, as they would then do other work."""

    def is_plain(neuron: Any) -> bool:
        numbers = neuron.tau_m, neuron.tau_syn, neuron.tau_refrac, neuron.v_rest, neuron.v_reset
        shared = neuron.leaks and not any(map(np.ndim, numbers))
        starts = None, neuron.v_rest
        plain = (Neuron(*numbers, e_rev=neuron.e_rev, v_init=start) for start in starts)
        return bool(shared and neuron in plain)

    if not (
        network.tick_ms == 1
        and all(layer.poisson is None for layer in network.inputs)
        and all(is_plain(layer.neuron) for layer in network.neural)
        and all(link.shortest_delay == link.longest_delay for link in network.connections)
    ):
        raise InputError(
            "the benchmarks' peers run only the kinds of network that recipes build: leaky neurons "
            "that are alike within a layer, with a 1 ms tick and one delay a connection"
        )


def brian2(
    network: Network, inputs: Spikes, path: str, cpu: str = "native", flags: Sequence[str] = ()
) -> tuple[float, int]:
    """C++ standalone in single precision, for that `cpu`.

    The compiler gets Brian2's own optimising flags, unless other `flags` are given.
    """
    import brian2 as b

    check_plain(network)
    os.environ["PATH"] = path  # the sandbox hides the compiler
    b.set_device("cpp_standalone", directory="standalone")
    b.prefs.core.default_float_dtype = np.float32
    b.prefs.devices.cpp_standalone.extra_make_args_unix = []
    flags = flags or b.prefs.codegen.cpp.extra_compile_args_gcc
    b.prefs.codegen.cpp.extra_compile_args_gcc = [flag.replace("native", cpu) for flag in flags]
    b.defaultclock.dt = b.ms
    source = b.SpikeGeneratorGroup(inputs.size, inputs.neuron, inputs.tick * b.ms, sorted=True)
    groups = {network.input.name: source}
    groups |= {layer.name: _brian2_group(b, layer) for layer in network.layers[1:]}
    objects = [*groups.values()]
    for link in network.connections:
        neuron: Any = network[link.post].neuron
        listed = network.matrix(link).tocoo()
        if neuron.e_rev:
            kinds = [("ge += w", listed.data > 0, 1.0), ("gi += w", listed.data < 0, -1.0)]
        else:
            action = "drive += w" if neuron.tau_syn else "v += w"
            kinds = [(action, listed.data != 0, 1 / (neuron.tau_syn or 1))]
        for action, chosen, scale in kinds:
            if chosen.any():
                ends, delay = (groups[link.pre], groups[link.post]), (link.delay - 1) * b.ms
                synapses = b.Synapses(*ends, "w : 1 (constant)", on_pre=action, delay=delay)
                synapses.connect(i=listed.row[chosen], j=listed.col[chosen])
                synapses.w = scale * listed.data[chosen]
                objects.append(synapses)
    monitors = [b.SpikeMonitor(groups[name]) for name in network.names[1:]]
    b.Network(*objects, *monitors).run(inputs.duration * b.ms)
    times = [b.device._last_run_time]
    for _ in range(2):
        b.device.run()
        times.append(b.device._last_run_time)
    return min(times), sum(int(monitor.num_spikes) for monitor in monitors)


def _brian2_group(b: Any, layer: Layer) -> Any:
    neuron: Any = layer.neuron
    leak, tau_m, tau_syn = (
        f"({neuron.v_rest} - v)",
        f"({neuron.tau_m}*ms)",
        f"({neuron.tau_syn}*ms)",
    )
    held = " (unless refractory)" if neuron.tau_refrac else ""
    if neuron.e_rev:
        pull = f"ge * ({neuron.e_rev[0]} - v) + gi * ({neuron.e_rev[1]} - v)"
        lines = [f"dv/dt = ({leak} + {pull}) / {tau_m} : 1{held}"]
        lines += [f"d{g}/dt = -{g} / {tau_syn} : 1" for g in ("ge", "gi")]
    elif neuron.tau_syn:
        lines = [f"dv/dt = {leak} / {tau_m} + drive / ms : 1{held}"]
        lines += [f"ddrive/dt = -drive / {tau_syn} : 1"]
    else:
        lines = [f"dv/dt = {leak} / {tau_m} : 1{held}"]
    uniform = np.ndim(layer.threshold) == 0
    group = b.NeuronGroup(
        layer.size,
        "\n".join(lines if uniform else [*lines, "limit : 1 (constant)"]),
        threshold=f"v >= {layer.threshold if uniform else 'limit'}",
        reset=f"v = {neuron.v_reset}",
        refractory=(neuron.tau_refrac + 1) * b.ms if neuron.tau_refrac else False,
        method="euler" if neuron.e_rev else "exact",
    )
    group.v = neuron.v_rest
    if not uniform:
        group.limit = layer.thresholds
    return group


def native_nest(network: Network, inputs: Spikes) -> tuple[float, int]:
    """NEST's own interface, with array connections."""
    import nest

    check_plain(network)
    nest.SetKernelStatus({"resolution": 1.0, "local_num_threads": 1})
    nodes = {layer.name: _nest_nodes(nest, layer) for layer in network.layers[1:]}
    trains = [{"spike_times": inputs.tick[inputs.neuron == n] + 1.0} for n in range(inputs.size)]
    nodes[network.input.name] = nest.Create("spike_generator", inputs.size, trains)
    recorder = nest.Create("spike_recorder")
    for name in network.names[1:]:
        nest.Connect(nodes[name], recorder)
    for link in network.connections:
        neuron: Any = network[link.post].neuron
        listed = network.matrix(link).tocoo()
        # With a capacitance of tau_m, the leak conductance is 1.
        scale = neuron.tau_m / neuron.tau_syn if neuron.cell == "IF_curr_exp" else 1.0
        nest.Connect(
            nodes[link.pre][0].global_id + listed.row.astype(np.int64),
            nodes[link.post][0].global_id + listed.col.astype(np.int64),
            "one_to_one",
            {
                "weight": scale * listed.data.astype(float),
                "delay": np.full(listed.nnz, 1.0 * link.delay),
            },
        )
    nest.Prepare()
    start = time.process_time()
    nest.Run(inputs.duration)
    return time.process_time() - start, recorder.n_events


def _nest_nodes(nest: Any, layer: Layer) -> Any:
    neuron: Any = layer.neuron
    model, values = "iaf_psc_delta", {"tau_m": neuron.tau_m}
    if neuron.e_rev:
        model, values = "iaf_cond_exp", {"g_L": 1, "E_ex": neuron.e_rev[0], "E_in": neuron.e_rev[1]}
    if neuron.tau_syn:
        model = model.replace("delta", "exp")
        values |= {"tau_syn_ex": neuron.tau_syn, "tau_syn_in": neuron.tau_syn}
    values |= {"C_m": neuron.tau_m, "E_L": neuron.v_rest, "V_m": neuron.v_rest}
    values |= {
        "V_reset": neuron.v_reset,
        "t_ref": neuron.tau_refrac,
        "V_th": layer.thresholds.max(),
    }
    nodes = nest.Create(model, layer.size, {key: float(value) for key, value in values.items()})
    if np.ndim(layer.threshold):
        nodes.V_th = layer.thresholds.tolist()
    return nodes
