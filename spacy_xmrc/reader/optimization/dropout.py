"""Dropout for a CPU, where torch's own spends a fifth of a training step on random numbers."""

import numpy
import torch
from torch import Tensor, nn

_LEVELS = 2**16


def apply_dropout(values: Tensor, rate: float) -> Tensor:
    if values.device.type != "cpu" or not 0 < rate < 1:
        return nn.functional.dropout(values, rate)
    # Seeded by torch, so that torch's seed still decides a run.
    generator = numpy.random.SFC64(int(torch.randint(2**62, ())))
    samples = generator.random_raw(values.numel() // 4 + 1).view(numpy.uint16)[: values.numel()]
    keep_mask = torch.from_numpy((samples >= int(rate * _LEVELS)).view(numpy.uint8))
    return values * keep_mask.view(values.shape).to(values.dtype).div_(1 - rate)


class CpuDropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return apply_dropout(values, self.p) if self.training else values


def set_dropout(network: nn.Module, rate: float) -> None:
    for module in network.modules():
        if type(module) is nn.Dropout:
            module.__class__ = CpuDropout
        if isinstance(module, nn.Dropout):
            module.p = rate
