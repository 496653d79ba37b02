"""Write passages as a DocBin, SQuAD JSON or JSON Lines. Each reads back unchanged."""

import gzip
import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from ...records import Item, Passage
from ...storage.atomic import replace_file
from ..files import get_format_suffix
from .docbin import write_docbin

OUTPUT_SUFFIXES = (".spacy", ".json", ".jsonl", ".json.gz", ".jsonl.gz")


def write_passages(passages: Iterable[Passage], path: Path) -> None:
    if get_format_suffix(path) == ".spacy":
        write_docbin(passages, path)
        return
    serialize = _serialize_json_lines if get_format_suffix(path) == ".jsonl" else _serialize_squad
    with replace_file(path) as staged:
        is_gzipped = path.suffix.lower() == ".gz"
        with gzip.GzipFile(staged, "wb", 6, mtime=0) if is_gzipped else staged.open("wb") as file:
            for chunk in serialize(passages):
                file.write(chunk.encode())


def _serialize_json(record: dict[str, Any]) -> str:
    non_null = {name: value for name, value in record.items() if value is not None}
    return json.dumps(non_null, ensure_ascii=False)


def _serialize_squad(passages: Iterable[Passage]) -> Iterator[str]:
    yield '{"version": "v2.0", "data": ['
    for index, (title, article) in enumerate(groupby(passages, key=lambda passage: passage.title)):
        name = json.dumps(title, ensure_ascii=False)
        yield f'{"," if index else ""}\n{{"title": {name}, "paragraphs": ['
        for number, passage in enumerate(article):
            qas = [_serialize_question(item, passage) for item in passage.items]
            paragraph = {"context": passage.text, "lang": passage.lang, "qas": qas}
            yield f"{',' if number else ''}\n{_serialize_json(paragraph)}"
        yield "]}"
    yield "\n]}\n"


def _serialize_json_lines(passages: Iterable[Passage]) -> Iterator[str]:
    """A question to a line, with answers as a dict of lists, as in Hugging Face's SQuAD."""
    for passage in passages:
        shared = {"title": passage.title, "context": passage.text, "lang": passage.lang}
        if not passage.items:
            yield json.dumps(shared | {"question": None}, ensure_ascii=False) + "\n"
        for item in passage.items:
            record = _serialize_question(item, passage)
            if (answers := record.get("answers")) is not None:
                names = answers[0] if answers else ("text", "answer_start")
                record["answers"] = {name: [answer[name] for answer in answers] for name in names}
            yield _serialize_json(record | shared) + "\n"


def _serialize_question(item: Item, passage: Passage) -> dict[str, Any]:
    """An unlabelled question has no `answers` key: to other tools, `[]` is unanswerable."""
    record: dict[str, Any] = {"id": item.question.id, "question": item.question.text}
    if item.question.lang != passage.lang:
        record["question_lang"] = item.question.lang
    if item.question.multiple_answers:
        record["multiple_answers"] = True
    if item.answers is not None:
        has_scores = any(answer.score != 1 for answer in item.answers)
        record["answers"] = [
            {"text": a.text, "answer_start": a.start_char}
            | ({"score": a.score} if has_scores else {})
            for a in item.answers
        ]
        record["is_impossible"] = not item.answers
    if item.published is not None:
        record.setdefault("answers", [{"text": t, "answer_start": -1} for t in item.published])
        record["published_answers"] = item.published
    if item.answerability is not None:
        record["answerability"] = item.answerability
    tags = {"type": item.kind, "twin_of": item.twin_of, "translation_of": item.translation_of}
    return record | {name: value for name, value in tags.items() if value is not None}
