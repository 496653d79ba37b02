"""Which device and number format a reader runs on."""

import os

import torch

from ...console import format_count
from ...errors import InputError
from ..settings import Precision


def configure_process() -> None:
    """Settings that torch offers only for the whole process."""
    # oneDNN keeps a kernel for each shape of input. With a window of every length, a thousand of
    # them pin the freed memory around them: gigabytes in training, for no gain in speed.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
    if hasattr(os, "register_at_fork"):
        # A forked child hangs if it uses the thread pool that it inherited from its parent.
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def select_device(gpu_id: int | None) -> torch.device:
    """`None` takes the first GPU if there is one, and -1 the CPU."""
    gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if gpu_id is None:
        gpu_id = 0 if gpu_count else -1
    if gpu_id < 0:
        return torch.device("cpu")
    if gpu_id >= gpu_count:
        raise InputError(
            f"GPU {gpu_id} was requested, but torch {torch.__version__} sees {gpu_count} GPUs. "
            "Use GPU id -1 for the CPU, or install a CUDA build of torch and its driver."
        )
    return torch.device("cuda", gpu_id)


def get_gpu_id(device: torch.device) -> int:
    return device.index if device.type == "cuda" else -1


def uses_bf16(device: torch.device, precision: Precision) -> bool:
    if precision != "auto":
        return precision == "bf16"
    # Emulated bf16 is slower than fp32, so only native support counts.
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and cpu_has_bf16()


def cpu_has_bf16() -> bool:
    return (
        torch.cpu._is_avx512_bf16_supported()
        and torch.backends.mkldnn.is_available()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"GPU {device.index} ({torch.cuda.get_device_name(device)})"
    if device.type == "cpu":
        return f"CPU ({format_count(torch.get_num_threads(), 'thread')})"
    return device.type.upper()
