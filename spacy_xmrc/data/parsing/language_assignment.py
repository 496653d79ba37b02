"""Assign languages to a file's passages and questions from its metadata."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...records import Passage

_MLQA_NAME = re.compile(r"context-([a-z]{2})-question-([a-z]{2})\.")
_XQUAD_NAME = re.compile(r"xquad\.([a-z]{2})\.")
# TyDi QA prefixes each id with one of these names. They are not all CLDR's, which has "Bangla".
_TYDI_LANGUAGES = {
    "arabic": "ar",
    "bengali": "bn",
    "english": "en",
    "finnish": "fi",
    "indonesian": "id",
    "japanese": "ja",
    "korean": "ko",
    "russian": "ru",
    "swahili": "sw",
    "telugu": "te",
    "thai": "th",
}


def assign_languages(
    passages: Sequence[Passage], path: Path, *, lang: str | None, question_lang: str | None
) -> list[Passage]:
    """In order of precedence: the arguments, the records' fields, then a benchmark's file name."""
    file_lang, file_question_lang = _parse_file_name(path.name.lower())
    result = []
    for passage in passages:
        first_id = passage.items[0].question.id if passage.items else None
        id_lang = _TYDI_LANGUAGES.get((first_id or "").split("-")[0])
        stated_lang = passage.lang or id_lang or file_lang
        passage_lang = lang or _TYDI_LANGUAGES.get((stated_lang or "").lower(), stated_lang)
        items = []
        for item in passage.items:
            item_lang = item.question.lang or file_question_lang
            is_inherited = item_lang in (None, stated_lang)
            item_lang = question_lang or (passage_lang if is_inherited else item_lang)
            if item_lang != item.question.lang:
                item = item._replace(question=item.question._replace(lang=item_lang))
            items.append(item)
        result.append(Passage(passage.text, tuple(items), passage.title, passage_lang))
    return result


def _parse_file_name(name: str) -> tuple[str | None, str | None]:
    """Return the passages' language, and the questions' if it differs."""
    if match := _MLQA_NAME.search(name):
        return match[1], (match[2] if match[2] != match[1] else None)
    match = _XQUAD_NAME.match(name)
    return (match[1] if match else None), None
