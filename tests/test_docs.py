"""The manual's tutorials and examples run, its commands parse, and its links and keys exist."""

import dataclasses
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from samples import TINY
from trained import command, save_dataset

from spinnhmax import HMAX, GestureNet
from spinnhmax.catalogue import from_recipe
from spinnhmax.cli import application
from spinnhmax.events import REPORT_STIMULI, object_dataset, write
from spinnhmax.selection import candidates
from spinnhmax.selection.candidates import Candidate

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted(DOCS.glob("*.md"))]
TUTORIALS = [DOCS / "tutorial.md", DOCS / "nir.md", DOCS / "pynn.md"]


def fenced(page):
    """The language and text of each block, in order."""
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def blocks(page, language):
    return [text for own, text in fenced(page) if own == language]


def shell_lines(text):
    """Each line's words, up to any pipe or redirection."""
    lines = text.replace("\\\n", " ").splitlines()
    return [shlex.split(re.split(r" [|>&]", line)[0], comments=True) for line in lines]


def commands(page):
    """The arguments of each of our commands, in a fenced block or an indented one."""
    indented = re.findall(r"^    (spinnhmax .*\n)", page.read_text("utf-8"), re.M)
    lines = shell_lines("".join([*blocks(page, "sh"), *indented]))
    return [line[1:] for line in lines if line[:1] in (["spinnhmax"], ["scripts/run"])]


def pages(having):
    return pytest.mark.parametrize("page", list(filter(having, PAGES)), ids=lambda page: page.stem)


def python(*arguments, **variables):
    """What a new Python prints."""
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(page, capfd):
    """Do all that a page shows, as a reader would. Returns each command's output, by its text.

    A Python block that starts with a file's name is saved under it, and any other is run.
    """
    names, outputs = {}, {}
    for language, text in fenced(page):
        if language == "python" and (file := re.match(r"# (\w+\.py)\n", text)):
            Path(file[1]).write_text(text)
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            capfd.readouterr()
            outputs |= {" ".join(words): typed(words, capfd) for words in shell_lines(text)}
    return outputs


def typed(words, capfd):
    variables = dict(word.split("=") for word in words if re.fullmatch(r"[A-Z_]+=.*", word))
    program, *arguments = words[len(variables) :]
    if program == "spinnhmax" and not variables:
        return command(capfd, *arguments)[0]
    module = [] if program == "python" else ["-m", program]
    return python(*module, *arguments, **variables)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_tutorial_on_recordings(empty_folder, monkeypatch, capfd):
    small = Candidate("gesture", {"input_size": 16, "reservoir_size": 0, "copies": 1})
    monkeypatch.setattr(candidates, "networks", lambda *_: [small])  # so that every step is quick
    monkeypatch.setattr("spinnhmax.selection.trials._SAMPLES", 0)
    outputs = follow(DOCS / "tutorial.md", capfd)
    (deployed,) = (text for line, text in outputs.items() if " deploy " in line)
    assert "spin2 (emulated)" in deployed


def test_the_tutorial_on_nir(empty_folder, capfd):
    outputs = follow(DOCS / "nir.md", capfd)
    evaluated = outputs["spinnhmax evaluate imported.npz recordings/test"]
    assert float(re.search(r"Accuracy on 9 recordings: ([\d.]+)%", evaluated)[1]) > 75


def test_the_tutorial_on_pynn(empty_folder, capfd):
    outputs = follow(DOCS / "pynn.md", capfd)
    times, place = outputs["python ring.py"].split(" with ")
    assert len(re.findall(r"\d+", times)) > 1 and place == "spinnhmax on fast\n"
    on_board = outputs["SPINNHMAX_PYNN_EMULATE=1 python ring.py"]
    assert on_board == f"{times} with spinnhmax on spinnaker (emulated)\n"
    assert times in outputs["spinnhmax emulate ring.py"]


def test_the_tutorials_recordings_never_mix_with_a_user_s(empty_folder, capfd):
    Path("mine/test").mkdir(parents=True)
    assert "exists" in command(capfd, "demo", "recordings", "-o", "mine", status=2)[1]
    assert list(Path("mine").rglob("*")) == [Path("mine/test")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the other pages speak of."""
    folder = tmp_path_factory.mktemp("docs")
    for seed, split in enumerate(["test", "train"]):
        X, y = object_dataset(REPORT_STIMULI, 3 + 3 * seed, size=32, random_state=seed)
        save_dataset(folder / "recordings" / split, X, y, "npy")
    write(folder / "recording.npy", X[0])
    HMAX.from_recipe("hmax-spin2", **TINY).fit(X, y).save(folder / "model.npz")
    return folder


@pages(lambda page: blocks(page, "python") and page not in TUTORIALS)
def test_python_examples_run(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    script = "\n".join(blocks(page, "python"))
    if re.search(r"import pyNN|from distributed", script):  # these leave state in a process
        python("-c", script)
    else:
        exec(script, {})


@pages(commands)
def test_commands_have_the_options_shown(page):
    program = typer.main.get_command(application())
    for line in commands(page):
        named = program
        while hasattr(named, "commands"):
            named = named.commands[line.pop(0)]
        known = {name for option in named.params for name in option.opts + option.secondary_opts}
        assert {word for word in line if re.match("--?[a-z]", word)} <= known


@pages(lambda page: blocks(page, "toml"))
def test_recipes_load(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "recipe.toml").write_text(text)
        assert from_recipe(tmp_path / "recipe.toml").outline().size > 0


@pages(lambda page: True)
def test_no_python_example_escapes_the_tests(page):
    assert blocks(page, "py") + blocks(page, "python3") == []


def anchors(page):
    """As GitHub makes them from a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages(lambda page: True)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


@pytest.mark.parametrize(("estimator", "page"), [(HMAX, "hmax.md"), (GestureNet, "gestures.md")])
def test_every_recipe_key_is_described(estimator, page):
    text = "".join((DOCS / name).read_text("utf-8") for name in ("recipes.md", page))
    assert [key.name for key in dataclasses.fields(estimator) if f"`{key.name}`" not in text] == []
