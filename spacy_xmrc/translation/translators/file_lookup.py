"""Translations that were made beforehand: parallel data, or pairs of texts."""

import hashlib
import json
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from ...data.dataset import JSON_SUFFIXES, has_question_ids, read_dataset
from ...data.files import add_path_to_errors, get_format_suffix, open_text
from ...data.formats.json_stream import stream_json_values
from ...data.formats.tables import TABLE_SUFFIXES, read_table_records
from ...data.formats.writers import write_passages
from ...data.parsing.fields import normalize_field_name, parse_text, resolve_field_names
from ...errors import InputError
from ...records import Item, Passage, split_by_question
from ...storage.atomic import write_json
from .base import Translator

_SIDES = ("source", "target")
_REFERENCE_FILE = "reference.json"
# Version 0.1 saved a copy of the translations with the pipeline.
_COPY_FILE = "translations.json"

Pair = tuple[str, str]
# A file holds either pairs of texts or parallel data.
Content = tuple[list[Pair], list[Passage]]


class FileTranslator(Translator):
    """A saved pipeline holds only the file's path, since the texts are the user's data.

    rest: translates what the file lacks, such as answers.
    """

    def __init__(self, path: Path, encoding: str | None, rest: Translator | None) -> None:
        self._path, self._encoding, self._fallback = path, encoding, rest
        self.accepts_new_text = rest is not None and rest.accepts_new_text
        self._is_restored = False
        self._saved_copy: Content | None = None

    @cached_property
    def _content(self) -> Content:
        if self._saved_copy is not None:
            return self._saved_copy
        if self._is_restored and not self._path.exists():
            problem = f"The pipeline does not hold its translations, and {self._path} is missing."
            if self._fallback is None:
                raise InputError(f"{problem} Give --translator, or translation.translator.")
            warnings.warn(f"{problem} translation.rest translates every text.", stacklevel=1)
            return [], []
        return _read_content(self._path, self._encoding)

    @cached_property
    def _records(self) -> dict[str | None, Passage]:
        """By their originals' checksums where they have them: two files' ids may both be q1."""
        examples = split_by_question(self._content[1])
        return {p.items[0].translation_of or p.items[0].question.id: p for p in examples}

    @cached_property
    def _tables(self) -> list[dict[str, str]]:
        """One for each direction. Of repeated texts, the first with a translation counts."""
        forward: dict[str, str] = {}
        backward: dict[str, str] = {}
        for source, target in (map(_normalize_key, pair) for pair in self._content[0]):
            forward[source] = forward.get(source) or target
            backward[target] = backward.get(target) or source
        return [forward, backward]

    def __call__(self, texts: Sequence[str], source: str, target: str) -> list[str | None]:
        keys = list(map(_normalize_key, texts))
        # Either column may be the reader's language.
        primary, secondary = sorted(self._tables, key=lambda table: -sum(k in table for k in keys))
        found = [primary.get(key, secondary.get(key)) for key in keys]
        missing = [
            text for text, translation in zip(texts, found, strict=True) if translation is None
        ]
        if self._fallback is None or not missing:
            return found
        self._fallback.cache = self.cache
        fallbacks = iter(self._fallback(missing, source, target))
        return [next(fallbacks) if translation is None else translation for translation in found]

    def find_example(self, passage: Passage, item: Item) -> Passage | None:
        if records := self._records:
            return records.get(compute_example_checksum(passage, item)) or records.get(
                item.question.id
            )
        for table in self._tables:
            text, question = (
                table.get(_normalize_key(passage.text)),
                table.get(_normalize_key(item.question.text)),
            )
            if text is not None and question is not None:
                return Passage(text, (Item(item.question._replace(text=question)),))
        return None

    def compute_fingerprint(self) -> str:
        texts = [
            (key, p.text, p.items[0].question.text, p.items[0].answers)
            for key, p in self._records.items()
        ]
        rest = self._fallback and self._fallback.compute_fingerprint()
        return hashlib.sha256(repr((self._content[0], texts, rest)).encode()).hexdigest()

    def save(self, directory: Path) -> None:
        write_json(directory / _REFERENCE_FILE, {"path": str(self._path.absolute())})
        if self._holds_only_copy():
            pairs, passages = self._content
            if pairs:
                write_json(
                    directory / _COPY_FILE, [dict(zip(_SIDES, p, strict=True)) for p in pairs]
                )
            else:
                write_passages(passages, directory / _COPY_FILE)
        if self._fallback:
            self._fallback.save(directory / "rest")

    def _holds_only_copy(self) -> bool:
        """Whether the pipeline came with translations that the named file no longer has."""
        if self._saved_copy is None:
            return False
        with suppress(InputError):
            return _read_content(self._path, self._encoding) != self._saved_copy
        return True

    def restore(self, directory: Path) -> None:
        self._is_restored = True
        if (directory / _REFERENCE_FILE).is_file():
            saved_path = Path(json.loads((directory / _REFERENCE_FILE).read_bytes())["path"])
            # On another machine, the path in the settings may still be valid.
            self._path = saved_path if saved_path.exists() else self._path
        if (directory / _COPY_FILE).is_file():
            self._saved_copy = _read_content(directory / _COPY_FILE, None)
        if self._fallback:
            self._fallback.restore(directory / "rest")

    def move_to(self, device: torch.device) -> None:
        if self._fallback:
            self._fallback.precision = self.precision
            self._fallback.move_to(device)


def _read_content(path: Path, encoding: str | None) -> Content:
    with add_path_to_errors(path):
        if contains_text_pairs(path, encoding):
            return list(_read_pairs(path, encoding)), []
    passages = read_dataset(path, encoding=encoding).passages
    if not has_question_ids(path, encoding):
        raise InputError(f"{path} has no ids, by which parallel data is matched.")
    return [], passages


def compute_example_checksum(passage: Passage, item: Item) -> str:
    texts = f"{_normalize_key(passage.text)}\n{_normalize_key(item.question.text)}"
    return hashlib.sha256(texts.encode()).hexdigest()[:16]


def _normalize_key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _has_pair_columns(names: Sequence[str]) -> bool:
    normalized = set(map(normalize_field_name, names))
    return normalized >= set(_SIDES) and "question" not in normalized


def _read_records(path: Path, encoding: str | None) -> Iterator[tuple[str, Any]]:
    if get_format_suffix(path) in JSON_SUFFIXES:
        with open_text(path, encoding) as file:
            yield from stream_json_values(file)
    elif get_format_suffix(path) in (*TABLE_SUFFIXES, ".txt"):

        def is_header(cells: Sequence[str]) -> bool:
            return _has_pair_columns(cells) or "question" in resolve_field_names(tuple(cells))

        expected = "source and target, or context and question"
        yield from read_table_records(
            path, encoding, is_header=is_header, expected_columns=expected
        )


def contains_text_pairs(path: Path, encoding: str | None) -> bool:
    _, first = next(_read_records(path, encoding), ("", None))
    if first is None and get_format_suffix(path) in TABLE_SUFFIXES:
        raise InputError("it has no rows below its header.")
    return isinstance(first, dict) and _has_pair_columns(list(first))


def _read_pairs(path: Path, encoding: str | None) -> Iterator[Pair]:
    for location, record in _read_records(path, encoding):
        fields = (
            {normalize_field_name(k): v for k, v in record.items()}
            if isinstance(record, dict)
            else {}
        )
        if not fields.keys() & set(_SIDES):
            raise InputError(f"{location} has neither a source nor a target.")
        source, target = (parse_text(fields.get(side), side) or "" for side in _SIDES)
        yield source, target
