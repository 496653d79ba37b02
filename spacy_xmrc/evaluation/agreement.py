"""Agreement between two readers' answers, without gold answers.

NLTK's agreement coefficients compare categorical labels. Its `f_measure` could replace only the two
lines of `compute_span_overlap`, for 14 MB and 0.2 s of import time.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ..records import Answer, Item


class Agreement(NamedTuple):
    """overlap: the mean F1 of the two answers' character ranges, from 0 to 1.

    Questions are weighted by the original's confidence, since a tie between two answers may be
    broken either way.
    """

    questions: int
    identical: int
    overlap: float


def compute_agreement(original: Iterable[Item], exported: Iterable[Item]) -> Agreement:
    pairs = [
        (_get_confidence(a), _compute_item_overlap(a, b))
        for a, b in zip(original, exported, strict=True)
    ]
    total = sum(weight for weight, _ in pairs)
    mean = sum(weight * overlap for weight, overlap in pairs) / total if total else 0.0
    return Agreement(len(pairs), sum(overlap == 1 for _, overlap in pairs), mean)


def _get_confidence(item: Item) -> float:
    return item.answers[0].score if item.answers else 1 - (item.answerability or 0.0)


def _compute_item_overlap(first: Item, second: Item) -> float:
    if not (first.answers and second.answers):
        return float(not first.answers and not second.answers)
    return compute_span_overlap(first.answers[0], second.answers[0])


def compute_span_overlap(first: Answer, second: Answer) -> float:
    """The F1 of two answers' character ranges."""
    overlap = min(first.end_char, second.end_char) - max(first.start_char, second.start_char)
    return 2 * max(0, overlap) / (len(first.text) + len(second.text))
