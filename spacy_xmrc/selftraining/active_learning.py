"""Choose the questions whose gold answers would improve a reader most."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..data.overlap import compute_text_key
from ..errors import InputError
from ..evaluation.question_types import QuestionTypeClassifier
from ..pipeline.component import QuestionAnswerer
from ..records import Item, Passage
from .pseudo_labelling import collect_teacher_predictions


class _Candidate(NamedTuple):
    use_count: int
    score: float
    tiebreaker: int
    passage: Passage


def rank_by_uncertainty(
    answerer: QuestionAnswerer, passages: Sequence[Passage], number: int
) -> list[Passage]:
    """A passage per question, with the reader's prediction. Any prefix is a good sample too.

    Languages and question types are sampled in proportion to the pool. Within each, the least
    confident come first, but a passage is used again only once all others have been.
    """
    classify_question = QuestionTypeClassifier()
    groups: dict[tuple[str, str], list[_Candidate]] = defaultdict(list)
    for block in collect_teacher_predictions([answerer], passages, 1, None):
        for passage, question_predictions in block:
            for item, teacher_predictions in zip(passage.items, question_predictions, strict=True):
                (prediction,) = teacher_predictions.readings
                if prediction.answers and item.gold_texts is None:
                    predicted = Item(item.question, prediction.answers, prediction.answerability)
                    candidates = groups[
                        teacher_predictions.lang,
                        classify_question(teacher_predictions.question, teacher_predictions.lang),
                    ]
                    single = passage._replace(items=(predicted,))
                    candidates.append(
                        _Candidate(0, prediction.answers[0].score, len(candidates), single)
                    )
    if not groups:
        raise InputError("No question is left to label: each has a gold answer, or is blank.")
    schedule = sorted(
        ((index + 0.5) / len(candidates), group_index)
        for group_index, candidates in enumerate(groups.values())
        for index in range(len(candidates))
    )
    heaps = [sorted(candidates) for candidates in groups.values()]
    use_counts: Counter[int] = Counter()
    return [_pop_candidate(heaps[group_index], use_counts) for _, group_index in schedule[:number]]


def _pop_candidate(heap: list[_Candidate], use_counts: Counter[int]) -> Passage:
    """The least confident question among those whose passage has been used least, by any group."""
    while heap[0].use_count != (use_count := use_counts[compute_text_key(heap[0].passage.text)]):
        heapq.heapreplace(heap, heap[0]._replace(use_count=use_count))
    passage = heapq.heappop(heap).passage
    use_counts[compute_text_key(passage.text)] += 1
    return passage
