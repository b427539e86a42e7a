"""What would make a network fit a board. `training.resizing` adds the changes to a recipe."""

import math

from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.mapping.cost.estimate import Estimate
from spinnhmax.mapping.planner import host_obstacle, plan_network


def remedies(estimate: Estimate, board: Board) -> list[str]:
    """Ways out for a plan, the smallest there is, that a board cannot hold."""
    return [_larger_board(estimate.plan.cores, board), *_off_board(estimate, board)]


def _larger_board(cores: int, board: Board) -> str:
    large = load_board("spin5")
    if board.cores < large.cores and cores <= large.cores:
        return f"use a 48-chip board, with {large.cores} cores: --board spin4 or spin5"
    boards = max(math.ceil(cores / large.cores), len(board.ethernet_chips) + 1)
    return f"use {boards} or more 48-chip boards, such as a spalloc server lends"


def _off_board(estimate: Estimate, board: Board) -> list[str]:
    """The first cut that leaves few enough cores on the board, if any does."""
    wiring = estimate.demands.wiring
    for layer in wiring.network.neural:
        if host_obstacle(wiring.network, layer.name):
            continue
        left = plan_network(wiring.network, board, first=layer.name).cores
        if left <= board.cores and left < estimate.plan.cores:
            return [
                f"compute the layers up to {layer.name} on the host, which leaves {left} cores on "
                f"the board and gives the same spikes: --off-board {layer.name}"
            ]
    return []
