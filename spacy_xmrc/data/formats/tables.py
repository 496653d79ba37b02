"""Rows of CSV, TSV and Parquet files, as dicts."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from ...errors import InputError
from .. import limits
from ..files import open_binary, open_text

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 50


def read_table_records(
    path: Path,
    encoding: str | None,
    *,
    is_header: Callable[[Sequence[str]], bool],
    expected_columns: str,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row with its location. Empty cells are `None`, and missing cells have no key."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_PASSAGE_CHARS + 1))
    with open_text(path, encoding) as file:
        header_index, dialect = _find_header(file, is_header, expected_columns)
        if dialect["delimiter"] == "\t" and not _has_valid_quoting(file, header_index, dialect):
            dialect["quoting"] = csv.QUOTE_NONE  # TSV is often written with no quoting at all
        rows = _read_rows(file, header_index, dialect)
        _, header = next(rows)
        names = [name for name in header if name.strip()]
        if duplicates := [name for name in names if names.count(name) > 1]:
            raise InputError(f"it has two columns called '{duplicates[0]}'.")
        width = header.index(names[-1]) + 1
        for line, cells in rows:
            if cells == header or not any(cell.strip() for cell in cells):
                continue
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"line {line} has more cells than the header. Put quotes around any text "
                    f"that contains {dialect['delimiter']!r}."
                )
            pairs = zip(header[:width], cells, strict=False)
            yield f"line {line}", {name: cell if cell.strip() else None for name, cell in pairs}


def _find_header(
    file: IO[str], is_header: Callable[[Sequence[str]], bool], expected_columns: str
) -> tuple[int, dict[str, Any]]:
    """Return the header's line index and its CSV dialect."""
    first_line = ""
    for number, line in enumerate(islice(file, _MAX_TITLE_LINES)):
        start = line[:10_000].removeprefix("\ufeff")
        first_line = first_line or start.strip()
        for delimiter in _DELIMITERS:
            if is_header(next(csv.reader([start], delimiter=delimiter, skipinitialspace=True), [])):
                # Leading spaces are stripped from cells only if the header also has them.
                has_spaces = f"{delimiter} " in start
                return number, {"delimiter": delimiter, "skipinitialspace": has_spaces}
    raise InputError(
        f"no row names the columns {expected_columns}. It starts with {first_line[:80]!r}."
    )


def _read_rows(
    file: IO[str], header_index: int, dialect: dict[str, Any]
) -> Iterator[tuple[int, list[str]]]:
    file.seek(0)
    lines = islice(file, header_index, None)
    reader = csv.reader(chain([next(lines).removeprefix("\ufeff")], lines), strict=True, **dialect)
    line = header_index + 1
    try:
        for cells in reader:
            yield line, cells
            line = header_index + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"line {line} has a cell that exceeds {limits.MAX_PASSAGE_CHARS:,} characters."
            ) from error
        raise InputError(
            f'the row at line {line} has an unmatched quote. Inside a quoted cell, write "" for ".'
        ) from error


def _has_valid_quoting(file: IO[str], header_index: int, dialect: dict[str, Any]) -> bool:
    """False if quotes do not pair up, or pair up only by joining lines that are whole rows."""
    try:
        rows = _read_rows(file, header_index, dialect)
        row_count = sum(any(map(str.strip, cells)) for _, cells in rows)
    except InputError:
        return False
    file.seek(0)
    lines = islice(file, header_index, None)
    tab_counts = Counter(line.count("\t") for line in lines if line.strip())
    return len(tab_counts) > 1 or tab_counts.total() == row_count


def read_parquet_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise InputError("reading Parquet needs pyarrow: pip install pyarrow") from error
    with open_binary(path) as stream:
        try:
            batches = pyarrow.parquet.ParquetFile(stream).iter_batches(batch_size=1024)
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, start=1):
                yield f"row {number}", record
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise InputError(f"it is not a Parquet file, or it is damaged ({error}).") from error
