"""Run sPyNNaker's own hardware tests on the emulated 48-chip board.

    python scripts/upstream_tests.py SPYNNAKER TESTBASE [PATTERN ...]

SPYNNAKER and TESTBASE are checkouts of SpiNNakerManchester's sPyNNaker and TestBase. Neither is
changed: the tests run in a copy, in which names from before sPyNNaker 7.4.1 are brought up to date.
Some need the package testfixtures.
Each file gets a new board, and one line of output. The status is 1 unless all pass or skip.
"""

import argparse
import configparser
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from spinnhmax.emulator import EmulatedBoard
from spinnhmax.errors import BackendError
from spinnhmax.parallel.sandbox import Sandbox

TESTS = "spynnaker_integration_tests"
VARIABLES = {"MPLBACKEND": "Agg", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
RENAMES = {
    r"(VertexNeuronsSynapses)\(\s*(\d+)\)": r'\1(), "n_synapse_cores": \2',
    r"(VertexNeuronsSynapses)\(\s*(\d+), \d+, (\w+)\)": (
        r'\1(), "n_synapse_cores": \2, "allow_delay_extensions": \3'
    ),
    "SplitterAbstractPopulationVertex": "SplitterPopulationVertex",
    "timeScaleFactor": "time_scale_factor",
    "n_user_processors": "n_placable_processors",
    r"violate_1ms_wall_clock_restriction.*": "",
    r"import spynnaker\.plot_utils as plot_utils\n": "",  # used only when a test is run by hand
}


def copy_tests(checkout: Path, copy: Path) -> None:
    """Copy the tests, and rename what sPyNNaker has renamed since they were written."""
    shutil.copytree(checkout / TESTS, copy / TESTS)
    for path in [*copy.rglob("*.py"), *copy.rglob("*.cfg")]:
        text = path.read_text("utf-8")
        for old, new in RENAMES.items():
            text = re.sub(old, new, text)
        path.write_text(text, "utf-8")


def run_file(path: Path, boards: int, timeout_s: float) -> tuple[str, str]:
    """The outcome of one file of tests, and the first failure's message."""
    with (
        EmulatedBoard(version=5, boards=boards) as board,
        Sandbox("pytest", folder=path.parent, variables=VARIABLES) as sandbox,
    ):
        settings = configparser.ConfigParser()
        settings.read_dict(board.settings)
        with (sandbox.home / ".spynnaker.cfg").open("w") as file:
            settings.write(file)
        report = sandbox.home / "report.xml"
        arguments = [str(path), f"--junitxml={report}", "--tb=short", "-p", "no:cacheprovider"]
        try:
            sandbox.call(pytest.main, arguments, timeout_s=timeout_s)
        except TimeoutError:
            return "timed out", ""
        except BackendError as error:
            return "failed", str(error)
        if not report.exists():  # pytest could not start
            return "failed", (sandbox.home / "output.log").read_text().strip().splitlines()[-1]
        results = ElementTree.parse(report).getroot()
    for failure in [*results.iter("failure"), *results.iter("error")]:
        causes = re.findall(r"^E +(.+)", failure.text or "", re.MULTILINE)
        return "failed", causes[0] if causes else failure.get("message", "")
    ran = any(case.find("skipped") is None for case in results.iter("testcase"))
    return "passed" if ran else "skipped", ""


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("spynnaker", type=Path)
    parser.add_argument("testbase", type=Path)
    parser.add_argument("patterns", nargs="*", help="run only files whose path holds one of these")
    parser.add_argument("--boards", type=int, choices=(1, 3), default=1)
    parser.add_argument("--timeout", type=float, default=900, help="seconds for each file")
    options = parser.parse_args()
    for checkout, folder in ((options.spynnaker, TESTS), (options.testbase, "spinnaker_testbase")):
        if not (checkout / folder).is_dir():
            parser.error(f"{checkout} has no folder {folder}: name the top of the checkout")

    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        copy_tests(options.spynnaker, Path(folder))
        sys.path += [folder, os.path.abspath(options.testbase)]
        for path in sorted(Path(folder).rglob("test_*.py")):
            name = path.relative_to(Path(folder, TESTS)).as_posix()
            if any(pattern in name for pattern in options.patterns or [""]):
                outcome, cause = run_file(path, options.boards, options.timeout)
                outcomes[outcome] += 1
                print(f"{outcome:9} {name}  {cause[:200]}".rstrip(), flush=True)
    if not outcomes:
        parser.error("no file of tests matches")
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return int(bool(set(outcomes) - {"passed", "skipped"}))


if __name__ == "__main__":
    sys.exit(main())
