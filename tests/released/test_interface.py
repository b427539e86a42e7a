"""A program that follows the manual of a released version keeps working."""

import tomllib
from importlib import import_module
from pathlib import Path

import pytest
import typer

from spinnhmax.cli import application

RELEASED = tomllib.loads(Path(__file__).with_name("interface.toml").read_text("utf-8"))


@pytest.mark.parametrize("module", RELEASED["names"])
def test_released_names_can_be_imported(module):
    names = RELEASED["names"][module].split()
    assert [name for name in names if not hasattr(import_module(module), name)] == []


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_released_commands_keep_their_options(name):
    command = typer.main.get_command(application())
    for word in name.split():
        command = command.commands[word]
    options = {option for parameter in command.params for option in parameter.opts}
    assert set(RELEASED["commands"][name].split()) - options == set()
