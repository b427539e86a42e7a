"""Import the networks of scripts/nir_train_peers.py, and compare each with its own framework.

    python scripts/nir_accuracy.py NMNIST FOLDER [NAME...]

Each is imported with no options, on 1,000 training recordings, and then run in the board's
arithmetic on the test recordings that its framework labelled.
"""

import json
import sys
from pathlib import Path

import numpy as np

from spinnhmax import load_dataset, read
from spinnhmax.nir import import_nir


def main(nmnist: Path, folder: Path, names: list[str]) -> None:
    X, y = load_dataset(nmnist / "train", limit=1000)
    print("network, its own accuracy, the board's, same labels, neurons, semantics, notes")
    for path in [folder / f"{name}.nir" for name in names] or sorted(folder.glob("*.nir")):
        predictions = json.loads(path.with_suffix(".json").read_text())
        theirs = np.array(list(predictions.values())).astype(str)
        truth = np.array([Path(name).parent.name for name in predictions])
        imported = import_nir(path, X, y)
        ours = imported.model.predict([read(nmnist / name) for name in predictions])
        chosen = imported.semantics
        print(
            f"{path.stem}, {np.mean(theirs == truth):.2%}, {np.mean(ours == truth):.2%}, "
            f"{np.mean(ours == theirs):.1%}, {imported.recogniser.network.size}, "
            f"{chosen.reset} {chosen.firing} floor {chosen.floor} leak {chosen.leak} "
            f"{chosen.frame_ms:g} ms {chosen.frames} {chosen.readout}, "
            f"{'; '.join(imported.notes)}",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
