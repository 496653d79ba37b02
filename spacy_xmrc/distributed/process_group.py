"""The processes of a `torchrun` job. Each function also works in a single process.

Every process runs the same code and holds the same results. Only the main process prints
and accesses the output directory, so machines need no shared disk.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, distributed

from ..console import msg
from ..errors import InputError, summarize_error
from ..reader.runtimes.hardware import select_device


@contextmanager
def join_process_group(gpu_id: int | None) -> Iterator[torch.device]:
    """Join the job, if there is one. A machine's processes take its GPUs from `gpu_id` on."""
    device = select_device(gpu_id)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield device
        return
    if device.type == "cuda":
        device = select_device(device.index + int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
    # transformers imports this later, and its default arguments would then keep the group alive.
    # A group that outlives Python aborts the process as it exits.
    import_module("torch.distributed.nn")
    try:
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    except (RuntimeError, ValueError) as error:
        raise ConnectionError(f"The job's processes could not connect: {error}") from error
    msg.no_print = not is_main_process()
    try:
        yield device
        gather_values(None)  # a process has succeeded only if the main process has
    finally:
        msg.no_print = False
    distributed.destroy_process_group()


@contextmanager
def _convert_communication_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = summarize_error(error)[:200]
        raise ConnectionError(
            f"Another process of the job died. Run the same command again to resume. ({cause})"
        ) from error


def print_device(device_name: str) -> None:
    processes = f", in each of {get_world_size()} processes" if get_world_size() > 1 else ""
    msg.info(f"Using {device_name}{processes}")


def get_world_size() -> int:
    return distributed.get_world_size() if _is_initialized() else 1


def get_rank() -> int:
    return distributed.get_rank() if _is_initialized() else 0


def _is_initialized() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def is_main_process() -> bool:
    return get_rank() == 0


def gather_values[T](value: T) -> list[T]:
    """Every process's value, by rank."""
    values = [value] * get_world_size()
    if get_world_size() > 1:
        with _convert_communication_errors():
            distributed.all_gather_object(values, value)
    return values


def compute_on_main_process[**P, T](
    function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
) -> T:
    """Call `function` in the main process only, and return its result in every process."""
    result: list[Any] = [function(*args, **kwargs) if is_main_process() else None]
    if get_world_size() > 1:
        with _convert_communication_errors():
            distributed.broadcast_object_list(result, src=0)
    return result[0]


def broadcast_from_main_process[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Decorate a function that reads the output directory. Every process must call it."""
    return wraps(function)(
        lambda *args, **kwargs: compute_on_main_process(function, *args, **kwargs)
    )


def run_on_main_process[**P](function: Callable[P, None]) -> Callable[P, None]:
    """Decorate a function that writes. The other processes skip it, and do not wait for it."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        if is_main_process():
            function(*args, **kwargs)

    return run


def write_stream[T](write: Callable[[Iterable[T]], None], values: Iterable[T]) -> None:
    """The other processes consume `values` too, since computing them takes every process."""
    if is_main_process():
        write(values)
    else:
        deque(values, maxlen=0)


def broadcast_tensors(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if get_world_size() > 1 else ():
        with _convert_communication_errors():
            distributed.broadcast(tensor.detach(), src=0)


def all_reduce_sum(tensor: Tensor) -> None:
    if get_world_size() > 1:
        with _convert_communication_errors():
            distributed.all_reduce(tensor)


def require_same_fingerprint(fingerprint: str) -> None:
    if len(set(gather_values(fingerprint))) > 1:
        raise InputError(
            "The job's processes differ in their data, model, settings or spacy-xmrc version. "
            "Give every machine the same files and the same command."
        )
