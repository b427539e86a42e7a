"""Makes a recording like earlier ones, such as a model's training data. No step is done twice."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from spinnhmax.errors import InputError
from spinnhmax.events.how_read import HowRead, nearest, needs_flip, stated_for_table
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import Recording


def ways_read(recordings: Iterable[Recording]) -> tuple[HowRead, ...]:
    """Each way in which these were read, the commonest first, for `ReadOptions(like=...)`.

    >>> from spinnhmax.events import ReadOptions, as_recordings
    >>> rows = np.array([[0, 3, 1], [9000, 4, 2]])
    >>> options = ReadOptions(columns="t,x,y", time_unit="us", sensor=(8, 8), flip_y=True)
    >>> like = ways_read(as_recordings(rows, options))
    >>> as_recordings(rows, ReadOptions(like=like))[0].y
    array([6, 5], dtype=uint16)
    """
    counts = Counter(recording.how_read for recording in recordings)
    return tuple(how for how, _ in counts.most_common())


def made_like(chunks: Iterable[Recording], like: Sequence[HowRead]) -> Iterator[Recording]:
    """The consecutive chunks of one recording, flipped and filtered as `like` was.

    Steps that they have already been through are left out. A table that was read with other
    columns or another unit cannot be mended afterwards, and is refused.

    >>> from spinnhmax.events import HowRead, ReadOptions, as_recordings
    >>> rows = np.array([[0, 3, 1], [9000, 4, 2]])
    >>> noisy = as_recordings(rows, ReadOptions(columns="t,x,y", time_unit="us"))
    >>> [chunk.n_events for chunk in made_like(noisy, [HowRead(denoise_ms=10)])]
    [1]
    """
    if not like:
        return iter(chunks)
    return filtered((oriented(chunk, like) for chunk in chunks), ReadOptions(like=tuple(like)))


def oriented(chunk: Recording, like: Sequence[HowRead]) -> Recording:
    """With the sensor and the way up of earlier recordings of its kind."""
    how = chunk.how_read
    if not like or not how.format:
        return chunk
    _refuse_other_table_options(chunk, like)
    flip = needs_flip(like, how, chunk.name)
    if "sensor" not in how.stated and (not how.flip_y or not chunk.size_known):
        for earlier in nearest(like, how):
            overruled = "sensor" in earlier.stated and earlier.file_sensor == how.file_sensor
            if earlier.sensor and (overruled or (flip and not chunk.size_known)):
                chunk = _on_sensor(chunk, earlier.sensor)
                break
    return flipped(chunk) if flip else chunk


def flipped(chunk: Recording) -> Recording:
    """Upside down."""
    if not chunk.size_known:
        raise InputError(
            f"{chunk.name} does not state its height, which --flip-y needs; add --sensor."
        )
    how = replace(chunk.how_read, flip_y=not chunk.how_read.flip_y)
    return replace(chunk, y=np.uint16(chunk.height - 1) - chunk.y, how_read=how)


def filtered(chunks: Iterable[Recording], options: ReadOptions) -> Iterator[Recording]:
    """Pass sorted chunks through the noise filters that are asked for and not yet applied."""
    if options.like or options.hot_pixels or options.denoise_ms:
        return _filtered(iter(chunks), options)
    return iter(chunks)


def _filtered(chunks: Iterator[Recording], options: ReadOptions) -> Iterator[Recording]:
    if (first := next(chunks, None)) is None:
        return
    chunks, how = chain([first], chunks), first.how_read
    earlier = (nearest(options.like, how) or options.like or [HowRead()])[0]
    if (options.hot_pixels or earlier.hot_pixels) and not how.hot_pixels:
        from spinnhmax.events.filters import HotPixelFilter

        marked = replace(how, hot_pixels=True)
        chunks = (replace(chunk, how_read=marked) for chunk in map(HotPixelFilter(), chunks))
    if window_us := _noise_window_us(first, options, earlier):
        from spinnhmax.events.filters import NoiseFilter

        chunks = map(NoiseFilter(window_us), chunks)
    yield from chunks


def _noise_window_us(chunk: Recording, options: ReadOptions, earlier: HowRead) -> int | None:
    """The window of the filter that is still due. A shorter one removes more."""
    how = chunk.how_read
    accepted = "denoise_ms" in how.stated or how.denoise_ms in (e.denoise_ms for e in options.like)
    wanted_ms = options.denoise_ms or (None if how.denoise_ms and accepted else earlier.denoise_ms)
    if not wanted_ms:
        return None
    wanted_us, done_us = round(wanted_ms * 1000), round((how.denoise_ms or 0) * 1000)
    if not done_us or wanted_us < done_us:
        return wanted_us
    if wanted_us > done_us and "denoise_ms" in how.marked:
        raise InputError(
            f"{chunk.name} was denoised at {how.denoise_ms:g} ms, and has lost events that "
            f"{wanted_ms:g} ms would keep. Give the original, or accept it with "
            f"--denoise-ms {how.denoise_ms:g}."
        )
    return None


def _on_sensor(chunk: Recording, sensor: tuple[int, int]) -> Recording:
    width, height = sensor
    if chunk.n_events and (chunk.x.max() >= width or chunk.y.max() >= height):
        raise InputError(
            f"{chunk.name} has events out to x = {chunk.x.max()}, y = {chunk.y.max()}, beyond the "
            f"model's sensor of {width} x {height}. Give its true size with --sensor."
        )
    how = replace(chunk.how_read, sensor=sensor)
    return replace(chunk, width=width, height=height, size_known=True, how_read=how)


def _refuse_other_table_options(chunk: Recording, like: Sequence[HowRead]) -> None:
    how = chunk.how_read
    for option, value in stated_for_table(like, how.table).items():
        if option not in how.stated and getattr(how, option) != value:
            raise InputError(
                f"{chunk.name} was read with {option} {getattr(how, option)}, and the model's "
                f"tables of that kind with {value}. Give the model the path or array itself, or "
                f"read it with ReadOptions({option}=...)."
            )
