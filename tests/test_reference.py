"""The reference is current and whole, and its examples run."""

import doctest
import inspect
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
reference = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "reference.py")))
each_entry = pytest.mark.parametrize(
    "value", [pytest.param(value, id=name) for _, name, value in reference.entries()]
)


def described(value):
    """An entry and its members, by name."""
    members = reference.members(value) if inspect.isclass(value) else ()
    return {value.__name__: value, **dict(members)}


def test_the_page_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run scripts/reference.py"


def test_every_name_that_the_manual_imports_is_public():
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    missing = {
        f"{module}.{name}"
        for module, names in re.findall(r"^from (spinnhmax\S*) import (\([^)]*|.*)", manual, re.M)
        for name in re.findall(r"\w+", names)
        if module not in reference.PUBLIC or name not in reference.public_names(module)
    }
    assert missing == set()


@each_entry
def test_it_is_described_and_its_examples_run(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {name: inspect.getdoc(member) for name, member in described(value).items()}
    assert [name for name, text in texts.items() if not text] == []
    assert ">>> " in texts[value.__name__], "it has no example"
    for name, text in texts.items():
        names = {"np": np, value.__name__: value}
        examples = doctest.DocTestParser().get_doctest(text, names, name, None, None)
        assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0
