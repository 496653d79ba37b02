"""Logits to answers.

A span's score is its probability in its own window, where "no answer" competes with it. The
window with the best span supplies the answerability, so neither number depends on how many other
windows or answers there are.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy
import torch
from torch import Tensor

from ..abstention.calibration import sigmoid
from ..records import Answer
from ..text.boundaries import trim_punctuation
from .answerability_head import compute_answerability_logits
from .batching import Batch, copy_to_device
from .windows import Window

# Several tokens can cover one character, so distinct token spans can be the same answer.
_CANDIDATE_FACTOR = 4
MAX_LIST_ITEMS = 32
# A list item's probability is at least this fraction of the best item's.
_MIN_ITEM_RATIO = 0.15


class SpanQuery(NamedTuple):
    """Which spans to return. A question with `multiple_answers` gets its items, whatever `top_k`.

    allow_overlap: include variants of one span, as a teacher's soft labels need. A list
        question is then read like any other.
    """

    top_k: int = 1
    allow_overlap: bool = False


class RawPrediction(NamedTuple):
    """A question's best spans, before calibration and the decision whether to abstain.

    answerability: the head's probability or, with none, the best span's against "no answer".
    start_prob, end_prob: of the best span, under a softmax over its whole window.
    """

    answers: tuple[Answer, ...] = ()
    answerability: float = 0.0
    start_prob: float = 0.0
    end_prob: float = 0.0


# A logit, and the indices of the first and last token.
type Span = tuple[float, int, int]


class WindowSpans(NamedTuple):
    """One window's best spans, best first."""

    window: Window
    spans: list[Span]
    answerability_logit: float
    log_normaliser: float
    start_prob: float
    end_prob: float


class SpanSearch:
    """The best spans of a batch. Only they leave the device, and only `collect_results` blocks."""

    def __init__(
        self,
        logits: Tensor,
        batch: Batch,
        windows: Sequence[Window],
        *,
        query: SpanQuery,
        max_answer: int,
    ) -> None:
        self._windows = windows
        table = _build_span_table(logits, batch, max_answer)
        is_list = numpy.array([window.multiple_answers for window in windows])
        if is_list.any() and not query.allow_overlap:
            _mask_item_sequences(table, copy_to_device(is_list, table.device))
            query = SpanQuery(max(query.top_k, MAX_LIST_ITEMS))
        columns = _summarize_spans(logits, batch, *_select_spans(table, query))
        self._columns = [column.to("cpu", non_blocking=logits.is_cuda) for column in columns]
        stream = torch.cuda.current_stream(logits.device) if logits.is_cuda else None
        self._copied = None if stream is None else stream.record_event()

    def collect_results(self) -> list[WindowSpans]:
        if self._copied is not None:
            self._copied.synchronize()
        columns = (column.tolist() for column in self._columns)
        return [_build_window_spans(*row) for row in zip(self._windows, *columns, strict=True)]


def _build_span_table(logits: Tensor, batch: Batch, max_answer: int) -> Tensor:
    """(windows, first token, length - 1): the sum of each span's start and end logits."""
    length_count = min(max_answer, logits.shape[-1])
    starts = logits[:, 0].masked_fill(~batch.start_mask, -torch.inf)
    ends = logits[:, 1].masked_fill(~batch.end_mask, -torch.inf)
    ends = torch.nn.functional.pad(ends, (0, length_count - 1), value=-torch.inf)
    return starts[:, :, None] + ends.unfold(1, length_count, 1)


def _mask_item_sequences(table: Tensor, is_list: Tensor) -> None:
    """In the rows of `is_list`, exclude the spans that run on into another item.

    Start and end are independent, so one item's start with a later item's end scores as an item.
    """
    best_by_start = table.amax(2)
    minimum = best_by_start.amax(1, keepdim=True) + 2 * math.log(_MIN_ITEM_RATIO)
    item_indices = (best_by_start >= minimum).cumsum(1)
    padded = torch.nn.functional.pad(item_indices, (0, table.shape[2] - 1))
    crosses_item = padded.unfold(1, table.shape[2], 1) > item_indices[:, :, None]
    table.masked_fill_(crosses_item & is_list[:, None, None], -torch.inf)


def _select_spans(table: Tensor, query: SpanQuery) -> tuple[Tensor, Tensor, Tensor]:
    """The logit, first token and last token of the best spans, each as (windows, spans)."""
    _, token_count, length_count = table.shape
    firsts = torch.arange(token_count, device=table.device).repeat_interleave(length_count)
    lasts = firsts + torch.arange(length_count, device=table.device).repeat(token_count)
    table = table.flatten(1)
    # Where logits tie, `max` and a stable sort give the same span whatever `top_k` is.
    if query.allow_overlap and query.top_k > 1:
        ordered = table.sort(dim=1, descending=True, stable=True)
        # A slice would keep the whole sorted table alive.
        values, indices = (part[:, : query.top_k * _CANDIDATE_FACTOR].clone() for part in ordered)
    else:
        selected = [table.max(dim=1, keepdim=True)]
        for _ in range(min(query.top_k, token_count) - 1):
            index = selected[-1].indices
            table.masked_fill_((firsts <= lasts[index]) & (lasts >= firsts[index]), -torch.inf)
            selected.append(table.max(dim=1, keepdim=True))
        values, indices = (torch.cat(part, dim=1) for part in zip(*selected, strict=True))
    return values, firsts[indices], lasts[indices]


def _summarize_spans(
    token_logits: Tensor, batch: Batch, values: Tensor, firsts: Tensor, lasts: Tensor
) -> list[Tensor]:
    """token_logits: the `compute_token_logits` of the batch."""
    logits = token_logits[:, :2]
    # Not `softmax`: it wakes torch's threads, which then spin on the cores that ONNX Runtime needs.
    log_totals = logits.masked_fill(~batch.attention_mask[:, None], -torch.inf).logsumexp(-1)
    best = torch.stack([firsts[:, :1], lasts[:, :1]], dim=1)
    has_head = token_logits.shape[1] > 2
    summary = torch.column_stack(
        [
            compute_answerability_logits(token_logits, batch)
            if has_head
            else values[:, 0] - logits[..., 0].sum(1),
            batch.mask_logits(logits).logsumexp(-1).sum(1),
            (logits.gather(2, best).squeeze(2) - log_totals).exp(),
        ]
    )
    return [values, firsts, lasts, summary]


def _build_window_spans(
    window: Window, logits: list[float], firsts: list[int], lasts: list[int], summary: list[float]
) -> WindowSpans:
    shift = window.start - window.offset
    spans = [
        (logit, first + shift, last + shift)
        for logit, first, last in zip(logits, firsts, lasts, strict=True)
        if logit > -math.inf
    ]
    return WindowSpans(window, spans, *summary)


def merge_windows(
    results: Sequence[WindowSpans], query: SpanQuery, *, trim: bool, rank_by_logit: bool
) -> RawPrediction:
    """One question's prediction, from its windows in passage order.

    trim: remove the punctuation that the edge tokens add to an answer.
    rank_by_logit: for a reader that never learned "no answer", and so is confident in any window.
        Every span is then normalised like the one with the highest logit.
    """
    results = [result for result in results if result.spans]
    if not results:
        return RawPrediction()
    is_list = results[0].window.multiple_answers and not query.allow_overlap
    if is_list:
        results = [result._replace(spans=_rescore_list_items(result.spans)) for result in results]
        query = SpanQuery(MAX_LIST_ITEMS)
    if rank_by_logit:
        shared_normaliser = max(results, key=lambda result: result.spans[0][0]).log_normaliser
        results = [result._replace(log_normaliser=shared_normaliser) for result in results]
    best = max(results, key=lambda result: result.spans[0][0] - result.log_normaliser)
    passage = best.window.passage
    spans = [
        (logit - result.log_normaliser, first, last)
        for result in results
        for logit, first, last in result.spans
    ]
    spans.sort(key=lambda span: -span[0])
    answers: list[Answer] = []
    for log_score, first, last in spans:
        if is_list and log_score < spans[0][0] + math.log(_MIN_ITEM_RATIO):
            break
        start, end = passage.get_char_range(first, last)
        if trim:
            last_start, _ = passage.get_char_range(last, last)
            start, end = trim_punctuation(passage.text, start, end, last_token_start=last_start)
        if not any(_is_repeated(answer, start, end, query) for answer in answers):
            score = math.exp(min(0.0, log_score))
            answers.append(Answer(passage.text[start:end], start, end, score))
        if len(answers) == query.top_k:
            break
    answerability = sigmoid(best.answerability_logit)
    return RawPrediction(tuple(answers), answerability, best.start_prob, best.end_prob)


def _is_repeated(answer: Answer, start: int, end: int, query: SpanQuery) -> bool:
    if query.allow_overlap:
        return (answer.start_char, answer.end_char) == (start, end)
    return answer.start_char < end and start < answer.end_char


def _rescore_list_items(spans: Sequence[Span]) -> list[Span]:
    """A window's items, with logits as if no other item competed with them.

    Each of n equal items has start and end probabilities of 1/n, and so a score of 1/n².
    """
    best_logit = spans[0][0]
    ratios = [math.exp((logit - best_logit) / 2) for logit, _, _ in spans]
    ratios = [ratio for ratio in ratios if ratio >= _MIN_ITEM_RATIO]
    list_logit = best_logit + 2 * math.log(sum(ratios))
    return [
        (list_logit + math.log(ratio), first, last)
        for ratio, (_, first, last) in zip(ratios, spans, strict=False)
    ]
