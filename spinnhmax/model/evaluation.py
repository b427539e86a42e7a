"""How well a model's answers match the true labels."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spinnhmax.backends import Backend
from spinnhmax.errors import InputError
from spinnhmax.events.datasets.loading import named_after, open_dataset
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording
from spinnhmax.model.answer import Answer
from spinnhmax.model.confidence import calibration_error
from spinnhmax.model.parameters import parameter_counts, weight_count
from spinnhmax.model.recogniser import Recogniser


def open_test_set(
    recogniser: Recogniser, source: str | Path, options: ReadOptions, limit: int | None
) -> tuple[np.ndarray, Iterator[Recording]]:
    """As `open_dataset`, and read as the training data was.

    Files that are named after the model's classes are of those, and are cut into its windows.
    """
    options = recogniser.reading(options)
    labels, recordings = open_dataset(source, options, limit)
    if not labels[0] and named_after(source, list(map(str, recogniser.classes))):
        window_ms = recogniser.frontend.encoder.window_us / 1000
        return open_dataset(source, replace(options, window_ms=window_ms), limit)
    return labels, recordings


def classify(
    recogniser: Recogniser, recordings: Iterable[Recording], backend: Backend
) -> Generator[Answer, None, None]:
    """The answers that `summarise` needs, holding only a batch of recordings in memory."""
    return recogniser.answers(recordings, backend, audit=True)


def summarise(
    recogniser: Recogniser, answers: Sequence[Answer], labels: Any, subset: Sequence[str] = ()
) -> dict[str, Any]:
    """The figures of `evaluate`, for answers that belong to the first labels.

    Accuracy is always that of the best class; `rejected` counts the answers without a label.
    Recordings of classes that the model lacks are counted under `unknown`, and nowhere else.
    """
    classes, labels = recogniser.classes, np.asarray(labels[: len(answers)])
    known = known_among(classes, labels, "The data")
    others = [answer for answer, is_known in zip(answers, known, strict=True) if not is_known]
    answers = [answer for answer, is_known in zip(answers, known, strict=True) if is_known]
    n = len(answers)
    total = active = weights = weight_count(recogniser)
    if recogniser.recipe["model"] == "gesture":
        total, active = parameter_counts(recogniser.network, len(classes))
    summary: dict[str, Any] = {
        "n": n,
        "accuracy": None,
        "predictions": [answer.best for answer in answers],
        "confidence": [answer.confidence for answer in answers],
        "familiarity": [answer.familiarity for answer in answers],
        "doubts": [answer.doubt for answer in answers],
        "rejected": sum(answer.label is None for answer in answers),
        "trained_on": sum(answer.trained_on for answer in answers),
        "recordings": [answer.name for answer in answers],
        "classes": classes,
        "weights": weights,
        "parameters": total,
        "active_parameters": active,
    }
    if others:
        summary["unknown"] = {
            "classes": np.unique(labels[~known]).tolist(),
            "n": len(others),
            "rejected": sum(answer.label is None for answer in others),
            "auroc": auroc(answers, others) if recogniser.familiarity else None,
        }
    labels = labels[known]
    if not n or not all(str(label) for label in labels):
        return summary
    truth = class_numbers(classes, labels, "The data")
    scores = np.array([answer.scores for answer in answers])
    share, sizes = accuracy(scores, truth), source_sizes(answers, truth)
    summary |= {
        "accuracy": share,
        "interval": interval(share, effective_number(sizes)),
        "sources": len(sizes),
        "baseline_accuracy": None,
        "calibration_error": None,
        "top3_accuracy": accuracy(scores, truth, top=3),
        "labels": list(labels),
        "confusion": confusion(scores, truth),
        "efficiency_ratio": share / (max(total, 1) / 1e6),
    }
    if recogniser.baseline:
        summary["baseline_accuracy"] = float(baseline_right(answers, labels).mean())
    if recogniser.confidence:
        right = scores.argmax(1) == truth
        summary["calibration_error"] = calibration_error(np.array(summary["confidence"]), right)
    if subset:
        chosen = class_numbers(classes, subset, "--classes")
        summary |= {"subset": subset, "subset_accuracy": subset_accuracy(scores, truth, chosen)}
    return summary


def baseline_right(answers: Sequence[Answer], labels: Sequence[Any] | np.ndarray) -> np.ndarray:
    """Which of these audited answers the stronger of the two baselines gets right."""

    def right(answer: Answer, label: Any) -> list[bool]:
        given = (scores for scores in (answer.baseline, answer.rival) if scores is not None)
        return [str(answer.classes[scores.argmax()]) == str(label) for scores in given]

    return max(np.transpose(list(map(right, answers, labels))), key=np.sum)


def source_sizes(answers: Sequence[Answer], truth: np.ndarray) -> np.ndarray:
    """How many of the samples each source recording gave.

    Windows that were cut from one recording are not independent. They are known by sharing a
    source, a class and a grid: the same length, and starts that lie whole lengths apart.
    """

    def source(place: int, answer: Answer) -> object:
        length_us = answer.end_us - answer.start_us
        if answer.source == answer.name or not length_us:
            return place
        return answer.source, truth[place], length_us, answer.start_us % length_us

    return np.array(list(Counter(source(*each) for each in enumerate(answers)).values()))


def effective_number(sizes: np.ndarray) -> float:
    """Kish's: the number of sources with these numbers of windows, or less if a few hold most."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def known_among(
    classes: Sequence[Any], labels: Sequence[Any] | np.ndarray, source: str
) -> np.ndarray:
    """A mask of the labels that are "" or a model's classes. Data with none such is refused."""
    names = {"", *map(str, classes)}
    known = np.array([str(label) in names for label in labels], bool)
    if not known.any():
        class_numbers(classes, labels, source)
    return known


def auroc(known: Sequence[Answer], unknown: Sequence[Answer]) -> float:
    """The chance that a recording of a known class is more familiar than one of another."""
    from sklearn.metrics import roc_auc_score

    familiarity = [answer.familiarity for answer in (*known, *unknown)]
    return float(roc_auc_score(np.arange(len(familiarity)) < len(known), familiarity))


def class_numbers(classes: Sequence[Any], labels: Iterable[Any], source: str) -> np.ndarray:
    """Each label's place among a model's classes. Labels are compared as text, as folders are.

    Recordings without a class have the label "", which is left out.
    """
    places = {str(name): place for place, name in enumerate(classes)}
    if unknown := sorted({str(label) for label in labels} - {"", *places}):
        raise InputError(
            f"{source} has classes that the model lacks: {', '.join(unknown[:10])}. "
            f"The model's are {', '.join(places)}."
        )
    return np.array([places[str(label)] for label in labels if str(label)], np.int64)


def accuracy(scores: np.ndarray, truth: np.ndarray, top: int = 1) -> float:
    """The share of rows of scores whose true class is among the `top` best."""
    best = np.argsort(-scores, axis=1, kind="stable")[:, :top]
    return float((best == truth[:, None]).any(1).mean())


def subset_accuracy(scores: np.ndarray, truth: np.ndarray, subset: np.ndarray) -> float | None:
    """The accuracy on recordings of some classes, choosing among those classes alone."""
    rows, others = np.isin(truth, subset), ~np.isin(np.arange(scores.shape[1]), subset)
    return accuracy(np.where(others, -np.inf, scores)[rows], truth[rows]) if rows.any() else None


def confusion(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Counts with true classes as rows and predicted ones as columns."""
    n = scores.shape[1]
    return np.bincount(truth * n + scores.argmax(1), minlength=n * n).reshape(n, n)


def interval(share: float, n: float) -> tuple[float, float]:
    """Wilson's 95% confidence interval for a share of n."""
    z = 1.959964
    shrink = 1 + z * z / n
    centre = (share + z * z / (2 * n)) / shrink
    reach = z * (share * (1 - share) / n + z * z / (4 * n * n)) ** 0.5 / shrink
    return max(0.0, float(centre - reach)), min(1.0, float(centre + reach))
