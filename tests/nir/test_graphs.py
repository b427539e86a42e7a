"""Reading and folding: the linear nodes against SciPy, and everything that is refused."""

import h5py
import nir
import numpy as np
import pytest
from nir_graphs import DT, classifier, floating, graph, integrate_and_fire, leaky, stepped
from scipy.signal import correlate

from spinnhmax.errors import InputError
from spinnhmax.network import Convolution
from spinnhmax.nir import import_nir, to_network
from spinnhmax.nir.circuit import fold
from spinnhmax.nir.reading import read_graph
from spinnhmax.nir.writers import likely_writer

GIVEN = {"dt": DT, "reset": "zero", "floor": None}


def applied(circuit, name, picture):
    """What a layer gets from a channels-first picture, channels first again."""
    cells = circuit.cells[name]
    (link,) = cells.dynamics.links
    flat = picture.transpose(1, 2, 0).ravel() @ link.weights + cells.dynamics.bias
    return flat.reshape(cells.shape).transpose(2, 0, 1)


@pytest.mark.parametrize("seed", range(8))
def test_a_convolution_and_a_pooling_fold_into_one(seed):
    rng = np.random.default_rng(seed)
    stride, dilation, size = rng.integers(1, 3, (3, 2)) + np.array([[0], [0], [1]])
    padding, groups = rng.integers(3, size=2), int(rng.integers(1, 3))
    weight, bias = rng.normal(size=(4, 2 // groups, *size)), rng.normal(size=4)
    picture = rng.normal(size=(2, 20, 24))
    source = graph(
        shape=(1, *picture.shape),
        pool=nir.AvgPool2d(2, 2, (0, 0)),
        conv=nir.Conv2d(None, weight, stride, padding, dilation, groups, bias),
        cells=integrate_and_fire(()),
    )
    pooled = picture.reshape(2, 10, 2, 12, 2).mean((2, 4))
    padded = np.pad(pooled, [(0, 0), *((side, side) for side in padding)])
    spread = np.zeros((*weight.shape[:2], *((size - 1) * dilation + 1)))
    spread[:, :, :: dilation[0], :: dilation[1]] = weight
    seen = [padded if groups == 1 else padded[out // 2 :][:1] for out in range(4)]
    full = np.concatenate([correlate(a, b, "valid") for a, b in zip(seen, spread, strict=True)])
    expected = full[:, :: stride[0], :: stride[1]] + bias[:, None, None]
    assert applied(stepped(source), "cells", picture) == pytest.approx(expected, abs=1e-5)
    links = to_network(source, **GIVEN).network.incoming("cells")
    assert [type(link) for link in links if link.pre == "input"] == [Convolution]


def test_a_convolution_in_one_dimension():
    weight, row = np.array([[[1.0, 10, 100]]]), np.arange(5.0)
    source = graph(
        shape=(1, 5),
        conv=nir.Conv1d(None, weight, 1, "same", 1, 1, np.zeros(1)),
        cells=integrate_and_fire(()),
    )
    (link,) = stepped(source).cells["cells"].dynamics.links
    assert (row @ link.weights).tolist() == [100, 210, 321, 432, 43]


def test_flattening_is_channels_first():
    weight = np.zeros((1, 2 * 3 * 4))
    weight[0, np.ravel_multi_index((1, 0, 2), (2, 3, 4))] = 2
    source = graph(
        shape=(2, 3, 4),
        first=integrate_and_fire((2, 3, 4), 0.5),
        flat=nir.Flatten(None, 0),
        dense=nir.Linear(weight),
        cells=integrate_and_fire(1),
    )
    answers = floating(stepped(source), np.eye(24), "cells")
    assert np.flatnonzero(answers).tolist() == [np.ravel_multi_index((0, 2, 1), (3, 4, 2))]


def test_a_nested_graph_and_transposed_weights_run_as_the_plain_graph():
    rng = np.random.default_rng(0)
    weight, loop = nir.Linear(rng.random((5, 3))), nir.Linear(rng.normal(size=(5, 5)))
    cells, counts = leaky(5, 0.8), rng.poisson(0.3, (50, 3))
    plain = graph("input>w w>c c>loop loop>c c>output", w=weight, c=cells, loop=loop)
    inner = graph("input>c c>loop loop>c c>output", c=cells, loop=loop)
    spyx = graph(
        "input>w w>c c>loop loop>c c>output",
        shape=(3,),
        w=nir.Linear(weight.weight.T),
        c=cells,
        loop=nir.Linear(loop.weight.T),
    )
    expected = floating(stepped(plain), counts, "c")
    assert expected.sum() > 20
    assert (floating(stepped(graph(w=weight, sub=inner)), counts, "sub.c") == expected).all()
    assert (floating(stepped(spyx), counts, "c") == expected).all()


def lif(tau, r):
    return nir.LIF(np.full(2, tau), np.full(2, r), np.zeros(2), np.ones(2))


@pytest.mark.parametrize(
    ("cells", "name", "dt"),
    [
        (leaky(2, 0.9), "snnTorch", 1e-4),
        (lif(0.02, 0.02 * np.exp(-0.05) / 1e-3), "Rockpool", 1e-3),
        (lif(1 / (1 - 0.83), 0.83), "Spyx", 1),
        (lif(0.01, 1.0), "Norse", 1e-3),
        (lif(20.0, 1.0), "Sinabs", 1),
        (integrate_and_fire(2), "Sinabs", 1),
    ],
)
def test_the_writer_and_its_step_are_told_from_the_numbers(cells, name, dt):
    writer = likely_writer(fold(read_graph(graph(cells=cells)), ["output"]))
    assert (writer.name, writer.defaults["dt"]) == (name, dt)


ONE = np.ones(2)
DENSE, CELLS = nir.Linear(np.eye(2)), leaky(2, 0.5)
UNEVEN = nir.LI(np.array([0.01, 0.02]), ONE, 0 * ONE)
WIDE = nir.Conv2d(None, np.ones((8, 2, 31, 31)), 1, 15, 1, 1, np.zeros(8))
REFUSED = {
    "cycle (a -> b -> a|b -> a -> b) has no spiking": graph(
        "input>a a>b b>a b>c c>output", a=DENSE, b=DENSE, c=CELLS
    ),
    r"node 'a' \(LI\) passes analogue values": graph(a=UNEVEN, b=DENSE, c=CELLS),
    "more than two integrators": graph(a=UNEVEN, b=UNEVEN, c=CELLS),
    "other time constants": graph("input>a a>c input>c c>output", a=UNEVEN, c=CELLS),
    "edge at 'lost'": graph("input>a a>lost a>output", a=CELLS),
    "no path leads from its Input to node 'b'": graph("input>a b>a a>output", a=CELLS, b=CELLS),
    r"'b' \(Linear\) has a weight of shape \(3, 3\)": graph(a=CELLS, b=nir.Linear(np.eye(3))),
    "weight of node 'a' .* not finite": graph(a=nir.Linear(np.full((2, 2), np.nan)), b=CELLS),
    "time constant of -0.01": graph(a=lif(-0.01, 1.0)),
    "threshold of -1": graph(a=integrate_and_fire(2, -1.0)),
    "negative delay": graph(a=nir.Delay(-ONE), b=CELLS),
    "too large: by node 'a'": graph(shape=(2, 500, 500), a=WIDE, b=integrate_and_fire(())),
    "too large: node 'input'": graph(shape=(2, 10**5, 10**5), a=integrate_and_fire(())),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_run_is_named(message):
    with pytest.raises(InputError, match=message):
        to_network(REFUSED[message], **GIVEN)


def unknown_node(file):
    file["node/nodes/hidden/type"][()] = "Izhikevich"


def no_edges(file):
    del file["node/edges"]


def foreign(file):
    file.move("node", "events")


def huge(file):
    file["node"].create_dataset("more", (10**6, 10**6), "f4", chunks=(64, 64))


def endless(file):
    file["node/nodes/again"] = h5py.SoftLink("/node")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (unknown_node, "'hidden' is a Izhikevich, which SpiNNaker's firmware cannot"),
        (no_edges, "has no edges"),
        (foreign, "holds no NIR graph"),
        (huge, "too large"),
        (endless, "stored elsewhere"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(tmp_path, change, message):
    nir.write(path := tmp_path / "net.nir", classifier())
    with h5py.File(path, "r+") as file:
        change(file)
    with pytest.raises(InputError, match=f"net.nir cannot be imported: .*{message}"):
        import_nir(path)


def test_a_cut_or_missing_file_is_refused(tmp_path):
    nir.write(path := tmp_path / "net.nir", classifier())
    for length, message in (path.stat().st_size // 2, "is damaged"), (0, "not a NIR file"):
        path.write_bytes(path.read_bytes()[:length])
        with pytest.raises(InputError, match=message):
            import_nir(path)
    with pytest.raises(InputError, match="no such file"):
        import_nir(tmp_path / "other.nir")
