"""A trained model as plain data, and everything that can be asked of it."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from spinnhmax.backends import Backend, open_backend
from spinnhmax.errors import InputError
from spinnhmax.events.alike import made_like
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording, source_of
from spinnhmax.events.strays import stream_without_strays
from spinnhmax.model.answer import Answer, mean_by_events, vote
from spinnhmax.model.baseline import Baseline
from spinnhmax.model.confidence import Confidence
from spinnhmax.model.familiarity import FAMILIAR, LEAST_EVIDENCE, Familiarity, Signs, lack
from spinnhmax.model.frontend import Frontend, Inputs
from spinnhmax.model.origin import Origin
from spinnhmax.model.parts import AnyReadout
from spinnhmax.model.readout import Readout
from spinnhmax.model.sampling import sliding_windows, whole_or_windows
from spinnhmax.network import Activity, Layer, Network, Spikes
from spinnhmax.sequences import Spool

Key = TypeVar("Key")


@dataclass(frozen=True, eq=False)
class Recogniser:
    """recording -> frontend -> network, on any back end -> readout -> one of `classes`, or none.

    Attributes:
        recipe: the parameters that it was made with, and the kind of model under "model".
        baseline: a classifier without a network, trained on the same recordings. That of a
            format-1 file is a `Readout` of the input spikes.
        confidence: turns scores into probabilities.
        familiarity: tells input that is unlike the training data.
        origin: how the training recordings were read, and which they were.
        rival: a second baseline, which counts in another view. Whichever of the two does better on
            a test set is the one to beat.

    The last five are None in a model that was made without the data for them.

    >>> from spinnhmax.events import Recording
    >>> from spinnhmax.model.storage import read_model
    >>> t, x = np.arange(3) * 1000, np.full(3, 16, np.uint16)
    >>> flicker = Recording(t, x, x, np.ones(3, np.uint8), width=34, height=34)
    >>> (answer,) = read_model("nmnist-spin2").answers([flicker])
    >>> answer.label, answer.doubt
    (None, 'it has too few events')
    """

    recipe: dict[str, Any]
    classes: tuple[Any, ...]
    frontend: Frontend
    network: Network
    readout: AnyReadout
    baseline: Baseline | Readout | None = None
    confidence: Confidence | None = None
    familiarity: Familiarity | None = None
    origin: Origin | None = None
    rival: Baseline | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.recipe["model"], str) and len(self.classes)):
            raise InputError("a model needs a kind, and classes")
        if self.frontend.size != self.network.input.size:
            raise InputError("the encoder does not match the network")
        self.readout.check(self.network, len(self.classes))
        if isinstance(self.baseline, Readout):
            inputs = Network((Layer("input", self.frontend.encoder.shape),))
            self.baseline.check(inputs, len(self.classes))
        elif self.baseline:
            self.baseline.check(len(self.classes))
        if self.rival:
            self.rival.check(len(self.classes))

    def reading(self, options: ReadOptions | None = None) -> ReadOptions:
        """These options, and for what they leave open, how the training data was read."""
        return replace(options or ReadOptions(), like=self.origin.like if self.origin else ())

    def alike(self, chunks: Iterable[Recording]) -> Iterator[Recording]:
        """A stream's chunks, flipped and filtered as the training data was, if not already."""
        return made_like(chunks, self.reading().like)

    def samples(self, chunks: Iterable[Recording]) -> Iterator[Recording]:
        """One recording, given in consecutive chunks, in the pieces that the network takes.

        That is all of it but the stray events at its ends or, if it is much longer than any
        training recording, those of its windows that hold events. They are `alike` the training's.
        """
        encoder = self.frontend.encoder
        return whole_or_windows(self.alike(chunks), encoder.window_us, encoder.longest_us)

    def step_us(self, step_ms: float | None = None) -> int:
        """Microseconds from one sliding window to the next: by default, half a window."""
        return max(round(step_ms * 1000) if step_ms else self.frontend.encoder.window_us // 2, 1)

    def sliding(self, chunks: Iterable[Recording], step_us: int) -> Iterator[Recording]:
        """One recording's windows for a timeline, one every `step_us` and a last one at its end."""
        window_us = self.frontend.encoder.window_us
        return sliding_windows(stream_without_strays(self.alike(chunks)), window_us, step_us)

    def pieces(self, recordings: Iterable[Recording], limit: int | None = None) -> list[Recording]:
        """The `samples` of all these recordings, thinned evenly to at most `limit`."""
        every = (sample for recording in recordings for sample in self.samples([recording]))
        samples = Spool(every) if limit else list(every)
        count = min(limit or len(samples), len(samples))
        return [samples[place * len(samples) // count] for place in range(count)]

    def inputs(self, samples: Sequence[Recording]) -> Inputs:
        """The network's input spikes for each of `samples` or `pieces`, taken as it is."""
        return Inputs(self.frontend, samples)

    def simulate(
        self, samples: Sequence[Recording], backend: str | Backend = "fast"
    ) -> Generator[Activity, None, None]:
        """Every layer's spikes for each of `samples` or `pieces`, taken as it is."""
        yield from open_backend(backend).run(self.network, self.inputs(samples), self.network.names)

    def answers(
        self, recordings: Iterable[Recording], backend: str | Backend = "fast", audit: bool = False
    ) -> Generator[Answer, None, None]:
        """Yield an answer for each of any number of recordings; a long one's windows vote.

        With `audit`, each also has the baselines' scores, and says if it was a training recording.
        """

        def marked() -> Iterator[tuple[str | None, Recording]]:
            """A recording's last sample carries its name, which closes the vote."""
            for recording in recordings:
                *earlier, last = self.samples([recording])
                yield from ((None, sample) for sample in earlier)
                yield recording.name, last

        windows: list[Answer] = []
        with closing(self.answer_each(marked(), backend, audit)) as answers:
            for name, answer in answers:
                windows.append(answer)
                if name is not None:
                    yield replace(vote(windows), name=name)
                    windows = []

    def scores(
        self, recordings: Iterable[Recording], backend: str | Backend = "fast"
    ) -> Generator[np.ndarray, None, None]:
        """Yield the class scores of each recording's answer."""
        with closing(self.answers(recordings, backend)) as answers:
            yield from (answer.scores for answer in answers)

    def answer_each(
        self,
        samples: Iterable[tuple[Key, Recording]],
        backend: str | Backend = "fast",
        audit: bool = False,
    ) -> Generator[tuple[Key, Answer], None, None]:
        """For each (key, sample), yield (key, answer). Only a batch is held in memory."""
        backend, frontend = open_backend(backend), self.frontend
        for batch in _batches(samples, backend.events_at_once):
            encoded = [frontend.encode(sample) for _, sample in batch]
            inputs = self.inputs([sample for _, sample in batch]) if frontend.host else encoded
            waiting = deque(zip(batch, encoded, strict=True))
            for activity in backend.run(self.network, inputs, self.readout.layers):
                (key, sample), spikes = waiting.popleft()
                answer = self.judge(sample, spikes, activity)
                yield key, self._audited(answer, sample, spikes) if audit else answer

    def judge(self, sample: Recording, spikes: Spikes | None, activity: Activity) -> Answer:
        """The answer for a sample, given the encoder's spikes, if known, and the network's."""
        signs = None if spikes is None else Signs.of(self.frontend.encoder, sample, spikes)
        familiarity, doubt = None, None
        if self.familiarity:
            familiarity, reason = self.familiarity(signs, self.readout.features(activity))
            doubt = reason if familiarity < FAMILIAR else None
        elif signs:
            ratio, reason = lack(signs, LEAST_EVIDENCE)
            doubt = reason if ratio > 1 else None
        scores = self.readout(activity)
        if not doubt and len(scores) > 1 and not np.ptp(scores):
            doubt = "the network prefers no class"
        return Answer(
            name=sample.name,
            source=source_of(sample),
            start_us=sample.start_us,
            end_us=sample.end_us,
            n_events=sample.n_events,
            classes=self.classes,
            scores=scores,
            calibration=self.confidence,
            familiarity=familiarity,
            doubt=doubt,
        )

    def baseline_scores(
        self, recordings: Iterable[Recording], rival: bool = False
    ) -> Iterator[np.ndarray]:
        """Yield each recording's class scores with no network: the baseline's, or any `rival`'s."""
        scored = self.rival if rival and self.rival else self._baseline
        for recording in recordings:
            samples = self.pieces([recording])
            scores = [scored(sample) for sample in samples]
            yield mean_by_events(scores, [sample.n_events for sample in samples])

    def label(self, scores: np.ndarray) -> Any:
        """The class with the best of these scores."""
        return self.classes[int(scores.argmax())]

    def _audited(self, answer: Answer, sample: Recording, spikes: Spikes) -> Answer:
        return replace(
            answer,
            baseline=self._baseline(sample, spikes) if self.baseline else None,
            rival=self.rival(sample) if self.rival else None,
            trained_on=bool(self.origin and self.origin.holds(sample)),
        )

    def _baseline(self, sample: Recording, spikes: Spikes | None = None) -> np.ndarray:
        if self.baseline is None:
            raise InputError("This model has no baseline. Import it with a labelled --sample.")
        if isinstance(self.baseline, Baseline):
            return self.baseline(sample)
        return self.baseline({"input": self.frontend.encode(sample) if spikes is None else spikes})


def _batches(
    samples: Iterable[tuple[Key, Recording]], events_at_once: int
) -> Iterator[list[tuple[Key, Recording]]]:
    """As many samples at a time as a back end should be given."""
    batch, events = [], 0
    for key, sample in samples:
        batch.append((key, sample))
        events += sample.n_events + 100  # even an empty one costs something
        if events >= events_at_once:
            yield batch
            batch, events = [], 0
    if batch:
        yield batch
