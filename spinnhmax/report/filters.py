"""Pictures of weights: an HMAX model's filters and prototypes, or any first layer's."""

import numpy as np
from matplotlib.figure import Figure

from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Convolution, Network
from spinnhmax.report.stages import mosaic

PROTOTYPES_SHOWN = 32
NEURONS_SHOWN = 64


def hmax_filters(recogniser: Recogniser) -> Figure:
    """S1's kernels, and S2's prototypes with their C1 channels side by side."""
    host = recogniser.frontend.host
    s1 = _kernel(host.network if host else recogniser.network, "s1").sum(2)
    s2 = _kernel(recogniser.network, "s2")
    shown = s2[..., :PROTOTYPES_SHOWN]
    pictures = {
        f"S1: {s1.shape[2]} filters": _row(s1 / np.maximum(np.abs(s1).max((0, 1)), 1e-9)),
        f"S2: {shown.shape[3]} of {s2.shape[3]} prototypes, each over {s2.shape[2]} C1 channels": (
            _tiles(shown)
        ),
    }
    return _stacked(pictures)


def first_weights(network: Network) -> Figure:
    """The weights from the input: kernels, or each neuron's picture of the input.

    The input's channels stand side by side.
    """
    link = next(link for link in network.connections if link.pre == network.input.name)
    if isinstance(link, Convolution):
        kernels, count, kind = link.weights, link.weights.shape[-1], "kernels"
    else:
        columns = network.matrix(link)[:, :NEURONS_SHOWN].toarray()
        kernels = columns.reshape(*network.input.shape, -1)
        count, kind = network[link.post].size, "neurons"
    shown = kernels[..., :NEURONS_SHOWN]
    if shown.shape[:2] == (1, 1):  # an input that is no picture: a row for each
        picture = shown[0, 0].T / (np.abs(shown).max() or 1)
    else:
        picture = _tiles(shown)
    return _stacked({f"{link.post}: {shown.shape[-1]} of {count:,} {kind}": picture})


def _tiles(kernels: np.ndarray) -> np.ndarray:
    """(rows, columns, inputs, kernels) as one picture. Each is shown against its own largest."""
    strips = [_row(kernel / (np.abs(kernel).max() or 1)) for kernel in np.moveaxis(kernels, -1, 0)]
    return mosaic(np.pad(np.stack(strips, -1), [(0, 1), (0, 3), (0, 0)], constant_values=np.nan))


def _stacked(pictures: dict[str, np.ndarray]) -> Figure:
    """Pictures of weights from -1 to 1, one above another under their titles."""
    heights = [min(10 * picture.shape[0] / picture.shape[1], 6) for picture in pictures.values()]
    figure = Figure((10, sum(heights) + 0.9), layout="constrained")
    column = figure.subplots(len(pictures), height_ratios=heights, squeeze=False)[:, 0]
    for axes, (title, picture) in zip(column, pictures.items(), strict=True):
        axes.imshow(picture, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="nearest")
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set_axis_off()
    return figure


def _kernel(network: Network, name: str) -> np.ndarray:
    return next(k.weights for k in network.incoming(name) if isinstance(k, Convolution))


def _row(maps: np.ndarray) -> np.ndarray:
    """Channels in one row, with gaps of NaN."""
    spaced = np.pad(maps, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    return np.hstack(list(np.moveaxis(spaced, -1, 0)))[:, :-1]
