"""Read a supported data file, or a directory of them."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..records import Passage
from .files import add_path_to_errors, get_format_suffix, list_shards, open_text
from .formats.annotation_tasks import find_prediction_column, unescape_cell
from .formats.docbin import read_docbin
from .formats.json_schemas import parse_rows
from .formats.json_stream import stream_json_values
from .formats.tables import TABLE_SUFFIXES, read_parquet_records, read_table_records
from .parsing.assembly import assemble_passages
from .parsing.fields import resolve_field_names
from .parsing.gold_answers import unpack_cell
from .parsing.language_assignment import assign_languages
from .parsing.question_ids import merge_files_with_unique_ids
from .parsing.rows import HAS_NO_UNANSWERABLES, Row
from .parsing.validation_report import ValidationIssue, ValidationReport

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DATA_SUFFIXES = (*JSON_SUFFIXES, *TABLE_SUFFIXES, ".parquet", ".spacy")


class Dataset(NamedTuple):
    passages: list[Passage]
    validation_report: ValidationReport


def read_dataset(
    path: Path,
    *,
    lang: str | None = None,
    question_lang: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Return the passages verbatim, with an id for each question and offsets for each answer."""
    report = ValidationReport()
    files = []
    for shard in find_shards(path, report):
        with add_path_to_errors(shard):
            if get_format_suffix(shard) == ".spacy":
                passages = list(read_docbin(shard))
            else:
                rows = read_rows(shard, encoding, report, include_file_name=path.is_dir())
                passages = assemble_passages(rows, report)
        files.append(assign_languages(passages, shard, lang=lang, question_lang=question_lang))
    with add_path_to_errors(path):
        return Dataset(merge_files_with_unique_ids(files, report), report)


def read_passages(path: Path, **options: str | None) -> list[Passage]:
    """Call `read_dataset`, and emit its validation report as one warning."""
    passages, report = read_dataset(path, **options)
    if lines := report.format_lines():
        warnings.warn("\n".join([f"{path}:", *lines]), stacklevel=3)
    return passages


def find_shards(path: Path, report: ValidationReport) -> list[Path]:
    shards, other_files = list_shards(path, DATA_SUFFIXES) if path.is_dir() else ([path], [])
    if not shards:
        raise InputError(f"The directory {path} contains no {', '.join(DATA_SUFFIXES)} file.")
    for other_file in other_files:
        report.add(ValidationIssue.UNUSED_FILE, other_file.name)
    return shards


def read_rows(
    path: Path, encoding: str | None, report: ValidationReport, *, include_file_name: bool
) -> Iterator[Row]:
    for location, value in _read_values(path, encoding, report):
        for row in parse_rows(value, location):
            is_unchanged = not include_file_name or row is HAS_NO_UNANSWERABLES
            yield row if is_unchanged else row._replace(location=f"{path.name}, {row.location}")


def has_question_ids(path: Path, encoding: str | None) -> bool:
    """Whether the file itself gives its first question an id."""
    first = find_shards(path, ValidationReport())[0]
    if get_format_suffix(first) == ".spacy":
        return True
    rows = read_rows(first, encoding, ValidationReport(), include_file_name=False)
    return next((row.id is not None for row in rows if row.question is not None), True)


def _read_values(
    path: Path, encoding: str | None, report: ValidationReport
) -> Iterator[tuple[str, Any]]:
    suffix = get_format_suffix(path)
    if suffix in JSON_SUFFIXES:
        with open_text(path, encoding) as file:
            yield from stream_json_values(file)
    elif suffix in (*TABLE_SUFFIXES, ".txt"):  # Excel saves tab-separated text as .txt
        yield from _read_table_values(path, encoding, report)
    elif suffix == ".parquet":
        yield from read_parquet_records(path)
    else:
        hint = " Save the sheet as CSV." if suffix in (".xlsx", ".xls", ".ods") else ""
        raise InputError(
            f"a data file's name ends in {', '.join(DATA_SUFFIXES)}, or that and .gz.{hint}"
        )


def _read_table_values(
    path: Path, encoding: str | None, report: ValidationReport
) -> Iterator[tuple[str, Any]]:
    def is_header(cells: Sequence[str]) -> bool:
        return {"context", "question"} <= resolve_field_names(tuple(cells)).keys()

    records = read_table_records(
        path, encoding, is_header=is_header, expected_columns="context and question"
    )
    for index, (location, record) in enumerate(records):
        if prediction_column := find_prediction_column(tuple(record)):  # a table from `suggest`
            record = {
                name: unescape_cell(cell)
                for name, cell in record.items()
                if name != prediction_column
            }
        names = resolve_field_names(tuple(record))
        if index == 0:
            # A misspelt "answer" column would otherwise silently leave every question unlabelled.
            for column in record:
                if column.strip() and column not in names.values():
                    report.add(ValidationIssue.UNUSED_FIELD, column)
        # Drop unknown columns, so that one named "data" or "spans" does not select a JSON schema.
        fields = {name: record[name] for name in names.values()}
        for field in {"answers", "start", "end"} & names.keys():
            context = record.get(names.get("context", "")) if field == "answers" else None
            fields[names[field]] = unpack_cell(record[names[field]], context or "")
        yield location, fields
