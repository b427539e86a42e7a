import numpy as np
from samples import objects
from trained import small_hmax

from spinnhmax import load
from spinnhmax.backends.fast import Fast
from spinnhmax.network import Layer, Network, Spikes
from spinnhmax.training.label_layer import add_label_layer


def test_it_learns_a_small_difference_between_busy_inputs():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=300)
    rates = 0.1 + 0.1 * np.eye(3).repeat(4, 1)
    inputs = [
        Spikes.of(*np.nonzero(rng.random((80, 12)) < rates[label] * rng.uniform(0.5, 2)), 12, 80)
        for label in labels
    ]
    bare = Network((Layer("input", (1, 1, 12)),))
    network, readout = add_label_layer(bare, ["input"], inputs[:200], labels[:200], 3, rng, 1)
    found = [readout(run).argmax() for run in Fast(1).run(network, inputs[200:], ["label"])]
    assert np.mean(found == labels[200:]) > 0.93


def test_the_neuron_that_fires_most_is_the_prediction(tmp_path):
    small_hmax(spiking_readout=True).save(tmp_path / "model.npz")
    model, (X, y) = load(tmp_path / "model.npz"), objects(10, seed=1)
    busiest = [run["label"].counts().argmax() for run in model.recogniser_.simulate(X)]
    assert model.predict(X).tolist() == model.classes_[busiest].tolist()
    assert model.score(X, y) >= 0.9
