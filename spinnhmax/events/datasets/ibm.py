"""The IBM DVS128 Gesture set, in its own layout and in Tonic's pre-cut one."""

import re
from dataclasses import replace
from pathlib import Path

from spinnhmax.errors import InputError
from spinnhmax.events.datasets.labels import CLASS_NAMES, beside
from spinnhmax.events.options import ReadOptions
from spinnhmax.events.recording import concatenate
from spinnhmax.events.writing import write
from spinnhmax.files import read_text

SPLITS = "train", "test"
TRIAL = re.compile(r"user\d+_\w+")
"""The name of one person's recording under one light; in Tonic's layout, of a folder."""
PAUSE_US = 500_000


def split_list(folder: Path, split: str) -> Path:
    return folder / f"trials_to_{split}.txt"


def tonic_folder(folder: Path, split: str) -> Path:
    return folder / f"ibmGesture{split.title()}"


def trials(listing: Path) -> list[Path]:
    """The recordings that a split list names, whether or not they exist."""
    lines = read_text(listing).splitlines()
    return [listing.parent / line.strip() for line in lines if line.strip()]


def checked_trials(listing: Path) -> list[Path]:
    """The same, if each is there with its labels, and in no other split."""
    own = trials(listing)
    missing = [file for trial in own for file in (trial, beside(trial)) if not file.is_file()]
    if missing or not own:
        problem = f"needs {missing[0]}, which is missing" if missing else "names no recordings"
        raise InputError(f"{listing} {problem}. Complete the data set, or mend the list.")
    for other in listing.parent.glob(split_list(Path(), "*").name):
        if other != listing and (shared := set(own) & set(trials(other))):
            raise InputError(f"{listing} and {other} both name {min(shared).name}; keep it in one.")
    return own


def is_tonic_layout(folders: list[Path]) -> bool:
    """Whether these are trials that hold 0.npy to 10.npy, one file a class."""
    return all(TRIAL.fullmatch(f.name) and any(f.glob("[0-9]*.npy")) for f in folders)


def tonic_samples(folders: list[Path]) -> list[tuple[Path, str]]:
    from spinnhmax.events.synthetic.gestures import GESTURES

    files = ((f / f"{index}.npy", name) for f in folders for index, name in enumerate(GESTURES))
    return [(path, name) for path, name in files if path.is_file()]


def tonic_options(options: ReadOptions) -> ReadOptions:
    return replace(
        options,
        columns=options.columns or "x,y,p,t",
        time_unit=options.time_unit or "ms",
        sensor=options.sensor or (128, 128),
    )


def write_gesture_trials(
    folder: str | Path,
    train_people: int,
    test_people: int,
    *,
    duration_ms: float = 1500,
    random_state: int = 0,
) -> None:
    """Write synthetic gestures in IBM's layout, for `load_dataset` as folder/train and /test.

    >>> from pathlib import Path
    >>> write_gesture_trials("trials", train_people=1, test_people=1, duration_ms=20)
    >>> Path("trials/trials_to_test.txt").read_text().split()
    ['user02_synthetic.aedat']
    """
    from spinnhmax.events.synthetic.gestures import GESTURES, performances

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder for synthetic gestures.")
    names = []
    people = performances(train_people + test_people, duration_ms, random_state)
    for person, clips in enumerate(people, 1):
        path = folder / f"user{person:02d}_synthetic.aedat"
        parts, rows, start = [], ["class,startTime_usec,endTime_usec"], PAUSE_US
        for label, clip in enumerate(clips, 1):
            parts.append(replace(clip, t=clip.t + start, span_us=None))
            rows.append(f"{label},{start},{start + clip.duration_us}")
            start += clip.duration_us + PAUSE_US
        write(path, concatenate(parts), "aedat3")
        _write_lines(beside(path), rows)
        names.append(path.name)
    mapping = [f"{name},{label}" for label, name in enumerate(GESTURES, 1)]
    _write_lines(folder / CLASS_NAMES, ["action,label", *mapping])
    _write_lines(split_list(folder, "train"), names[:train_people])
    _write_lines(split_list(folder, "test"), names[train_people:])


def _write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
