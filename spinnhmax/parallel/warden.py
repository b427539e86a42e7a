"""The program that clears up after a `Child` whose parent was killed.

A child cannot be trusted to do so: it may be stuck in compiled code, or ignore its interruption.
The warden's input is a pipe that only the parent holds, so the pipe ends when the parent does.
This file is run on its own, and imports nothing of the package.
"""

import os
import sys


def _clear_up(child: int, grace_s: float, scratch: str) -> None:
    import contextlib
    import shutil
    import signal
    import time

    deadline = time.monotonic() + grace_s
    with contextlib.suppress(ProcessLookupError):
        while time.monotonic() < deadline:
            os.kill(child, 0)
            time.sleep(0.05)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    os.read(0, 1)
    _clear_up(child=int(sys.argv[1]), grace_s=float(sys.argv[2]), scratch=sys.argv[3])
