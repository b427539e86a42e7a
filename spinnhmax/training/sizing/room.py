"""The cores that a network may take, and whether one keeps up within them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from spinnhmax.errors import InputError
from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.mapping.cost.estimate import Estimate
from spinnhmax.mapping.planner import assess
from spinnhmax.network import Activity, Network

_FEWEST_SPARE, _SPARE_SHARE = 3, 0.02
"""Cores left free by default: 3 on a 4-chip board, and 17 on one of 48."""
_FEWEST_CORES = 4
_EASIEST = 0.85
"""About the share of its deadline that a plan takes when the planner has cores for its margin."""
_LEAST_EXCESS, _EXCESS_OF_A_FLAW = 1.05, 1.3


@dataclass(frozen=True)
class Trial:
    """A network's plan within some room.

    `pressure` is roughly what the network asks for, as a multiple of what there is. It is at most
    1 exactly if the network passes; beyond that, it only guides the next guess.
    """

    network: Network
    estimate: Estimate
    pressure: float

    @property
    def passes(self) -> bool:
        """Whether it fits, boots and keeps up with the sensor."""
        return self.pressure <= 1


@dataclass(frozen=True)
class Room:
    """A board, and the most `cores` of it that a network may take.

    The planner leaves `spare_cores` of the board alone. The host computes the layers up to
    `off_board`.

    >>> Room.of("spin2").cores, Room.of("spin2", spare_cores=0).cores
    (65, 68)
    >>> Room.of(cores=100).board.name
    'spin5'
    """

    board: Board
    cores: int
    spare_cores: int = 0
    off_board: str | None = None

    @classmethod
    def of(
        cls,
        board: "str | PathLike[str] | Board | Room | None" = None,
        cores: int | None = None,
        spare_cores: int | None = None,
    ) -> "Room":
        """All of a board but a few spare cores, or at most `cores` of it.

        With no board, it is the smallest that has those cores.
        """
        if isinstance(board, Room):
            return board
        if board is None and cores is None:
            raise InputError("Sizing needs a board, or a number of cores.")
        if board is None:
            small = cls.of("spin2", spare_cores=spare_cores)
            board = small.board if cores is not None and cores <= small.cores else "spin5"
        board = load_board(board)
        if spare_cores is None:
            spare_cores = max(_FEWEST_SPARE, math.ceil(_SPARE_SHARE * board.cores))
            spare_cores = max(0, min(spare_cores, board.cores - (cores or 0)))
        most = board.cores - spare_cores
        if spare_cores < 0 or most < _FEWEST_CORES:
            raise InputError(
                f"{board.name} has {board.cores} cores, so {spare_cores} cannot be spare. "
                f"Leave a network at least {_FEWEST_CORES}."
            )
        if cores is not None and not _FEWEST_CORES <= cores <= most:
            raise InputError(
                f"A network cannot be sized to {cores} cores of {board.name}. "
                f"Ask for {_FEWEST_CORES} to {most}, or name another board."
            )
        return cls(board, cores or most, spare_cores)

    def trial(self, network: Network, sample: Sequence[Activity], wall_ms: float) -> Trial:
        """Plan a network with the spare cores dead. A tick may take `wall_ms`.

        The plan is one that `live` could use too, which is a little stricter than `map`.
        """
        estimate = assess(
            network,
            self.board,
            sample,
            first=self.off_board,
            spare_cores=self.spare_cores,
            wall_ms=wall_ms,
            convolution_cores=False,
            roomy_queues=True,
        )
        share = estimate.plan.cores / self.cores
        lateness = estimate.finish_ms / estimate.clock.deadline(wall_ms)
        if share <= 1 and estimate.real_time:
            return Trial(network, estimate, min(share * max(lateness, _EASIEST), 1))
        least = _EXCESS_OF_A_FLAW if any(estimate.flaws) else _LEAST_EXCESS
        # A planner that cannot keep up saves cores instead, so lateness alone would overstate it.
        return Trial(network, estimate, max(share, math.sqrt(share) * lateness, least))

    def __str__(self) -> str:
        return f"{self.cores} of {self.board.name}'s {self.board.cores} cores"
