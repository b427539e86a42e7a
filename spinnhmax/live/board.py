"""A stream's labels from a board, which runs without a break and is read in sliding windows."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from spinnhmax.backends.fast import with_room
from spinnhmax.backends.spinnaker import SpiNNaker, toolchain
from spinnhmax.backends.spinnaker.connection import connected
from spinnhmax.backends.spinnaker.faults import Fault
from spinnhmax.errors import FitError, InputError
from spinnhmax.events import Recording
from spinnhmax.live.exchange import Exchange
from spinnhmax.live.labels import Listener
from spinnhmax.live.link import Link
from spinnhmax.live.output import Output
from spinnhmax.live.reader import Reader, Spif
from spinnhmax.live.retina import with_retina
from spinnhmax.live.schedule import Schedule, live_planner, schedule
from spinnhmax.live.session import LiveSession
from spinnhmax.live.sources import Replay, Source
from spinnhmax.lowering.lower import lower
from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.model.focus import Focus
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.parallel.sandbox import Sandbox


@dataclass(frozen=True)
class BoardRun:
    """With any `faults`, the labels are void. docs/live.md explains the counts."""

    cores: int
    faults: list[Fault]
    idle_ticks: int
    late_inputs: int
    withheld: int
    recovered: int
    rest_ticks: int


def label_on_board(
    recogniser: Recogniser,
    source: Source,
    step_us: int,
    tell: Listener,
    backend: SpiNNaker,
    sample: Sequence[Recording],
) -> BoardRun:
    """Label a stream on the board that `backend` describes, planned for the sample's activity.

    A replay that the board cannot follow is slowed down, and `source.speed` says by how much.
    """
    board, encoder = load_board(backend.board), recogniser.frontend.encoder
    if "spalloc_server" in backend.address(board):
        raise InputError("A live stream needs a board at hand: give --host or --emulate.")
    _check_can_run_unbroken(recogniser, source)
    network, inputs = (
        with_retina(recogniser, board, sample)
        if isinstance(source, Spif)
        else (recogniser.network, recogniser.inputs(sample))
    )
    network = with_room(network, inputs)
    spare = 1 + isinstance(source, Spif)  # for the live output, and to start SPIF

    def scheduled(board: Board) -> Schedule:
        planner = live_planner(network, board, inputs, spare, replay=not isinstance(source, Spif))
        timing = schedule(
            recogniser.frontend,
            network,
            lambda wall_ms: backend.plan or planner(wall_ms),
            step_us,
            source.speed,
        )
        if timing.plan.lags and isinstance(source, Spif):
            raise InputError("SPIF's events are played only once; plan with replay=False.")
        timing.plan.check_room(board, spare)
        clock_ms = timing.plan.slowdown * network.tick_ms
        _keep_pace(source, timing.tick_us, clock_ms, board, backend.notify)
        return timing

    (plan, stream_tick_us, rest), layers = scheduled(board), recogniser.readout.layers
    next(recogniser.answers(sample[:1]), None)  # compiles, before the clock starts
    if isinstance(source, Spif) and backend.emulate:
        raise InputError("The emulated board has no SPIF interface; replay a file on it instead.")
    with backend.located(board) as (machine, _), Link(machine["machine_name"]) as link:
        configuration = toolchain.settings(board, **machine)
        with connected(configuration, board, LiveSession) as sandbox:
            if (working := sandbox.call("working_board")).cores < board.cores:
                plan, stream_tick_us, rest = scheduled(working)
            tick_us = round(stream_tick_us / source.speed)
            sandbox.call("build", lower(network, plan), layers, link.address, tick_us)
            _load(sandbox, source)
            with Output(link, *sandbox.call("outputs")) as output:
                lags = plan.lags.get(network.input.name, (0,))
                exchange = Exchange(link, output, sandbox.call("keys"), network, tick_us, lags)
                sandbox.call("start")
                while exchange.clock < 0:
                    exchange.wait()
                reader = Reader(recogniser, source, exchange, tell)
                if isinstance(source, Spif):
                    reader.listen(step_us)
                elif isinstance(encoder, Focus):
                    reader.feed_in_turn(step_us, rest)
                else:
                    reader.feed(step_us)
            faults = sandbox.call("stop", exchange.injected)
    if exchange.withheld:
        backend.notify(
            f"{exchange.withheld:,} windows got no label, as some of their spikes came late or "
            f"were lost on the way. Check this computer's load, and the network."
        )
    return BoardRun(
        cores=plan.cores + spare,
        faults=faults,
        idle_ticks=exchange.idle_ticks,
        late_inputs=exchange.late_inputs,
        withheld=exchange.withheld,
        recovered=output.recovered,
        rest_ticks=rest,
    )


def _load(sandbox: Sandbox, source: Source) -> None:
    """Load the board, unless the user gives up."""
    sandbox.submit("prepare")
    while not source.stopped:
        with suppress(TimeoutError):
            sandbox.result(0.1)
            return
    raise KeyboardInterrupt


def _check_can_run_unbroken(recogniser: Recogniser, source: Source) -> None:
    like = recogniser.reading().like
    if isinstance(source, Spif) and any(how.hot_pixels or how.denoise_ms for how in like):
        raise InputError(
            "With SPIF no host filters the events, and this model was trained on filtered ones. "
            "Train it without --denoise-ms and --remove-hot-pixels, or use --camera."
        )
    if len(recogniser.network.inputs) > 1:
        raise InputError("A live board takes one input layer, and this model has more. Use fast.")
    for layer in recogniser.network.neural:
        if layer.neuron and not (layer.neuron.leaks or layer.neuron.floor):
            raise InputError(
                f"Layer {layer.name} never forgets, and a board runs on from window to window, so "
                f"its labels would drift. Import it with --leak 100, or run live on fast."
            )


def _keep_pace(
    source: Source, tick_us: int, clock_ms: float, board: Board, notify: Callable[[str], None]
) -> None:
    """Slow a replay to a board that needs `clock_ms` for a tick. A camera cannot be slowed."""
    fastest = round(tick_us / 1000 / clock_ms, 9)
    if fastest >= source.speed:
        return
    pace = f"{board.name} needs {clock_ms:g} ms for {tick_us / 1000:g} ms of events"
    if not isinstance(source, Replay):
        raise FitError(
            f"{pace}, so it cannot follow a camera. Use a larger board, or train with a "
            f"tick_us of {math.ceil(1000 * clock_ms)} or more."
        )
    notify(f"{pace}, so the replay runs at {fastest:.3g} of real time.")
    source.speed = fastest
