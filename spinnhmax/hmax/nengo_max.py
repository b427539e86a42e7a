"""The C1 max circuit as a Nengo network.

This file imports nothing of spinnhmax and runs on Python 3.9 with Nengo 2.2, as nengo-spinnaker
requires.
"""

import numpy as np

try:
    import nengo
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "MaxCircuit needs Nengo: pip install 'spinnhmax[nengo]'", name="nengo"
    ) from error


class MaxCircuit(nengo.Network):
    """The largest of `n_inputs` values between 0 and 1, from `input` to `output`.

    It plays the tournament of spinnhmax's own C1. Each match is an ensemble of `n_neurons` whose
    encoders all point along b - a and that is silent unless b leads; the winner is a plus the
    decoded lead, and needs no neurons.

    >>> import nengo
    >>> with nengo.Network(seed=0) as network:
    ...     circuit = MaxCircuit(n_inputs=3)
    ...     _ = nengo.Connection(nengo.Node([0.2, 0.8, 0.5]), circuit.input)
    ...     probe = nengo.Probe(circuit.output, synapse=0.02)
    >>> with nengo.Simulator(network, progress_bar=False) as simulator:
    ...     simulator.run(0.2)
    >>> print(f"{simulator.data[probe][-50:].mean():.1f}")
    0.8
    """

    def __init__(
        self,
        n_inputs: int = 8,
        n_neurons: int = 50,
        synapse: float = 0.005,
        label: "str | None" = "max",
        seed: "int | None" = None,
    ) -> None:
        super().__init__(label=label, seed=seed)
        with self:
            self.input = nengo.Node(size_in=n_inputs, label="input")
            self.output = nengo.Node(size_in=1, label="output")

            def connect(player: list, target: object, sign: int) -> None:
                for term in player:
                    filtered = synapse if isinstance(term, nengo.Ensemble) else None
                    nengo.Connection(term, target, transform=sign, synapse=filtered)

            players = [[self.input[i]] for i in range(n_inputs)]
            while len(players) > 1:
                a, b, *players = players
                lead = nengo.Ensemble(
                    n_neurons,
                    dimensions=1,
                    encoders=np.ones((n_neurons, 1)),
                    intercepts=nengo.dists.Exponential(0.15, 0, 0.95),
                    eval_points=nengo.dists.Uniform(0, 1),
                )
                connect(a, lead, -1)
                connect(b, lead, 1)
                players.append([*a, lead])
            connect(players[0], self.output, 1)
