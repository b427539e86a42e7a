"""The emulator's one exception."""


class EmulatorError(Exception):
    """The emulated board cannot do what was asked.

    >>> from spinnhmax.emulator import EmulatedBoard
    >>> try:
    ...     EmulatedBoard(version=6)
    ... except EmulatorError as error:
    ...     print(error)
    version 6 is no SpiNNaker 1 board: use 2 or 3 for 4 chips, 4 or 5 for 48 chips
    """
