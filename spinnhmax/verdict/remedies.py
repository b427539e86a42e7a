"""What would make a network fit a board. `training.resizing` adds the changes to a recipe."""

import math

from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.mapping.cost.estimate import Estimate
from spinnhmax.mapping.plan import host_layers
from spinnhmax.mapping.planner import host_obstacle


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
    network, layers = estimate.demands.wiring.network, estimate.layers
    for cut in network.neural:
        if host_obstacle(network, cut.name):
            continue
        on_host = set(host_layers(network, cut.name))
        feeding = on_host & {link.pre for link in network.connections if link.post not in on_host}
        # The other layers can keep their tiles, and one core can play a layer of neurons.
        left = sum(layers[name].cores for name in network.names if name not in on_host)
        left += sum(1 if network[name].neuron else layers[name].cores for name in feeding)
        if left <= board.cores and left < estimate.plan.cores:
            return [
                f"compute the layers up to {cut.name} on the host, which gives the same spikes; "
                f"{left} cores can hold the rest: --off-board {cut.name}"
            ]
    return []
