"""Parse a file's gold answers, before they are aligned to the passage."""

import ast
import json
import re
from itertools import zip_longest
from typing import Any, NamedTuple

from ...errors import InputError
from .fields import (
    convert_to_list,
    is_missing,
    normalize_field_name,
    parse_number,
    parse_offset,
    parse_text,
)

_LITERAL = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++"""
_SPACED_ARRAY = re.compile(rf"\[(?:\s*+(?:{_LITERAL}))++\s*\]")  # as NumPy prints one
_NUMPY_ARRAY = re.compile(r"array\((\[.*?\])(?:,\s*dtype=[\w'<]+)?\)", flags=re.DOTALL)


class GoldAnswer(NamedTuple):
    """Annotation tools may give offsets alone, and spreadsheets text alone."""

    text: str | None
    start: int | None = None
    end: int | None = None
    score: float = 1.0


def parse_gold_answers(answers: Any, start: Any = None, end: Any = None) -> list[GoldAnswer] | None:
    """Parse a text, a list of texts or dicts, or a dict of lists. Return `None` if absent."""
    if is_missing(answers) and (_parse_first_offset(end) or _parse_first_offset(start) or 0) <= 0:
        return None
    if isinstance(answers, dict):
        gold_answers = _parse_answer_dict(answers)
    elif isinstance(answers, list) and any(isinstance(entry, dict) for entry in answers):
        gold_answers = [gold for entry in answers for gold in parse_gold_answers(entry) or ()]
    else:
        gold_answers = _parse_answer_columns(answers, start, end, None)
    # An empty answer with a placeholder for its offset is how many files write "none".
    return [gold for gold in gold_answers if gold.text or max(gold.start or 0, gold.end or 0) > 0]


def _parse_first_offset(values: Any) -> int | None:
    return parse_offset(next(iter(convert_to_list(values)), None))


def _parse_answer_dict(answer: dict[str, Any]) -> list[GoldAnswer]:
    if "text" not in answer or "answer_start" not in answer:
        answer = {normalize_field_name(str(name)): value for name, value in answer.items()}
    text = _get_first_field(answer, "text", "answer", "answertext")
    start = _get_first_field(answer, "answer_start", "answerstart", "startchar", "start", "offset")
    end = _get_first_field(answer, "answer_end", "answerend", "endchar", "end")
    if text is None and start is None and any(value is not None for value in answer.values()):
        raise InputError(f"an answer has no 'text'; its keys are {', '.join(answer)}.")
    # A labelled span in an annotation tool's export was accepted, whatever a model scored it.
    is_annotation = "label" in answer or "labels" in answer
    return _parse_answer_columns(text, start, end, None if is_annotation else answer.get("score"))


def _get_first_field(record: dict[str, Any], *names: str) -> Any:
    return next((record[name] for name in names if name in record), None)


def _parse_answer_columns(texts: Any, starts: Any, ends: Any, scores: Any) -> list[GoldAnswer]:
    texts, starts, ends = convert_to_list(texts), convert_to_list(starts), convert_to_list(ends)
    if texts and starts and len(texts) != len(starts):
        raise InputError(f"there are {len(texts)} answer texts, but {len(starts)} offsets.")
    return [
        GoldAnswer(
            _parse_answer_text(text), parse_offset(start), parse_offset(end), _parse_score(score)
        )
        for text, start, end, score in zip_longest(texts, starts, ends, convert_to_list(scores))
    ]


def _parse_answer_text(value: Any) -> str | None:
    text = parse_text(value, "answer")
    return text if text and not text.isspace() else None


def _parse_score(value: Any) -> float:
    score = parse_number(value, "answer's score")
    return 1.0 if score is None else score


def unpack_cell(cell: Any, context: str) -> Any:
    """The list or dict that pandas, `datasets` or Label Studio wrote into a CSV cell."""
    if not isinstance(cell, str) or cell[0] not in "[{" or (cell != "[]" and cell in context):
        return cell
    if _SPACED_ARRAY.fullmatch(cell):
        cell = f"[{','.join(re.findall(_LITERAL, cell))}]"
    for parse in (json.loads, lambda text: ast.literal_eval(_NUMPY_ARRAY.sub(r"\1", text))):
        try:
            return parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell
