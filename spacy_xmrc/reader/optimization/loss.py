"""The loss of a batch's logits against the answers marked in their windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from ..answerability_head import compute_answerability_logits
from ..batching import Batch, copy_to_device
from ..windows import Window


class Targets(NamedTuple):
    """positions: (windows, 2, spans), the start and end in the input, or -1 for no span.

    probabilities: (windows, spans), a teacher's probabilities; all 0 where the spans are gold.
    null_weights: (windows,), the weight of the loss for choosing between an answer and none.
    """

    positions: Tensor
    probabilities: Tensor
    null_weights: Tensor

    def slice_rows(self, rows: slice) -> "Targets":
        return Targets._make(tensor[rows] for tensor in self)


def collate_targets(windows: Sequence[Window], device: torch.device) -> Targets:
    span_count = max(len(window.targets) or 1 for window in windows)
    positions = numpy.full((len(windows), 2, span_count), -1, dtype=numpy.int64)
    probabilities = numpy.zeros((len(windows), span_count), dtype=numpy.float32)
    positions[:, :, 0] = 0  # with no span, the target is "no answer"
    for row, window in enumerate(windows):
        shift = window.offset - window.start
        for column, (first, last) in enumerate(window.targets):
            positions[row, :, column] = first + shift, last + shift
        probabilities[row, : len(window.probabilities)] = window.probabilities
    null_weights = numpy.array([window.null_weight for window in windows], dtype=numpy.float32)
    return Targets._make(
        copy_to_device(array, device) for array in (positions, probabilities, null_weights)
    )


def compute_joint_loss(logits: Tensor, batch: Batch, targets: Targets) -> Tensor:
    """That of the spans and, if there is one, of the answerability head, summed over windows."""
    loss = compute_span_losses(logits[:, :2], batch, targets).sum()
    if logits.shape[1] == 2:
        return loss
    has_answer = (targets.positions[:, 0, 0] > 0).float()
    odds = compute_answerability_logits(logits, batch)
    return loss + binary_cross_entropy_with_logits(
        odds, has_answer, targets.null_weights, reduction="sum"
    )


def compute_span_losses(logits: Tensor, batch: Batch, targets: Targets) -> Tensor:
    """(windows,): the mean of the start and end cross-entropies.

    With several golds in a window, their probabilities add up: any of them is right.
    A teacher's spans are matched in its proportions.
    The loss is that of answering at all, which `null_weights` scales, plus that of the span.
    """
    positions, probabilities, null_weights = targets
    log_probs = batch.mask_logits(logits).log_softmax(-1)
    per_span = log_probs.gather(2, positions.clamp(min=0)).sum(1)
    any_gold = per_span.masked_fill(positions[:, 0] < 0, -torch.inf).logsumexp(-1)
    expected = (probabilities * per_span).sum(-1)
    log_likelihood = torch.where(probabilities.any(-1), expected, any_gold)
    log_answering = log_probs[..., 1:].logsumexp(-1).sum(1)
    return ((1 - null_weights) * log_answering - log_likelihood) / 2
