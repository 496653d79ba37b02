"""The examples and overrides in each command's --help are valid."""

import inspect
import re
import shlex

import pytest
import typer
from spacy.cli._util import parse_config_overrides

from spacy_xmrc.cli import app
from spacy_xmrc.cli.options import TRANSLATION_PREFIX
from spacy_xmrc.training.recipe import Recipe

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_a_valid_example_and_overrides(name):
    command = COMMANDS[name]
    help_text = inspect.cleandoc(command.help)
    (example,) = re.findall(rf"python -m spacy xmrc {name} (.*)", help_text)
    assert command.make_context(name, shlex.split(example)).args == []
    overrides = re.findall(r"^  (--\S+ \S+)  ", help_text, flags=re.MULTILINE)
    assert bool(overrides) == bool(command.context_settings.get("allow_extra_args"))
    arguments = " ".join(overrides).replace("--translation.", f"--{TRANSLATION_PREFIX}")
    Recipe.load(None, parse_config_overrides(shlex.split(arguments)))
