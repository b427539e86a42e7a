"""Place and route the C1 max circuit with nengo-spinnaker, or run it on a board.

scripts/nengo-spinnaker runs this in its Python 3.9 environment. It prints one JSON object.
docs/nengo.md defines the inputs and the errors.
"""

from __future__ import annotations

import argparse
import json
import random
import runpy
import socket
from pathlib import Path

import nengo
import nengo_spinnaker
import numpy as np
from nengo_spinnaker.builder import Model
from nengo_spinnaker.netlist import Netlist
from nengo_spinnaker.node_io import Ethernet
from nengo_spinnaker.utils.model import get_force_removal_passnodes, optimise_out_passthrough_nodes
from rig.links import Links
from rig.machine_control.machine_controller import ChipInfo, MachineController, SystemInfo
from rig.place_and_route import Cores

CIRCUIT = Path(__file__).resolve().parents[1] / "spinnhmax" / "hmax" / "nengo_max.py"
DT = 0.001
PROBE_SYNAPSE = 0.02
HELD_STEPS, SETTLING_STEPS, CHANGING_STEPS = 200, 100, 1000
ROUTER_CONTROL, LONG_WAIT = 0xE1000000, 0x9F  # 120 microseconds, in the router's code for times
PATIENCE_S = 120


def stimulus(inputs: int) -> tuple[np.ndarray, dict[str, slice]]:
    """The inputs, shaped (steps, inputs), and the steps on which each part of them is judged."""
    generator = np.random.RandomState(0)
    one_winner = generator.uniform(0, 0.2, inputs)
    one_winner[generator.randint(inputs)] = 0.9
    held = {
        "spread": generator.uniform(0, 0.8, inputs),
        "weak": generator.uniform(0, 0.3, inputs),
        "one winner": one_winner,
        "all equal": np.full(inputs, 0.5),
    }
    angle = 2 * np.pi * DT * np.arange(CHANGING_STEPS)[:, None]
    phases = generator.uniform(0, 2 * np.pi, inputs)
    changing = (0.5 + 0.35 * np.sin(2 * angle)) * (0.5 + 0.5 * np.sin(3 * angle + phases))
    parts = {
        name: slice(index * HELD_STEPS + SETTLING_STEPS, (index + 1) * HELD_STEPS)
        for index, name in enumerate(held)
    }
    parts["changing"] = slice(len(held) * HELD_STEPS, None)
    return np.vstack([np.repeat(list(held.values()), HELD_STEPS, axis=0), changing]), parts


def cell(values: np.ndarray) -> tuple[nengo.Network, nengo.Probe]:
    """One C1 cell that is played `values`, and a probe on its output."""
    with nengo.Network(seed=0) as network:
        circuit = runpy.run_path(str(CIRCUIT))["MaxCircuit"](values.shape[1])
        source = nengo.Node(lambda t: values[min(round(t / DT), len(values) - 1)])
        nengo.Connection(source, circuit.input, synapse=None)
        probe = nengo.Probe(circuit.output, synapse=PROBE_SYNAPSE)
    for seed, ensemble in enumerate(network.all_ensembles):
        ensemble.seed = seed  # so that both simulators build the same neurons
    nengo_spinnaker.add_spinnaker_params(network.config)
    network.config[source].function_of_time = True  # The board plays it from its own memory.
    return network, probe


def board() -> SystemInfo:
    """A faultless 48-chip board."""
    places = {(x, y) for x in range(8) for y in range(max(0, x - 4), min(8, x + 4))}
    chips = {}
    for x, y in places:
        links = {link for link in Links if tuple(np.add((x, y), link.to_vector())) in places}
        chips[x, y] = ChipInfo(working_links=links)
    return SystemInfo(8, 8, chips)


def place(network: nengo.Network, steps: int) -> Netlist:
    """The steps of nengo_spinnaker.Simulator that need no board."""
    nodes, model = Ethernet(), Model(dt=DT, machine_timestep=1000)
    model.build(network, **nodes.builder_kwargs)
    forced = get_force_removal_passnodes(network)
    optimise_out_passthrough_nodes(model, nodes.passthrough_nodes, network.config, forced)
    netlist = model.make_netlist(steps)
    netlist.place_and_route(board())
    return netlist


class PatientController(MachineController):
    """For an emulated board, which translates each program when it first runs.

    rig gives a command 2.5 s, and nengo-spinnaker gives the cores 5 s to get ready.
    """

    def __init__(self, host: str) -> None:
        super().__init__(host, n_tries=PATIENCE_S, timeout=1.0)

    def wait_for_cores_to_reach_state(self, state: object, count: int, **options: object) -> int:
        options["timeout"] = PATIENCE_S
        return super().wait_for_cores_to_reach_state(state, count, **options)


def hold_packets_longer(simulator: nengo_spinnaker.Simulator) -> None:
    """All cores send at the start of a tick, and nothing resends what a router then drops."""
    controller = simulator.controller
    for x, y in controller.get_system_info():
        control = bytearray(controller.read(ROUTER_CONTROL, 4, x, y))
        control[2] = LONG_WAIT
        controller.write(ROUTER_CONTROL, bytes(control), x, y)


def dropped_packets(simulator: nengo_spinnaker.Simulator) -> int:
    """What all routers have dropped since the board was booted."""
    controller = simulator.controller
    chips = controller.get_system_info()
    return sum(controller.get_router_diagnostics(x, y).dropped_multicast for x, y in chips)


def full_queues(simulator: nengo_spinnaker.Simulator) -> int:
    """How many cores say in their logs that they lost a tick, a packet or a transfer."""
    netlist = simulator.netlist
    logs = (
        simulator.controller.get_iobuf(netlist.allocations[vertex][Cores].start, x, y)
        for vertex, (x, y) in netlist.placements.items()
    )
    return sum("queue full" in log for log in logs)


def relative_error(output: np.ndarray, reference: np.ndarray) -> float:
    """The RMS difference, as a share of the reference's RMS."""
    return round(float(np.linalg.norm(output - reference) / np.linalg.norm(reference)), 4)


def compare(output: np.ndarray, values: np.ndarray, parts: dict[str, slice]) -> dict:
    """For each part of the input, the errors among the board, Nengo and the true maximum."""
    network, probe = cell(values)
    with nengo.Simulator(network, dt=DT) as simulator:
        simulator.run_steps(len(values), progress_bar=False)
    reference = simulator.data[probe][:, 0]
    truth = nengo.Lowpass(PROBE_SYNAPSE).filt(values.max(axis=1), dt=DT, y0=0)
    return {
        name: {
            "board_from_nengo": relative_error(output[steps], reference[steps]),
            "board_from_max": relative_error(output[steps], truth[steps]),
            "nengo_from_max": relative_error(reference[steps], truth[steps]),
        }
        for name, steps in parts.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=int)
    parser.add_argument("--host")
    options = parser.parse_args()
    random.seed(0)  # rig's placer draws from this
    values, parts = stimulus(options.inputs)
    network, probe = cell(values)
    if options.host is None:
        netlist, result = place(network, len(values)), {"evidence": "mapped"}
    else:
        seconds = len(values) * DT
        is_emulated = socket.gethostbyname(options.host).startswith("127.")
        if is_emulated:
            nengo_spinnaker.simulator.MachineController = PatientController
        with nengo_spinnaker.Simulator(network, period=seconds, hostname=options.host) as simulator:
            hold_packets_longer(simulator)
            dropped_before = dropped_packets(simulator)
            simulator.run(seconds)
            result = {
                "evidence": "emulated" if is_emulated else "run on a board",
                "dropped_packets": dropped_packets(simulator) - dropped_before,
                "cores_with_full_queues": full_queues(simulator),
            }
        netlist = simulator.netlist
        result["errors"] = compare(simulator.data[probe][:, 0], values, parts)
    result |= {
        "inputs": options.inputs,
        "neurons": sum(ensemble.n_neurons for ensemble in network.all_ensembles),
        "cores": sum(vertex.resources.get(Cores, 0) for vertex in netlist.vertices),
        "chips": len(set(netlist.placements.values())),
        "routes": len(netlist.routes),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
