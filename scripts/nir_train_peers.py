"""Train small N-MNIST networks in snnTorch and Sinabs, and write each as a NIR file.

    python scripts/nir_train_peers.py NMNIST OUT [NAME...]

Run it in an environment of its own that has torch, snntorch and sinabs, and not spinnhmax: the
frames and the accuracies are then the frameworks' own. For each network, OUT gets NAME.nir and
NAME.json, which holds its predictions on NMNIST/test. scripts/nir_accuracy.py compares with them.

Last, run `pip install -U nir nirtorch` there: Sinabs asks for an older nir than snnTorch needs.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import nir
import numpy as np
import sinabs
import sinabs.activation as activation
import sinabs.layers as sl
import snntorch as snn
import torch
from snntorch import utils
from snntorch.export_nir import export_to_nir
from torch import nn

TRAINING_RECORDINGS = 6000
TEST_RECORDINGS = 2000
BATCH = 32
SIDE = 34
INPUTS = 2 * SIDE * SIDE
HIDDEN = 64


@dataclass(frozen=True)
class Peer:
    """A network, and how its author frames the events."""

    layers: Callable[[], list[nn.Module]]
    frame_ms: int = 10
    binary: bool = False
    on_first: bool = False
    flat: bool = True
    voltage: bool = False  # the label is the output with the largest mean voltage


def dense(neuron: Callable[[int], nn.Module], last: nn.Module | None = None) -> list[nn.Module]:
    return [nn.Linear(INPUTS, HIDDEN), neuron(HIDDEN), nn.Linear(HIDDEN, 10), last or neuron(10)]


def leaky(shape: int | tuple[int, ...], reset: str, beta: float = 0.9) -> nn.Module:
    ones = torch.ones(shape)
    return snn.Leaky(beta * ones, ones, reset_mechanism=reset, init_hidden=True, learn_beta=True)


def synaptic(size: int, reset: str) -> nn.Module:
    ones = torch.ones(size)
    return snn.Synaptic(0.5 * ones, 0.8 * ones, ones, reset_mechanism=reset, init_hidden=True)


def recurrent(size: int) -> nn.Module:
    return snn.RLeaky(0.8, linear_features=size, reset_mechanism="zero", init_hidden=True)


def snntorch_convolution() -> list[nn.Module]:
    return [
        nn.Conv2d(2, 8, 5, stride=2),
        leaky((8, 15, 15), "subtract", 0.5).requires_grad_(False),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(8 * 7 * 7, 10),
        leaky(10, "subtract", 0.5),
    ]


def sinabs_convolution() -> list[nn.Module]:
    """As for the Speck chip: no biases, and a floor one threshold below rest."""
    return [
        nn.Conv2d(2, 8, 5, stride=2, padding=1, bias=False),
        sl.IAFSqueeze(batch_size=BATCH, min_v_mem=-1.0),
        sl.SumPool2d(2),
        nn.Flatten(),
        nn.Linear(8 * 8 * 8, 10, bias=False),
        sl.IAFSqueeze(batch_size=BATCH, min_v_mem=-1.0),
    ]


def iaf(**options: object) -> Callable[[int], nn.Module]:
    return lambda size: sl.IAFSqueeze(batch_size=BATCH, **options)


def lif(size: int) -> nn.Module:
    ones = torch.ones(size)
    return sl.LIFSqueeze(batch_size=BATCH, tau_mem=5 * ones, spike_threshold=0.2 * ones)


TO_ZERO = {"spike_fn": activation.SingleSpike, "reset_fn": activation.MembraneReset()}
PEERS = {
    "snntorch-subtract": Peer(lambda: dense(lambda n: leaky(n, "subtract"))),
    "snntorch-zero": Peer(
        lambda: dense(lambda n: leaky(n, "zero")), frame_ms=5, binary=True, on_first=True
    ),
    "snntorch-none": Peer(lambda: dense(lambda n: leaky(n, "none", 0.7))),
    "snntorch-voltage": Peer(
        lambda: dense(lambda n: leaky(n, "subtract"), leaky(10, "none")), voltage=True
    ),
    "snntorch-synaptic-subtract": Peer(lambda: dense(lambda n: synaptic(n, "subtract"))),
    "snntorch-synaptic-zero": Peer(lambda: dense(lambda n: synaptic(n, "zero"))),
    "snntorch-recurrent-zero": Peer(lambda: dense(recurrent, leaky(10, "zero"))),
    "snntorch-conv-subtract": Peer(snntorch_convolution, flat=False),
    "sinabs-subtract": Peer(lambda: dense(iaf())),
    "sinabs-zero": Peer(lambda: dense(iaf(**TO_ZERO)), frame_ms=5),
    "sinabs-zero-many": Peer(lambda: dense(iaf(reset_fn=activation.MembraneReset()))),
    "sinabs-zero-floor": Peer(lambda: dense(iaf(min_v_mem=0.0, **TO_ZERO)), frame_ms=5),
    "sinabs-conv-subtract-floor": Peer(sinabs_convolution, flat=False),
    "sinabs-lif-subtract": Peer(lambda: dense(lif)),
}


def listing(folder: Path, count: int) -> list[Path]:
    """As many recordings of each digit, spread evenly over its folder."""
    digits = [sorted((folder / str(digit)).glob("*.bin")) for digit in range(10)]
    share = count // 10
    return [paths[n * len(paths) // share] for paths in digits for n in range(share)]


def frames(paths: list[Path], peer: Peer) -> torch.Tensor:
    """The first 300 ms of each recording, shape (recordings, steps, inputs...)."""
    steps = 300 // peer.frame_ms
    counts = np.zeros((len(paths), steps, 2, SIDE, SIDE), np.float32)
    for own, path in zip(counts, paths, strict=True):
        x, y, high, middle, low = np.fromfile(path, np.uint8).reshape(-1, 5).astype(int).T
        t = (high & 127) << 16 | middle << 8 | low
        step, channel = (t - t[0]) // (1000 * peer.frame_ms), (high >> 7) ^ peer.on_first
        kept = step < steps
        np.add.at(own, (step[kept], channel[kept], y[kept], x[kept]), 1)
    tensor = torch.from_numpy(np.minimum(counts, 1) if peer.binary else counts)
    return tensor.flatten(2) if peer.flat else tensor


def scores(name: str, model: nn.Sequential, inputs: torch.Tensor) -> torch.Tensor:
    """The output's mean over the steps, shape (recordings, 10)."""
    if name.startswith("sinabs"):
        sinabs.reset_states(model)
        return model(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2]).mean(1)
    utils.reset(model)
    outputs = []
    for frame in inputs.unbind(1):
        spikes = model(frame)
        outputs.append(model[-1].mem / 10 if PEERS[name].voltage else spikes)
    return torch.stack(outputs).mean(0)


def train(name: str, paths: list[Path]) -> nn.Sequential:
    torch.manual_seed(0)
    model = nn.Sequential(*PEERS[name].layers())
    batches = torch.randperm(len(paths))[: len(paths) // BATCH * BATCH].reshape(-1, BATCH)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=len(batches))
    for batch in batches:
        chosen = [paths[index] for index in batch]
        labels = torch.tensor([int(path.parent.name) for path in chosen])
        logits = 10 * scores(name, model, frames(chosen, PEERS[name]))
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, labels).backward()
        optimiser.step()
        schedule.step()
    return model


@torch.no_grad()
def predict(name: str, model: nn.Sequential, paths: list[Path]) -> list[int]:
    padded = paths + paths[: -len(paths) % BATCH]
    batches = (frames(padded[at : at + BATCH], PEERS[name]) for at in range(0, len(padded), BATCH))
    labels = torch.cat([scores(name, model, batch).argmax(1) for batch in batches])
    return labels[: len(paths)].tolist()


def write(name: str, model: nn.Sequential, example: torch.Tensor, path: Path) -> None:
    if name.startswith("sinabs"):
        graph = sinabs.to_nir(model, example.flatten(0, 1))
        graph.infer_types()
    else:
        utils.reset(model)
        graph = export_to_nir(model, example[:1, 0], ignore_dims=[0])
    nir.write(path, graph)


def main(nmnist: Path, out: Path, names: list[str]) -> None:
    torch.set_num_threads(1)
    out.mkdir(exist_ok=True)
    training = listing(nmnist / "train", TRAINING_RECORDINGS)
    test = listing(nmnist / "test", TEST_RECORDINGS)
    for name in names or PEERS:
        model = train(name, training)
        predictions = predict(name, model, test)
        write(name, model, frames(training[:BATCH], PEERS[name]), out / f"{name}.nir")
        files = [str(path.relative_to(nmnist)) for path in test]
        (out / f"{name}.json").write_text(json.dumps(dict(zip(files, predictions, strict=True))))
        right = np.equal(predictions, [int(path.parent.name) for path in test])
        print(f"{name}: {right.mean():.2%}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
