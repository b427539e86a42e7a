"""Sending an unchanged script's simulations to an emulated board, and hearing how they go."""

import atexit
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from . import simulator, waiting
from .names import assign

_CLOCK = ("simulationtimestep", "timescalefactor")
"""The [Machine] options that say nothing of a machine, as sPyNNaker's parser spells them."""


class Listener(Protocol):
    """What `redirected` asks and tells."""

    def setting_up(self) -> Mapping[str, Mapping[str, str]]:
        """The script calls `setup`. Returns options, by section, that override its own files."""

    def slowdown(self, own: float) -> float:
        """The time scale factor to use in place of the script's own."""

    def loading(self) -> None:
        """The cores are about to be loaded, so their counters start from zero."""

    def ran(self) -> None:
        """A run, or a piece of a long one, has ended, and the counters have been read."""

    def failed(self) -> None:
        """A load or a run has failed. The cores can still be read."""

    def refused(self, reason: str) -> None:
        """The toolchain cannot map the network."""


@contextmanager
def redirected(listener: Listener) -> Iterator[None]:
    """Within the block, sPyNNaker needs no configuration, and forgets the board that its own names.

    The rest of the user's configuration holds, as it may shape the results.
    """
    from spinn_utilities import conf_loader, config_holder
    from spinn_utilities.log import FormatAdapter
    from spinn_utilities.progress_bar import ProgressBar
    from spynnaker.pyNN.spinnaker import SpiNNaker

    def user_file(original: Callable[[], str | None]) -> str:
        return original() or os.devnull  # with none, it would write one and raise

    def load_config(original: Any, local_name: str, user_cfg: str, defaults: list[str]) -> Any:
        config = original(local_name, user_cfg, defaults)
        for option, value in conf_loader.load_defaults(defaults).items("Machine"):
            if option not in _CLOCK:
                config.set("Machine", option, value)
        config.read_dict(listener.setting_up())
        return config

    def set_clock(original: Any, this: Any, step: float, min_delay: Any, factor: Any) -> None:
        original(this, step, min_delay, factor)
        _, own = simulator.clock()
        if (chosen := listener.slowdown(own)) != own:
            original(this, step, min_delay, chosen)

    def run(original: Any, *arguments: Any, **options: Any) -> None:
        try:
            original(*arguments, **options)
        except Exception as error:
            if reason := _refusal(error):
                listener.refused(reason)
            raise

    def load(original: Any, this: Any) -> None:
        listener.loading()
        try:
            original(this)
        except Exception:
            listener.failed()
            raise

    def extract(original: Any, this: Any) -> None:
        original(this)
        listener.ran()

    def silent(*_: Any) -> None:
        pass

    wrappers = (
        (config_holder, config_holder._user_cfg, user_file),
        (conf_loader, conf_loader.load_config, load_config),
        (SpiNNaker, SpiNNaker._set_up_timings, set_clock),
        (SpiNNaker, SpiNNaker._run, run),
        (SpiNNaker, SpiNNaker._do_load, load),
        (SpiNNaker, SpiNNaker._do_extract_from_machine, extract),
        (SpiNNaker, SpiNNaker._recover_from_error, lambda *_: listener.failed()),
        # A run draws a hundred lines of progress bars.
        (ProgressBar, ProgressBar._print_distance_indicator, silent),
        (ProgressBar, ProgressBar._print_progress, silent),
        (ProgressBar, ProgressBar._print_progress_done, silent),
    )
    atexit.unregister(FormatAdapter.atexit_handler)  # it repeats every warning
    with waiting.patient(), ExitStack() as stack:
        for owner, original, wrapper in wrappers:
            assign(owner, original.__name__, _calling(wrapper, original))
            stack.callback(assign, owner, original.__name__, original)
        yield


def _refusal(error: Exception) -> str | None:
    """The toolchain's reason, if this error says that a network cannot be mapped."""
    from spynnaker.pyNN.exceptions import SynapseRowTooBigException

    try:
        with simulator.mapping():
            raise error
    except (simulator.MappingError, SynapseRowTooBigException) as refusal:
        return str(refusal)
    except Exception:
        return None


def _calling(wrapper: Any, original: Any) -> Callable[..., Any]:
    """A function that calls `wrapper` with the original as its first argument."""
    return lambda *arguments, **options: wrapper(original, *arguments, **options)


def resets() -> int:
    """How often this simulation has been reset. Each reset starts the routers' counts anew."""
    from spynnaker.pyNN.data import SpynnakerDataView as View

    return int(View.get_reset_number())


def spike_buffer() -> int:
    """The incoming spikes that a core can queue, unless its population says otherwise."""
    from spinn_utilities.config_holder import get_config_int

    return int(get_config_int("Simulation", "incoming_spike_buffer_size"))


def end_simulation() -> None:
    """Stop a simulation that its script has left running, while its board is still there."""
    from spynnaker.pyNN.data import SpynnakerDataView as View

    if View.is_setup():
        simulator.current().stop()
