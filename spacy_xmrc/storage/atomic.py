"""Write to a temporary path and rename it, so that a failure never leaves a partial output."""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from .manifest import MANIFEST_FILE, list_files, read_manifest, write_manifest

LOCK_FILE = ".xmrc.lock"


def check_writable(directory: Path) -> None:
    existing = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"Can't write in {existing}: {error.strerror}.") from error


def check_replaceable_directory(directory: Path) -> None:
    if Path.cwd().is_relative_to(directory.resolve()):
        raise InputError(f"{directory} can't be replaced while you work in it. Name a new one.")
    if directory.is_file():
        raise InputError(f"The output {directory} is a file. Give a directory name.")
    names = {path.name for path in directory.iterdir()} if directory.exists() else set()
    if MANIFEST_FILE not in names and names - {LOCK_FILE}:
        raise InputError(
            f"{directory} holds files that spacy-xmrc did not write. "
            "Move it, or choose another name."
        )
    check_writable(directory.parent)


def _get_staging_prefix(path: Path) -> str:
    return f".xmrc-{zlib.crc32(os.fsencode(path.name)):08x}-"


@contextmanager
def create_staging_directory(path: Path) -> Iterator[Path]:
    """Yield an empty temporary directory beside `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=_get_staging_prefix(path), dir=path.parent))
    try:
        yield staging
    finally:
        _remove_staging_directory(staging, path)


def _remove_staging_directory(staging: Path, path: Path) -> None:
    # Interrupted between the two renames of `replace_directory`, when "new" is complete.
    if (staging / "old").is_dir() and (staging / "new").is_dir() and not path.exists():
        (staging / "new").rename(path)
    shutil.rmtree(staging, ignore_errors=True)


def remove_temporary_files(path: Path) -> None:
    """Clean up after an interrupted atomic write to `path`. The caller must hold the lock."""
    for target in {path, path.resolve()}:
        for staging in target.parent.glob(f"{_get_staging_prefix(target)}*"):
            _remove_staging_directory(staging, target)


@contextmanager
def replace_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` on success."""
    with create_staging_directory(path) as staging:
        yield staging / path.name
        (staging / path.name).replace(path)


@contextmanager
def replace_files_in(directory: Path) -> Iterator[Path]:
    """Yield an empty directory whose files, on success, replace their namesakes in `directory`."""
    with create_staging_directory(directory / "files") as staging:
        yield staging
        for path in staging.iterdir():
            path.replace(directory / path.name)


def rename_together(targets: Mapping[Path, Path]) -> None:
    """Rename each staged file to its target, or on failure restore all the targets.

    The old files all move away first, so even a kill never leaves a new file beside an old one.
    """
    with ExitStack() as rollback:
        for staged, target in targets.items():
            if len(targets) > 1 and target.exists():
                backup = target.replace(staged.with_name(f"{staged.name}.old"))
                rollback.callback(backup.replace, target)
        for staged, target in targets.items():
            staged.replace(target)
            if len(targets) > 1:
                rollback.callback(target.unlink)
        rollback.pop_all()


@contextmanager
def replace_directory(directory: Path) -> Iterator[Path]:
    """Yield an empty directory that becomes `directory` on success. Unlisted files are kept."""
    check_replaceable_directory(directory)
    directory = directory.resolve()  # a link to another disk should stay a link
    with create_staging_directory(directory) as staging:
        new = staging / "new"
        new.mkdir()
        yield new
        write_manifest(new)
        if directory.exists():
            for name in list_files(directory) - read_manifest(directory).keys():
                if (new / name).exists():
                    raise InputError(
                        f"{directory / name} was added to {directory}, and the new output has a "
                        "file of that name. Move it, and run the command again."
                    )
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(directory / name, new / name, follow_symlinks=False)
            directory.rename(staging / "old")
        new.rename(directory)


def write_json(path: Path, value: Any) -> None:
    with replace_file(path) as staged:
        staged.write_text(json.dumps(value, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
