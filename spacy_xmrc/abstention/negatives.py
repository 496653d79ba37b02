"""Negative examples, which keep training on answers from suppressing "no answer".

Each positive window lowers the no-answer logit, and each negative one raises it. So the positives'
no-answer loss is weighted to balance the negatives, and some negatives are generated if the data
has too few. With no negatives at all, training only teaches where the answer is.
"""

import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..records import Item, Passage, split_by_question
from ..text.sentences import find_overlapping_sentences, split_sentences

# Negative windows per positive one, below which negatives are generated.
NEGATIVE_RATIO = 1 / 3


class WindowCounts(NamedTuple):
    """The training windows of one question.

    negative: an unanswerable question counts one more, so that the ratio of SQuAD 2.0, one
        unanswerable question to two answerable ones, gives the unweighted loss.
    generated: the negative windows of a generated question.
    """

    positive: int = 0
    negative: int = 0
    generated: int = 0


def sum_counts(counts: Iterable[WindowCounts]) -> WindowCounts:
    return WindowCounts(*map(sum, zip(*counts, strict=True)))


def generate_negatives(
    passages: Sequence[Passage], fraction: float, rng: random.Random
) -> list[Passage]:
    """An unanswerable variant for `fraction` of the questions that have an answer."""
    answered = [passage for passage in split_by_question(passages) if passage.items[0].answers]
    count = int(max(0.0, fraction) * len(answered) + rng.random())  # unbiased in small batches
    variants = (remove_answer(passage) for passage in rng.sample(answered, count))
    return [variant for variant in variants if variant is not None]


def remove_answer(passage: Passage) -> Passage | None:
    """A passage of one answered question, without the sentences that contain the answer's text.

    `None` if no sentence is left.
    """
    (item,), text = passage.items, passage.text
    answers = (item.answers or ())[: 1 if item.is_predicted else None]
    sentences = split_sentences(text)
    removed = {
        i for a in answers for i in find_overlapping_sentences(sentences, a.start_char, a.end_char)
    }
    remainder = "".join(
        text[start:end]
        for index, (start, end) in enumerate(sentences)
        if index not in removed and not any(answer.text in text[start:end] for answer in answers)
    ).strip()
    # An id could look up the stored translation of the original passage.
    unanswerable = Item(item.question._replace(id=None), ())
    return passage._replace(text=remainder, items=(unanswerable,)) if remainder else None
