"""Start commands as a project's `launcher` variable says."""

import shlex
import subprocess
import sys
from collections.abc import Sequence


def split_command(command: str) -> list[str]:
    """Split at spaces outside quotes. A backslash is literal, as in a Windows path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    return list(lexer)


def run_command(command: Sequence[str]) -> None:
    """A failed command has printed its cause, so this only exits with its status."""
    program, *arguments = command
    if program in ("python", "python3"):  # as spaCy does for a project's own commands
        program = sys.executable
    sys.stdout.flush()
    if status := subprocess.run([program, *arguments], check=False).returncode:
        sys.exit(status)


def build_xmrc_command(launcher: str, *arguments: object) -> list[str]:
    return [*split_command(launcher), "-m", "spacy", "xmrc", *map(str, arguments)]
