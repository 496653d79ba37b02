"""Parse documents with inline `[[KEY|value]]` markup; assets/documents/README.md has the format."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...records import Answer, Item, Passage, Question

PARAPHRASE_STYLES = ("full", "terse", "english")
# The `Item.kind` of a question whose answers are distinct items, not mentions of one value.
LIST_KIND = "list"

_HEADER = re.compile(r"^=== ([a-z]{2}) (.+)\n", re.MULTILINE)
_MENTION = re.compile(r"\[\[(\w+)\|(.+?)\]\]", re.DOTALL)
_FIELD_LINE = re.compile(r"\s*(?:-|(?P<list>\*)?(?P<key>\w+))\s*:(?P<paraphrases>.*)")


class Field(NamedTuple):
    """`paraphrases` follow PARAPHRASE_STYLES. An absent field has `key=None` and no mentions."""

    key: str | None
    paraphrases: tuple[str, ...]
    mentions: tuple[Answer, ...]
    is_list: bool


class MarkedDocument(NamedTuple):
    id: str
    lang: str
    kind: str
    text: str
    fields: tuple[Field, ...]

    def to_passage(self) -> Passage:
        """One item per paraphrase, with the id `DOCUMENT_ID/FIELD_INDEX/STYLE`."""
        items = tuple(
            Item(
                Question(
                    text, f"{self.id}/{index}/{style}", "en" if style == "english" else self.lang
                ),
                field.mentions,
                kind=LIST_KIND if field.is_list else None,
            )
            for index, field in enumerate(self.fields)
            for style, text in zip(PARAPHRASE_STYLES, field.paraphrases, strict=True)
        )
        return Passage(self.text, items, self.id, self.lang)


def read_marked_documents(path: Path) -> list[MarkedDocument]:
    """Read one file, or every `.txt` file of a directory in name order."""
    if path.is_dir():
        return [d for file in sorted(path.glob("*.txt")) for d in read_marked_documents(file)]
    preamble, *parts = _HEADER.split(path.read_text(encoding="utf-8"))
    if preamble.strip():
        raise InputError(f"{path} does not start with a header line such as '=== en invoice'.")
    documents = []
    for number, start in enumerate(range(0, len(parts), 3), 1):
        lang, kind, body = parts[start : start + 3]
        try:
            text, fields = _parse_body(body)
        except InputError as error:
            raise InputError(f"{path}, document {number} ({lang} {kind}): {error}") from None
        documents.append(MarkedDocument(f"{path.stem}-{number}", lang, kind, text, fields))
    return documents


def _parse_body(body: str) -> tuple[str, tuple[Field, ...]]:
    markup, separator, field_lines = body.rpartition("\n---\n")
    if not separator:
        raise InputError("No '---' line separates the text from the questions.")
    text, mentions = _strip_markup(markup)
    fields = tuple(_parse_field(line, mentions) for line in field_lines.split("\n") if line.strip())
    if unused_keys := mentions.keys() - {field.key for field in fields}:
        raise InputError(f"Key {min(unused_keys)} is marked in the text but has no question.")
    return text, fields


def _strip_markup(markup: str) -> tuple[str, dict[str, list[Answer]]]:
    text, *parts = _MENTION.split(markup)
    mentions = defaultdict(list)
    for key, value, suffix in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        mentions[key].append(Answer(value, len(text), len(text) + len(value)))
        text += value + suffix
    if "[[" in text or "]]" in text:
        raise InputError("The text has a '[[' or ']]' that is not part of a [[KEY|value]] mark.")
    return text, mentions


def _parse_field(line: str, mentions: dict[str, list[Answer]]) -> Field:
    match = _FIELD_LINE.fullmatch(line)
    paraphrases = tuple(map(str.strip, match["paraphrases"].split("|"))) if match else ()
    if not match or len(paraphrases) != len(PARAPHRASE_STYLES) or not all(paraphrases):
        raise InputError(f"Expected 'KEY: full | terse | English', got {line!r}.")
    key = match["key"]
    if key and key not in mentions:
        raise InputError(f"Key {key} has a question but is not marked in the text.")
    return Field(key, paraphrases, tuple(mentions.get(key, ())), bool(match["list"]))
