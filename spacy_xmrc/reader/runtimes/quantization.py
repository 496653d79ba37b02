"""int8 versions of an encoder's layers. They exist only to be traced into an ONNX graph.

Plain dynamic quantisation gives a window one scale, which outlier activations dominate. So each
layer first rescales its input: by channel, or by token after the feed-forward expansion.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def _quantize_rows(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Without VNNI, a CPU adds two neighbouring products in 16 bits. So each such pair of weights
    has to fit in int8 too, and then every CPU computes the same sums."""
    pairs = weight[:, 1::2] + weight[:, :-1:2]
    row_max = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1))
    scales = (row_max / 127).clamp(min=1e-8)
    return (weight / scales[:, None]).round_().to(torch.int8), scales


class Int8Embedding(nn.Module):
    def __init__(self, layer: nn.Embedding) -> None:
        super().__init__()
        table, scales = _quantize_rows(layer.weight)
        self.table, self.scales = nn.Buffer(table), nn.Buffer(scales[:, None])

    def forward(self, ids: Tensor) -> Tensor:
        rows = nn.functional.embedding(ids, self.table)
        return rows.float() * nn.functional.embedding(ids, self.scales)


class Int8Linear(nn.Module):
    """max_activations: the largest observed magnitude of each input channel."""

    def __init__(self, layer: nn.Linear, max_activations: Tensor) -> None:
        super().__init__()
        self.scales_per_token = layer.in_features >= 2 * layer.out_features
        # Half of each channel's range moves into the weights, as in SmoothQuant. It depends on the
        # input alone, so query, key and value share the work.
        smoothing = max_activations.clamp(min=1e-2).sqrt()
        if self.scales_per_token:
            smoothing = torch.ones_like(smoothing)
        weight, scales = _quantize_rows(layer.weight * smoothing)
        self.weight, self.scales = nn.Buffer(weight.T.contiguous()), nn.Buffer(scales)
        self.inverse_smoothing = nn.Buffer(1 / smoothing)
        self.bias = nn.Buffer(torch.zeros_like(scales) if layer.bias is None else layer.bias.data)

    def forward(self, hidden: Tensor) -> Tensor:
        if not self.scales_per_token:
            return self._multiply(hidden * self.inverse_smoothing, self.bias)
        token_max = hidden.amax(-1, keepdim=True).clamp(min=0.2)  # a GELU is never below -0.2
        return self._multiply(hidden * token_max.reciprocal(), None) * token_max + self.bias

    def _multiply(self, hidden: Tensor, bias: Tensor | None) -> Tensor:
        return torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (hidden, self.weight, self.scales, None, bias),
            dtype=hidden.dtype,
            shape=(*hidden.shape[:-1], len(self.scales)),
            version=1,
        )


def quantize_encoder(encoder: nn.Module, run_calibration: Callable[[], object]) -> None:
    """Swap the layers in place. `run_calibration` runs the encoder on typical input."""
    max_activations: dict[nn.Module, Tensor] = {}

    def record_activations(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        batch_max = inputs[0].abs().flatten(end_dim=-2).amax(0)
        max_activations[layer] = torch.maximum(batch_max, max_activations.get(layer, batch_max))

    for layer in encoder.modules():
        if type(layer) is nn.Linear:
            layer.register_forward_pre_hook(record_activations)
    run_calibration()
    word_embeddings = encoder.get_input_embeddings()  # type: ignore[operator]
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, nn.Linear) and layer in max_activations:
            encoder.set_submodule(name, Int8Linear(layer, max_activations[layer]))
        elif layer is word_embeddings and type(layer) is nn.Embedding:
            encoder.set_submodule(name, Int8Embedding(layer))
