"""Exported files pass NIR's own checks, and come back as the same spikes."""

from dataclasses import replace
from pathlib import Path

import nir
import numpy as np
import pytest
from nir_graphs import DT, HEIGHT, WIDTH, graph, leaky, recordings, synaptic
from samples import objects
from trained import command, small_hmax

from spinnhmax import GestureNet
from spinnhmax.errors import InputError
from spinnhmax.model.storage import read_model
from spinnhmax.network import Convolution, Layer, Network, Neuron
from spinnhmax.nir import export_nir, import_nir, to_network
from spinnhmax.nir.nodes import GraphWriter

STORED = Path(__file__).parent.parent / "model" / "format1"


def round_trip(recogniser, path):
    export_nir(recogniser, path)
    nir.read(path)  # with its check of types
    return import_nir(path).recogniser


def check_same(original, again, X):
    for ours, theirs in zip(original.simulate(X), again.simulate(X), strict=True):
        for name in original.readout.layers:
            assert len(ours[name]) > 0
            assert ours[name].differences(theirs[name]) == 0
    assert np.array_equal(list(original.scores(X)), list(again.scores(X)))


def test_hmax_comes_back_through_the_commands(tmp_path, capsys):
    small_hmax().save(model := tmp_path / "model.npz")
    command(capsys, "export", model, "--nir", file := tmp_path / "hmax.nir")
    assert {"LIF", "CubaLIF", "Delay"} <= {type(n).__name__ for n in nir.read(file).nodes.values()}
    command(capsys, "import", file, "-o", tmp_path / "again.npz")
    check_same(read_model(model), read_model(tmp_path / "again.npz"), list(objects(2)[0]))


def test_the_gesture_network_comes_back(tmp_path):
    X, y = objects(4)
    model = GestureNet.from_recipe("gesture", input_size=12, copies=0, calibrate=False, n_jobs=1)
    original = model.fit(X, y).recogniser_
    check_same(original, round_trip(original, tmp_path / "gesture.nir"), list(X[:3]))


def test_an_imported_model_with_late_biases_comes_back(tmp_path):
    rng = np.random.default_rng(0)
    source = graph(
        w1=nir.Affine(rng.normal(0.05, 0.2, (9, 48)), rng.normal(0, 0.05, 9)),
        hidden=synaptic(9, 0.5, 0.8),
        w2=nir.Linear(rng.normal(0.1, 0.5, (3, 9))),
        last=leaky(3, 0.8),
    )
    imported = import_nir(source, sensor=(WIDTH, HEIGHT), dt=DT, reset="zero", frame_ms=1)
    again, (X, _) = round_trip(imported.recogniser, tmp_path / "net.nir"), recordings(3)
    expected = np.array(list(imported.recogniser.scores(X)))
    assert expected.max() > 0.1
    assert np.array(list(again.scores(X))) == pytest.approx(expected, abs=0.05)


def test_the_nodes_alone_hold_the_network_whatever_its_padding():
    kernel = np.random.default_rng(0).normal(size=(2, 3, 2, 3))
    link = Convolution("input", "cells", kernel, stride=(2, 1), padding=((0, 1), (2, 0)))
    network = Network([Layer("input", (7, 6, 2)), Layer("cells", (4, 6, 3), Neuron(20))], [link])
    written = GraphWriter(network, 1e-3).graph(["cells"], {})
    again = to_network(written, dt=1e-3, reset="zero").network
    assert again["cells"].neuron.tau_m == pytest.approx(20)
    actual = again.matrix(again.connections[0]).toarray()
    assert actual == pytest.approx(network.matrix(link).toarray(), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "message"), [("gesture", "no conductances, which layer csnn"), ("hmax-host", "max")]
)
def test_what_nir_lacks_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        export_nir(STORED / f"{name}.npz", tmp_path / "net.nir")
    assert not list(tmp_path.iterdir())


def test_a_changed_node_changes_the_imported_model(tmp_path):
    export_nir(small_hmax(), path := tmp_path / "hmax.nir")
    edited = nir.read(path)
    edited.nodes["s2"] = replace(edited.nodes["s2"], v_threshold=edited.nodes["s2"].v_threshold * 2)
    threshold = import_nir(edited).recogniser.network["s2"].thresholds
    assert threshold == pytest.approx(2 * small_hmax().network_["s2"].thresholds)
