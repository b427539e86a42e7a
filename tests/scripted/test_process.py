"""Scripts that go wrong before they reach a board, and the guard of a trial."""

import fcntl
import os
import socket
import sys

import pytest

from spinnhmax.errors import InputError
from spinnhmax.scripted import guard
from spinnhmax.scripted.emulation import emulate_script
from spinnhmax.scripted.inside import Orders, Stopped
from spinnhmax.scripted.process import Script, run_script


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text, encoding="utf-8"):
        (tmp_path / "my script.py").write_text(text, encoding)
        return "my script.py"

    return write


def orders(**options):
    return Orders({}, {"colorsys": "builtins:print"}, **options)


def test_a_script_runs_as_python_would_run_it(script, tmp_path, capfd):
    (tmp_path / "helper.py").write_text("VALUE = 7")
    text = "import sys, helper, json, colorsys\nprint(__name__, sys.argv, helper.VALUE)"
    outcome = run_script(Script(script(text), ["--rate", "a b"]), orders())
    assert outcome.error is None
    # The first line comes from the trigger on colorsys.
    assert capfd.readouterr().out == "None\n__main__ ['my script.py', '--rate', 'a b'] 7\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import json\n\njson.loads('{')", r"(?s)raised JSONDecodeError.*script.py\", line 3"),
        ("def broken(:\n    pass", r"(?s)raised SyntaxError.*line 1"),
        ("raise SystemExit(3)", "ended with status 3"),
        ("import os; os.kill(os.getpid(), 9)", "signal 9, perhaps for lack of memory"),
        ("print('no simulator')", "without running a simulation"),
        ("\0\1\2", "not a Python script"),
    ],
)
def test_a_script_that_fails_is_named_with_the_cause(script, text, message):
    with pytest.raises(InputError, match=message) as caught:
        emulate_script(script(text))
    assert str(caught.value).startswith("my script.py ")
    assert "decoder.py" not in str(caught.value)


def test_files_that_python_cannot_run_are_refused(script):
    with pytest.raises(InputError, match="UTF-16"):
        emulate_script(script("print(1)", "utf-16"))
    with pytest.raises(InputError, match="does not exist"):
        emulate_script("missing.py")


def test_a_script_that_never_ends_is_stopped_with_its_children(script):
    text = """
import fcntl, os, signal, time
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
os.fork()
time.sleep(1000)
"""
    with pytest.raises(InputError, match=r"had not ended after 3 s.*--timeout"):
        emulate_script(script(text), timeout_s=3)
    with open("lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # free only once both have ended


@pytest.mark.parametrize(
    "deed",
    [
        "open('kept', 'w')",
        "os.remove('kept')",
        "os.replace('kept', 'other')",
        "shutil.rmtree('.')",
        "os.mkdir('other')",
        "os.system('rm kept')",
        "os.popen('rm kept').read()",
        "os.execlp('rm', 'rm', 'kept')",
        "subprocess.run(['rm', 'kept'])",
        f"subprocess.run([{sys.executable!r}, '-c', 'open(\"kept\", \"w\")'], check=True)",
        "import h5py; h5py.File('kept', 'w')",
    ],
)
def test_a_read_only_script_changes_nothing(script, tmp_path, deed):
    (tmp_path / "kept").write_text("results")
    allowed = "open('kept').read(); tempfile.TemporaryDirectory().cleanup()"
    text = f"import os, shutil, subprocess, tempfile\n{allowed}\nprint('so far')\n{deed}"
    with (tmp_path / "log").open("w") as log:
        outcome = run_script(Script(script(text)), orders(read_only=True), stdout=log)
    assert len(outcome.of(Stopped)) == 1
    assert (tmp_path / "log").read_text() == "so far\n"
    assert sorted(os.listdir()) == ["kept", "log", "my script.py"]
    assert (tmp_path / "kept").read_text() == "results"


def test_a_trial_may_send_only_to_a_board_on_this_computer():
    def deed(kind, host):
        with socket.socket(type=kind) as unconnected:  # only the event is made up and judged
            return guard.deed("socket.connect", (unconnected, (host, 17893)), "scratch")

    assert deed(socket.SOCK_DGRAM, "127.0.0.2") is None
    assert deed(socket.SOCK_DGRAM, "127.example.org") == "use the network"
    assert deed(socket.SOCK_STREAM, "localhost") == "use the network"
