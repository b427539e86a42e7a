import functools
import gc
import importlib.util
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from spinnhmax.backends.spinnaker import SpiNNaker

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the tests' child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

COMPILING = "emulator/test_firmware.py", "bench/test_accuracy.py", "bench/test_speed.py", "hmax"
"""With empty caches, the first compiles the emulator and the others compile the host's kernels.

Any other file that needs a board would have a second worker compile the same code meanwhile.
"""
DEAR = "gesture", "backends", "test_docs.py", "live", "scripted", "cli", "bench", "pynn", "export"
CHEAP = "nir", "emulator", "network", "events"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The imports make many objects and little garbage, so the collector can leave them out."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    """Start the long files early and end with short ones, so that the workers finish together."""
    places = {name: place for place, name in enumerate([*COMPILING, *DEAR, None, *CHEAP])}

    def place(item):
        path = item.path.relative_to(Path(__file__).parent)
        return places.get(path.as_posix(), places.get(path.parts[0], places[None]))

    items.sort(key=place)


def pytest_addoption(parser):
    parser.addoption("--board-host", help="run the board tests on this physical board")
    parser.addoption("--board", default="spin2", help="the configuration of that board")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if "SPINNHMAX_DATA" not in os.environ:
        pytest.skip("SPINNHMAX_DATA is not set, so there are no real recordings")
    return Path(os.environ["SPINNHMAX_DATA"])


@pytest.fixture(scope="session")
def on_board(request):
    """Makes the spinnaker back end: for the board that --board-host names, or an emulated one."""
    host, board = (request.config.getoption(name) for name in ("--board-host", "--board"))
    return functools.partial(SpiNNaker, board, host=host, emulate=not host)


@pytest.fixture(scope="session")
def needs_nest():
    if importlib.util.find_spec("nest") is None:
        pytest.skip("NEST is not installed")
