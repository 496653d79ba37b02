"""Read project.yml's variables, with the overrides of the `spacy project run` that started us.

spaCy's own `${vars.NAME}` is not used. It parses a value as JSON (1.10 becomes 1.1), breaks on
backslashes, quotes and `$`, and ignores an unknown name. On Windows it also passes on the quotes
that a path with a space needs.
"""

import os
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

import psutil
import yaml
from launching import split_command

from spacy_xmrc import InputError


def get_project_arguments() -> list[str]:
    """The arguments after `project run`, and those in weasel's environment variable."""
    # On Windows, a virtual environment's python.exe is one more process in between.
    for process in psutil.Process().parents():
        command_line = process.cmdline()
        for index, argument in enumerate(command_line[:-1]):
            if Path(argument).stem in ("project", "weasel") and command_line[index + 1] == "run":
                from_environment = split_command(os.environ.get("WEASEL_CONFIG_OVERRIDES", ""))
                return [*command_line[index + 2 :], *from_environment]
    raise InputError("Start this step with: python -m spacy project run")


def resolve_variables(project_file: Path, arguments: Sequence[str]) -> dict[str, str]:
    # BaseLoader keeps every scalar a string.
    defaults = yaml.load(project_file.read_bytes(), Loader=yaml.BaseLoader)["vars"]
    overrides = {}
    for option, value in _parse_overrides(arguments):
        name = option.removeprefix("--vars.").replace("-", "_")
        if name not in defaults:
            matches = get_close_matches(name, defaults, n=1)
            hint = f"Did you mean --vars.{matches[0]}?" if matches else "Its vars lists them all."
            raise InputError(f"{project_file} has no variable for {option}. {hint}")
        overrides[name] = value
    variables = defaults | overrides
    variables = {
        name: re.sub(r"\$\{vars\.(\w+)\}", lambda match: variables[match[1]], value)
        for name, value in variables.items()
    }
    # Only `convert` opens the target. A later step would run on the previously converted one.
    if "target" in overrides and not (variables["target"] and Path(variables["target"]).exists()):
        raise InputError(f"--vars.target is '{variables['target']}', which does not exist.")
    return variables


def _parse_overrides(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    for index, argument in enumerate(arguments):
        option, separator, value = argument.partition("=")
        if not (option.startswith("--") and "." in option):
            continue
        if not separator:
            if index + 1 == len(arguments) or arguments[index + 1].startswith("--"):
                raise InputError(f'{option} has no value. For an empty one, write {option}=""')
            value = arguments[index + 1]
        yield option, value
