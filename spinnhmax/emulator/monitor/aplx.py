"""The APLX format: a table of copy and fill records, ended by one that names the entry point."""

import struct
from dataclasses import dataclass

from spinnhmax.emulator.errors import EmulatorError
from spinnhmax.emulator.hardware.state import DTCM, DTCM_SIZE, ITCM_SIZE

_COPY, _FILL, _EXECUTE = 2, 3, 4
_RECORD = struct.Struct("<4I")


@dataclass(frozen=True)
class Program:
    """The whole of a core's two memories as it starts, and where it starts."""

    itcm: bytes
    dtcm: bytes
    entry: int


def read_aplx(binary: bytes | memoryview) -> Program:
    """Unpack the APLX file with which `binary` begins."""
    itcm, dtcm = bytearray(ITCM_SIZE), bytearray(DTCM_SIZE)
    for at in range(0, len(binary) - _RECORD.size + 1, _RECORD.size):
        kind, target, first, second = _RECORD.unpack_from(binary, at)
        if kind == _EXECUTE:
            return Program(bytes(itcm), bytes(dtcm), target)
        memory, start = (dtcm, target - DTCM) if target >= DTCM else (itcm, target)
        size = second if kind == _COPY else first
        if kind not in (_COPY, _FILL) or start + size > len(memory):
            break
        if kind == _COPY:
            content = bytes(binary[at + first : at + first + size])
        else:
            content = (second.to_bytes(4, "little") * (size // 4 + 1))[:size]
        memory[start : start + len(content)] = content
    raise EmulatorError("the binary is not an APLX file that fits a core")
