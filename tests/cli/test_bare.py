"""A network with no encoder or readout, through map, deploy and export."""

import zipfile

import numpy as np
import pytest
from networks import noise, random_network
from samples import objects
from trained import command

from spinnhmax.backends.fast import Fast
from spinnhmax.errors import InputError
from spinnhmax.events import Recording, write
from spinnhmax.model.stimuli import read_stimuli, write_activities
from spinnhmax.model.storage import write_network
from spinnhmax.network import Layer, Network, Neuron, Poisson, Sparse

NETWORK = random_network(1, cells=["IF_curr_exp"], features=["inputs", "poisson", "bias"])
GIVEN = noise(NETWORK, 30, 0, repeats=True)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_network(NETWORK, "net.npz")
    np.savez("in.npz", **{name: np.c_[one.tick, one.neuron] for name, one in GIVEN.items()})
    return tmp_path


def test_deploy_saves_the_spikes_and_voltages_of_fast(home, capsys):
    line = "deploy net.npz in.npz --emulate --ticks 30 --voltages layer0 -o out.npz --json"
    result, _ = command(capsys, *line.split())
    [expected] = Fast().run(NETWORK, [GIVEN], NETWORK.names, ["layer0"])
    assert result["spikes"] == {name: len(spikes) for name, spikes in expected.items()}
    saved, cells = np.load("out.npz"), expected["layer0"]
    assert len(cells) > 20 and saved["layer0"].tolist() == np.c_[cells.tick, cells.neuron].tolist()
    np.testing.assert_array_equal(saved["layer0/mV"], cells.voltages)


def test_map_runs_a_network_that_takes_no_spikes_by_itself(home, capsys):
    layers = Layer("rain", 10, poisson=Poisson(50)), Layer("cells", 300, Neuron(2))
    links = (Sparse.of("rain", "cells", np.full((10, 300), 0.1)),)
    write_network(Network(layers, links, tick_ms=0.01), "fine.npz")
    result, _ = command(capsys, "map", "fine.npz", "--json")
    assert (result["fits"], result["neurons"], result["wall_ms"]) == (True, 300, 0.01)
    assert result["real_time"] is False and result["clock_ms"] > 0.01


def test_export_writes_an_archive_with_the_script_at_its_root(home, capsys):
    command(capsys, "export", "net.npz", "in.npz", "-o", "job.zip")
    assert {"run.py", "runtime/board.py", "inputs.npz"} <= {*zipfile.ZipFile("job.zip").namelist()}
    assert (
        "is in use" in command(capsys, "export", "net.npz", "in.npz", "-o", "job.zip", status=2)[1]
    )


def test_what_is_written_can_be_read_and_lasts_until_its_spikes_have_crossed(home):
    write_activities([GIVEN], home / "again.npz")
    [read] = read_stimuli(NETWORK, "again.npz")
    assert [read[name].differences(spikes) for name, spikes in GIVEN.items()] == [0, 0, 0]
    longest = max(link.longest_delay for link in NETWORK.connections)
    assert NETWORK.duration(read) >= 30 + longest


def test_each_event_is_a_spike_of_its_pixel(home):
    x, y = np.array([[2, 2, 0], [1, 1, 3]], np.uint16)
    write("three.npz", Recording(np.array([500, 550, 760]), x, y, np.array([1, 1, 0], "u1"), 3, 4))
    [read] = read_stimuli(Network([Layer("eye", (4, 3, 2))], tick_ms=0.1), "three.npz")
    assert (read["eye"].tick.tolist(), read["eye"].neuron.tolist()) == ([0, 0, 2], [11, 11, 18])
    with pytest.raises(InputError, match=r"3 x 4 sensor.*\(3, 4, 2\)"):
        read_stimuli(Network([Layer("eye", (3, 4, 2))]), "three.npz")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("deploy net.npz --emulate", "needs the spikes of input, line, volume"),
        ("deploy net.npz one.bin --emulate", "one.bin is not a spike file"),
        ("deploy net.npz beyond.npz --emulate", "beyond.npz: neuron numbers"),
        ("deploy net.npz early.npz --emulate", "outside ticks 0 to"),
        ("deploy net.npz in.npz --emulate --record nothing", "no layer nothing"),
        ("deploy net.npz in.npz --emulate --voltages line", "has no voltage"),
        ("deploy net.npz in.npz --emulate -o in.npz", "in.npz"),
        ("deploy nmnist-spin2 --emulate", "needs recordings"),
        ("export nmnist-spin2 one.bin -o job --ticks 5", "--ticks is for a bare network"),
    ],
)
def test_bad_input_gets_one_message(home, capsys, line, message):
    write("one.bin", objects(1)[0][0])
    np.savez("beyond.npz", input=[[0, 1]], line=[[0, 13]], volume=[])
    np.savez("early.npz", input=[[-1, 1]], line=[[0, 1]], volume=[])
    assert message in command(capsys, *line.split(), status=2)[1]
