import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import spinnhmax
from spinnhmax import caches

PROGRAM = """
import numba
from spinnhmax import events
import matplotlib
(recording,), _ = events.object_dataset(["fish"], 1)
print(events.__file__, events.NoiseFilter(5000)(recording).n_events, matplotlib.get_cachedir())
"""


def test_an_install_and_a_home_that_cannot_be_written_still_run(tmp_path):
    """A file stands wherever a cache folder would go, which stops even the superuser."""
    install, scratch = tmp_path / "install", tmp_path / "scratch"
    package = Path(spinnhmax.__file__).parent
    shutil.copytree(package, install / "spinnhmax", ignore=shutil.ignore_patterns("__pycache__"))
    for module in install.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    scratch.mkdir()
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(scratch)}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env=environment,
        cwd=install,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    source, kept, figures = done.stdout.split()
    assert source.startswith(str(install)) and int(kept) > 0 and figures.startswith(str(scratch))
    assert any(scratch.rglob("*.nbi"))


def test_a_cache_that_others_may_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = caches._private_folder()
    assert usual == caches._private_folder() == tmp_path / f"spinnhmax-cache-{os.getuid()}"
    usual.chmod(0o777)
    assert caches._private_folder() != usual
