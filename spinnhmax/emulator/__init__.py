"""An emulated SpiNNaker board, which runs sPyNNaker's own firmware behind the real UDP protocol."""

from spinnhmax.emulator.board import EmulatedBoard
from spinnhmax.emulator.errors import EmulatorError
from spinnhmax.emulator.faults import Faults
from spinnhmax.emulator.statistics import (
    ChipStatistics,
    CoreStatistics,
    DatagramStatistics,
    Statistics,
)

__all__ = [
    "ChipStatistics",
    "CoreStatistics",
    "DatagramStatistics",
    "EmulatedBoard",
    "EmulatorError",
    "Faults",
    "Statistics",
]
