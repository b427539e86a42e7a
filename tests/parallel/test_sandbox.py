import os
import time
from pathlib import Path

import pytest

from spinnhmax.errors import BackendError
from spinnhmax.parallel.sandbox import Sandbox


def test_the_child_s_printing_and_folder_are_its_own(capfd):
    with Sandbox("json") as sandbox:
        sandbox.call(os.write, 1, b"noise")
        folder = Path(sandbox.call(os.getcwd))
        assert folder.samefile(sandbox.call(os.path.expanduser, "~"))
    assert capfd.readouterr() == ("", "") and not folder.exists()


def test_errors_hold_no_password(monkeypatch):
    monkeypatch.setenv("SPALLOC_PASSWORD", "correct horse")
    with Sandbox("json") as sandbox, pytest.raises(BackendError, match=r"FileNotFound.*'\*\*\*'"):
        sandbox.call(os.stat, "correct horse")


def test_a_dead_child_is_reported_with_its_last_words():
    with Sandbox("json") as sandbox:
        sandbox.call(os.write, 2, b"out of memory")
        with pytest.raises(BackendError, match=r"(?s)status 7.*out of memory"):
            sandbox.call(os._exit, 7)


def test_a_busy_child_is_interrupted_and_ends_by_itself():
    with Sandbox("json", grace_s=60) as sandbox:
        sandbox.call(os.getpid)
        with pytest.raises(TimeoutError):
            sandbox.call(time.sleep, 600, timeout_s=0.2)
    assert sandbox.status == 0


def test_the_toolchain_starts_without_what_it_seldom_uses_and_still_can():
    loaded = "{'scipy.stats', 'matplotlib', 'numba'} & __import__('sys').modules.keys()"
    calls = "__import__('sys').modules['spynnaker.pyNN.utilities.utility_calls']"
    with Sandbox("pyNN.spiNNaker") as sandbox:
        sandbox.call(exec, "import spinnhmax.backends.spinnaker.session")
        assert sandbox.call(eval, loaded) == set()
        assert sandbox.call(eval, f"{calls}.binom.ppf(0.5, 10, 0.5)") == 5
