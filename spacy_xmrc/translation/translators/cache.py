"""Translations on disk, so that no text is translated twice.

`translation.cache` names one SQLite file, which users already have. diskcache needs a directory.
"""

import hashlib
import json
import os
import sqlite3
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path

_CREATE_TABLE = (
    "CREATE TABLE IF NOT EXISTS translations (key PRIMARY KEY, translation) WITHOUT ROWID"
)


def get_default_cache_path() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(home, "spacy-xmrc", "translations.sqlite")


class TranslationCache:
    """`scope` is all that decides a translation besides its text. With no path, nothing is kept."""

    def __init__(self, path: Path | None) -> None:
        self._path = path

    def get(self, scope: tuple[str, ...], texts: Iterable[str]) -> dict[str, str]:
        query = "SELECT translation FROM translations WHERE key = ?"
        rows = self._run_transaction(
            lambda db: {t: db.execute(query, [_compute_key(scope, t)]).fetchone() for t in texts}
        )
        return {text: row[0] for text, row in (rows or {}).items() if row}

    def add(self, scope: tuple[str, ...], translations: Mapping[str, str]) -> None:
        rows = [
            (_compute_key(scope, text), translation) for text, translation in translations.items()
        ]
        self._run_transaction(
            lambda db: db.executemany("REPLACE INTO translations VALUES (?, ?)", rows)
        )

    def _run_transaction[T](self, operation: Callable[[sqlite3.Connection], T]) -> T | None:
        """With a new connection, since one survives neither a fork nor a change of thread."""
        if self._path is None:
            return None
        try:
            path = self._path.expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # it holds the user's texts
            with closing(sqlite3.connect(path, timeout=60)) as database, database:
                database.execute(_CREATE_TABLE)
                return operation(database)
        except (OSError, RuntimeError, sqlite3.Error) as error:  # as with a read-only home
            warnings.warn(f"Continuing without the cache {self._path}: {error}", stacklevel=1)
            self._path = None
            return None


def _compute_key(scope: tuple[str, ...], text: str) -> bytes:
    return hashlib.sha256(json.dumps([*scope, text]).encode()).digest()
