"""Read the public data sets in the formats in which `spacy project assets --extra` fetches them."""

import gzip
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spacy_xmrc import InputError
from spacy_xmrc.data.formats.json_schemas import parse_rows
from spacy_xmrc.data.parsing.assembly import assemble_passages
from spacy_xmrc.data.parsing.validation_report import ValidationReport
from spacy_xmrc.records import Passage, sample_passages

Record = dict[str, Any]


class Download(NamedTuple):
    """paths: relative to the assets directory. `NAME.zip/MEMBER` is a file in an archive.

    convert: maps a file's records to a shape that spacy_xmrc reads.
    max_questions: a seeded sample of passages keeps a large set from dominating the others.
    """

    paths: tuple[str, ...]
    convert: Callable[[list[Record]], Iterable[Record]] = list
    max_questions: int | None = None


def read_download(download: Download, assets_directory: Path) -> list[Passage]:
    passages = []
    for path in download.paths:
        records = list(download.convert(_read_records(assets_directory, path)))
        # Not `read_dataset`, which rejects the repeated question ids that some of these files have.
        passages += assemble_passages(parse_rows({"data": records}, path), ValidationReport())
    if download.max_questions is None:
        return passages
    sampled = set(sample_passages(passages, download.max_questions))
    return [passage for passage in passages if passage in sampled]


def _read_records(assets_directory: Path, path: str) -> list[Record]:
    """The articles of a SQuAD file, or the lines of a JSON Lines file."""
    archive_stem, archive_suffix, member = path.partition(".zip/")
    file = assets_directory / (archive_stem + archive_suffix.rstrip("/"))
    if not file.is_file():
        raise InputError(f"{file} is missing. Run: python -m spacy project assets --extra")
    content = zipfile.Path(file, member).read_bytes() if member else file.read_bytes()
    if path.endswith(".gz"):
        content = gzip.decompress(content)
    if path.endswith(".jsonl"):
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    return json.loads(content)["data"]


def convert_qed(records: list[Record]) -> Iterator[Record]:
    """Only single-span answers are kept: a multi-span answer has no one start and end."""
    for record in records:
        spans = [answer[0] for answer in record["original_nq_answers"] if len(answer) == 1]
        if spans and record["annotation"]["explanation_type"] != "none":
            yield {
                "title": record["title_text"],
                "context": record["paragraph_text"],
                "question": record["question_text"],
                "answers": _convert_spans(spans, "string"),
            }


def convert_swequad(records: list[Record]) -> Iterator[Record]:
    for record in records:
        if spans := [choice for choice in record["choices"] if choice["type"] == "Correct answer"]:
            answers = _convert_spans(spans, "text")
            yield {"context": record["context"], "question": record["question"], "answers": answers}


def _convert_spans(spans: list[Record], text_key: str) -> list[Record]:
    return [{"text": span[text_key], "answer_start": span["start"]} for span in spans]


def select_tydiqa_language(language: str, articles: list[Record]) -> Iterator[Record]:
    """The file holds nine languages, Korean included. Only its question ids name them."""
    for article in articles:
        for paragraph in article["paragraphs"]:
            if all(qa["id"].startswith(f"{language}-") for qa in paragraph["qas"]):
                yield paragraph
