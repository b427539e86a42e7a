"""However the caller leaves, nothing that it started stays behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from spinnhmax.parallel.child import Child, ChildEndedError

posix = pytest.mark.skipif(os.name != "posix", reason="uses process groups")

# The child starts a process of its own, and then sticks in compiled code that holds the GIL.
STUBBORN = """
import signal, subprocess
signal.signal(signal.SIGINT, signal.SIG_IGN)
subprocess.Popen(["sleep", "600"])
print("stuck", flush=True)
import ctypes
while True:
    ctypes.PyDLL(None).sleep(600)
"""
PARENT = """
import sys
from spinnhmax.parallel.sandbox import Sandbox
with Sandbox("json", grace_s=0.1, stdout=sys.stdout) as sandbox:
    print(sandbox.home, flush=True)
    sandbox.submit(exec, sys.argv[1], {})
    if sys.argv[2] == "wait":
        sandbox.result()
    sys.stdin.readline()
    sandbox.result(timeout_s=0)
"""


@posix
@pytest.mark.parametrize("ending", ["timeout", "SIGINT", "SIGKILL"])
def test_a_stuck_child_and_its_own_child_end_with_the_parent(ending):
    command = [sys.executable, "-c", PARENT, STUBBORN, "timeout" if ending == "timeout" else "wait"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as parent:
        home = Path(parent.stdout.readline().strip())
        assert parent.stdout.readline() == "stuck\n"
        if ending != "timeout":
            os.killpg(parent.pid, getattr(signal, ending))
        parent.communicate("\n", timeout=60)  # returns once no process holds the output's pipe
    assert parent.returncode != 0
    for _ in range(600):
        if home.exists():
            time.sleep(0.05)
    assert not home.exists()


def test_the_reply_to_a_call_that_timed_out_is_not_taken_for_the_next():
    with Child() as child:
        with pytest.raises(TimeoutError):
            child.call(time.sleep, 0.2, timeout_s=0)
        assert child.call(abs, -3) == 3


def test_errors_come_back_and_the_child_carries_on():
    with Child() as child:
        child.create(dict, {"a": 1})
        with pytest.raises(KeyError):
            child.call("pop", "b")
        with pytest.raises(TypeError, match="pickle"):
            child.call("keys")
        assert child.call("pop", "a") == 1


@posix
def test_a_death_is_noticed_while_a_forked_process_holds_the_pipe():
    with Child() as child, pytest.raises(ChildEndedError) as ended:
        child.call(exec, "import os, time; os._exit(3) if os.fork() else time.sleep(600)", {})
    assert ended.value.status == 3


@posix
def test_printing_and_errors_can_go_to_different_files(tmp_path):
    with (
        (tmp_path / "out").open("w") as out,
        (tmp_path / "err").open("w") as err,
        Child(stdout=out, stderr=err) as child,
    ):
        child.call(print, "result")
        child.call(os.write, 2, b"warning")
    assert (tmp_path / "out").read_text() == "result\n"
    assert (tmp_path / "err").read_text() == "warning"
