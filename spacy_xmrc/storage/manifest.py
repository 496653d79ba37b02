"""The list of files that we wrote in a directory, so that no other file is ever deleted."""

import hashlib
import json
from pathlib import Path

from ..errors import InputError

MANIFEST_FILE = ".xmrc-files.json"


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_files(directory: Path) -> set[str]:
    """The relative path of every file and symbolic link, except the manifest."""
    paths = (path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(directory).as_posix() for path in paths} - {MANIFEST_FILE}


def write_manifest(directory: Path) -> None:
    checksums = {name: compute_checksum(directory / name) for name in sorted(list_files(directory))}
    (directory / MANIFEST_FILE).write_text(json.dumps(checksums), encoding="utf-8")


def read_manifest(directory: Path) -> dict[str, str | None]:
    """The checksum of each file that we wrote. Version 0.1.0 stored names without checksums."""
    path = directory / MANIFEST_FILE
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"{path} is damaged. Move or delete {directory}.") from error
    return stored if isinstance(stored, dict) else dict.fromkeys(stored)


def find_modified_files(directory: Path) -> list[str]:
    """The manifest's files that exist and no longer match their checksums."""
    return [
        name
        for name, checksum in read_manifest(directory).items()
        if checksum and (directory / name).is_file()
        if compute_checksum(directory / name) != checksum
    ]


def is_complete(directory: Path) -> bool:
    """Whether a manifest exists, and all of its files do."""
    names = read_manifest(directory).keys()
    return bool(names) and names <= list_files(directory)


def is_intact(directory: Path) -> bool:
    return is_complete(directory) and not find_modified_files(directory)


def remove_listed_files(directory: Path) -> None:
    """Delete the manifest's files. The directory stays only if it holds other files."""
    for name in read_manifest(directory).keys() & list_files(directory):
        (directory / name).unlink()
    for path in [*sorted(directory.rglob("*"), reverse=True), directory]:
        if path == directory and not list_files(directory):
            (directory / MANIFEST_FILE).unlink(missing_ok=True)
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()
