"""Dual BERT's bilingual decoder, and the weight of its auxiliary loss (Cui et al., 2019)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, scaled_dot_product_attention


class BilingualDecoder(nn.Module):
    """Start and end logits for a window, from its encoding and that of its translation."""

    def __init__(self, span_head: nn.Linear, *, head_count: int, self_adaptive: bool) -> None:
        super().__init__()
        width = span_head.in_features
        self.head_count, self.self_adaptive = head_count, self_adaptive
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.dropout = nn.Dropout(0.1)
        self.norm = nn.LayerNorm(width)
        self.spans = nn.Linear(2 * width, 2)
        # Initially, the logits equal those of the original span head.
        with torch.no_grad():
            self.spans.weight.copy_(nn.functional.pad(span_head.weight, (0, width)))
            self.spans.bias.copy_(span_head.bias)

    def forward(
        self, target: Tensor, source: Tensor, target_tokens: Tensor, source_tokens: Tensor
    ) -> Tensor:
        """Encodings are (windows, tokens, width), and masks (windows, tokens).

        Gives (windows, 2, tokens).
        """
        query, key, value = map(
            self._split_heads, (self.query(target), self.key(source), self.value(source))
        )
        mask, source_mask = target_tokens[:, None, None], source_tokens[:, None, None]
        if self.self_adaptive:
            # A_T (Q Kᵀ) A_Sᵀ is (A_T Q)(A_S K)ᵀ, which needs no product of square matrices.
            query = scaled_dot_product_attention(query, query, query, mask, scale=1.0)
            key = scaled_dot_product_attention(key, key, key, source_mask, scale=1.0)
        rate = self.dropout.p if self.training else 0.0
        attended = scaled_dot_product_attention(query, key, value, source_mask, dropout_p=rate)
        residual = self.dropout(self.output(attended.transpose(1, 2).flatten(2)))
        return self.spans(torch.cat([target, self.norm(target + residual)], dim=-1)).mT

    def _split_heads(self, values: Tensor) -> Tensor:
        return values.unflatten(-1, (self.head_count, -1)).transpose(1, 2)


@torch.no_grad()
def compute_span_similarity(
    target: Tensor, span: Tensor, source: Tensor, source_span: Tensor
) -> Tensor:
    """(windows,): the paper's λ. Spans are (windows, 2), their first and last position."""
    summaries = _pool_span(target, span), _pool_span(source, source_span)
    return cosine_similarity(*summaries).clamp(min=0)


def _pool_span(encoding: Tensor, span: Tensor) -> Tensor:
    """(windows, 3 * width): its first token, its last, and all of it under self-attention."""
    positions = torch.arange(encoding.shape[1], device=encoding.device)
    inside = (span[:, :1] <= positions) & (positions <= span[:, 1:])
    mean = (encoding * inside[..., None]).sum(1) / inside.sum(1, keepdim=True)
    weights = (encoding @ mean[..., None])[..., 0].masked_fill(~inside, -torch.inf).softmax(-1)
    ends = encoding.gather(1, span[..., None].expand(-1, -1, encoding.shape[2]))
    return torch.cat([ends.flatten(1), (weights[:, None] @ encoding)[:, 0]], dim=1)
