"""A data set's unlabelled questions, stored on disk so that memory use is constant."""

import hashlib
import pickle
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import count, groupby
from pathlib import Path
from typing import Any

from ..records import Passage, iter_items
from .dataset import find_shards, read_rows
from .files import add_path_to_errors, get_format_suffix
from .formats.docbin import read_docbin
from .parsing.assembly import assemble_passages
from .parsing.language_assignment import assign_languages
from .parsing.question_ids import assign_question_ids
from .parsing.rows import HAS_NO_UNANSWERABLES, Row
from .parsing.validation_report import ValidationReport


class Pool:
    """A re-iterable of the passages that `read_dataset` would return, without their labels."""

    def __init__(self, path: Path, report: ValidationReport) -> None:
        self._path = path
        self.validation_report = report

    def __iter__(self) -> Iterator[Passage]:
        with self._path.open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)  # written by `open_pool` in a private directory


@contextmanager
def open_pool(
    path: Path, *, encoding: str | None = None, lang: str | None = None
) -> Iterator[Pool]:
    """Read and validate the whole data set first, so that errors precede any long computation."""
    report = ValidationReport()
    shards = find_shards(path, report)
    with tempfile.TemporaryDirectory(prefix="xmrc-") as directory:
        index, spool_path = Path(directory, "index"), Path(directory, "passages")
        try:
            with closing(sqlite3.connect(index)) as database, spool_path.open("wb") as file:
                store = _FragmentStore(database)
                for file_index, shard in enumerate(shards):
                    with add_path_to_errors(shard):
                        fragments = _read_fragments(shard, encoding, report, path.is_dir())
                        store.add(file_index, fragments)
                with add_path_to_errors(path):
                    passages = store.iter_passages(shards, lang)
                    unique = assign_question_ids(passages, store.explicit_ids, store.usages, report)
                    for passage in unique:
                        pickle.dump(passage, file)
        except sqlite3.OperationalError as error:
            raise OSError(f"Can't copy {path} to {directory}: {error}.") from error
        index.unlink()
        yield Pool(spool_path, report)


def _read_fragments(
    shard: Path, encoding: str | None, report: ValidationReport, include_file_name: bool
) -> Iterator[tuple[object, Passage]]:
    """Yield passage fragments, each with a key that identifies its passage."""
    if get_format_suffix(shard) == ".spacy":
        yield from enumerate(passage.remove_labels() for passage in read_docbin(shard))
        return
    rows = read_rows(shard, encoding, report, include_file_name=include_file_name)
    unlabelled_rows = (_remove_answers(row) for row in rows if row is not HAS_NO_UNANSWERABLES)
    for source, source_rows in groupby(unlabelled_rows, key=lambda row: row.source):
        yield source, assemble_passages(source_rows, report)[0]


def _remove_answers(row: Row) -> Row:
    return Row(row.location, row.source, row.question, row.id, row.lang)


class _SqliteMapping:
    """The parts of a dict that `assign_question_ids` uses."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        database.execute(f"CREATE TABLE {name} (key PRIMARY KEY, value) WITHOUT ROWID")
        self._execute = database.execute
        self._select = f"SELECT value FROM {name} WHERE key = ?"
        self._replace = f"REPLACE INTO {name} VALUES (?, ?)"

    def get(self, key: str | bytes) -> Any:
        row = self._execute(self._select, (key,)).fetchone()
        return row and pickle.loads(row[0])

    def __setitem__(self, key: str | bytes, value: Any) -> None:
        self._execute(self._replace, (key, pickle.dumps(value)))

    def __contains__(self, key: Any) -> bool:
        return self.get(key) is not None


class _FragmentStore:
    """Joins the fragments of each passage, which need not be adjacent in their file."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE fragments (passage_index, file, passage);"
            "CREATE INDEX passage_order ON fragments(passage_index)"
        )
        self._passage_indices = _SqliteMapping(database, "passage_indices")
        self.explicit_ids = _SqliteMapping(database, "explicit_ids")
        self.usages = _SqliteMapping(database, "usages")
        self._counter = count()

    def add(self, file: int, fragments: Iterable[tuple[object, Passage]]) -> None:
        for source, passage in fragments:
            key = hashlib.sha256(repr((file, source)).encode()).digest()
            if (passage_index := self._passage_indices.get(key)) is None:
                passage_index = self._passage_indices[key] = next(self._counter)
            row = (passage_index, file, pickle.dumps(passage))
            self._database.execute("INSERT INTO fragments VALUES (?, ?, ?)", row)
            for item in passage.items:
                if item.question.id is not None:
                    self.explicit_ids[item.question.id] = True

    def iter_passages(self, shards: list[Path], lang: str | None) -> Iterator[tuple[int, Passage]]:
        rows = self._database.execute("SELECT * FROM fragments ORDER BY passage_index, rowid")
        for (_, file), group in groupby(rows, key=lambda row: row[:2]):
            fragments = [pickle.loads(row[2]) for row in group]
            passage = fragments[0]._replace(items=tuple(iter_items(fragments)))
            yield file, assign_languages([passage], shards[file], lang=lang, question_lang=None)[0]
