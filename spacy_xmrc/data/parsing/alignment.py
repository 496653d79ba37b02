"""Align a gold answer to its passage, repairing the offset if the repair is unambiguous."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import regex

from ...records import Answer
from .gold_answers import GoldAnswer
from .validation_report import ValidationIssue

Span = tuple[int, int]

_INSIDE_A_WORD = regex.compile(r"(?<=\p{Cased})\p{Cased}|(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_NEAR_CHARS = 10
_MAX_MATCHES = 50

# The length of a text in the units that other tools use for offsets.
_LENGTH_FUNCTIONS: dict[ValidationIssue, list[Callable[[str], int]]] = {
    ValidationIssue.UTF16: [lambda text: len(text.encode("utf-16-le")) // 2],
    ValidationIssue.BYTES: [lambda text: len(text.encode())],
    ValidationIssue.CRLF: [
        lambda text: len(text) - text.count("\r\n"),
        lambda text: len(text) + text.count("\n") - text.count("\r\n"),
    ],
    ValidationIssue.NORMAL_FORM: [
        lambda text: len(unicodedata.normalize("NFC", text)),
        lambda text: len(unicodedata.normalize("NFD", text)),
    ],
}


class AlignmentResult(NamedTuple):
    """`answers` is empty if alignment failed; `reasons` is empty if no repair was needed."""

    answers: tuple[Answer, ...]
    reasons: tuple[ValidationIssue, ...] = ()


def align_answer(gold: GoldAnswer, context: str) -> AlignmentResult:
    text, start = gold.text, gold.start
    if text is None:
        if start is None or gold.end is None or not 0 <= start < gold.end <= len(context):
            return AlignmentResult((), (ValidationIssue.ABSENT,))
        text = context[start : gold.end]
    if start is not None and 0 <= start <= len(context) and context.startswith(text, start):
        matches = _find_better_match_than_zero(text, context) if start == 0 else []
        if not matches:
            return AlignmentResult((Answer(text, start, start + len(text), gold.score),))
    else:
        matches = _find_matches(text, context)
    if not matches:
        return AlignmentResult((), (ValidationIssue.ABSENT,))
    selected, reason = _select_match(matches, start, context)
    answers = tuple(Answer(context[slice(*span)], *span, gold.score) for span in selected)
    if any(answer.text != text for answer in answers):
        location_issues = (reason,) if start is None else ()
        return AlignmentResult(answers, (ValidationIssue.TEXT, *location_issues))
    return AlignmentResult(answers, (reason,))


def _find_better_match_than_zero(text: str, context: str) -> list[Span]:
    """Offset 0 may be a placeholder that matches by coincidence, as "Ana" does in "Anatolia"."""
    if _is_whole_word((0, len(text)), context):
        return []
    return [span for span in _find_matches(text, context) if _is_whole_word(span, context)]


def _find_matches(text: str, context: str) -> list[Span]:
    """Return the occurrences of `text` under the strictest comparison that has any."""
    stripped = text.strip()
    forms = [stripped, *(unicodedata.normalize(form, stripped) for form in ("NFC", "NFD"))]
    if number := re.fullmatch(r"(\d+)\.0", stripped):  # a number that went through a float
        forms.append(number[1])
    for form in dict.fromkeys(forms):
        if spans := _find_all(form, context):
            return spans
    pattern = "|".join(r"\s+".join(map(re.escape, form.split())) for form in dict.fromkeys(forms))
    for flags in (re.NOFLAG, re.IGNORECASE):
        if spans := [match.span() for match in re.finditer(pattern, context, flags)]:
            return spans
    return []


def _find_all(text: str, context: str) -> list[Span]:
    spans = []
    start = context.find(text)
    while start >= 0:
        spans.append((start, start + len(text)))
        start = context.find(text, start + 1)
    return spans


def _select_match(
    matches: list[Span], start: int | None, context: str
) -> tuple[list[Span], ValidationIssue]:
    if start is not None and start > 0:
        exact = [span for span in matches if span[0] == start]
        if exact:
            return exact, ValidationIssue.TEXT
        unit_matches = _match_other_offset_units(matches, start, context)
        if len(unit_matches) == 1:
            ((span, reason),) = unit_matches.items()
            return [span], reason
        if unit_matches:
            return [], ValidationIssue.AMBIGUOUS
        near = [span for span in matches if abs(span[0] - start) <= _NEAR_CHARS]
        near = [span for span in near if _is_whole_word(span, context)] or near
        distances = [abs(span[0] - start) for span in near]
        if near and distances.count(min(distances)) == 1:
            return [near[distances.index(min(distances))]], ValidationIssue.NEAR
    # The offset is missing, a placeholder or distant, so only the text identifies the match.
    whole_words = [span for span in matches if _is_whole_word(span, context)]
    if not whole_words:
        # A stem before its ending is an answer; "no" in "known" or "3" in "1930" is not.
        stem = context[slice(*matches[0])]
        whole_words = matches if len(stem) > 3 and not stem[-1].isdecimal() else []
    if not whole_words:
        return [], ValidationIssue.ABSENT
    if start == 0 and whole_words[0][0] == 0:
        return whole_words[:1], ValidationIssue.TEXT
    if len(whole_words) == 1:
        return whole_words, ValidationIssue.FOUND if start is None else ValidationIssue.ONLY_MATCH
    if start is None:
        return whole_words[:_MAX_MATCHES], ValidationIssue.EVERY_MATCH
    return [], ValidationIssue.AMBIGUOUS


def _match_other_offset_units(
    matches: list[Span], start: int, context: str
) -> dict[Span, ValidationIssue]:
    """The matches that are exactly at `start` in some other unit."""
    issues_by_span: dict[Span, ValidationIssue] = {}
    for reason, measures in _LENGTH_FUNCTIONS.items():
        for measure in measures:
            position = length = 0
            for span in matches:
                length += measure(context[position : span[0]])
                position = span[0]
                if length >= start:
                    if length == start:
                        issues_by_span.setdefault(span, reason)
                    break
    return issues_by_span


def _is_whole_word(span: Span, context: str) -> bool:
    """False for "19" in "1990" or "Ana" in "Anatolia"; always true for caseless letters."""
    return not any(_INSIDE_A_WORD.match(context, boundary) for boundary in span)
