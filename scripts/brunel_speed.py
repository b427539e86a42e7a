"""Times the whole of scripts/brunel.py, from Python's start to its end, here and on pyNN.nest.

    python scripts/brunel_speed.py [--ms 1000] [--repeats 3]

Each row is the quickest of the repeats, which follow a short run that fills the caches. NEST is
tried on one thread and on all, and does not see the tools with which PyNN would try to compile.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from spinnhmax.cli.output import note, table

SCRIPT = Path(__file__).with_name("brunel.py")


def timed(arguments: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the rate that the script prints."""

    def cpu_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    command = [sys.executable, str(SCRIPT), *arguments]
    start, cpu = time.perf_counter(), cpu_s()
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": ""})
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, cpu_s() - cpu, float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ms", default="1000")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ways = {"spinnhmax.pynn": ["spinnhmax.pynn"]}
    for name, more in ("the same script", []), ("with NEST's own calls", ["--native"]):
        for threads in sorted({1, os.cpu_count() or 1}):
            arguments = ["pyNN.nest", "--threads", str(threads), *more]
            ways[f"pyNN.nest, {name}, threads={threads}"] = arguments
    results = {}
    for name, arguments in ways.items():
        note(f"Timing {name}.")
        timed([*arguments, "--cells", "100", "--ms", "15"])
        results[name] = min(timed([*arguments, "--ms", options.ms]) for _ in range(options.repeats))
    ours, _, _ = results["spinnhmax.pynn"]
    rows = [
        (name, f"{wall:.2f}", f"{cpu:.2f}", f"{rate:.1f}", f"{wall / ours:.1f}")
        for name, (wall, cpu, rate) in results.items()
    ]
    print(table(["simulator", "seconds", "CPU seconds", "Hz", "times as long"], rows))


if __name__ == "__main__":
    main()
