"""Run some of SpiNNaker's example scripts, unchanged, on the emulated board.

    python scripts/pynn_examples.py PYNNEXAMPLES_CHECKOUT [PART_OF_A_NAME...]

For each it prints a summary of the spikes and weights that the script reads, and the verdict of
`spinnhmax emulate`. docs/validation.md says what they should show.
"""

import os
import runpy
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np

EXAMPLES = (
    "learning/simple.py",
    "examples/synfire_if_curr_exp.py",
    "examples/synfire_if_cond_exp.py",
    "synfire/synfire.py",
    "examples/if_curr_delta.py",
    "balanced_random/balanced_random.py",
    "learning/stdp.py",
    "learning/split/stdp_split.py",
    "examples/external_devices_examples/live_examples/spike_io.py",
    "examples/stdp_curve.py",
)
BOARD = "[Machine]\nversion = 2\nenable_reinjection = True\n"


def tell(text: str) -> None:
    print(f"  {text}", file=sys.__stdout__, flush=True)


def describe(label: str, segment) -> None:
    if trains := [train.magnitude for train in segment.spiketrains]:
        times = np.concatenate(trains)
        fired = sum(len(train) > 0 for train in trains)
        rates = np.bincount((times // 1000).astype(int)) / len(trains)
        tell(
            f"{label}: {len(times)} spikes of {fired} cells, from "
            f"{times.min(initial=np.inf):g} to {times.max(initial=0):g} ms; Hz in each second: "
            f"{rates[:8].round(1).tolist()}"
        )
    for signal in segment.filter(name="v"):
        steps = np.diff(signal.magnitude, axis=0)
        tell(f"{label}: the voltage's steps reach {steps.min():.2f} and {steps.max():+.2f} mV")


def observe(example: str) -> None:
    """Run an example in this process, and describe what it reads in place of what it prints."""
    import pyNN.spiNNaker as sim
    from spynnaker.pyNN.models.projection import Projection

    get_data, get = sim.Population.get_data, Projection.get

    def get_described_data(population, *arguments, **options):
        block = get_data(population, *arguments, **options)
        describe(population.label, block.segments[0])
        return block

    def get_described(projection, *arguments, **options):
        values = get(projection, *arguments, **options)
        weights = [np.ravel(np.asarray(row).tolist())[-1] for row in values]
        tell(f"{projection.label}: weights from {min(weights):.4g} to {max(weights):.4g}")
        return values

    sim.Population.get_data, Projection.get = get_described_data, get_described
    with open(os.devnull, "w") as silence, redirect_stdout(silence):
        runpy.run_path(example, run_name="__main__")


def main(checkout: Path, wanted: list[str]) -> None:
    from spinnhmax.scripted.emulation import emulate_script

    this = Path(__file__).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):  # some save their figures
        Path("monitored.cfg").write_text(BOARD)
        for name in EXAMPLES:
            if not wanted or any(part in name for part in wanted):
                print(name, flush=True)
                arguments = ["--observe", str(checkout / name)]
                verdict = emulate_script(this, arguments, "monitored.cfg", timeout_s=0, cure=False)
                print(verdict.error or verdict, end="\n\n", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--observe":
        observe(sys.argv[2])
    else:
        main(Path(sys.argv[1]).resolve(), sys.argv[2:])
