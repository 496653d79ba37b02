"""The answerability head: a learned correction to the span head's odds against "no answer".

It gives each token more logits, so padding, packing and ONNX treat it like the span head.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from .batching import Batch
from .network import Float32Linear, Network

HEAD_ATTRIBUTE = "answerability"
_HIDDEN_SIZE = 128
# One for passage tokens and one for question tokens. A head stored by version 0.1.0 has one for
# both, which is how its weights and its ONNX graph select the formula that it was trained with.
_OUTPUT_COUNT = 2
_MASKED_LOGIT = -1e4


def has_head(network: Network) -> bool:
    return hasattr(network, HEAD_ATTRIBUTE)


def add_head(network: Network) -> nn.Module:
    """A new head outputs 0, which leaves the span head's odds as they are."""
    head = nn.Sequential(
        Float32Linear(network.config.hidden_size, _HIDDEN_SIZE),
        nn.GELU(),
        Float32Linear(_HIDDEN_SIZE, _OUTPUT_COUNT),
    )
    for weight in head[-1].parameters():
        nn.init.zeros_(weight)
    head.register_load_state_dict_pre_hook(_match_stored_output_count)
    network.add_module(HEAD_ATTRIBUTE, head.to(network.device))
    network.base_model.register_forward_hook(_forward_hidden_states)
    return head


def _match_stored_output_count(
    head: nn.Sequential, state: Mapping[str, Tensor], prefix: str, *_: Any
) -> None:
    output_count = len(state[f"{prefix}2.bias"])
    if output_count != head[-1].out_features:
        head[-1] = Float32Linear(_HIDDEN_SIZE, output_count, device=head[-1].weight.device)


def _forward_hidden_states(module: nn.Module, inputs: Any, output: Any) -> None:
    # Asking transformers for hidden states would keep every layer's in memory.
    output.hidden_states = output.hidden_states or (output.last_hidden_state,)


def compute_token_logits(network: Network, **inputs: Any) -> Tensor:
    """(windows, rows, tokens): start, end and, with a head, its outputs."""
    output = network(**inputs, return_dict=True)
    rows = [output.start_logits, output.end_logits]
    if has_head(network):
        rows += getattr(network, HEAD_ATTRIBUTE)(output.hidden_states[-1]).unbind(-1)
    return torch.stack(rows, dim=1)


def compute_answerability_logits(logits: Tensor, batch: Batch) -> Tensor:
    """(windows,): the log odds that each window holds an answer."""
    spans, passage_support, question_support = logits[:, :2].detach(), logits[:, 2], logits[:, -1]
    in_passage = spans.masked_fill(~batch.passage_mask[:, None], -torch.inf)
    log_totals = in_passage.logsumexp(-1, keepdim=True)
    if logits.shape[1] == 2 + _OUTPUT_COUNT:  # the best span's odds, as with no head
        starts, ends = spans.masked_fill(~batch.end_mask[:, None], _MASKED_LOGIT).unbind(1)
        null_margin = (starts.cummax(-1).values + ends).amax(-1) - spans[..., 0].sum(1)
    else:
        null_margin = (log_totals[..., 0] - spans[..., 0]).mean(1)
    answer_support = ((in_passage - log_totals).exp().mean(1) * passage_support).sum(-1)
    # A soft minimum, since one unsupported word is enough to leave a question without an answer.
    question = batch.attention_mask & ~batch.passage_mask
    negated_support = (-question_support).masked_fill(~question, -torch.inf)
    min_support = question.sum(-1).log() - negated_support.logsumexp(-1)
    return null_margin + answer_support + min_support
