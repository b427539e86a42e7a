"""The private names that the adapter relies on, and safe ways to replace a name."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

RELEASE = "7.4.1"
"""The release of sPyNNaker that the adapter, and the firmware's twin, are written for."""

PRIVATE = {
    "spynnaker.pyNN": ("__simulator",),
    "spynnaker.pyNN.spinnaker:SpiNNaker": (
        "_calc_run_time",
        "_close_allocation_controller",
        "_data_writer",
        "_do_extract_from_machine",
        "_do_load",
        "_do_mapping",
        "_do_run",
        "_execute_load_application_data_specification",
        "_execute_pair_compressor",
        "_execute_pre_compression",
        "_execute_router_provenance_gatherer",
        "_get_known_machine",
        "_get_transceiver",
        "_recover_from_error",
        "_run",
        "_set_up_timings",
    ),
    "spynnaker.pyNN.models.populations:Population": ("_vertex",),
    "spynnaker.pyNN.models.neuron:PopulationMachineVertex": (
        "_neuron_regions",
        "_write_neuron_core_parameters",
        "_write_synapse_parameters",
    ),
    "spynnaker.pyNN.models.neuron.synapse_io": ("_get_row_data",),
    "spynnaker.pyNN.models.projection:Projection": ("_synapse_information",),
    "spinn_front_end_common.utility_models:ReverseIpTagMultiCastSource": ("_eieio_params",),
    "spinn_front_end_common.utility_models:ReverseIPTagMulticastSourceMachineVertex": (
        "_Regions",
        "_provenance_region_id",
        "_reserve_regions",
        "_send_buffer_size",
        "_send_buffer_times",
        "_write_configuration",
    ),
    "spinn_front_end_common.interface.ds:DataSpecificationGenerator": ("_content",),
    "spinn_front_end_common.utilities.scp.clear_iobuf_process": ("_ClearIOBUFRequest",),
    "spinn_front_end_common.utilities.scp.update_runtime_process": ("_UpdateRuntimeRequest",),
    "spinnman.processes:AbstractMultiConnectionProcess": (
        "_collect_responses",
        "_n_retries",
        "_send_request",
        "_timeout",
    ),
    "spinn_utilities.config_holder": ("_user_cfg",),
    "spinn_utilities.progress_bar:ProgressBar": (
        "_print_distance_indicator",
        "_print_progress",
        "_print_progress_done",
    ),
    "spinnman.messages.scp.abstract_messages:BMPOKResponse": ("__abstractmethods__",),
    "spinnman.spalloc.spalloc_allocator": ("__bearer_token", "__group_collab_or_job"),
    "spinnman.transceiver.base_transceiver:BaseTransceiver": ("_get_machine_dimensions",),
}
"""By "module" or "module:class". The tests look each one up, and refuse any that is not listed."""

Method = TypeVar("Method")


def assign(owner: Any, name: str, value: Any) -> None:
    """Replace an attribute. Were it renamed, a plain assignment would add one that is not used."""
    if not hasattr(owner, name):
        raise AttributeError(f"{owner!r} has no {name}; this needs sPyNNaker {RELEASE}")
    setattr(owner, name, value)


@contextmanager
def replaced(owner: Any, values: Mapping[str, Any]) -> Iterator[None]:
    """Replace some attributes, by name, within the block."""
    with ExitStack() as stack:
        for name, value in values.items():
            stack.callback(assign, owner, name, getattr(owner, name))
            assign(owner, name, value)
        yield


def overrides(original: object) -> Callable[[Method], Method]:
    """Mark a method as replacing `original`. Naming that one fails if it has been renamed."""
    return lambda method: method
