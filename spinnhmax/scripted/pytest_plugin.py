"""The `emulated_board` fixture. pytest loads this in every project, so it imports nothing heavy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from spinnhmax.scripted.testing import BoardUnderTest

_UNDER_TEST = pytest.StashKey["BoardUnderTest"]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "emulated_board(board): the name or .cfg file of the fixture's board"
    )


@pytest.fixture
def emulated_board(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator["BoardUnderTest"]:
    """Runs the test's sPyNNaker code on an emulated SpiNNaker board, and gives the verdict.

    A test that loses spikes and never looks at the verdict fails.
    """
    from spinnhmax.scripted.testing import under_test

    marker = request.node.get_closest_marker("emulated_board")
    given = [*marker.args, *marker.kwargs.values()] if marker else []
    board = getattr(request, "param", None) or next(iter(given), "spin2")
    with under_test(board, tmp_path_factory.mktemp("emulated_board")) as lent:
        request.node.stash[_UNDER_TEST] = lent
        yield lent


@pytest.hookimpl(trylast=True, specname="pytest_runtest_call")
def pytest_fail_on_unseen_loss(item: pytest.Item) -> None:
    """Runs after a test that has passed."""
    lent = item.stash.get(_UNDER_TEST, None)
    if lent and (verdict := lent.unseen_failure()):
        pytest.fail(str(verdict), pytrace=False)
