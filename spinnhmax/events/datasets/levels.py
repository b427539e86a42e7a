"""Which level of a data set's folders names the classes: DATA/CLASS/user, or DATA/user/CLASS."""

import logging
from collections import Counter, defaultdict
from pathlib import Path

from spinnhmax.errors import InputError
from spinnhmax.events.datasets.folders import entries
from spinnhmax.events.datasets.names import names_a_group, split_of

log = logging.getLogger(__name__)


def class_folders(
    path: Path, folders: list[Path], level: int | None
) -> tuple[dict[str, list[Path]], list[str]]:
    """Each class's folders, and the files that lie between the top `folders` and those."""
    between: list[str] = []
    for _ in range(1, level or _likely_level(path, folders)):
        inside = [entry for folder in folders for entry in entries(folder)]
        between += [entry.path for entry in inside if not entry.is_dir()]
        folders = [Path(entry) for entry in inside if entry.is_dir()]
    if level and not folders:
        raise InputError(
            f"--class-level is {level}, and {path} has no folders that deep. Lower it."
        )
    classes = defaultdict(list)
    for folder in folders:
        classes[folder.name].append(folder)
    return dict(sorted(classes.items())), between


def _likely_level(path: Path, folders: list[Path]) -> int:
    """The first, unless the same folders recur in each. Then one level must look like people."""
    inner: list[Path] = []
    for folder in folders:
        inside = entries(folder)
        own = [Path(entry) for entry in inside if entry.is_dir()]
        if 2 * len(own) < len(inside):
            return 1
        inner += own
    counts = Counter(folder.name for folder in inner)
    recurring = [name for name, count in counts.items() if count >= min(len(folders), 2)]
    if len(recurring) < max(2, len(counts) / 2) or any(map(split_of, counts)):
        return 1
    if all(map(names_a_group, counts)):
        return 1
    if all(names_a_group(folder.name) for folder in folders):
        log.warning(
            "Took %r for a person or sitting, and %r for a class. If not, give --class-level 1.",
            folders[0].name,
            recurring[0],
        )
        return 2
    # Folders with numbers for names, and a file each, are one sample each.
    if all(name.isdigit() for name in counts) and all(len(entries(one)) == 1 for one in inner):
        return 1
    if len(folders) == 1:
        return 1
    raise InputError(
        f"{path} has the folders {recurring[0]} and {recurring[1]} in several of its own, so "
        f"either level may be the classes. Give --class-level 1 if {folders[0].name} is a class, "
        f"or --class-level 2 if {recurring[0]} is."
    )
