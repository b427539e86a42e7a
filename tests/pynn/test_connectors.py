"""Connectors and projections, against PyNN's own connectors on its mock back end."""

import numpy as np
import pyNN.mock
import pytest
from pyNN.errors import ConnectionError as PyNNConnectionError
from pyNN.random import NumpyRNG, RandomDistribution
from pyNN.space import Grid2D

MASK = np.random.default_rng(0).random((16, 9)) < 0.3
ROWS = [(0, 1, 0.5, 2.0), (15, 8, 0.25, 1.0), (0, 1, 0.125, 3.0), (3, 0, 1.0, 1.0)]
CONNECTORS = {
    "all": lambda sim: sim.AllToAllConnector(allow_self_connections=False),
    "one": lambda sim: sim.OneToOneConnector(),
    "chance": lambda sim: sim.FixedProbabilityConnector(0.4, False, rng=NumpyRNG(1)),
    "pre": lambda sim: sim.FixedNumberPreConnector(3, with_replacement=True, rng=NumpyRNG(2)),
    "post": lambda sim: sim.FixedNumberPostConnector(4, rng=NumpyRNG(3)),
    "near": lambda sim: sim.DistanceDependentProbabilityConnector("exp(-d/2)", rng=NumpyRNG(4)),
    "array": lambda sim: sim.ArrayConnector(MASK),
    "list": lambda sim: sim.FromListConnector(ROWS),
    "stock": lambda sim: pyNN.connectors.FixedProbabilityConnector(0.5, rng=NumpyRNG(5)),
}
WEIGHTS = [0.5, "0.1 + d / 4", np.arange(144.0).reshape(16, 9), lambda d: 1 / (1 + d)]


def cells(sim, size=10):
    return sim.Population(size, sim.IF_curr_exp())


def pairs(projection):
    return [row[:2] for row in projection.get("weight", "list")]


@pytest.mark.parametrize("name", CONNECTORS)
def test_the_synapses_are_those_of_pynn_s_own_connector(sim, name):
    def synapses(sim, weight):
        grid = sim.Population(16, sim.IF_cond_exp(), structure=Grid2D())
        synapse = sim.StaticSynapse(weight=weight, delay=2.0)
        projection = sim.Projection(grid, grid[4:13], CONNECTORS[name](sim), synapse)
        return sorted(projection.get(["weight", "delay"], "list"))

    pyNN.mock.setup(1.0, min_delay=1.0)
    for weight in WEIGHTS[:1] if name == "list" else WEIGHTS:
        expected = np.array(synapses(pyNN.mock, weight))
        np.testing.assert_allclose(synapses(sim, weight), expected)


def test_whatever_shares_a_generator_draws_its_own_numbers(sim):
    drawn = RandomDistribution("uniform", (1, 2), rng=NumpyRNG(0))
    first, second = (sim.Population(5, sim.IF_curr_exp(cm=drawn)) for _ in range(2))
    assert not np.isin(first.get("cm"), second.get("cm")).any()
    synapse = sim.StaticSynapse(weight=drawn)
    for connector in sim.FixedProbabilityConnector(0.5), sim.FixedNumberPreConnector(2):
        one, other = (sim.Projection(first, second, connector, synapse) for _ in range(2))
        assert not np.isin(one.weights, other.weights).any()
    one, other = (sim.Projection(first, second, sim.FixedProbabilityConnector(0.5)) for _ in "ab")
    assert pairs(one) != pairs(other)


def test_a_fixed_total_keeps_to_its_options(sim):
    group = cells(sim, 6)
    options = {"allow_self_connections": False, "with_replacement": False}
    every = sim.Projection(group, group, sim.FixedTotalNumberConnector(np.int64(30), **options))
    assert pairs(every) == [(i, j) for i in range(6) for j in range(6) if i != j]
    with pytest.raises(PyNNConnectionError, match="30 pairs, not 31"):
        sim.Projection(group, group, sim.FixedTotalNumberConnector(31, **options))
    repeated = pairs(sim.Projection(group, group, sim.FixedTotalNumberConnector(99, False)))
    assert len(repeated) == 99 and all(i != j for i, j in repeated)


def test_a_small_world_is_a_lattice_with_some_synapses_moved(sim):
    line = cells(sim, 200)
    lattice, moved = (
        pairs(sim.Projection(line, line, sim.SmallWorldConnector(2.5, share, False)))
        for share in (0.0, 0.25)
    )
    assert {abs(i - j) for i, j in lattice} == {1, 2}
    assert [i for i, _ in moved] == [i for i, _ in lattice]
    assert 0.18 < np.mean([abs(i - j) > 2 for i, j in moved]) < 0.32
    assert all(i != j for i, j in moved)


def test_connectors_from_formulas_sets_files_and_other_projections(sim, tmp_path):
    csa = pytest.importorskip("csa")
    group, diagonal = cells(sim, 4), [(i, i) for i in range(4)]
    synapse = sim.StaticSynapse(weight=[1, 2, 3, 4], delay=2.4)
    first = sim.Projection(group, group, sim.OneToOneConnector(), synapse)
    first.save("all", str(tmp_path / "synapses.txt"))
    read = sim.Projection(group, group, sim.FromFileConnector(tmp_path / "synapses.txt"))
    assert read.get(["weight", "delay"], "list") == [(i, i, i + 1, 2) for i in range(4)]
    for connector in (
        sim.IndexBasedProbabilityConnector("i == j"),
        sim.DisplacementDependentProbabilityConnector(lambda d: d[0] == 0),
        sim.CSAConnector(csa.oneToOne),
        sim.CloneConnector(first),
    ):
        assert pairs(sim.Projection(group, group, connector)) == diagonal


def test_a_list_of_weights_goes_by_source_and_target(sim):
    synapse = sim.StaticSynapse(weight=[1, 2, 3, 4])
    for connector in sim.AllToAllConnector(), sim.FixedProbabilityConnector(1.0):
        projection = sim.Projection(cells(sim, 2), cells(sim, 2), connector, synapse)
        assert projection.get("weight", "array").tolist() == [[1, 2], [3, 4]]


def test_weights_can_be_read_and_set_in_each_form(sim):
    projection = sim.Projection(cells(sim, 16), cells(sim, 9), sim.FromListConnector(ROWS))
    merged = {"sum": 0.625, "min": 0.125, "max": 0.5, "first": 0.5, "last": 0.125}
    for how, value in merged.items():
        array = projection.get("weight", "array", multiple_synapses=how)
        assert (array[0, 1], np.isnan(array).sum()) == (value, 141)
    projection.set(weight=[1, 2, 3, 4], delay="1 + d")
    projection[3].weight = 7
    assert projection.get(["weight", "delay"], "list") == [
        (0, 1, 1, 2),
        (0, 1, 2, 2),
        (3, 0, 3, 4),
        (15, 8, 7, 8),
    ]


@pytest.mark.parametrize(
    ("rows", "receptor", "message"),
    [
        ([(0, 10, 1, 1)], None, "joins cell 0 to cell 10"),
        ([(-1, 0, 1, 1)], None, "joins cell -1"),
        ([(0, 0, np.nan, 1)], None, "not finite"),
        ([(0, 0, 1, np.inf)], None, "not finite"),
        ([(0, 0, -1, 1)], "excitatory", "must be positive"),
        ([(0, 0, -1, 1), (0, 1, 1, 1)], "inhibitory", "of one sign"),
    ],
)
def test_bad_synapses_are_refused(sim, rows, receptor, message):
    with pytest.raises(PyNNConnectionError, match=message):
        sim.Projection(cells(sim), cells(sim), sim.FromListConnector(rows), receptor_type=receptor)
