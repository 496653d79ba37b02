"""Find duplicate passages and questions, within one data set or between two."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ..records import Passage


def compute_text_key(text: str) -> int:
    """Return a hash that ignores whitespace, case and Unicode normalization form."""
    return hash("".join(unicodedata.normalize("NFKC", text).casefold().split()))


class Overlap(NamedTuple):
    """What the first data set shares with the second.

    passages: indices. on_passages: ids of the questions on those passages.
    questions: ids of the questions that the second asks too, of the same passage.
    wordings: ids of the questions that the second asks of any passage.
    """

    passages: list[int]
    on_passages: list[str]
    questions: list[str]
    wordings: list[str]


def find_overlap(first: Sequence[Passage], second: Sequence[Passage]) -> Overlap:
    questions_by_passage: dict[int, set[int]] = {}
    for passage in second:
        question_keys = questions_by_passage.setdefault(compute_text_key(passage.text), set())
        question_keys.update(compute_text_key(item.question.text) for item in passage.items)
    all_question_keys = set().union(*questions_by_passage.values())
    overlap = Overlap([], [], [], [])
    for index, passage in enumerate(first):
        shared_keys = questions_by_passage.get(compute_text_key(passage.text))
        if shared_keys is not None:
            overlap.passages.append(index)
            overlap.on_passages.extend(str(item.question.id) for item in passage.items)
        for item in passage.items:
            question_key = compute_text_key(item.question.text)
            if question_key in all_question_keys:
                overlap.wordings.append(str(item.question.id))
            if shared_keys and question_key in shared_keys:
                overlap.questions.append(str(item.question.id))
    return overlap


def remove_shared_passages(passages: Sequence[Passage], others: Sequence[Passage]) -> list[Passage]:
    shared = set(find_overlap(passages, others).passages)
    return [passage for index, passage in enumerate(passages) if index not in shared]


def find_duplicates(passages: Sequence[Passage]) -> tuple[int, list[str]]:
    """Return the number of duplicate passages, and the ids of duplicate questions on a passage."""
    questions_by_passage: dict[int, set[int]] = {}
    duplicate_ids = []
    for passage in passages:
        question_keys = questions_by_passage.setdefault(compute_text_key(passage.text), set())
        for item in passage.items:
            question_key = compute_text_key(item.question.text)
            if question_key in question_keys:
                duplicate_ids.append(str(item.question.id))
            question_keys.add(question_key)
    return len(passages) - len(questions_by_passage), duplicate_ids
