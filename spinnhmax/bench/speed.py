"""The simulators' speed: beside their peers, on two threads, and on ten times the work."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from spinnhmax.backends.fast import Fast, Simulation
from spinnhmax.backends.nest import Nest
from spinnhmax.backends.spinnaker.trial import trial
from spinnhmax.bench import ordinary, peers
from spinnhmax.catalogue import from_recipe
from spinnhmax.events import REPORT_STIMULI, gesture_dataset, object_dataset
from spinnhmax.hmax import s1
from spinnhmax.mapping.boards import load_board
from spinnhmax.mapping.planner import plan_network
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Layer, Network, Neuron, Spikes
from spinnhmax.parallel.sandbox import Sandbox

_UNSEEN = 2027
"""The seed of the recordings that are timed; the models are trained on others."""


@dataclass(frozen=True)
class Timing:
    """Seconds for some work, and for what it is held against. `ratio` is theirs over ours."""

    work: str
    seconds: float
    against: str | None = None
    against_seconds: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.against_seconds and self.against_seconds / self.seconds


def best_of(
    repeats: int,
    work: Callable[..., Any],
    *arguments: Any,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The seconds of the quickest of some calls."""
    times = []
    for _ in range(repeats):
        start = clock()
        work(*arguments)
        times.append(clock() - start)
    return min(times)


def _in_a_row(runs: Sequence[Spikes]) -> Spikes:
    starts = np.cumsum([0, *(run.duration for run in runs)])
    ticks = np.concatenate([run.tick + start for run, start in zip(runs, starts, strict=False)])
    return Spikes.of(ticks, np.concatenate([run.neuron for run in runs]), runs[0].size, starts[-1])


@cache
def _classic() -> tuple[Network, Spikes]:
    """hmax-classic, and about a second of input."""
    model = from_recipe("hmax-classic", calibrate=False).fit(*object_dataset(REPORT_STIMULI, 20))
    unseen, _ = object_dataset(REPORT_STIMULI, 2, random_state=_UNSEEN)
    return model.network_, _in_a_row(list(model.recogniser_.inputs(list(unseen))))


def _against_peers(name: str, network: Network, inputs: Spikes) -> Iterator[Timing]:
    """CPU time for all three, which is what Brian2 reports. It is built for Numba's processor."""
    peers.check_plain(network)
    simulation = Simulation(network).advance(inputs)
    network = simulation.network  # with room for these inputs, so that none is run twice
    spikes = sum(map(len, simulation.activity(network.names[1:]).values()))
    seconds = min(
        best_of(1, Simulation(network).advance, inputs, clock=time.thread_time) for _ in range(3)
    )
    cpu = os.environ.get("NUMBA_CPU_NAME", "native")
    brian2 = partial(peers.brian2, path=os.environ["PATH"], cpu=cpu)
    for peer, library, work in (
        ("Brian2 C++ standalone", "brian2", brian2),
        ("native NEST", "nest", peers.native_nest),
    ):
        label = f"fast, {name}, {inputs.duration} ticks"
        if find_spec(library) is None:
            missing = f"{library} is missing: install the bench extra"
            yield Timing(label, seconds, against=peer, note=missing)
            continue
        with Sandbox(library) as sandbox:
            theirs, their_spikes = sandbox.call(work, network, inputs)
        yield Timing(label, seconds, peer, theirs, f"{spikes:,} and {their_spikes:,} spikes")


def s1_layer() -> Iterator[Timing]:
    network, inputs = _classic()
    return _against_peers("classic S1", network.between("input", "s1"), inputs)


def classic() -> Iterator[Timing]:
    return _against_peers("hmax-classic", *_classic())


def gesture_e1() -> Iterator[Timing]:
    model = from_recipe("gesture-e1", calibrate=False).fit(*gesture_dataset(2))
    unseen, _ = gesture_dataset(1, random_state=_UNSEEN)
    inputs = _in_a_row(list(model.recogniser_.inputs(list(unseen[:4]))))
    return _against_peers("gesture-e1", model.network_, inputs)


def trained(name: str, model: Recogniser, recordings: Sequence[Any]) -> Iterator[Timing]:
    """Any model. Brian2 takes one spike a tick from an input, so all three get no more."""
    return _against_peers(name, model.network, _in_a_row(list(model.inputs(recordings))))


def nest() -> Iterator[Timing]:
    """Both sides start a process, build the network and run it. The peer only counts its spikes."""
    network, inputs = _classic()

    def script() -> None:
        with Sandbox("pyNN.nest") as sandbox:
            sandbox.call(ordinary.on_nest, network, inputs)

    if find_spec("nest"):
        seconds = best_of(1, lambda: list(Nest().run(network, [inputs], network.names)))
        yield Timing("nest back end, hmax-classic", seconds, "ordinary PyNN", best_of(1, script))


def nest_workers(model: Recogniser, recordings: Sequence[Any]) -> Iterator[Timing]:
    """On a fifth of the recordings and on all. Each worker's start and its building count."""

    def run(some: Sequence[Any], jobs: int) -> None:
        list(model.answers(some, Nest(jobs=jobs)))

    if find_spec("nest"):
        run(recordings[:1], 1)  # or the first side would pay for loading the encoder's kernels
        for some in recordings[::5], recordings:
            two, one = (best_of(1, run, some, jobs) for jobs in (2, 1))
            work = f"nest back end, {len(some)} recordings, two workers"
            yield Timing(work, two, "one worker", one)


def _run_all(network: Network, inputs: Sequence[Spikes], jobs: int = 1) -> None:
    for _ in Fast(jobs).run(network, inputs, network.names[-1:]):
        pass


def threads() -> Iterator[Timing]:
    network, inputs = _classic()
    two, one = (best_of(3, _run_all, network, [inputs] * 200, jobs) for jobs in (2, 1))
    yield Timing("fast, two threads", two, "one thread", one)


def scaling() -> Iterator[Timing]:
    network, inputs = _classic()

    def widened(times: int) -> tuple[Network, list[Spikes]]:
        """That many times the S1 orientations."""
        angles = np.linspace(0, 180, 3 * times, endpoint=False).tolist()
        source = Layer("input", network.input.shape)
        return s1.add_s1(source, (3, 5, 7), angles, 1, Neuron(20, 2), [0.7] * 3), [inputs]

    for what, small, large in (
        ("recordings", (network, [inputs] * 10), (network, [inputs] * 100)),
        ("duration", (network, [inputs]), (network, [_in_a_row([inputs] * 10)])),
        ("neurons", widened(1), widened(10)),
    ):
        once, tenfold = (best_of(4, _run_all, *job) for job in (small, large))
        yield Timing(f"fast, {what}", once, "ten times as many", tenfold)


def emulator(model: Recogniser, recordings: Sequence[Any]) -> Iterator[Timing]:
    """The time that more recordings take, so that loading does not count."""
    board, inputs = load_board("spin2"), list(model.inputs(recordings))
    plan = plan_network(model.network, board, list(model.simulate(recordings)))
    one = best_of(2, trial, model.network, plan, board, inputs[:1])  # the first may compile
    whole = best_of(1, trial, model.network, plan, board, inputs)
    core_ticks = plan.cores * sum(spikes.duration for spikes in inputs[1:])
    rate = f"{core_ticks / (whole - one):,.0f} core-ticks a second"
    yield Timing(f"emulated Spin2, {len(inputs) - 1} recordings", whole - one, note=rate)
