"""The one rule for outputs.

An output never replaces an input, a file that we did not write, or a finished model. It replaces
only the unmodified result of the same command, and only once it is complete itself.
"""

import filecmp
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import combinations
from pathlib import Path
from typing import NoReturn

from ..console import format_names
from ..errors import InputError
from .atomic import (
    check_replaceable_directory,
    check_writable,
    create_staging_directory,
    rename_together,
    replace_directory,
)
from .manifest import find_modified_files, list_files, read_manifest
from .provenance import (
    get_directory_commands,
    get_file_commands,
    record_directory_command,
    record_file_command,
)


class OutputGuard:
    """Checks and writes the outputs of one command.

    inputs: data files and directories. A new file in such a directory would be read as data.
    models: model names or paths, and other settings that may name a path.
    defer_unrecorded: an existing file with no record passes `check_files`, and `write_files`
        then succeeds if the new file is identical. For commands that take only seconds.
    """

    def __init__(
        self,
        command: str,
        *,
        inputs: Iterable[str | Path | None] = (),
        models: Iterable[object] = (),
        defer_unrecorded: bool = False,
    ) -> None:
        self.command = command
        self._data_paths = _find_existing_paths(inputs)
        self._input_paths = [*self._data_paths, *_find_existing_paths(models)]
        self._defer_unrecorded = defer_unrecorded

    def check_files(self, *paths: Path | None, suffixes: tuple[str, ...] = ("",)) -> None:
        """Refuse these outputs before any long work. `None` is an output that was not requested."""
        requested = [path for path in paths if path is not None]
        for path in requested:
            if not path.name.lower().endswith(suffixes):
                raise InputError(f"The output {path} must end in {' or '.join(suffixes)}.")
        self._check_file_paths(requested)
        for path in filter(Path.exists, requested):
            commands = get_file_commands(path.resolve())
            if self.command not in commands and (commands or not self._defer_unrecorded):
                self._refuse(path, commands)

    @contextmanager
    def write_files(self, *paths: Path) -> Iterator[list[Path]]:
        """Yield a temporary path for each output. On success all of them are renamed, or none."""
        self._check_file_paths(paths)
        with ExitStack() as stack:
            targets = [path.resolve() for path in paths]  # a symbolic link stays a link
            stagings = [stack.enter_context(create_staging_directory(t)) for t in targets]
            staged_paths = [s / path.name for s, path in zip(stagings, paths, strict=True)]
            yield staged_paths
            renames = {}
            for staged, target in zip(staged_paths, targets, strict=True):
                if not target.exists() or self.wrote_file(target):
                    renames[staged.replace(staged.with_name(target.name))] = target
                elif not filecmp.cmp(staged, target, shallow=False):
                    self._refuse(target, get_file_commands(target))
            for staged in renames:
                record_file_command(staged, self.command)
            rename_together(renames)

    @contextmanager
    def write_file(self, path: Path) -> Iterator[Path]:
        with self.write_files(path) as (staged,):
            yield staged

    def wrote_file(self, path: Path) -> bool:
        """Whether `path` is an unmodified output of this command."""
        return path.is_file() and self.command in get_file_commands(path.resolve())

    def remove_file(self, path: Path) -> None:
        """Delete an outdated output of this command. An input, or any other file, is left alone."""
        if self.wrote_file(path) and not any(map(path.samefile, self._input_paths)):
            path.unlink()

    def check_no_input_in(self, directory: Path) -> None:
        for path in self._input_paths:
            if path.resolve().is_relative_to(directory.resolve()):
                raise InputError(
                    f"This would overwrite {path}, which is an input. Choose another output."
                )

    def check_directory(self, directory: Path) -> None:
        """Refuse this output before any long work."""
        self.check_no_input_in(directory)
        self._check_outside_data(directory)
        check_replaceable_directory(directory)
        if not read_manifest(directory).keys() & list_files(directory):
            return
        if self.command not in (commands := get_directory_commands(directory)):
            self._refuse(directory, commands)
        if modified := find_modified_files(directory):
            raise InputError(
                f"{directory} was modified after {self.command} wrote it "
                f"({format_names(modified)}), so it is not replaced. "
                "Move or delete it, or choose another output."
            )

    @contextmanager
    def write_directory(self, directory: Path) -> Iterator[Path]:
        """Yield an empty directory that becomes `directory` on success. Added files are kept."""
        with replace_directory(directory) as staged:
            yield staged
            self.check_directory(directory)
            record_directory_command(staged, self.command)

    def _check_file_paths(self, paths: Collection[Path]) -> None:
        for first, second in combinations(paths, 2):
            if first.resolve() == second.resolve():
                raise InputError(f"Two outputs are the same file, {first}. Give different names.")
        for path in paths:
            if path.exists() and not path.is_file():
                raise InputError(f"The output {path} is a directory. Give a file name.")
            if path.exists() and any(map(path.samefile, self._input_paths)):
                raise InputError(f"The output {path} is also an input. Choose another name.")
            self._check_outside_data(path)
            check_writable(path.parent)

    def _check_outside_data(self, path: Path) -> None:
        for directory in filter(Path.is_dir, self._data_paths):
            if path.resolve().is_relative_to(directory.resolve()):
                raise InputError(
                    f"The output {path} is in the input folder {directory}, where it would "
                    "count as data. Write it elsewhere."
                )

    def _refuse(self, path: Path, commands: Collection[str]) -> NoReturn:
        reason = (
            f"is the result of {min(commands)}"
            if commands
            else f"exists, and is not recorded as an unmodified output of {self.command}"
        )
        raise InputError(
            f"{path} {reason}, so {self.command} does not replace it. "
            "Move or delete it, or choose another output."
        )


def _find_existing_paths(values: Iterable[object]) -> list[Path]:
    return [Path(v) for v in values if v and isinstance(v, str | Path) and Path(v).exists()]
