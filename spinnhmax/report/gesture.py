"""Pictures of a gesture model: its filters, and what they make of a recording."""

import colorsys
from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from spinnhmax.events import Recording
from spinnhmax.gesture.motion import DIRECTIONS
from spinnhmax.model.focus import Focus
from spinnhmax.model.gaze import Sight
from spinnhmax.model.recogniser import Recogniser
from spinnhmax.network import Activity, Convolution, Local

ARROWS = "→↘↓↙←↖↑↗"
NEURONS_SHOWN = 3
_UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def filters(recogniser: Recogniser) -> Figure:
    """The first layer's weights: learned ones as in the paper's Figure 4, or motion kernels.

    >>> from spinnhmax import GestureNet, events
    >>> X, y = events.gesture_dataset(1, duration_ms=200)
    >>> model = GestureNet(input_size=24, reservoir_size=64, copies=0).fit(X[:3], y[:3])
    >>> filters(model.recogniser_).savefig("filters.png")
    """
    network = recogniser.network
    links = [link for link in network.connections if link.pre == network.input.name]
    if isinstance(links[0], Local):
        return _learned(recogniser, links[0])
    return _kernels([link for link in links if isinstance(link, Convolution)])


def feature_maps(recogniser: Recogniser, recordings: Sequence[Recording]) -> Figure:
    """As in the paper's Table II, a column for each recording: events, one frame, feature map.

    The map is the spike count of the predicted class's filter block. For motion detectors,
    it is coloured by direction. Of a long recording, the first window is shown. With focus, the
    lower two rows show the view that is outlined in the first.

    >>> from spinnhmax import GestureNet, events
    >>> X, y = events.gesture_dataset(1, duration_ms=200)
    >>> model = GestureNet(input_size=24, reservoir_size=64, copies=0).fit(X[:3], y[:3])
    >>> feature_maps(model.recogniser_, X[:3]).savefig("maps.png")
    """
    samples = [next(recogniser.samples([recording])) for recording in recordings]
    return feature_maps_of(recogniser, samples, list(recogniser.simulate(samples)))


def feature_maps_of(
    recogniser: Recogniser, samples: Sequence[Recording], activities: Sequence[Activity]
) -> Figure:
    """As `feature_maps`, for samples that have been simulated."""
    network = recogniser.network
    source, first = network.layers[:2]
    figure, axes = _grid(3, len(samples), 1.7, 0.9)
    coloured = False
    for sample, activity, column in zip(samples, activities, axes.T, strict=True):
        label = int(recogniser.readout(activity).argmax())
        events = np.zeros((sample.height, sample.width))
        np.add.at(events, (sample.y, sample.x), 1)
        spikes = activity[source.name]
        frame = np.zeros(source.size)
        frame[spikes.neuron[spikes.tick == np.bincount(spikes.tick, minlength=1).argmax()]] = 1
        counts = activity[first.name].counts().reshape(first.shape)
        if isinstance(network.incoming(first.name)[0], Local):
            picture = np.split(counts, len(recogniser.classes), -1)[label].sum(-1)
        elif coloured := counts.shape[2] % DIRECTIONS == 0:
            picture = _by_direction(counts)
        else:
            picture = counts.sum(-1)
        column[0].imshow(np.sqrt(events), cmap="gray")
        if isinstance(encoder := recogniser.frontend.encoder, Focus):
            _outline_view(column[0], encoder.gaze(sample))
        column[1].imshow(frame.reshape(source.shape).max(-1), cmap="gray")
        column[2].imshow(picture, cmap="magma")
        _title(column[0], f"seen as {recogniser.classes[label]}")
    names = "All events", "One tick's input", "Feature map"
    for row, name in zip(axes, names, strict=True):
        row[0].set_ylabel(name)
    if coloured:
        _direction_key(figure)
    return figure


def _outline_view(axis: Axes, sight: Sight) -> None:
    corners = np.linalg.solve(sight.matrix, (_UNIT_SQUARE - sight.offset).T).T
    axis.add_artist(Polygon(corners - 0.5, fill=False, color="orange", linewidth=0.8))


def _direction_key(figure: Figure) -> None:
    figure.legend(
        handles=[
            Patch(color=colorsys.hsv_to_rgb(direction / DIRECTIONS, 1, 1), label=arrow)
            for direction, arrow in enumerate(ARROWS)
        ],
        loc="outside lower center",
        ncols=DIRECTIONS if figure.get_figwidth() > 3.5 else DIRECTIONS // 2,
        frameon=False,
        handlelength=0.8,
        handletextpad=0.2,
        columnspacing=0.8,
    )


def _by_direction(counts: np.ndarray) -> np.ndarray:
    """RGB: hue is the mean direction, saturation its clarity, and brightness the count."""
    total = counts.sum(-1)
    pull = counts @ np.exp(2j * np.pi * np.arange(counts.shape[2]) / DIRECTIONS)
    clarity = np.minimum(4 * np.abs(pull) / np.maximum(total, 1), 1)
    hue = np.angle(pull) / (2 * np.pi) % 1
    return hsv_to_rgb(np.stack([hue, clarity, np.sqrt(total / max(total.max(), 1))], -1))


def _learned(recogniser: Recogniser, link: Local) -> Figure:
    """Of each block, the neurons that fired most in training, as their thresholds tell."""
    layer, classes = recogniser.network[link.post], recogniser.classes
    thresholds = np.split(layer.thresholds.reshape(layer.shape), len(classes), -1)
    blocks = np.split(link.weights, len(classes), -1)
    figure, axes = _grid(min(NEURONS_SHOWN, thresholds[0].size), len(classes), 1.2, 1.3)
    for name, block, raised, column in zip(classes, blocks, thresholds, axes.T, strict=True):
        for axis, neuron in zip(column, np.argsort(-raised, None), strict=False):
            y, x, k = np.unravel_index(neuron, raised.shape)
            axis.imshow(block[y, x, ..., k].sum(-1), cmap="hot_r")
            axis.set_xlabel(f"x {x * link.stride}, y {y * link.stride}", fontsize=7, labelpad=1)
        _title(column[0], str(name))
    axes[len(axes) // 2, 0].set_ylabel("Busiest neurons")
    figure.supxlabel("Darker synapses are stronger", fontsize=8)
    return figure


def _kernels(links: Sequence[Convolution]) -> Figure:
    """A row for each delay. Red excites and blue inhibits; with polarity, for ON events."""
    kernels = [link.weights[:, :, -1, link.weights.any((0, 1, 2))] for link in links]
    figure, axes = _grid(len(links), min(DIRECTIONS, kernels[0].shape[2]), 1.0, 0.5)
    limit = np.abs(kernels[0]).max()
    for link, kernel, row in zip(links, kernels, axes, strict=True):
        for axis, weights in zip(row, np.moveaxis(kernel, 2, 0), strict=False):
            axis.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit)
        row[0].set_ylabel(f"delay {link.delay}")
    for axis, arrow in zip(axes[0], ARROWS if len(links) > 1 else "", strict=False):
        axis.set_title(arrow)
    figure.supxlabel("Red excites, and blue inhibits", fontsize=8)
    return figure


def _grid(rows: int, columns: int, inches: float, headroom: float) -> tuple[Figure, np.ndarray]:
    figure = Figure((inches * columns + 0.4, inches * rows + headroom), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    return figure, axes


def _title(axis: Axes, text: str) -> None:
    axis.set_title(fill(text.replace("_", " "), 17), fontsize=8, parse_math=False)
