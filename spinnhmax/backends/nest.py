"""The floating-point reference: NEST, through PyNN."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from spinnhmax.backends.base import Backend
from spinnhmax.errors import BackendError
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime import nest as builder
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.lowering.runtime.player import Layers
from spinnhmax.network import Activity, Network, Spikes
from spinnhmax.parallel.sandbox import Sandbox

_LIBRARY = "pyNN.nest"
_BATCH = 8


class _Session:
    """Lives in the sandbox."""

    def __init__(self, blueprint: Blueprint, record: Sequence[str]) -> None:
        sim = import_module(_LIBRARY)
        builder.setup(sim, blueprint)
        self.player = builder.Player(sim, blueprint, record)

    def play(self, recordings: list) -> tuple[list[Layers], float]:
        self.player.run_s = 0
        return [played.spikes for played in self.player.play(recordings)], self.player.run_s


@dataclass
class Nest(Backend):
    """Builds the network once, and runs the recordings one after another on one thread."""

    def run(
        self, network: Network, inputs: Sequence[Spikes], record: Sequence[str]
    ) -> Iterator[Activity]:
        if find_spec("nest") is None:
            raise BackendError(
                "NEST is not installed: pip install nest-simulator, or on Windows, for which "
                "there is no wheel, use WSL or the fast back end"
            )
        if not inputs:
            return
        sizes, first = {name: network[name].size for name in record}, network.input.name
        with Sandbox(_LIBRARY) as sandbox:
            sandbox.create(_Session, lower(network), record)
            for at in range(0, len(inputs), _BATCH):
                batch = [network.stimulus(spikes)[first] for spikes in inputs[at : at + _BATCH]]
                recordings = [(s.duration, {first: (s.tick, s.neuron)}) for s in batch]
                results, seconds = sandbox.call("play", recordings)
                self.run_s += seconds
                for (duration, given), found in zip(recordings, results, strict=True):
                    found |= given
                    yield {
                        name: Spikes.of(found[name][0], found[name][1], size, duration)
                        for name, size in sizes.items()
                    }
