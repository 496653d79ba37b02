"""Overrides for the file permissions of safetensors and the logging of transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transformers


def fix_weights_permissions(directory: Path) -> None:
    """safetensors lets only the owner read its files, and an app often runs as another user."""
    (probe := directory / ".mode").touch()
    for weights in directory.glob("*.safetensors"):
        weights.chmod(probe.stat().st_mode)
    probe.unlink()


@contextmanager
def suppress_transformers_logging() -> Iterator[None]:
    """Hide the report on missing weights, which we check ourselves. Downloads keep their bars."""
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(
        lambda make, args, kwargs: make(*args, **kwargs | {"disable": True})
    )
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
