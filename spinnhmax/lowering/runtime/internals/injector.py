"""sPyNNaker's spike injector, with its queue in SDRAM switched on.

The plain injector fires a spike when its datagram arrives, so that every delay on the host or the
network changes the input. The same firmware can hold spikes until the tick stamped on them, as it
does for a spike array, and the host can append to that queue while the board runs.
"""

from typing import Any, ClassVar

import numpy as np
from pacman.model.resources import ConstantSDRAM
from spinn_front_end_common.utility_models import ReverseIPTagMulticastSourceMachineVertex as Source
from spynnaker.pyNN.models.utility_models.spike_injector import SpikeInjector
from spynnaker.pyNN.models.utility_models.spike_injector.spike_injector_vertex import (
    SpikeInjectorVertex,
)

from .names import assign, overrides


class TimedInjector(SpikeInjector):
    """A cell type. Each core's queue starts as `queue`, and keeps that size."""

    default_population_parameters: ClassVar = {"neurons_per_core": None}

    def __init__(self, queue: bytes) -> None:
        self.queue = queue

    @overrides(SpikeInjector.create_vertex)
    def create_vertex(self, n_neurons: int, label: str, *, neurons_per_core: Any) -> Any:
        population = _Population(n_neurons, label, None, None, False, None, neurons_per_core)
        population.queue = self.queue
        return population


class _Population(SpikeInjectorVertex):
    queue: bytes

    @overrides(SpikeInjectorVertex.create_machine_vertex)
    def create_machine_vertex(self, vertex_slice: Any, sdram: Any, label: str) -> Any:
        core = _Core(label, vertex_slice, self, eieio_params=self._eieio_params)
        core.queue = self.queue
        return core


class _Core(Source):
    queue: bytes

    @property
    @overrides(Source.sdram_required)
    def sdram_required(self) -> Any:
        return super().sdram_required + ConstantSDRAM(len(self.queue))

    @overrides(Source._reserve_regions)
    def _reserve_regions(self, spec: Any) -> None:
        super()._reserve_regions(spec)
        spec.reserve_memory_region(self._Regions.SEND_BUFFER, len(self.queue))
        spec.switch_write_focus(self._Regions.SEND_BUFFER)
        spec.write_array(np.frombuffer(self.queue, "<u4"))

    @overrides(Source._write_configuration)
    def _write_configuration(self, spec: Any) -> None:
        # The toolchain tells the core of a queue only if it has spikes of its own for it.
        assign(self, "_send_buffer_times", [])
        assign(self, "_send_buffer_size", len(self.queue))
        super()._write_configuration(spec)
        assign(self, "_send_buffer_times", None)
