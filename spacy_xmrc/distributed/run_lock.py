"""Keep two runs out of one directory."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError
from ..storage.atomic import LOCK_FILE, remove_temporary_files
from . import process_group


@contextmanager
def acquire_run_lock(directory: Path, *outputs: str) -> Iterator[None]:
    """The system releases the lock when its process ends, however it ends.

    outputs: names in the directory, of which a killed run may have left half-written copies.
    """
    with ExitStack() as stack:
        if process_group.is_main_process():
            directory.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(directory / LOCK_FILE, blocking=False))
            except Timeout as error:
                raise InputError(
                    f"Another run is at work in {directory}. Wait, or choose another directory."
                ) from error
            for name in outputs:
                remove_temporary_files(directory / name)
        yield
