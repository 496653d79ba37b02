"""The weights and optimiser state of unfinished training, kept so that a rerun resumes."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..distributed.process_group import broadcast_from_main_process, run_on_main_process
from ..errors import InputError
from ..storage.atomic import replace_file

SNAPSHOT_FILE = "unfinished-training.safetensors"


@run_on_main_process
def save_snapshot(
    directory: Path, fingerprint: str, step: int, state: Mapping[str, Tensor]
) -> None:
    with replace_file(directory / SNAPSHOT_FILE) as staged:
        try:
            save_file(dict(state), staged, {"fingerprint": fingerprint, "step": str(step)})
        except SafetensorError as error:
            raise OSError(f"Can't save the progress in {directory}: {error}") from error


@broadcast_from_main_process
def restore_snapshot(directory: Path, fingerprint: str, state: Mapping[str, Tensor]) -> int:
    """Fill `state` if there is a snapshot of this very training. Gives the steps already taken."""
    path = directory / SNAPSHOT_FILE
    if not path.is_file():
        return 0
    try:
        with safe_open(path, "pt") as file:
            if file.metadata()["fingerprint"] != fingerprint:
                return 0
            for name, tensor in state.items():
                tensor.copy_(file.get_tensor(name))
            return int(file.metadata()["step"])
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it to train afresh.") from error
