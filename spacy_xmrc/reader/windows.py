"""Cut a tokenized passage into the windows that one question is read with."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..records import Passage
from .settings import ResolvedWindowConfig
from .tokenization import IntArray, ReaderTokenizer, TokenizedText


class Window(NamedTuple):
    """A question beside the passage's tokens `start` to `end` (exclusive).

    offset: where the passage slice begins in the encoder's input.
    owned: the tokens at which an answer may start in this window. Each token is owned by
        exactly one window, so overlapping windows never propose the same span.
    targets: for training, the first and last token of each answer in the window.
    probabilities: one per target if the targets are a teacher's predictions; empty if gold.
    paired: a second window for the same batch, if the encoder reads windows in pairs.
    null_weight: for training, the weight of the loss against "no answer" if it has targets.
    multiple_answers: the question asks for a list, and each item is an answer.
    """

    question: IntArray
    passage: TokenizedText
    start: int
    end: int
    offset: int
    owned: range
    targets: tuple[tuple[int, int], ...] = ()
    probabilities: tuple[float, ...] = ()
    paired: "Window | None" = None
    null_weight: float = 1.0
    multiple_answers: bool = False

    @property
    def token_count(self) -> int:
        """The length of the input, less the trailing special tokens."""
        return self.offset + self.end - self.start


def append_paired_windows(windows: Sequence[Window]) -> list[Window]:
    return [*windows, *(window.paired for window in windows if window.paired)]


def compute_slice_bounds(
    token_count: int, capacity: int, window_config: ResolvedWindowConfig
) -> Iterator[tuple[int, int, range]]:
    """The start, end and owned tokens of each slice of at most `capacity` tokens."""
    step = window_config.stride or capacity - window_config.overlap
    start = first_owned = 0
    while start + capacity < token_count:
        end, next_start = start + capacity, start + step
        # Ownership ends where the next window has more context, or sooner if an answer that starts
        # there could run past the end of this one.
        midpoint = (next_start + end) // 2
        owned_end = max(next_start, min(midpoint, end - window_config.max_answer + 1))
        yield start, end, range(first_owned, owned_end)
        start, first_owned = next_start, owned_end
    yield start, token_count, range(first_owned, token_count)


def split_into_windows(
    passages: Sequence[Passage], tokenizer: ReaderTokenizer, window_config: ResolvedWindowConfig
) -> Iterator[list[Window]]:
    """The windows of each question, in order; none if it or its passage is blank."""
    passages = [passage for passage in passages if passage.items]
    questions = iter(
        tokenizer.encode_ids([item.question.text for p in passages for item in p.items])
    )
    for passage, tokens in zip(passages, tokenizer([p.text for p in passages]), strict=True):
        is_blank = not tokens.visible.any()
        for item, question in zip(passage.items, questions, strict=False):
            is_empty = is_blank or not len(question)
            windows = (
                []
                if is_empty
                else _build_question_windows(question, tokens, tokenizer, window_config)
            )
            if item.question.multiple_answers:
                windows = [window._replace(multiple_answers=True) for window in windows]
            yield windows


def _build_question_windows(
    question: IntArray,
    passage: TokenizedText,
    tokenizer: ReaderTokenizer,
    window_config: ResolvedWindowConfig,
) -> list[Window]:
    if len(question) > window_config.max_question:
        warnings.warn(
            f"A long question was truncated to max_question={window_config.max_question} tokens. "
            "Raise the model's max_question to read more of it.",
            stacklevel=1,
        )
    ids = question[: window_config.max_question]
    layout = tokenizer.layout
    capacity = window_config.window - layout.special_token_count - len(ids)
    offset = len(layout.before) + len(ids) + len(layout.between)
    return [
        Window(ids, passage, start, end, offset, owned)
        for start, end, owned in compute_slice_bounds(len(passage.ids), capacity, window_config)
    ]
