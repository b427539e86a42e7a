from dataclasses import replace

import numpy as np
import pytest
from samples import TINY, objects
from scipy.sparse import eye_array

from spinnhmax import HMAX
from spinnhmax.backends.fast import Fast
from spinnhmax.model.frontend import Frontend, Inputs
from spinnhmax.network import Layer, Network, Neuron, Sparse, Spikes
from spinnhmax.training.unbroken import Turns, run_in_turn
from spinnhmax.training.watching import Watched, watch


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_samples_that_follow_another_meet_what_it_left(jobs):
    """A cell that fires on every second spike, and inputs of one spike and unequal lengths."""
    layers = Layer("input", 1), Layer("cell", 1, Neuron(tau_m=float("inf")))
    network = Network(layers, [Sparse.of("input", "cell", [[0.6]])])
    inputs = [Spikes.of([0], [0], 1, 8 + n) for n in range(7)]
    runs = list(run_in_turn(network, inputs, ["cell"], Turns(3, alone=2, overlap=4), jobs))
    assert [run["cell"].duration for run in runs] == [one.duration for one in inputs]
    # The second's spike comes 1 tick after its start, which is also within the first one's tail.
    assert [run["cell"].tick.tolist() for run in runs] == [[5], [1], [], [], [], [10], [1]]


@pytest.mark.parametrize(
    ("keys", "disturbed"),
    [
        ({}, [1, 3, 5]),
        ({"unbroken": False}, []),
        ({"focus": False}, []),
        ({"focus": False, "unbroken": True}, [0, 1, 2]),  # the first has the next in its tail
    ],
)
def test_the_recipe_says_which_samples_are_played_unbroken(keys, disturbed):
    X, _ = objects(2)
    model = HMAX.from_recipe("hmax-spin2", **TINY | keys)
    encoder = model._encoder(X)
    inputs = Inputs(Frontend(encoder), X[:6])
    source = Layer("input", encoder.shape)
    counter = Layer("counter", encoder.shape, Neuron(tau_m=float("inf")))
    link = Sparse.of("input", "counter", 0.3 * eye_array(source.size))
    network = Network([source, counter], [link])
    played, at_rest = (
        model._watch(network, inputs, ["counter"]),
        Fast().run(network, inputs, ["counter"]),
    )
    differ = [
        a["counter"].differences(b["counter"]) > 0 for a, b in zip(played, at_rest, strict=True)
    ]
    assert np.flatnonzero(differ).tolist() == disturbed


@pytest.mark.parametrize(
    ("keys", "unbroken"),
    [({}, True), ({"focus": False}, True), ({"focus": False, "c1_circuit": "wta"}, False)],
)
def test_a_run_from_a_watched_layer_gives_the_spikes_of_a_whole_run(keys, unbroken):
    X, y = objects(2)
    model = HMAX.from_recipe("hmax-spin2", **TINY | keys | {"copies": 0, "calibrate": False})
    trained = model.fit(X, y).recogniser_
    inputs = trained.inputs(X)

    def spikes(layer, earlier=None, inputs=inputs):
        return [run[layer] for run in watch(trained.network, inputs, [layer], 1, unbroken, earlier)]

    whole, resumed = spikes("c2"), spikes("c2", Watched("c1", spikes("c1")))
    assert all(map(len, whole))
    assert not any(map(Spikes.differences, whole, resumed))

    silent = Watched("c1", [Spikes.of([], [], one.size, one.duration) for one in spikes("c1")])
    assert not any(map(len, spikes("c2", silent)))
    assert all(map(len, spikes("s1", silent)))
    longer = Inputs(replace(trained.frontend, tail=trained.frontend.tail + 1), X)
    assert all(map(len, spikes("c2", silent, longer)))
