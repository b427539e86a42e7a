"""sPyNNaker's partitioner, placer and router on a virtual board, without the memory images."""

from contextlib import nullcontext

from spinnhmax.backends.spinnaker import toolchain
from spinnhmax.backends.spinnaker.toolchain import Layout
from spinnhmax.lowering.lower import lower
from spinnhmax.lowering.runtime import board as builder
from spinnhmax.lowering.runtime.blueprint import Blueprint
from spinnhmax.mapping.boards import Board
from spinnhmax.mapping.plan import Plan
from spinnhmax.network import Network
from spinnhmax.parallel.sandbox import Sandbox


def place(network: Network, plan: Plan, board: Board, sandbox: Sandbox | None = None) -> Layout:
    """Where a plan's cores go when every layer is recorded. Raises FitError if they cannot.

    A fresh `sandbox` for `toolchain.LIBRARY`, entered earlier, saves the wait for its import.
    """
    with nullcontext(sandbox) if sandbox else Sandbox(toolchain.LIBRARY) as entered:
        layout: Layout = entered.call(_map, lower(network, plan), board)
        return layout


def _map(blueprint: Blueprint, board: Board) -> Layout:
    size = {"width": board.width, "height": board.height}
    sim, simulator = toolchain.start(
        toolchain.settings(board, virtual_board=True, **size), blueprint
    )
    with toolchain.fitting(board):
        builder.Player(sim, blueprint, list(blueprint.layers))
        # The steps of run(), up to the point at which it would generate data.
        simulator._data_writer.start_run()
        ticks, milliseconds = simulator._calc_run_time(1)
        simulator._do_mapping(milliseconds, ticks)
        simulator._execute_pre_compression(True)
        tables = simulator._execute_pair_compressor()
    return Layout(
        toolchain.placed_cores(toolchain.labels(blueprint)), toolchain.count_routes(tables)
    )
