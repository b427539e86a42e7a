"""What the names of folders, files and classes say: splits, slips of spelling, and labels."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from spinnhmax.errors import InputError
from spinnhmax.events.formats.columns import FormatError

SPLITS = {
    "train": r"train(ing)?",
    "validation": r"val|valid|validation|dev",
    "test": r"test(ing)?|eval(uation)?|hold_?out",
}
_GROUP_WORDS = "user|subject|subj|person|participant|signer|volunteer|session|sitting|day"
_GROUP = re.compile(rf"(?<![a-z])({_GROUP_WORDS})([-_ ]?\d+|[-_ ][a-z](?![a-z]))", re.IGNORECASE)
_TAKE = re.compile(r"(take|trial|run|rec|batch|part)[-_ ]?\d+", re.IGNORECASE)
_INITIAL = re.compile(r"[spu][-_ ]?\d+", re.IGNORECASE)
"""Such as p1, which may be a person, but also a posture."""


def split_of(name: str) -> str | None:
    """The part of a data set that a name such as Train, val or test_set stands for."""
    for split, pattern in SPLITS.items():
        if re.fullmatch(rf"(ibmgesture)?({pattern})[-_ ]?(set|data|split)?\d*", name.lower()):
            return split
    return None


def splits_among(names: Iterable[str]) -> list[str]:
    """One name for each split that these stand for, training first."""
    named = {split_of(name): name for name in sorted(set(names), reverse=True)}
    return [named[split] for split in SPLITS if split in named]


def refuse_near_duplicates(classes: Iterable[str]) -> None:
    """Single letters may differ in case alone, as in an alphabet; words that do are a slip."""
    seen: dict[str, str] = {}
    for name in dict.fromkeys(classes):
        key = unicodedata.normalize("NFKC", name).strip()
        key = re.sub(r"[\s_]+", " ", key.casefold().rstrip(".")) if key[1:] else key
        if seen.setdefault(key, name) != name:
            raise FormatError(f"has the classes {seen[key]!r} and {name!r}; spell them alike.")


def label_pattern(text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise InputError(f"--label-pattern is {text!r}: {error}. Correct it.") from None
    if not pattern.groups:
        raise InputError(
            f"--label-pattern is {text!r}. Put brackets round the class, as in '(.+)_'."
        )
    return pattern


def names_a_group(name: str) -> bool:
    """Whether it is surely that of a person or a sitting, as user07 and take_2 are."""
    return bool(_GROUP.search(name) or _TAKE.fullmatch(name))


def group_in(names: Sequence[str]) -> str:
    """The surest mention in these names of a person or a sitting, or else ""."""
    finders = _GROUP.search, _TAKE.fullmatch, _INITIAL.fullmatch
    mentions = (find(name) for find in finders for name in names)
    return next((mention[0].lower() for mention in mentions if mention), "")
