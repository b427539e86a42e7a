import os
import subprocess
import sys

import numpy as np
import pytest
from networks import random_network
from plans import random_plan

from spinnhmax.backends.spinnaker.virtual import Refusal, place
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.plan import Part, Plan
from spinnhmax.network import Layer, Network

UNGUARDED_SCRIPT = """
from networks import random_network
from plans import random_plan
from spinnhmax.backends.spinnaker.virtual import place
from spinnhmax.mapping.boards import load_board

network = random_network(2)
print(len(place(network, random_plan(network, 2), load_board("spin2")).cores))
"""


@pytest.fixture
def damaged(tmp_path):
    path = tmp_path / "damaged.cfg"
    path.write_text("[Machine]\nversion = 3\ndown_chips = 1,1\ndown_cores = 0,0,2-13\n")
    return load_board(path)


def test_dead_parts_are_avoided(damaged):
    network = random_network(2)
    plan = random_plan(network, 2)
    placement = place(network, plan, damaged)
    places = {(core.x, core.y, core.p) for core in placement.cores}
    assert len(places) == plan.cores and not places & damaged.down_cores
    assert {at[:2] for at in places} <= set(damaged.chips) >= set(placement.routes)
    for number, part in enumerate(plan.parts):
        held = [c.neurons for c in placement.cores if c.part == number and c.role != "synapses"]
        assert sum(held) == part.neurons.size


def test_one_core_too_many_does_not_fit(damaged):
    size = damaged.cores + 1
    plan = Plan((Part("input", np.arange(size), (1,)),))
    outcome = place(Network((Layer("input", (1, size, 1)),)), plan, damaged)
    assert isinstance(outcome, Refusal) and outcome.reason


def test_the_toolchain_stays_out_of_the_user_s_way(tmp_path):
    """The user's configuration is broken, and the script has no guard."""
    files = {".spynnaker.cfg": "nonsense", "spynnaker.cfg": "nonsense", "run.py": UNGUARDED_SCRIPT}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    folders = dict.fromkeys(("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "TMPDIR"), str(tmp_path))
    environment = os.environ | folders | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "run.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (f"{random_plan(random_network(2), 2).cores}\n", "")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
