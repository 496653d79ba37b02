"""Linear layers for answering on an x86 CPU, with their weights laid out for oneDNN once.

torch lays them out again on every call in bf16, and in fp32 uses MKL, which is slow on AMD.
These are the operators that `torch.compile` chooses for frozen weights, without its start-up.
"""

import multiprocessing

import torch
from torch import Tensor, nn

from .hardware import cpu_has_bf16


class PrepackedLinear(nn.Linear):
    packed: Tensor

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = hidden.to(self.weight.dtype)
        return torch.ops.mkldnn._linear_pointwise(hidden, self.packed, self.bias, "none", [], "")


def prepack_linear_layers(frozen: nn.Module) -> None:
    """The layers can then be neither trained nor copied."""
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (is_x86 and torch.backends.mkldnn.is_available()):
        return
    dtypes = (torch.float32, torch.bfloat16) if cpu_has_bf16() else (torch.float32,)
    for layer in frozen.modules():
        if type(layer) is nn.Linear and layer.weight.is_cpu and layer.weight.dtype in dtypes:
            # Workers share their fp32 weights, and a reordered copy would be private to each.
            is_shared = multiprocessing.parent_process() and layer.weight.dtype == torch.float32
            reorder = torch.ops.mkldnn._reorder_linear_weight
            layer.packed = layer.weight.data if is_shared else reorder(layer.weight, None)
            layer.__class__ = PrepackedLinear
