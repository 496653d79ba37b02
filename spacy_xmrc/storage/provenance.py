"""Record which command wrote an output.

A directory holds its own record. A file's record is in the user's state directory, keyed by the
file's name and content: it survives a move, and an edit makes the file the user's.
"""

import hashlib
import os
import warnings
from pathlib import Path

from .manifest import compute_checksum
from .released_outputs import infer_directory_commands, infer_file_commands

COMMAND_FILE = ".xmrc-command"


def _get_record_directory(path: Path) -> Path:
    state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    key = hashlib.sha256(os.fsencode(path.name) + compute_checksum(path).encode()).hexdigest()
    return Path(state_home, "spacy-xmrc", "outputs", key)


def record_file_command(path: Path, command: str) -> None:
    try:
        directory = _get_record_directory(path)
        directory.mkdir(parents=True, exist_ok=True)
        (directory / command).touch()
    except (OSError, RuntimeError) as error:  # RuntimeError: there is no home directory
        warnings.warn(
            f"Can't record that {command} wrote {path.name}, so a rerun will not replace it. "
            f"Set XDG_STATE_HOME to a writable directory. ({error})",
            stacklevel=1,
        )


def get_recorded_commands(path: Path) -> set[str]:
    """The commands that have written a file with this name and content."""
    return {record.name for record in _get_record_directory(path).glob("*")}


def get_file_commands(path: Path) -> set[str]:
    return get_recorded_commands(path) or infer_file_commands(path)


def record_directory_command(directory: Path, command: str) -> None:
    (directory / COMMAND_FILE).write_text(command, encoding="utf-8")


def get_directory_commands(directory: Path) -> set[str]:
    if (directory / COMMAND_FILE).is_file():
        return {(directory / COMMAND_FILE).read_text(encoding="utf-8")}
    return infer_directory_commands(directory)
