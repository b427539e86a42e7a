"""Small random networks that keep firing, with any of a Network's features, and their inputs."""

from dataclasses import replace

import numpy as np

from spinnhmax.network import Convolution, Layer, Local, Network, Neuron, Poisson, Sparse, Spikes

CELLS = ("IF_curr_delta", "IF_curr_exp", "IF_cond_exp")
ROUTES = ("no_leak", "floor", "subtract")
"""Each of these features adds layers of its own."""
FEATURES = (
    *ROUTES,
    "inputs",  # two more inputs, of other ranks
    "poisson",
    "bias",
    "v_init",
    "per_neuron",  # every parameter
    "tau_syn_inh",
    "delays",  # one for each synapse
    "tick",  # of 0.1 ms
    "windows",  # oblong strides and padding, groups, dilation
    "pynn",  # cells with a capacitance, and weights in nA or uS
    "large",  # voltages beyond s16.15
)
"""For repeated input spikes, see `noise`."""


def noise(network, duration, seed, rate=0.08, repeats=False):
    """A stimulus for a network. With `repeats`, an input fires up to three times on a tick."""
    rng, given = np.random.default_rng(seed), {}
    for layer in network.inputs:
        if layer.poisson is None:
            ticks, neurons = (rng.random((duration, layer.size)) < rate / (1 + repeats)).nonzero()
            times = rng.integers(1, 4, len(ticks)) if repeats else 1
            ticks, neurons = ticks.repeat(times), neurons.repeat(times)
            given[layer.name] = Spikes.of(ticks, neurons, layer.size, duration, repeats=True)
    return given[network.input.name] if list(given) == network.names[:1] else given or duration


def random_neuron(rng, cell):
    rest = float(rng.choice([0, -65, 0.3]))
    return Neuron(
        tau_m=rng.uniform(3, 40),
        tau_syn=0 if cell == "IF_curr_delta" else rng.uniform(0.5, 8),
        tau_refrac=int(rng.choice([0, 1, 4])),
        v_rest=rest,
        v_reset=rest - rng.uniform(0, 0.3),
        e_rev=(rest + 9.3, rest - 4.1) if cell == "IF_cond_exp" else None,
    )


def random_network(
    seed, cells=CELLS, delays=(1, 1, 2, 4, 17, 40), loop_delays=(1, 2, 5), features=()
):
    """One layer a cell type, with every kind of connection, inhibition and recurrence."""
    assert set(features) <= set(FEATURES)
    rng = np.random.default_rng(seed)
    network = Network((Layer("input", (*map(int, rng.integers(6, 10, 2)), 2)),))
    kinds = np.resize(rng.permutation(3), len(cells))
    routes = [route for route in (*ROUTES, "no_leak", "subtract") if route in features]
    wanted = [*rng.permutation(cells), *routes]
    for number, (cell, kind) in enumerate(zip(wanted, np.resize(kinds, len(wanted)), strict=True)):
        pre = network.layers[-1] if number < len(cells) else network.input
        neuron = (
            _routed(rng, cell, cell in wanted[:number])
            if cell in ROUTES
            else random_neuron(rng, cell)
        )
        network = _add_layer(rng, network, pre, neuron, kind, delays, loop_delays, features)
    for feature, add in _ADDITIONS.items():
        if feature in features:
            network = add(rng, network)
    return network


def _routed(rng, route, second):
    """No leak comes with instant synapses and then others; subtraction with a leak, then none."""
    neuron = random_neuron(rng, "IF_curr_exp" if second and route == "no_leak" else "IF_curr_delta")
    if route == "subtract":
        tau_m = np.inf if second else neuron.tau_m
        return replace(neuron, tau_m=tau_m, tau_refrac=0, subtract=True)
    return replace(neuron, tau_m=np.inf, floor=route == "floor")


def _gain(neuron):
    """The weight that moves a voltage by about 1 mV."""
    return np.mean(neuron.tau_m / neuron.tau_syn) / 9 if neuron.e_rev else 1


def _weights(rng, neuron, shape, fan_in):
    return rng.normal(0.7, 1.2, shape) * _gain(neuron) * 2 / max(fan_in, 2)


def _sparse(rng, pre, name, size, neuron, delay):
    chosen = rng.random((pre.size, size)) < 6 / pre.size
    return Sparse.of(pre.name, name, _weights(rng, neuron, chosen.shape, 12) * chosen, int(delay))


def _add_layer(rng, network, pre, neuron, kind, delays, loop_delays, features):
    name = f"layer{len(network.neural)}"
    window = np.minimum(rng.integers(1, 5, 2), pre.shape[:2])
    geometry = {"stride": int(rng.integers(1, 3)), "padding": int(rng.integers(0, 3))}
    inputs, outputs = pre.shape[2], int(rng.integers(1, 4))
    if "windows" in features:
        dilation = np.where(2 * window - 1 <= pre.shape[:2], rng.integers(1, 3, 2), 1)
        geometry = {"stride": rng.permutation([1, 2]), "padding": rng.integers(0, 3, (2, 2))}
        geometry |= {"dilation": dilation, "groups": 2}
        inputs, outputs = inputs // 2, 2 * int(rng.integers(1, 3))
    taps = (*window, inputs, outputs)
    shape = Convolution(pre.name, name, np.ones(taps), **geometry).target_shape(pre.shape)
    size, fan_in, delay = int(np.prod(shape)), np.prod(taps[:3]), int(rng.choice(delays))
    shared = _weights(rng, neuron, taps, fan_in)
    own = _weights(rng, neuron, (*shape[:2], *taps), fan_in)
    links = [
        Convolution(pre.name, name, shared, delay=delay, **geometry),
        Local(pre.name, name, own, delay=delay, **geometry),
        _sparse(rng, pre, name, size, neuron, delay),
    ][kind : kind + 1]
    links.append(_sparse(rng, network.input, name, size, neuron, rng.choice(delays)))
    if loop_delays:
        links.append(_sparse(rng, Layer(name, shape), name, size, neuron, rng.choice(loop_delays)))
    thresholds = neuron.v_rest + rng.uniform(0.5, 1.2, shape if rng.random() < 0.6 else ())
    return network.add(Layer(name, shape, neuron, thresholds), *links)


def _feed(rng, network, *sources):
    for source in sources:
        links = (
            _sparse(rng, source, layer.name, layer.size, layer.neuron, rng.integers(1, 4))
            for layer in network.neural
        )
        network = network.add(source, *links)
    return network


def _add_inputs(rng, network):
    return _feed(rng, network, Layer("line", 13), Layer("volume", (2, 3, 2, 2)))


def _add_poisson(rng, network):
    """Sources with a rate and a window each, and a busy one for each neuron of the first layer."""
    start = rng.integers(0, 10, 20)
    uneven = Poisson(rng.uniform(0, 200, 20), int(rng.integers(99)), start, start + 35)
    first = network.neural[0]
    busy = Layer("busy", first.size, poisson=Poisson(1500, seed=100))
    weights = np.diag(_weights(rng, first.neuron, first.size, 60))
    network = _feed(rng, network, Layer("uneven", 20, poisson=uneven))
    return network.add(busy, Sparse.of("busy", first.name, weights, delay=2))


def _changing_neurons(changes):
    """A feature from a function that gives new parameters for a layer's neuron."""

    def add(rng, network):
        return network.with_layers(
            *(
                replace(layer, neuron=replace(layer.neuron, **changes(rng, layer.neuron, layer)))
                for layer in network.neural
            )
        )

    return add


def _own_parameters(rng, neuron, layer):
    def varied(value):
        shape = layer.shape[2 * rng.integers(2) :]  # for each neuron, or for each channel
        return value * rng.uniform(1, 1.6, shape)

    def lowered(value):
        return value - rng.uniform(0, 0.1, layer.size)

    return {
        "tau_m": varied(neuron.tau_m),
        "tau_syn": varied(neuron.tau_syn),
        "tau_refrac": varied(neuron.tau_refrac),
        "v_rest": lowered(neuron.v_rest),
        "v_reset": lowered(neuron.v_reset),
        "e_rev": neuron.e_rev and tuple(map(lowered, neuron.e_rev)),
    }


def _inhibitory_time(rng, neuron, layer):
    return {} if neuron.instant else {"tau_syn_inh": neuron.tau_syn * rng.uniform(1.3, 3)}


def _bias(rng, neuron, layer):
    return {"bias": rng.normal(0.02, 0.03, layer.shape[rng.integers(4) :])}


def _initial_voltage(rng, neuron, layer):
    return {"v_init": layer.each(neuron.v_rest) + rng.uniform(-0.5, 1.5, layer.size)}


def _add_delays(rng, network):
    def spread(link):
        if not isinstance(link, Sparse):
            return link
        return replace(link, delay=link.delay + rng.integers(0, 9, len(link.weights)))

    return replace(network, connections=[spread(link) for link in network.connections])


def _rescaled(network, layer, gain, threshold=None, **parameters):
    """The network with a layer's weights times `gain`, and with other parameters."""
    neuron = replace(layer.neuron, **parameters)
    layer = replace(
        layer, neuron=neuron, threshold=layer.threshold if threshold is None else threshold
    )
    links = [
        replace(link, weights=link.weights * gain) if link.post == layer.name else link
        for link in network.connections
    ]
    return replace(network.with_layers(layer), connections=links)


def _shorten_tick(rng, network):
    """The same network, ten times as fast."""
    for layer in network.neural:
        names = "tau_m", "tau_syn", "tau_syn_inh", "tau_refrac"
        times = {name: getattr(layer.neuron, name) for name in names}
        shorter = {name: time / 10 for name, time in times.items() if time is not None}
        network = _rescaled(network, layer, 1, **shorter)
    faster = [
        replace(layer, poisson=replace(layer.poisson, rate=10 * layer.poisson.rate))
        for layer in network.inputs
        if layer.poisson
    ]
    return replace(network.with_layers(*faster), tick_ms=0.1)


def _use_pynn_cells(rng, network):
    for layer in network.neural:
        neuron, cm = layer.neuron, rng.uniform(0.2, 2)
        if neuron.leaks and not neuron.subtract:
            lasting = np.mean(neuron.tau_m if neuron.e_rev else neuron.tau_syn) or 1
            bias = neuron.bias * cm / network.tick_ms
            network = _rescaled(network, layer, cm / lasting, cm=cm, bias=bias)
    return network


def _enlarge(rng, network):
    for layer in network.neural:
        neuron, gain = layer.neuron, 10 ** rng.uniform(5, 7)
        if neuron.e_rev is None and neuron.cm is None:
            voltages = {
                name: getattr(neuron, name) * gain for name in ("v_rest", "v_reset", "bias")
            }
            start = neuron.initial_voltage * gain
            network = _rescaled(
                network, layer, gain, layer.threshold * gain, v_init=start, **voltages
            )
    return network


_ADDITIONS = {
    "inputs": _add_inputs,
    "poisson": _add_poisson,
    "per_neuron": _changing_neurons(_own_parameters),
    "tau_syn_inh": _changing_neurons(_inhibitory_time),
    "bias": _changing_neurons(_bias),
    "v_init": _changing_neurons(_initial_voltage),
    "delays": _add_delays,
    "tick": _shorten_tick,
    "pynn": _use_pynn_cells,
    "large": _enlarge,
}


def menagerie(seed, tick_ms=1.0, size=100):
    """Each kind of neuron side by side, with its parameters from the whole of their ranges."""
    rng = np.random.default_rng(seed)
    network = Network((Layer("input", 12),), tick_ms=tick_ms)

    def times(most=1000):
        usual = rng.choice([0.0625, 0.5, 1, 2, 20, 936, 1000], size)
        ticks = np.where(rng.random(size) < 0.2, usual, 0.05 * (20 * most) ** rng.random(size))
        return np.maximum(ticks * tick_ms, 0.001)

    kinds = [*CELLS, *(f"{cell} with cm" for cell in CELLS), "subtract"]
    for kind in kinds + ["no_leak", "floor", "subtract without leak"] * (tick_ms <= 2):
        rest, span = rng.uniform(-70, 5, size), 10 ** rng.uniform(0, 1, size)
        exponential = "_exp" in kind
        neuron = Neuron(
            tau_m=np.inf if "leak" in kind or kind == "floor" else times(),
            tau_syn=times() if exponential else 0,
            tau_syn_inh=times() if exponential else None,
            tau_refrac=0 if "subtract" in kind else rng.uniform(0, 4, size).round(1) * tick_ms,
            v_rest=rest,
            v_reset=rest + span * rng.uniform(-0.5, 0.5, size),
            v_init=rest + span * rng.uniform(-0.5, 1.2, size),
            e_rev=(rest + 5 * span, rest - 2 * span) if "cond" in kind else None,
            bias=span * rng.normal(0, 0.01, size),
            floor=kind == "floor",
            subtract="subtract" in kind,
        )
        gain = span / 5
        if neuron.e_rev:
            gain = np.clip(neuron.tau_m / neuron.tau_syn, 0.5, 10) / 40
        if "cm" in kind:
            resistance = 10 ** rng.uniform(-0.5, 1, size)
            neuron = replace(neuron, cm=np.maximum(neuron.tau_m / resistance, 0.001))
            gain = gain / resistance * (1 if exponential else tick_ms)
        weights = rng.normal(0.5, 1, (12, size)) * gain
        layer = Layer(kind, size, neuron, rest + span, peak=np.inf)
        network = network.add(layer, Sparse.of("input", kind, weights))
    return network
