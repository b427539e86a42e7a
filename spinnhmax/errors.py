"""The exceptions that spinnhmax raises. Every message names the cause and the way out."""


class SpinnhmaxError(Exception):
    """Root of every error that spinnhmax raises on purpose.

    >>> from spinnhmax import read
    >>> try:
    ...     read("missing.csv")
    ... except SpinnhmaxError as error:
    ...     print(error)
    missing.csv cannot be read: No such file or directory. Check the path.
    """

    exit_status = 2


class InputError(SpinnhmaxError, ValueError):
    """A file, recipe or parameter cannot be used as given."""


class CalibrationError(SpinnhmaxError):
    """A layer stays silent or saturates on the training data."""


class BackendError(SpinnhmaxError):
    """A simulator or board is missing, unreachable or has failed."""


class FitError(SpinnhmaxError):
    """A network does not fit, boot or keep up on a board."""

    exit_status = 1


class CrashError(FitError):
    """A core has crashed, most often for lack of memory."""
