"""A PyNN back end: `import spinnhmax.pynn as sim`.

A script runs on `fast`, in the board's arithmetic, or through the planner on a board. PyNN's own
base classes give the interface. Populations and projections only hold arrays; when the script
runs, `translation` makes a `Network` of them, and an `engine` runs that.

>>> import spinnhmax.pynn as sim
>>> _ = sim.setup(timestep=1.0)
>>> cell = sim.Population(1, sim.IF_curr_exp(i_offset=1.0))
>>> cell.record("spikes")
>>> _ = sim.run(60)
>>> cell.get_data().segments[0].spiketrains[0].magnitude.tolist()
[27.0, 56.0]
"""

# ruff: noqa: F401
import spinnhmax.pynn.loading

# isort: split
from pyNN import common, errors, random, space
from pyNN.network import Network
from pyNN.parameters import Sequence
from pyNN.random import GSLRNG, NumpyRNG, RandomDistribution
from pyNN.space import Cuboid, Grid2D, Grid3D, Line, RandomStructure, Space, Sphere, distance

from spinnhmax.pynn import refusals, simulator
from spinnhmax.pynn.connectors import (
    AllToAllConnector,
    ArrayConnector,
    CloneConnector,
    CSAConnector,
    DisplacementDependentProbabilityConnector,
    DistanceDependentProbabilityConnector,
    FixedNumberPostConnector,
    FixedNumberPreConnector,
    FixedProbabilityConnector,
    FixedTotalNumberConnector,
    FromFileConnector,
    FromListConnector,
    IndexBasedProbabilityConnector,
    OneToOneConnector,
    SmallWorldConnector,
)
from spinnhmax.pynn.control import (
    end,
    get_current_time,
    get_max_delay,
    get_min_delay,
    get_time_step,
    name,
    num_processes,
    rank,
    reset,
    run,
    run_until,
    set_number_of_neurons_per_core,
    setup,
)
from spinnhmax.pynn.currents import DCSource, StepCurrentSource
from spinnhmax.pynn.models import (
    IF_cond_exp,
    IF_curr_delta,
    IF_curr_exp,
    SpikeSourceArray,
    SpikeSourcePoisson,
    StaticSynapse,
)
from spinnhmax.pynn.populations import Assembly, Population, PopulationView
from spinnhmax.pynn.projections import Projection
from spinnhmax.pynn.refusals import UnsupportedError, get_machine

run_for = run
NativeRNG = NumpyRNG
set_number_of_synapse_cores = set_allow_delay_extensions = set_number_of_neurons_per_core
initialize = common.initialize
create = common.build_create(Population)
connect = common.build_connect(Projection, FixedProbabilityConnector, StaticSynapse)
record = common.build_record(simulator)

globals().update({each: refusals.refused(each) for each in refusals.NAMES})
globals()["extra_models"].IFCurDelta = IF_curr_delta  # its former name in sPyNNaker


def record_v(source: Population, filename: str) -> None:
    """Record voltages to a file."""
    record(["v"], source, filename)


def record_gsyn(source: Population, filename: str) -> None:
    """Record the synaptic inputs to a file."""
    record(["gsyn_exc", "gsyn_inh"], source, filename)


def list_standard_models() -> list[str]:
    """The names of the cell types that can be used."""
    kinds = IF_curr_delta, IF_curr_exp, IF_cond_exp, SpikeSourceArray, SpikeSourcePoisson
    return [kind.__name__ for kind in kinds]
