"""The replay of a tick, against what can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from spinnhmax.backends.spinnaker.toolchain import Placement
from spinnhmax.backends.spinnaker.virtual import place
from spinnhmax.emulator.hardware import dma, state, traffic
from spinnhmax.emulator.hardware.layout import Layout
from spinnhmax.lowering.runtime.internals.provenance import PlacedCore
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.cost import costs, hardware
from spinnhmax.mapping.cost.demand import Demands
from spinnhmax.mapping.cost.estimate import estimate
from spinnhmax.mapping.cost.intake import filled_receptors
from spinnhmax.mapping.cost.replayer import Replayer
from spinnhmax.mapping.cost.siting import fits, placed_sites, sites
from spinnhmax.mapping.cost.traffic import spike_matrix
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.mapping.wiring import Wiring
from spinnhmax.network import Layer, Network, Neuron, Sparse, Spikes
from spinnhmax.verdict.fit import Fit

SPIN2 = load_board("spin2")


def one_tick(network, **fired):
    def spikes(layer):
        neurons = list(fired.get(layer.name, ()))
        return Spikes.of([0] * len(neurons), neurons, layer.size, duration=1)

    return [{layer.name: spikes(layer) for layer in network.layers}]


def whole(layer, per_core=None, **settings):
    return Part(layer.name, np.arange(layer.size), (per_core or layer.size,), **settings)


def test_a_busy_core_delays_the_one_that_it_feeds():
    layers = Layer("input", 50), Layer("busy", 600, Neuron(10)), Layer("last", 1, Neuron(10))
    onto_busy = Sparse.of("input", "busy", np.tile(0.01 * (np.arange(600) < 200), (50, 1)))
    network = Network(layers, (onto_busy, Sparse.of("busy", "last", np.ones((600, 1)))))
    sample = one_tick(network, input=range(50), busy=[599])

    def judged(synapse_cores):
        busy = whole(layers[1], synapse_cores=synapse_cores)
        return estimate(network, Plan((whole(layers[0]), busy, whole(layers[2]))), sample).layers

    own, split = judged(synapse_cores=0), judged(synapse_cores=1)
    assert own["last"].load < 0.02 and own["busy"].finish > 50 * 200 * 30 / costs.TICK_CYCLES
    assert own["last"].finish == pytest.approx(own["busy"].finish, abs=0.01)
    # Beside a synapse core, nothing holds the neurons up.
    assert split["last"].finish == pytest.approx(
        (600 * 125 + 1024 * 35) / costs.TICK_CYCLES, rel=0.05
    )


def test_a_chip_s_cores_share_its_sdram():
    """Rows are padded to the longest, so 16 cores fetch 259 words each for every spike."""
    weights = np.zeros((101, 16 * 256))
    weights[:100, ::256] = weights[100, :256] = 0.01
    layers = Layer("input", 101), Layer("cells", 16 * 256, Neuron(10))
    network = Network(layers, (Sparse.of("input", "cells", weights),))
    plan = Plan((whole(layers[0]), whole(layers[1], per_core=256)))
    sample = one_tick(network, input=range(100))
    expected = estimate(network, plan, sample, board=SPIN2)
    finish = expected.timing.finish
    fetching_ms = 100 * 16 * 259 / costs.TICK_CYCLES
    # This is a recording's first tick, on which the source reads before it sends.
    source_starts_ms = 0.05 + costs.cycles(costs.SOURCE, message=1, copied=66) / costs.TICK_CYCLES
    assert finish.max() == pytest.approx(source_starts_ms + fetching_ms, rel=0.01)
    # Five cores a chip wait less, and the verdict goes by where the toolchain has put them.
    cores = [
        PlacedCore(
            n % 2,
            n // 2 % 2,
            n,
            part=min(n, 1),
            label="",
            role="neurons",
            first=first,
            neurons=0,
            sdram=0,
        )
        for n, first in enumerate([0, *range(0, 16 * 256, 256)])
    ]
    placed = Placement(tuple(cores), routes={})
    spread = Fit(network, SPIN2, sample, expected, placed).as_placed().estimate
    assert spread.timing.finish.max() < finish.max() / 2


@pytest.mark.parametrize(("early", "waits"), [(4, False), (8, True)])
def test_a_synapse_core_holds_four_packets_while_it_starts_its_tick(early, waits):
    layers = Layer("small", 8, Neuron(10)), Layer("wide", 700, Neuron(10))
    network = Network(layers, (Sparse.of("small", "wide", np.eye(8, 700)),))
    plan = Plan((whole(layers[0]), whole(layers[1], synapse_cores=1)))
    judged = estimate(network, plan, one_tick(network, small=range(early)))
    assert (judged.timing.blocked[0] > 1000) == waits and judged.real_time


@pytest.mark.parametrize(("target", "drops"), [("left", ["left", "right"]), ("right", [])])
def test_only_floods_that_cross_can_lock_the_routers(target, drops):
    """Each layer has a chip, and the right one feeds the left one or itself."""
    layers = Layer("left", 17 * 8, Neuron(10)), Layer("right", 17 * 8, Neuron(10))
    weights = np.full((17 * 8, 17 * 8), 0.001)
    links = Sparse.of("left", "right", weights), Sparse.of("right", target, weights)
    network, plan = Network(layers, links), Plan(tuple(whole(one, per_core=8) for one in layers))
    sample = one_tick(network, left=range(0, 17 * 8, 4), right=range(0, 17 * 8, 4))
    judged = estimate(network, plan, sample, board=SPIN2)
    assert judged.dropping == drops and judged.real_time == (not drops)


def test_a_queue_overflows_only_if_spikes_come_faster_than_they_go():
    def overflows(row):
        layers = Layer("input", 400), Layer("cells", 100, Neuron(10))
        weights = np.tile(0.001 * (np.arange(100) < row), (400, 1))
        weights[1:] *= row > 1
        network = Network(layers, (Sparse.of("input", "cells", weights),))
        plan = Plan(tuple(map(whole, layers)))
        return estimate(network, plan, one_tick(network, input=range(400))).overflowing

    assert overflows(row=100) == ["cells"] and overflows(row=1) == []


@pytest.mark.parametrize("lags", [(0,), (1, 3)])
def test_input_is_taken_in_on_the_tick_and_the_receptor_that_it_reaches(lags):
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(20, size=(2, 150))
    weights, delays = rng.choice([-0.1, 0.1], 150), rng.integers(2, 6, 150)
    link = Sparse.listed("input", "cells", sources, targets, weights, delays, size=20)
    network = Network((Layer("input", 20), Layer("cells", 20, Neuron(10))), (link,))
    wiring = Wiring(network, lags={"input": lags})
    given = Spikes.of(rng.integers(12, size=40), rng.integers(20, size=40), 20, 12)
    spikes = spike_matrix(wiring, [{"input": given, "cells": Spikes.of([], [], 20, 12)}])
    expected = np.zeros((20, 20, 2), bool)
    for tick, neuron in zip(given.tick, given.neuron, strict=True):
        own = sources == neuron
        expected[tick + delays[own], targets[own], (weights[own] < 0).astype(int)] = True
    ticks = np.array([0, 3, 4, 11])
    assert np.array_equal(filled_receptors(wiring, spikes, ticks)[:, 20:40], expected[ticks].sum(2))


def test_tiles_are_expected_where_the_toolchain_puts_them():
    """Three tiles of "padded" fill a chip's SDRAM: one long row lengthens all of the input's."""
    rng, board = np.random.default_rng(1), load_board("spin4")
    layers = [Layer(f"layer{n}", int(size), Neuron(10)) for n, size in enumerate([30, 9, 21, 1, 6])]
    links = [Sparse.of(one.name, one.name, np.eye(one.size)) for one in layers]
    parts = [whole(one, per_core=1, synapse_cores=int(rng.integers(3))) for one in layers]
    source, padded = Layer("input", 40_000), Layer("padded", 7 * 200, Neuron(10))
    links.append(Sparse.listed("input", "padded", [0] * 200, range(200), 0.1, size=source.size))
    network = Network((source, padded, *layers), tuple(links))
    plan = Plan((whole(source), whole(padded, per_core=200, voltages=True), *parts))
    placed, demands = place(network, plan, board), estimate(network, plan).demands
    expected = sites(demands, board)
    chips = [(core.x, core.y) for core in placed.cores if core.role != "synapses"]
    assert [expected.chips[chip] for chip in expected.chip_of] == chips
    assert len(set(chips[:8])) == 3 and len(set(chips)) > 5
    reserved = [core.sdram for core in placed.cores[:2]]
    assert [demand.sdram for demand in demands.each[:2]] == pytest.approx(reserved, rel=0.01)


@pytest.mark.parametrize("version", [2, 5])
def test_the_board_is_wired_and_timed_as_the_emulated_one(version):
    wired, layout = placed_sites(load_board(f"spin{version}"), [(0, 0)]), Layout(version)
    for chip, others in zip(wired.chips, wired.neighbours, strict=True):
        links = {link: wired.chips[other] for link, other in enumerate(others) if other >= 0}
        assert links == layout.links(chip)
    assert hardware.TRANSFER_CYCLES == dma.SETUP_CYCLES
    assert hardware.TRANSFER_WORD_CYCLES == dma.WORD_CYCLES
    assert hardware.LINK_PACKETS == hardware.TRANSMITTER_PACKETS == state.QUEUE_PACKETS
    assert hardware.ROUTING_CYCLES == traffic.ROUTER_CYCLES
    for name in "ROUTER_LATENCY", "LINK_CYCLES", "RECEIVER_PACKETS":
        assert getattr(hardware, name) == getattr(traffic, name)


def test_the_latest_tick_is_found_among_many_that_bring_more_work():
    """Its rows are nearly empty, but padded to the length of one that is never used."""
    padded, short = np.zeros((2, 101, 15 * 256))
    padded[:100, ::256] = padded[100, :256] = short[:, ::256] = 0.01
    layers = Layer("rare", 101), Layer("usual", 101), Layer("cells", 15 * 256, Neuron(10))
    network = Network(
        layers, (Sparse.of("rare", "cells", padded), Sparse.of("usual", "cells", short))
    )
    plan = Plan(tuple(whole(layer, per_core=min(layer.size, 256)) for layer in layers))
    rng, ticks = np.random.default_rng(0), 1000
    usual = np.delete(np.arange(ticks), 500).repeat(rng.integers(60, 90, ticks - 1))
    activity = {
        "rare": Spikes.of([500] * 55, range(55), 101, ticks),
        "usual": Spikes.of(usual, np.arange(len(usual)) % 101, 101, ticks),
        "cells": Spikes.of([], [], 15 * 256, ticks),
    }
    timed = estimate(network, plan, [activity], board=SPIN2).timing
    every = Replayer(timed.machine, timed.spikes, np.arange(ticks)).tallies(slowdown=1)["finish"]
    assert timed.finish.max() == pytest.approx(every.max() / costs.TICK_CYCLES)
    assert timed.worst_ticks[0] == 500 and timed.finish.max() > 1


def test_a_tile_s_cores_must_share_a_chip():
    def triples(tiles):
        layer = Layer("cells", tiles, Neuron(10))
        return Demands(Wiring(Network((layer,))), [whole(layer, per_core=1, synapse_cores=2)])

    assert fits(triples(20), SPIN2) and not fits(triples(21), SPIN2)
    assert len(sites(triples(21), SPIN2).chip_of) == 21
    assert not fits(triples(20), replace(SPIN2, sdram_bytes=4 * triples(20).each[0].sdram))
