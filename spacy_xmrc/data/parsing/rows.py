"""The intermediate record that every file format is parsed into."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...console import format_names
from ...errors import InputError
from .fields import (
    convert_to_list,
    parse_flag,
    parse_id,
    parse_label,
    parse_number,
    parse_text,
    resolve_field_names,
)
from .gold_answers import GoldAnswer, parse_gold_answers


class SourcePassage(NamedTuple):
    """A passage as a file gives it.

    paragraph: distinguishes equal texts that are separate paragraphs in the file.
    """

    text: str
    title: str = ""
    lang: str | None = None
    paragraph: str | None = None


class Row(NamedTuple):
    """A question as a file gives it, or with no question a passage alone.

    unused: if the record has no answer field, its unknown keys: one may be a misspelt "answer".
    gold_answers: `None` if the file says nothing of answers, which is not the same as `[]`.
    """

    location: str
    source: SourcePassage
    question: str | None = None
    id: str | None = None
    lang: str | None = None
    gold_answers: list[GoldAnswer] | None = None
    impossible: bool | None = None
    rejected: bool = False
    answerability: float | None = None
    published: tuple[str, ...] | None = None
    unused: tuple[str, ...] = ()
    kind: str | None = None
    twin_of: str | None = None
    translation_of: str | None = None
    multiple_answers: bool = False


# A sentinel for a file's declaration that it is SQuAD 1.1.
HAS_NO_UNANSWERABLES = Row("", SourcePassage(""))


@contextmanager
def add_location_to_errors(location: str, record_id: Any = None) -> Iterator[None]:
    """Prefix the message of any InputError with the record's location and id."""
    try:
        yield
    except InputError as error:
        name = location if record_id is None else f"{location} (id {record_id!r})"
        raise InputError(f"{name or 'at the top level'}: {error}") from error


def read_source_passage(fields: Mapping[str, Any], record: Mapping[str, Any]) -> SourcePassage:
    text = parse_text(fields.get("context"), "passage")
    if text is not None and not isinstance(fields["context"], str):
        raise InputError(f"the passage is the number {text}. Put its text under 'context'.")
    if text is None:
        if "context" in fields:
            raise InputError("the passage is missing. Repeat it for each of its questions.")
        raise InputError(f"there is no 'context' among {_format_keys(record)}.")
    title = parse_text(fields.get("title"), "title") or ""
    return SourcePassage(text, title, parse_text(fields.get("lang"), "language"))


def read_row(
    location: str, source: SourcePassage, fields: Mapping[str, Any], record: Mapping[str, Any]
) -> Row:
    question = parse_text(fields.get("question"), "question")
    gold_answers = parse_gold_answers(fields.get("answers"), fields.get("start"), fields.get("end"))
    unused: tuple[str, ...] = ()
    if "answers" not in fields:
        known_names = resolve_field_names(tuple(record)).values()
        unused = tuple(name for name in record if name not in known_names)
        # Label Studio's JSON-MIN keeps its spans under a name that the user chose.
        span_lists = [record[name] for name in unused if _is_span_list(record[name])]
        if len(span_lists) == 1:
            gold_answers, unused = parse_gold_answers(span_lists[0]), ()
    if "question" not in fields:
        raise InputError(f"there is no 'question' among {_format_keys(record)}.")
    if question is None and (gold_answers or source.paragraph is not None):
        raise InputError("the question is missing.")
    published = record.get("published_answers")
    return Row(
        location,
        source,
        question,
        parse_id(fields.get("id")),
        parse_text(fields.get("question_lang"), "language"),
        gold_answers,
        parse_flag(fields.get("impossible")),
        answerability=parse_number(record.get("answerability"), "answerability"),
        published=None if published is None else parse_texts(published),
        unused=unused,
        kind=parse_label(fields.get("kind")),
        twin_of=parse_label(fields.get("twin_of")),
        translation_of=parse_label(fields.get("translation_of")),
        multiple_answers=record.get("multiple_answers") is True,
    )


def _is_span_list(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and {"start", "end", "labels"} <= first.keys()


def parse_texts(values: Any) -> tuple[str, ...]:
    return tuple(parse_text(value, "answer") or "" for value in convert_to_list(values))


def _format_keys(record: Mapping[str, Any]) -> str:
    return f"its keys ({format_names([repr(name) for name in record], 10)})"
