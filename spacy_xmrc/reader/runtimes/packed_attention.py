"""Attention without padding: a batch is one row, in which each window sees only itself."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from ..network import is_packable
from ..optimization.dropout import apply_dropout

PACKED_ATTENTION = "xmrc_packed"


def supports_packing(device: torch.device, config: Any, *, bf16: bool) -> bool:
    if not is_packable(config):
        return False
    if device.type != "cuda":
        return device.type == "cpu"
    head_width = config.hidden_size // config.num_attention_heads
    if not bf16 or head_width % 8:
        return False
    probe = torch.empty(1, 1, 8, head_width, device=device, dtype=torch.bfloat16).requires_grad_()
    cuda = torch.backends.cuda
    return cuda.can_use_flash_attention(
        cuda.SDPAParams(probe, probe, probe, None, 0.1, False, False)
    )


@torch.compiler.disable
def compute_packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    dropout: float,
    cu_seq_lens_q: Tensor,
    max_length_q: int,
    **kwargs: Any,
) -> tuple[Tensor, None]:
    """Takes (1, heads, tokens, width) and gives (1, tokens, heads, width), as transformers asks."""
    inputs, offsets, max_length = (query, key, value), cu_seq_lens_q, max_length_q
    if query.device.type == "cpu":
        windows = zip(*(part.split(offsets.diff().tolist(), dim=2) for part in inputs), strict=True)
        outputs = [_compute_attention(*window, scaling=scaling, rate=dropout) for window in windows]
        return torch.cat([output.transpose(1, 2) for output in outputs], dim=1), None
    # The kernel behind torch's varlen_attn, which itself offers no dropout.
    output, *_ = torch.ops.aten._flash_attention_forward(
        *(part[0].transpose(0, 1) for part in inputs),
        *(offsets, offsets, max_length, max_length),
        dropout_p=dropout,
        is_causal=False,
        return_debug_mask=False,
        scale=scaling,
    )
    return output[None], None


def _compute_attention(
    query: Tensor, key: Tensor, value: Tensor, *, scaling: float, rate: float
) -> Tensor:
    if not (rate or query.requires_grad):
        return nn.functional.scaled_dot_product_attention(query, key, value, scale=scaling)
    # On a CPU, torch's fused attention takes twice as long to train, and with dropout uses fp32.
    return apply_dropout(((query * scaling) @ key.mT).softmax(-1), rate) @ value


AttentionInterface.register(PACKED_ATTENTION, compute_packed_attention)
