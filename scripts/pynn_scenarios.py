"""Runs PyNN's own system scenarios on spinnhmax.pynn, and counts the results.

    python scripts/pynn_scenarios.py PYNN_CHECKOUT

A scenario that meets an UnsupportedError counts as refused. The checkout is not changed.
"""

import os
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

from spinnhmax.pynn import UnsupportedError

FIXTURES = """
import pytest
import spinnhmax.pynn

def run_with_simulators(*names):
    return pytest.mark.parametrize("sim", [spinnhmax.pynn], ids=["spinnhmax"])
"""


class Tally:
    def __init__(self) -> None:
        self.results: dict[str, list[str]] = defaultdict(list)

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo) -> None:
        name, error = item.name.split("[")[0], call.excinfo
        if error is None:
            self.results["passed"] += [name] * (call.when == "call")
        elif error.errisinstance(UnsupportedError):
            self.results["refused"].append(f"{name}: {str(error.value).split('. ')[0]}")
        else:
            kind = "skipped" if error.errisinstance(pytest.skip.Exception) else "failed"
            self.results[kind].append(f"{name}: {error.exconly().splitlines()[0][:150]}")


def main() -> None:
    tally, source = Tally(), Path(sys.argv[1], "test", "system", "scenarios").resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copytree(source, "scenarios")
        Path("scenarios", "fixtures.py").write_text(FIXTURES)
        options = ["-q", "--tb=no", "-rN", "--disable-warnings", "-p", "no:nengo", *sys.argv[2:]]
        pytest.main(["scenarios", *options], plugins=[tally])
    for kind, lines in tally.results.items():
        print(
            f"{len(lines)} {kind}", *(f"  {line}" for line in lines if kind != "passed"), sep="\n"
        )


if __name__ == "__main__":
    main()
