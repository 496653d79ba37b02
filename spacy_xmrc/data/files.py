"""Find data files and open them, gzipped or not."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from ..errors import InputError
from . import limits

_METADATA = {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"}
_GZIP_MAGIC = b"\x1f\x8b"
_MAX_GZIP_RATIO = 1032


def get_format_suffix(path: Path) -> str:
    """`.json` for `DEV.JSON.GZ`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def list_shards(directory: Path, suffixes: Collection[str]) -> tuple[list[Path], list[Path]]:
    """Return the data files under `directory` in natural sort order, and the other files."""
    visible = [
        path
        for path in directory.rglob("*")
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(directory).parts)
    ]
    visible.sort(key=lambda path: re.sub(r"\d+", lambda match: match[0].zfill(20), path.as_posix()))
    shards = {p for p in visible if get_format_suffix(p) in suffixes and p.name not in _METADATA}
    return [p for p in visible if p in shards], [p for p in visible if p not in shards]


@contextmanager
def add_path_to_errors(path: Path) -> Iterator[None]:
    """Prefix the message of any InputError with `path`."""
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@contextmanager
def open_binary(path: Path) -> Iterator[IO[bytes]]:
    size = path.stat().st_size
    with path.open("rb") as file:
        is_gzipped = file.peek(2).startswith(_GZIP_MAGIC)
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzipped else file
        try:
            if is_gzipped and size <= limits.MAX_FILE_BYTES < size * _MAX_GZIP_RATIO:
                size = stream.seek(limits.MAX_FILE_BYTES + 1)  # decompresses and discards
                stream.seek(0)
            if size > limits.MAX_FILE_BYTES:
                raise InputError(
                    f"it is larger than {limits.MAX_FILE_BYTES / 2**30:g} GiB, the limit for one "
                    "file. Split it into a directory of shards."
                )
            yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"its gzip data is corrupt or truncated ({error}).") from error


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """Newlines are not translated, because answer offsets may count them."""
    with open_binary(path) as stream:
        # The JSON library's own rule: UTF-8, unless the first bytes are those of UTF-16 or 32.
        encoding = encoding or json.detect_encoding(cast(Any, stream).peek(4))
        try:
            text = io.TextIOWrapper(cast(Any, stream), encoding=encoding, newline="")
        except LookupError as error:
            raise InputError(f"there is no text encoding called '{encoding}'.") from error
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"it is not {encoding} text ({error}). Save it as UTF-8, or name its encoding "
                "with --encoding, such as cp1252, cp949, gb18030 or shift_jis."
            ) from error
