"""Stream passages to and from spaCy's DocBin format.

`DocBin` has no streaming interface, so its memory grows with the file, which rules out large pools.
On CMRC 2018 dev it also takes 3.6 times the CPU time to read, and 1.6 times to write. This module
therefore accesses the format's arrays through temporary files. The tests compare its input and
output with those of `DocBin`.
"""

import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy
from spacy.attrs import ORTH, SPACY
from spacy.strings import get_string_id
from spacy.tokens import DocBin
from srsly.msgpack import Packer, Unpacker, UnpackException, unpackb

from ...errors import InputError
from ...extensions import make_doc, read_passage
from ...records import Passage
from ...storage.atomic import replace_file
from .. import limits
from ..files import open_binary
from ..tokenizer import create_blank_pipeline

# The format is one msgpack map. These entries are arrays of numbers, stored as bytes.
_ARRAYS = ("tokens", "spaces", "lengths")
# These are lists with a value for each Doc.
_LISTS = ("cats", "flags", "span_groups", "user_data")
# msgpack's markers for bytes, and the size of the length that follows each.
_BYTES_MARKERS = {b"\xc4": 1, b"\xc5": 2, b"\xc6": 4}
_CHUNK_BYTES = 2**20


def read_docbin(path: Path) -> Iterator[Passage]:
    try:
        with tempfile.TemporaryFile() as file:
            with open_binary(path) as stream:
                _decompress_file(stream, file)
            yield from _read_passages(file)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, UnpackException) as error:
        raise InputError("it is not a DocBin, or it is damaged.") from error


def _decompress_file(source: IO[bytes], target: IO[bytes]) -> None:
    inflater = zlib.decompressobj()
    while not inflater.eof:
        packed = inflater.unconsumed_tail or source.read(_CHUNK_BYTES)
        try:
            written_count = target.write(inflater.decompress(packed, _CHUNK_BYTES))
        except zlib.error as error:  # `open_binary` would report this as a gzip error
            raise ValueError(error) from error
        if not (written_count or packed or inflater.eof):
            raise ValueError("The zlib stream is truncated.")


class _Cursor:
    """An independent read position in a shared file."""

    def __init__(self, file: IO[bytes], position: int) -> None:
        self._file, self._position = file, position

    def read(self, size: int) -> bytes:
        self._file.seek(self._position)
        content = self._file.read(size)
        self._position += len(content)
        return content

    def create_unpacker(self) -> Unpacker:
        return Unpacker(self, raw=False, max_buffer_size=0)


def _locate_entries(file: IO[bytes]) -> tuple[dict[str, _Cursor], int]:
    """Return a cursor at the value of each map entry, and the number of Docs."""
    scanner = _Cursor(file, 0).create_unpacker()
    cursors, sizes = {}, {}
    for _ in range(scanner.read_map_header()):
        name = scanner.unpack()
        if name in _ARRAYS:
            width = _BYTES_MARKERS[scanner.read_bytes(1)]
            sizes[name] = int.from_bytes(scanner.read_bytes(width), "big")
        cursors[name] = _Cursor(file, scanner.tell())
        if name not in _ARRAYS:
            scanner.skip()
        for start in range(0, sizes.get(name, 0), _CHUNK_BYTES):
            scanner.read_bytes(min(_CHUNK_BYTES, sizes[name] - start))
    return cursors, sizes["lengths"] // 4


def _read_passages(file: IO[bytes]) -> Iterator[Passage]:
    entries, doc_count = _locate_entries(file)
    attrs = entries["attrs"].create_unpacker().unpack()
    words = {get_string_id(word): word for word in entries["strings"].create_unpacker().unpack()}
    user_data = entries["user_data"].create_unpacker() if "user_data" in entries else None
    if user_data is not None and user_data.read_array_header() != doc_count:
        raise ValueError("The numbers of Docs differ.")
    has_user_data = False
    for _ in range(doc_count if user_data is not None else 0):
        length = int(numpy.frombuffer(entries["lengths"].read(4), "int32")[0])
        tokens = numpy.frombuffer(entries["tokens"].read(8 * len(attrs) * length), "uint64")
        keys = tokens[attrs.index(ORTH) :: len(attrs)].tolist()
        pairs = zip(keys, entries["spaces"].read(length), strict=True)
        text = "".join([f"{words[key]} " if space else words[key] for key, space in pairs])
        packed = user_data.unpack()  # type: ignore[union-attr]
        has_user_data = has_user_data or bool(packed)
        yield read_passage(text, _unpack_user_data(packed))
    if doc_count and not has_user_data:
        raise InputError("it holds no questions. Save it with DocBin(store_user_data=True).")


def _unpack_user_data(packed: bytes | None) -> dict[Any, Any]:
    if not packed:
        return {}
    # Given a hook, srsly does not scan for plug-ins on every call.
    return unpackb(packed, raw=False, use_list=False, object_pairs_hook=dict)


def write_docbin(passages: Iterable[Passage], path: Path) -> None:
    with replace_file(path) as staged, ExitStack() as stack:
        parts: dict[str, IO[bytes]] = {
            name: stack.enter_context(tempfile.TemporaryFile(dir=staged.parent))
            for name in (*_ARRAYS, *_LISTS)
        }
        strings = _spool_passages(passages, parts)
        compressor = zlib.compressobj(level=1)
        with staged.open("wb") as file:
            file.writelines(map(compressor.compress, _generate_message_chunks(strings, parts)))
            file.write(compressor.flush())


def _spool_passages(passages: Iterable[Passage], parts: dict[str, IO[bytes]]) -> set[str]:
    """Append each Doc to the temporary file of every entry, and return the Docs' strings."""
    nlp = create_blank_pipeline()
    pack = Packer(use_bin_type=True).pack  # srsly scans for plug-ins for each new packer
    labels: set[str] = set()
    for passage in passages:
        doc = make_doc(nlp, passage)
        parts["tokens"].write(doc.to_array(ORTH).tobytes())
        parts["spaces"].write(doc.to_array(SPACY).astype(bool).tobytes())
        parts["lengths"].write(numpy.int32(len(doc)).tobytes())
        parts["cats"].write(pack({}))
        parts["flags"].write(pack({"has_unknown_spaces": False}))
        groups = {group.to_bytes(): [key] for key, group in doc.spans.items()}
        parts["span_groups"].write(pack(pack(groups)))
        parts["user_data"].write(pack(pack(doc.user_data)))
        labels.update(span.label_ for group in doc.spans.values() for span in group)
        if parts["spaces"].tell() > limits.MAX_DOCBIN_TOKENS:
            raise InputError(
                f"A DocBin holds at most {limits.MAX_DOCBIN_TOKENS:,} tokens. "
                "Write .jsonl instead, or convert the data in parts."
            )
    return labels.union(lexeme.text for lexeme in nlp.vocab)


def _generate_message_chunks(strings: set[str], parts: dict[str, IO[bytes]]) -> Iterator[bytes]:
    packer = Packer(use_bin_type=True)
    doc_count = parts["lengths"].tell() // 4
    small_entries = {"version": DocBin().version, "attrs": [ORTH], "strings": sorted(strings)}
    yield packer.pack_map_header(len(small_entries) + len(parts))
    for name, value in small_entries.items():
        yield packer.pack(name) + packer.pack(value)
    for name, part in parts.items():
        yield packer.pack(name)
        if name in _ARRAYS:
            yield b"\xc6" + part.tell().to_bytes(4, "big")
        else:
            yield packer.pack_array_header(doc_count)
        part.seek(0)
        yield from iter(partial(part.read, _CHUNK_BYTES), b"")
