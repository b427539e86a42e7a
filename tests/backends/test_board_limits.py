"""Networks and inputs at the limits of the toolchain, against `fast`."""

from dataclasses import replace

import numpy as np
from networks import noise

from spinnhmax.backends import spinnaker
from spinnhmax.backends.fast import Fast
from spinnhmax.lowering.lower import flat_plan, lower
from spinnhmax.lowering.runtime.board_player import RESERVED_CELLS
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.network import Layer, Network, Neuron, Poisson, Sparse, Spikes


def assert_same(backend, network, inputs):
    arguments = network, inputs, network.names, [layer.name for layer in network.neural]
    for got, expected in zip(backend.run(*arguments), Fast(1).run(*arguments), strict=True):
        for name, spikes in expected.items():
            assert len(spikes) and spikes.differences(got[name]) == 0, name
            np.testing.assert_array_equal(got[name].voltages, spikes.voltages, name)


def test_long_delays_long_rows_and_a_cut_across_a_skip_connection(on_board):
    rng = np.random.default_rng(0)
    sources, targets = np.zeros(600, int), rng.integers(0, 40, 600)  # one source, on one core
    network = Network(
        (
            Layer("input", 12),
            Layer("early", 9, Neuron(5)),
            Layer("crowded", 40, Neuron(10, 2, bias=0.01)),
            Layer("patient", 20, Neuron(20)),
        ),
        (
            Sparse.of("input", "early", rng.uniform(0, 0.9, (12, 9))),
            Sparse.listed("input", "crowded", sources, targets, rng.normal(0.1, 0.1, 600), size=12),
            Sparse.of("early", "patient", rng.random((9, 20)), rng.integers(1, 257, (9, 20))),
            Sparse.of("crowded", "patient", rng.normal(0, 0.1, (40, 20)), delay=256),
        ),
        tick_ms=0.1,
    )
    # The first ends with spikes under way. 0.1 ms times 304 ticks is a hair too long.
    inputs = [noise(network, 290, 1), noise(network, 270, 2)]
    backend = on_board(off_board="early", cure=False)
    assert_same(backend, network, inputs)
    assert {part.layer for part in backend.plan_.parts} == set(network.names)


def test_a_network_needs_no_input_and_no_synapse(on_board):
    network = Network((Layer("clock", 5, Neuron(10, bias=np.linspace(0.1, 0.3, 5))),))
    assert_same(on_board(cure=False), network, [40, 25])


def test_more_of_a_large_input_may_fire_at_once_than_its_core_has_reserved(on_board):
    size, last = RESERVED_CELLS + 500, np.arange(-3, 0)
    link = Sparse.listed("input", "cells", size + last, 3 + last, 1.5, size=size)
    network = Network((Layer("input", size), Layer("cells", 3, Neuron(9))), (link,))
    parts = Part("input", np.arange(size), (size,)), flat_plan(network).parts[1]
    backend = on_board(plan=Plan(parts, slowdown=16), cure=False)
    assert_same(backend, network, [Spikes.of([2] * size, range(size), size, 6)])


def test_a_run_that_outgrows_the_memory_and_input_that_outgrows_the_load(on_board, monkeypatch):
    loads = []
    monkeypatch.setattr(spinnaker, "lower", lambda *given: loads.append(given) or lower(*given))
    network = Network(
        (Layer("input", 2), Layer("rain", 2, poisson=Poisson(300)), Layer("cells", 24, Neuron(9))),
        (
            Sparse.of("input", "cells", np.full((2, 24), 0.02)),
            Sparse.of("rain", "cells", np.linspace(0, 0.6, 48).reshape(2, 24), delay=3),
        ),
    )
    flood = Spikes.of(np.arange(700).repeat(12), 0, size=2, duration=700, repeats=True)
    backend = on_board(plan=replace(flat_plan(network), slowdown=2), notify=len)
    backend.board = replace(load_board(backend.board), sdram_bytes=60_000)
    assert_same(backend, network, [noise(network, 700, 0), flood])
    assert len(loads) == 2 and not backend.faults
