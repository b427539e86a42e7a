"""What a script's process reports of the emulated board after each run."""

from dataclasses import dataclass, replace

from spinnhmax.mapping.cost.costs import DTCM_BYTES


@dataclass(frozen=True)
class PopulationVerdict:
    """One population's cores, over all runs of one `setup()`. Counts are lower bounds."""

    label: str
    neurons: int
    cores: int
    crashed_cores: int
    free_dtcm: int | None
    """Bytes of data memory left on its fullest core; None if none started."""
    load: float
    """The work in its busiest core's busiest tick, where 1 fills the tick."""
    load_is_exact: bool
    """False if an overloaded core dropped work, so that `load` is a lower bound."""
    lost_spikes: int
    """Spikes that met a full buffer."""
    late_spikes: int
    """Spikes that were handled on a later tick than they were sent on."""
    late_ticks: int
    """Ticks that a core did not finish in time, added up over its cores."""
    saturations: int
    """Times that a tick's input to a neuron outgrew its 16 bits."""
    silent_cores: int = 0
    """Cores that gave no counters, so that nobody knows what they lost."""
    sums_are_checked: bool = True
    """False on convolution cores, and with several synapse cores: neither counts an overflow."""
    setup: int = 1
    """Which of the script's simulations it belongs to."""

    @property
    def dtcm(self) -> int | None:
        """Bytes of data memory in use on its fullest core, of 65,536."""
        return None if self.free_dtcm is None else DTCM_BYTES - self.free_dtcm

    @property
    def overloaded(self) -> bool:
        return bool(self.lost_spikes or self.late_spikes or self.late_ticks)

    def then(self, later: "PopulationVerdict") -> "PopulationVerdict":
        """The verdict on this load of the population and a later one together."""
        memories = [each.free_dtcm for each in (self, later) if each.free_dtcm is not None]
        return replace(
            self,
            cores=max(self.cores, later.cores),
            crashed_cores=max(self.crashed_cores, later.crashed_cores),
            free_dtcm=min(memories, default=None),
            load=max(self.load, later.load),
            load_is_exact=self.load_is_exact and later.load_is_exact,
            lost_spikes=self.lost_spikes + later.lost_spikes,
            late_spikes=self.late_spikes + later.late_spikes,
            late_ticks=self.late_ticks + later.late_ticks,
            saturations=self.saturations + later.saturations,
            silent_cores=max(self.silent_cores, later.silent_cores),
        )


@dataclass(frozen=True)
class Observation:
    """The board after a run. Counters add up from the load, so its last observation holds all."""

    setup: tuple[int, int]
    """The process, and how often it had called `setup()`."""
    load: int
    """How often that process had loaded the board."""
    time_scale_factor: float
    spike_buffer: int
    populations: tuple[PopulationVerdict, ...] = ()
    dropped_packets: int = 0
    misfit: str | None = None
    """Why the toolchain could not map the network."""
    crash: str | None = None
    """What a crashed core's log says."""
