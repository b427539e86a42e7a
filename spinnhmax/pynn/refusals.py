"""The parts of PyNN and sPyNNaker that this back end lacks. Each is refused by name when used."""

from typing import Any, NoReturn

from spinnhmax.errors import InputError

NAMES = """
    IF_curr_alpha IF_cond_alpha IF_cond_exp_gsfa_grr IF_facets_hardware1 HH_cond_exp Izhikevich
    EIF_cond_alpha_isfa_ista EIF_cond_exp_isfa_ista GIF_cond_exp PointNeuron LIF AdExp
    MultiCompartmentNeuron AlphaPSR ExpPSR BetaPSR CurrExpPostSynapticResponse
    CondExpPostSynapticResponse CondAlphaPostSynapticResponse CondBetaPostSynapticResponse
    SpikeSourcePoissonRefractory SpikeSourceGamma SpikeSourceInhGamma
    native_cell_type native_synapse_type native_electrode_type ACSource NoisyCurrentSource

    STDPMechanism SpikePairRule Vogels2011Rule AdditiveWeightDependence GutigWeightDependence
    MultiplicativeWeightDependence AdditivePotentiationMultiplicativeDepression
    TsodyksMarkramSynapse StochasticTsodyksMarkramSynapse SimpleStochasticSynapse
    MultiQuantalSynapse ElectricalSynapse StructuralMechanismStatic StructuralMechanismSTDP
    LastNeuronSelection RandomSelection DistanceDependentFormation RandomByWeightElimination

    KernelConnector ConvolutionConnector PoolDenseConnector Convolution PoolDense
    extra_models external_devices
""".split()  # noqa: SIM905


class UnsupportedError(InputError, NotImplementedError):
    """A script uses something that `spinnhmax.pynn` cannot run."""


def refuse(what: str) -> NoReturn:
    raise UnsupportedError(
        f"spinnhmax.pynn does not support {what}. To run the script on stock sPyNNaker and the "
        "emulated board instead, use `spinnhmax emulate SCRIPT.py`"
    )


class _Refused(type):
    """A class that cannot be called, and whose attributes are such classes too."""

    def __call__(cls, *_: Any, **__: Any) -> NoReturn:
        refuse(cls.__name__)

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return refused(f"{cls.__name__}.{name}")


class _Machine:
    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"get_machine().{name}")


def get_machine() -> Any:
    """Scripts call this only to have sPyNNaker boot its board. Using the result is refused."""
    return _Machine()


def refused(name: str) -> type:
    """A stand-in that can be imported and passed around, and raises once it is called."""
    return _Refused(name, (), {"__doc__": "Not supported: use `spinnhmax emulate`."})
