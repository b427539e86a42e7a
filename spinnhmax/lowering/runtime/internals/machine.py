"""Connecting to a board, which the toolchain would do only in the middle of a run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.cookiejar import DefaultCookiePolicy

from .names import assign
from .simulator import current


class BoardError(Exception):
    """The board has failed, or has refused something. The text is the toolchain's."""


class SilenceError(BoardError):
    """Nothing answers at the board's address."""


def connect() -> None:
    """Find the board or borrow it, and boot it if need be."""
    from spinnman.exceptions import SpinnmanBootException, SpinnmanIOException
    from spinnman.messages.scp.abstract_messages import BMPOKResponse
    from spynnaker.pyNN.data import SpynnakerDataView as View

    # It is abstract by mistake, so a command to a power switch raises after it has been sent.
    assign(BMPOKResponse, "__abstractmethods__", frozenset())
    try:
        current()._get_transceiver()
    except Exception as error:
        cut_off = isinstance(error, SpinnmanIOException) and error.__cause__ is not None
        if cut_off or isinstance(error, SpinnmanBootException | OSError):
            raise SilenceError(_reason(error)) from None
        raise BoardError(_reason(error)) from None
    if job := View.get_spalloc_job():
        # The toolchain would store the session's cookie in its files, for its Java tools.
        assign(type(job), "get_session_credentials_for_db", lambda _job: {})


def reuse_connections() -> None:
    """The client of spalloc opens a TLS connection for each read and write, at two round trips."""
    from spinnman.spalloc import session

    pool = session.requests.Session()
    pool.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))  # the client passes its own
    assign(session, "requests", pool)


def size() -> tuple[int, int]:
    """The width and height in chips, asked before the toolchain checks them against a version."""
    dimensions = current()._data_writer.get_transceiver()._get_machine_dimensions()
    return dimensions.width, dimensions.height


def working_cores() -> dict[tuple[int, int], list[int]]:
    """The numbers of the cores that can take a program, on each chip that answers.

    `sim.get_machine` tells the same, and makes every later reset load the board anew.
    """
    machine = current()._get_known_machine()
    return {(chip.x, chip.y): list(chip.placable_processors_ids) for chip in machine.chips}


@contextmanager
def talking() -> Iterator[None]:
    """Turn whatever goes wrong between the host and the board into a BoardError."""
    from spinnman.exceptions import SpinnmanException

    try:
        yield
    except SpinnmanException as error:
        raise BoardError(_reason(error)) from None


def release() -> None:
    """Stop the application and give back what spalloc lent; `sim.end` needs an orderly state."""
    simulator = current()
    writer = simulator._data_writer
    with suppress(Exception):  # the board may be gone
        if writer.has_transceiver():
            writer.get_transceiver().stop_application(writer.get_app_id())
            writer.get_transceiver().close()  # only this heeds turn_off_machine
    simulator._close_allocation_controller()


def _reason(error: Exception) -> str:
    """The text without the stack trace, or the headers of a request, that it can end with."""
    text = " ".join(str(error).split()).split(" Stack trace")[0].split(" with a ")[0]
    return f"{type(error).__name__}: {text[:300]}"
