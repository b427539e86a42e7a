"""What would make a network fit a board."""

import math

from spinnhmax.mapping.boards import Board, load_board
from spinnhmax.mapping.cost.estimate import Estimate
from spinnhmax.mapping.planner import host_obstacle, plan_network


def remedies(found: Estimate, board: Board) -> list[str]:
    """Ways out for a plan, the smallest there is, that a board cannot hold."""
    network, cores = found.demands.wiring.network, found.plan.cores
    ways, large = [], load_board("spin5")
    if board.cores < large.cores and cores <= large.cores:
        ways.append(f"use a 48-chip board, with {large.cores} cores: --board spin4 or spin5")
    else:
        boards = max(math.ceil(cores / large.cores), len(board.ethernet_chips) + 1)
        ways.append(f"use {boards} or more 48-chip boards, such as a spalloc server lends")
    for name in network.names[1:]:
        if not host_obstacle(network, name):
            left = plan_network(network, board, first=name).cores
            if left <= board.cores and left < cores:
                ways.append(
                    f"compute {name} on the host, which leaves {left} cores on the board and "
                    f"gives the same spikes: --off-board {name}"
                )
                break
    name, layer = max(list(found.layers.items())[1:], key=lambda item: item[1].cores)
    if 0 < (over := cores - board.cores) < layer.cores:
        keep = layer.neurons * (layer.cores - over) // layer.cores
        ways.append(f"shrink {name} from {layer.neurons:,} neurons to about {keep:,} in the recipe")
    return ways
