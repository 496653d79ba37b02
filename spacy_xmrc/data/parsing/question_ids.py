"""Assign a unique id to every question of a data set."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import reduce
from typing import Protocol

from ...errors import InputError
from ...records import Item, Passage, iter_items
from .validation_report import ValidationIssue, ValidationReport

# An id's first occurrence (file index, passage hash and question text), and its occurrence count.
_IdUsage = tuple[int, int, str, int]


class _IdIndex(Protocol):
    """A dict, or a table on disk."""

    def get(self, question_id: str, /) -> _IdUsage | None: ...

    def __setitem__(self, question_id: str, usage: _IdUsage, /) -> None: ...


def merge_files_with_unique_ids(
    files: Sequence[Sequence[Passage]], report: ValidationReport
) -> list[Passage]:
    """Give each question an id, and merge the answers of those that are given twice."""
    explicit_ids = {item.question.id for passages in files for item in iter_items(passages)}
    numbered = ((file, passage) for file, passages in enumerate(files) for passage in passages)
    duplicates: dict[str | None, list[Item]] = {}
    unique = list(assign_question_ids(numbered, explicit_ids, {}, report, duplicates))

    def merge_duplicates(item: Item) -> Item:
        return reduce(_merge_items, duplicates.get(item.question.id, ()), item)

    if not duplicates:
        return unique
    return [p._replace(items=tuple(map(merge_duplicates, p.items))) for p in unique]


def assign_question_ids(
    passages: Iterable[tuple[int, Passage]],
    explicit_ids: Container[str | None],
    id_index: _IdIndex,
    report: ValidationReport,
    duplicates: dict[str | None, list[Item]] | None = None,
) -> Iterator[Passage]:
    """Generate missing ids and resolve collisions. Exact duplicates are moved to `duplicates`.

    passages: each with its file's index. explicit_ids: all ids that the files specify.
    """
    question_count = 0
    for file, passage in passages:
        items: list[Item] = []
        for item in passage.items:
            question_id, question = item.question.id, item.question.text
            if question_id is None:
                question_id = _generate_unused_id(f"q{question_count + 1}", explicit_ids)
            elif first := id_index.get(question_id):
                first_file, first_text, first_question, use_count = first
                if (first_question, first_text) == (question, hash(passage.text)):
                    if duplicates is not None:
                        duplicates.setdefault(question_id, []).append(item)
                    report.add(ValidationIssue.MERGED, question_id)
                    continue
                # Shards may each count from 1, and Haystack asks one question of many texts.
                if first_file == file and first_question != question:
                    raise InputError(
                        f"the id {question_id!r} is used for two questions, "
                        f"{first_question[:60]!r} and {question[:60]!r}. "
                        "Predictions are matched by id: give each its own, or none at all."
                    )
                id_index[question_id] = (first_file, first_text, first_question, use_count + 1)
                question_id = _generate_unused_id(f"{question_id}#{use_count + 1}", explicit_ids)
                report.add(ValidationIssue.RENAMED, question_id)
            if question_id == item.question.id:  # a generated id cannot recur
                id_index[question_id] = (file, hash(passage.text), question, 1)
            else:
                item = item._replace(question=item.question._replace(id=question_id))
            question_count += 1
            items.append(item)
        if items or not passage.items:
            yield passage._replace(items=tuple(items))


def _generate_unused_id(question_id: str, explicit_ids: Container[str | None]) -> str:
    while question_id in explicit_ids:
        question_id += "+"
    return question_id


def _merge_items(first: Item, second: Item) -> Item:
    """One question given twice: by two annotators, or with a row for each answer."""
    if first.gold_texts is None or second.gold_texts is None:
        return first if second.gold_texts is None else second
    if bool(first.gold_texts) != bool(second.gold_texts):
        raise InputError(
            f"the question {first.question.id!r} is given both with an answer and as unanswerable."
        )
    answers = tuple(dict.fromkeys((first.answers or ()) + (second.answers or ())))
    if first.published is None and second.published is None:
        return first._replace(answers=answers)
    published = tuple(dict.fromkeys(first.gold_texts + second.gold_texts))
    return first._replace(answers=answers or None, published=published)
