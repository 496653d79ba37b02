"""Run one command of project.yml, with each {NAME} replaced by that variable's exact value."""

import argparse
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from launching import run_command, split_command
from stamp import run_if_changed
from variables import get_project_arguments, resolve_variables

from spacy_xmrc import InputError
from spacy_xmrc.console import msg
from spacy_xmrc.storage.guard import OutputGuard


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--if", dest="condition", metavar="NAME", help="Skip the command if this variable is empty"
    )
    parser.add_argument(
        "--writes",
        dest="outputs",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="An output; may be repeated. The command is skipped while its outputs are up to date",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER)
    return parser.parse_args()


def substitute_variables(template: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """Each argument stays one argument, except {launcher}, which is a command line."""
    command = []
    for argument in template:
        if argument == "{launcher}":
            command += split_command(variables["launcher"])
        else:
            command.append(re.sub(r"\{(\w+)\}", lambda match: variables[match[1]], argument))
    return command


def run_step(template: Sequence[str], condition: str | None, outputs: Sequence[Path]) -> None:
    project_arguments = get_project_arguments()
    variables = resolve_variables(Path("project.yml"), project_arguments)
    writer = template[template.index("xmrc") + 1] if "xmrc" in template else "project"
    guard = OutputGuard(writer, inputs=variables.values())
    if condition and not variables[condition]:
        for output in outputs:  # an earlier run's result must not pass for this run's
            guard.remove_file(output)
        msg.info(f"Skipping: the variable {condition} is empty")
        return
    for output in outputs:  # the command knows only its own inputs, not those of other steps
        guard.check_no_input_in(output)
    zero_shot_model = "training/source/model-best" if variables["source"] else variables["model"]
    command = substitute_variables(template, variables | {"zero_shot_model": zero_shot_model})
    print(f"With the variables: {shlex.join(command)}")
    force = bool({"--force", "-F"} & set(project_arguments))
    if not outputs:
        run_command(command)
    elif not run_if_changed(command, outputs, force=force):
        msg.info(f"Skipping: nothing changed for {', '.join(path.as_posix() for path in outputs)}")


if __name__ == "__main__":
    options = parse_arguments()
    try:
        run_step(options.command, options.condition, options.outputs)
    except InputError as error:
        msg.fail(str(error), exits=1)
    except KeyboardInterrupt:
        sys.exit(130)
