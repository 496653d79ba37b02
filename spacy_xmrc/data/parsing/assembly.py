"""Group one file's rows into passages, and interpret its empty answer lists."""

from collections.abc import Iterable, Sequence

from ...errors import InputError
from ...records import Item, Passage, Question, select_gold_answers
from .. import limits
from .alignment import align_answer
from .gold_answers import GoldAnswer
from .rows import HAS_NO_UNANSWERABLES, Row, SourcePassage
from .validation_report import ValidationIssue, ValidationReport


def assemble_passages(rows: Iterable[Row], report: ValidationReport) -> list[Passage]:
    """Rows with the same passage share one `Passage`, wherever they are in the file."""
    grouped: dict[SourcePassage, list[Item]] = {}
    empty_answer_items: list[tuple[list[Item], int, str]] = []
    unused: dict[str, None] = {}
    has_answers = has_flags = False
    for row in rows:
        if row is HAS_NO_UNANSWERABLES:
            has_flags = True
            continue
        _check_size(row)
        if row.gold_answers:
            row = row._replace(gold_answers=_normalize_gold_answers(row.gold_answers, row))
        items = grouped.setdefault(row.source, [])
        unused.update(dict.fromkeys(row.unused))
        if row.question is None:
            if row.source.paragraph is None:
                report.add(ValidationIssue.NO_QUESTION, row.id or row.location)
            continue
        has_answers = has_answers or bool(row.gold_answers)
        has_flags = has_flags or row.impossible is not None
        if row.gold_answers == [] and not row.impossible:
            empty_answer_items.append((items, len(items), row.id or row.location))
        question = Question(row.question, row.id, row.lang, row.multiple_answers)
        items.append(_build_item(row, question, report))

    if not has_answers:
        for key in unused:
            report.add(ValidationIssue.UNUSED_FIELD, key)
    # A hidden test set has empty lists everywhere. They mean "unanswerable" only in a file that
    # answers other questions and has no `is_impossible` field.
    is_unanswerable = has_answers and not has_flags
    issue = (
        ValidationIssue.EMPTY_UNANSWERABLE if is_unanswerable else ValidationIssue.EMPTY_UNLABELLED
    )
    for items, index, record_name in empty_answer_items:
        report.add(issue, record_name)
        if is_unanswerable:
            items[index] = items[index]._replace(answers=())
    return [Passage(s.text, tuple(items), s.title, s.lang) for s, items in grouped.items()]


def _normalize_gold_answers(gold_answers: list[GoldAnswer], row: Row) -> list[GoldAnswer]:
    context = row.source.text
    return [
        # Label Studio escapes the line breaks in a span's text.
        gold._replace(text=gold.text.replace("\\n", "\n"))
        if gold.text and "\\n" in gold.text and gold.text not in context
        else gold
        for gold in gold_answers
        if gold.text or not row.impossible  # an offset alone is then a placeholder
    ]


def _build_item(row: Row, question: Question, report: ValidationReport) -> Item:
    record_name, tags = row.id or row.location, (row.kind, row.twin_of, row.translation_of)
    if row.rejected:
        report.add(ValidationIssue.REJECTED, record_name)
    if not row.gold_answers:
        answers = () if row.impossible else None
        return Item(question, answers, row.answerability, row.published, *tags)
    if row.impossible:
        report.add(ValidationIssue.CONTRADICTORY, record_name)
    gold_answers: Sequence[GoldAnswer] = row.gold_answers
    if row.answerability is None:
        gold_answers = select_gold_answers(question, gold_answers)
    if len(gold_answers) < len(row.gold_answers):
        report.add(ValidationIssue.CANDIDATES, record_name)
    alignments = [align_answer(gold, row.source.text) for gold in gold_answers]
    for reason in {reason for alignment in alignments for reason in alignment.reasons}:
        report.add(reason, record_name)
    aligned = tuple(answer for alignment in alignments for answer in alignment.answers)
    texts = tuple(answer.text for answer in aligned)
    published = row.published or tuple(
        text
        for gold, alignment in zip(gold_answers, alignments, strict=True)
        for text in ([a.text for a in alignment.answers] if gold.text is None else [gold.text])
    )
    # An answer that cannot be aligned leaves its question unlabelled for training, never
    # unanswerable, and still counts in a score.
    differs = published and set(published) != set(texts)
    stored_texts = published if differs and row.answerability is None else None
    return Item(question, aligned or None, row.answerability, stored_texts, *tags)


def _check_size(row: Row) -> None:
    texts = [("passage", row.source.text, limits.MAX_PASSAGE_CHARS)]
    texts.append(("question", row.question or "", limits.MAX_QUESTION_CHARS))
    for field_name, text, limit in texts:
        if len(text) > limit:
            raise InputError(
                f"{row.id or row.location}: the {field_name} has {len(text):,} characters, "
                f"and the limit is {limit:,}."
            )
