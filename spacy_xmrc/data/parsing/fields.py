"""Resolve field name aliases, and parse field values."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from ...errors import InputError

# In order of preference. Case, spaces and punctuation in a name do not count.
_ALIASES = {
    "context": "context contexttext passage passagetext paragraph text",
    "question": "question questiontext query querytext",
    "id": "qid questionid queryid qaid qasid id",
    "answers": "answers answer answertext answerstext",
    "start": "answerstart answersanswerstart answeroffset startchar start offset",
    "end": "answerend endchar end",
    "impossible": "isimpossible impossible unanswerable",
    "title": "title article",
    "lang": "lang language",
    "question_lang": "questionlang questionlanguage",
    "kind": "unanswerabletype type questiontype category",
    "twin_of": "twinof originalid",
    "translation_of": "translationof",
}
_NOT_AVAILABLE = {"na", "n/a", "nan", "<na>", "null", "none"}
_TRUE, _FALSE = {"true", "1", "1.0", "yes", "y"}, {"false", "0", "0.0", "no", "n"}


def normalize_field_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@lru_cache(maxsize=256)
def resolve_field_names(names: tuple[str, ...]) -> dict[str, str]:
    """Map each canonical field name to the name that the record uses for it."""
    originals = {normalize_field_name(name): name for name in reversed(names)}
    resolved = {
        field: originals[matches[0]]
        for field, aliases in _ALIASES.items()
        if (matches := [alias for alias in aliases.split() if alias in originals])
    }
    # A flattened SQuAD answer keeps its two names, beside the passage's.
    if "start" in resolved and "text" in originals and resolved["context"] != originals["text"]:
        resolved.setdefault("answers", originals["text"])
    return resolved


def extract_record_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    return {field: record[name] for field, name in resolve_field_names(tuple(record)).items()}


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def parse_text(value: Any, field_name: str) -> str | None:
    if isinstance(value, str):
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError as error:
                raise InputError(
                    f"the {field_name} has half of a surrogate pair, {value[error.start]!a}, at "
                    f"character {error.start}. The text may have been truncated inside an emoji."
                ) from error
        return value
    if is_missing(value):
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InputError(f"the {field_name} should be text, not {_format_value(value)}.")
    return str(value)


def parse_id(value: Any) -> str | None:
    normalized = int(value) if isinstance(value, float) and value.is_integer() else value
    return (parse_text(normalized, "id") or "").strip() or None


def parse_label(value: Any) -> str | None:
    """Ignore non-scalar values, since files also use names like "type" for other data."""
    return parse_id(value) if type(value) in (str, int, float) else None


def parse_number(value: Any, field_name: str) -> float | None:
    if is_missing(value) or value == "":
        return None
    try:
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"the {field_name} should be a number, not {_format_value(value)}.")


def parse_offset(value: Any) -> int | None:
    if type(value) is int:
        return value
    if isinstance(value, str):
        if value.strip().lower() in _NOT_AVAILABLE:
            return None
        # Offsets are integers, so thousands separators and zero decimals are unambiguous.
        value = re.sub(r"[.,]00?$|(?<=\d)[.,'’\s](?=\d{3}(?!\d))", "", value.strip())
    number = parse_number(value, "answer's offset")
    if number is not None and not number.is_integer():
        raise InputError(f"the answer's offset should be an integer, not {number}.")
    return None if number is None else int(number)


def parse_flag(value: Any) -> bool | None:
    word = "" if is_missing(value) else str(value).strip().lower()
    if word and word not in _TRUE | _FALSE:
        raise InputError(f"is_impossible should be true or false, not {_format_value(value)}.")
    return word in _TRUE if word else None


def parse_records(value: Any, field_name: str) -> Sequence[dict[str, Any]]:
    if value is None:
        return ()
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise InputError(f"'{field_name}' should be a list of objects, not {_format_value(value)}.")
    return value


def convert_to_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if is_missing(value) else [value]


def _format_value(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
