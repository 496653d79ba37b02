"""The stored form of a Doc's questions and answers, in `Doc.user_data`.

Every key and list position is written out here, so that renaming or reordering the fields of a
record cannot change the format.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from spacy.tokens import Doc

from ..errors import InputError
from ..records import Answer, Item, Passage, Question, iter_items

DOC_FORMAT = 1
_NAME = "spacy-xmrc"
# `Doc.from_docs` keeps only the user data of Span extensions, under keys of the form
# ("._.", name, start_char, end_char), and shifts their offsets. So we store ours under such a key.
_KEY_PREFIX = ("._.", _NAME)


def get_passage(doc: Doc) -> Passage:
    return read_passage(doc.text, doc.user_data)


def get_spans_keys(doc: Doc) -> set[str]:
    """The keys of `doc.spans` that are derived from the Doc's questions."""
    records = (doc.user_data[key] for key in _find_keys(doc.user_data))
    return {key for record in records for key in record.get("spans_keys", ())}


def write_passage(doc: Doc, passage: Passage, spans_keys: Iterable[str]) -> None:
    for key in _find_keys(doc.user_data):
        del doc.user_data[key]
    key = (*_KEY_PREFIX, 0, len(passage.text))
    doc.user_data[key] = {  # type: ignore[index]
        "format": DOC_FORMAT,
        "checksum": _compute_checksum(passage.text),
        "title": passage.title,
        "lang": passage.lang,
        "items": [_serialize_item(item) for item in passage.items],
        "spans_keys": sorted(spans_keys),
    }


def read_passage(text: str, user_data: Mapping[Any, Any]) -> Passage:
    """A Doc from `Doc.from_docs` has a record for each of its parts, and these are joined."""
    parts = []
    for key in _find_keys(user_data):
        # Version 0.1 stored its one record under the bare name.
        start, end = (0, len(text)) if key == _NAME else key[2:]
        # `Span.as_doc` also copies the records of parts that lie outside the span.
        is_outside = start < end and (end <= 0 or start >= len(text))
        if not is_outside:
            parts.append(_deserialize_part(user_data[key], text, start, end))
    titles, langs = {part.title for part in parts}, {part.lang for part in parts}
    return Passage(
        text,
        tuple(iter_items(parts)),
        title=titles.pop() if len(titles) == 1 else "",
        lang=langs.pop() if len(langs) == 1 else None,
    )


def _find_keys(user_data: Mapping[Any, Any]) -> list[Any]:
    return [
        key for key in user_data if key == _NAME or (type(key) is tuple and key[:2] == _KEY_PREFIX)
    ]


def _deserialize_part(record: Mapping[str, Any], text: str, start: int, end: int) -> Passage:
    """`record` was written for `text[start:end]`. The answers' offsets count from 0 in `text`."""
    if record["format"] > DOC_FORMAT:
        raise InputError("These Docs were written by a newer spacy-xmrc. Upgrade it to read them.")
    items = tuple(_deserialize_item(values, start) for values in record["items"])
    passage = Passage(text, items, title=record["title"], lang=record["lang"])
    # `Span.as_doc` copies user data to a shorter text, for which the answers no longer hold.
    is_intact = start >= 0 and record["checksum"] == _compute_checksum(text[start:end])
    return passage if is_intact else passage.remove_labels()


def _serialize_item(item: Item) -> list[Any]:
    question, answers = item.question, item.answers
    return [
        [question.text, question.id, question.lang, *([True] if question.multiple_answers else [])],
        None if answers is None else [[a.text, a.start_char, a.end_char, a.score] for a in answers],
        item.answerability,
        None if item.published is None else list(item.published),
        item.kind,
        item.twin_of,
        item.translation_of,
    ]


def _deserialize_item(values: Sequence[Any], char_offset: int) -> Item:
    question, answers, answerability, published, kind, twin_of, translation_of = values
    if answers is not None:
        answers = tuple(
            Answer(text, start_char=start + char_offset, end_char=end + char_offset, score=score)
            for text, start, end, score in answers
        )
    return Item(
        question=_deserialize_question(*question),
        answers=answers,
        answerability=answerability,
        published=None if published is None else tuple(published),
        kind=kind,
        twin_of=twin_of,
        translation_of=translation_of,
    )


def _deserialize_question(
    text: str, question_id: str | None, lang: str | None, multiple_answers: bool = False
) -> Question:
    return Question(text, id=question_id, lang=lang, multiple_answers=multiple_answers)


def _compute_checksum(text: str) -> int:
    return zlib.crc32(text.encode())
