"""Detect and parse the JSON schemas of data sets and annotation tools."""

from collections.abc import Iterator
from typing import Any

from ...errors import InputError
from ..parsing.fields import extract_record_fields, parse_records
from ..parsing.rows import (
    HAS_NO_UNANSWERABLES,
    Row,
    add_location_to_errors,
    read_row,
    read_source_passage,
)
from .annotation_exports import is_prodigy_task, parse_label_studio_task, parse_prodigy_task
from .mrqa import add_detected_answers


def parse_rows(value: Any, location: str) -> Iterator[Row]:
    """The rows in one JSON value, table row or Parquet row."""
    if isinstance(value, list):
        for number, record in enumerate(value, start=1):
            yield from _parse_record(record, _join_location(location, f"record {number}"))
    else:
        yield from _parse_record(value, location)


def _join_location(location: str, part: str) -> str:
    return f"{location}, {part}" if location else part


def _parse_record(record: Any, location: str) -> Iterator[Row]:
    if not isinstance(record, dict):
        with add_location_to_errors(location):
            raise InputError("expected an object with a passage and a question.")
    if isinstance(record.get("data"), list):  # SQuAD, or flat records in its envelope
        yield from parse_rows(record["data"], location)
        if str(record.get("version")).removeprefix("v") == "1.1":
            yield HAS_NO_UNANSWERABLES
    elif isinstance(record.get("data"), dict):
        yield parse_label_studio_task(record, location)
    elif "paragraphs" in record:
        with add_location_to_errors(location):
            paragraphs = parse_records(record["paragraphs"], "paragraphs")
        for number, paragraph in enumerate(paragraphs, start=1):
            paragraph_location = _join_location(location, f"paragraph {number}")
            yield from _parse_paragraph(paragraph, paragraph_location, record)
    elif "qas" in record:  # MRQA, and CMRC's native form
        yield from _parse_paragraph(record, location, {})
    elif is_prodigy_task(record):
        yield parse_prodigy_task(record, location)
    elif record.keys() != {"header"}:  # MRQA's first line
        yield from _parse_flat_record(record, location)


def _parse_paragraph(
    paragraph: dict[str, Any], location: str, article: dict[str, Any]
) -> Iterator[Row]:
    with add_location_to_errors(location):
        inherited = {
            k: v for k, v in extract_record_fields(article).items() if k in ("title", "lang")
        }
        fields = inherited | extract_record_fields(paragraph)
        source = read_source_passage(fields, paragraph)._replace(paragraph=location)
        qas = parse_records(paragraph.get("qas"), "qas")
        if "qas" not in paragraph and any(isinstance(v, list) for v in paragraph.values()):
            raise InputError("a paragraph's questions belong under 'qas'.")
    if not qas:
        yield Row(location, source)
    for number, qa in enumerate(qas, start=1):
        fields = extract_record_fields(qa)
        fields.setdefault("question_lang", fields.get("lang"))
        qa_location = _join_location(location, f"question {number}")
        with add_location_to_errors(qa_location, fields.get("id")):
            row = add_detected_answers(read_row(qa_location, source, fields, qa), qa)
        yield row


def _parse_flat_record(record: dict[str, Any], location: str) -> Iterator[Row]:
    fields = extract_record_fields(record)
    passages = fields.get("context")
    if isinstance(passages, list | dict) and isinstance(fields.get("question"), list | dict):
        yield from parse_rows(_transpose_columns(record, passages, location), location)
        return
    with add_location_to_errors(location, fields.get("id")):
        source = read_source_passage(fields, record)
        row = add_detected_answers(read_row(location, source, fields, record), record)
    yield row


def _transpose_columns(
    columns: dict[str, Any], passages: list | dict, location: str
) -> list[dict[str, Any]]:
    """A table stored by column, as `datasets` and pandas write it."""
    keys = list(passages) if isinstance(passages, dict) else range(len(passages))
    columns = {name: cells for name, cells in columns.items() if type(cells) is type(passages)}
    with add_location_to_errors(location):
        if any(len(cells) != len(passages) for cells in columns.values()):
            raise InputError("its columns are not all of the same length.")
        if isinstance(passages, dict) and any(
            c.keys() != passages.keys() for c in columns.values()
        ):
            raise InputError("its columns do not all have the same rows.")
    return [{name: cells[key] for name, cells in columns.items()} for key in keys]
