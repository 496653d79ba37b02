"""MRQA's `detected_answers`: spans that only approximately match the scored `answers`."""

from collections.abc import Iterator
from typing import Any

from ...errors import InputError
from ..parsing.fields import convert_to_list, normalize_field_name, parse_records, parse_text
from ..parsing.gold_answers import GoldAnswer
from ..parsing.rows import Row, parse_texts


def add_detected_answers(row: Row, record: dict[str, Any]) -> Row:
    gold_answers = []
    for text, span in _parse_detected_answers(record.get("detected_answers")):
        if not (isinstance(span, list) and [type(bound) for bound in span] == [int, int]):
            raise InputError("each of 'char_spans' should be a first and a last character.")
        start, end = span[0], span[1] + 1
        expected = normalize_field_name(text or "")
        actual = normalize_field_name(row.source.text[start:end])
        is_match = expected in ("", actual) or (len(actual) > 3 and actual in expected)
        gold_answers.append(GoldAnswer(None, start, end) if is_match else GoldAnswer(text, start))
    if not gold_answers:
        return row
    return row._replace(
        gold_answers=gold_answers, published=parse_texts(record.get("answers")) or None
    )


def _parse_detected_answers(answers: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(answers, dict):  # Hugging Face stores each list of records as a dict of lists
        spans = parse_records(answers.get("char_spans"), "char_spans")
        for text, bounds in zip(convert_to_list(answers.get("text")), spans, strict=False):
            starts, ends = convert_to_list(bounds.get("start")), convert_to_list(bounds.get("end"))
            for span in zip(starts, ends, strict=False):
                yield parse_text(text, "answer"), list(span)
        return
    for answer in parse_records(answers, "detected_answers"):
        for span in convert_to_list(answer.get("char_spans")):
            yield parse_text(answer.get("text"), "answer"), span
