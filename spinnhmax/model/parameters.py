"""The size of a model: its weights, and its parameters as George et al. (2020) count them."""

import numpy as np

from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Convolution, Local, Network, Sparse


def parameter_counts(network: Network, classes: int) -> tuple[int, int]:
    """All parameters, and those active on one tick of training, by the rule of their Table III.

    Counted are the weights of feed-forward filters, and one readout weight a class for each
    reservoir neuron or, with no reservoir, for each neuron of the last layer. Fixed random
    synapses and lateral inhibition are not. Unshared filters come in one block a class, and only
    one block is active at a time.
    """
    links = network.connections
    forward = [link for link in links if link.pre != link.post]
    shared = sum(np.count_nonzero(k.weights) for k in forward if isinstance(k, Convolution))
    unshared = sum(link.weights.size for link in forward if isinstance(link, Local))
    reservoirs = {k.post for k in links if isinstance(k, Sparse) and k.pre == k.post}
    readout = classes * sum(network[name].size for name in reservoirs or network.names[-1:])
    return int(shared + unshared + readout), int(shared + unshared // classes + readout)


def weight_count(recogniser: Recogniser) -> int:
    """Every non-zero weight of a model, on the board or the host. A shared one counts once."""
    host = recogniser.frontend.host
    links = [*recogniser.network.connections, *(host.network.connections if host else ())]
    return sum(int(np.count_nonzero(link.weights)) for link in links) + recogniser.readout.n_weights
