"""Stream the records of a JSON or JSON Lines file, whatever its suffix.

`json` parses each record. This module only iterates over the outermost list, because loading a
whole document takes several times the memory of its passages.

ijson 3.6 does not fit: its errors have no line number, it rejects NaN (which Python writes) and it
silently replaces a lone surrogate with "?". Its event API, which detecting a file's layout
requires, also takes 3.4 times the CPU time on 24 MB of SQuAD.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from ...errors import InputError

_CHUNK_CHARS = 2**20
_LOOKAHEAD = 256
_SPACE = re.compile(r"[\s\ufeff]*")
_ENVELOPE = re.compile(r'\{\s*(?:"version"\s*:\s*[^,\[{]*,\s*)?"data"\s*:\s*\[')
# Not strict: a tab or line break typed inside a string is unambiguous.
_DECODER = json.JSONDecoder(strict=False)


def stream_json_values(file: IO[str]) -> Iterator[tuple[str, Any]]:
    """Yield each value with its location, iterating over a top-level list or SQuAD's `data`.

    The rest of SQuAD's envelope is yielded after its records, with an empty `data`.
    """
    cursor = _Cursor(file)
    while start := cursor.peek():
        if start == "[":
            yield from _stream_entries(cursor)
        elif cursor.matches_pattern(_ENVELOPE):
            envelope: dict[str, Any] = {}
            while cursor.consume_character(",}" if envelope else "{") != "}":
                key = str(cursor.decode_value())
                cursor.consume_character(":")
                if key == "data":
                    yield from _stream_entries(cursor)
                envelope[key] = [] if key == "data" else cursor.decode_value()
            yield "", envelope
        else:
            yield f"line {cursor.get_line_number()}", cursor.decode_value()


def _stream_entries(cursor: "_Cursor") -> Iterator[tuple[str, Any]]:
    cursor.consume_character("[")
    if cursor.peek() == "]":
        cursor.consume_character("]")
        return
    yield "record 1", cursor.decode_value()
    number = 1
    while cursor.consume_character(",]") == ",":
        number += 1
        yield f"record {number}", cursor.decode_value()


class _Cursor:
    """A read position in a text file, with a sliding buffer."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._text = ""
        self._position = self._counted_position = 0
        self._line = 1

    def get_line_number(self) -> int:
        self._line += self._text.count("\n", self._counted_position, self._position)
        self._counted_position = self._position
        return self._line

    def _read_chunk(self) -> bool:
        # Doubling keeps the retries on one huge value linear.
        chunk = self._file.read(max(_CHUNK_CHARS, len(self._text) - self._position))
        if chunk:
            self.get_line_number()
            self._text = self._text[self._position :] + chunk
            self._position = self._counted_position = 0
        return bool(chunk)

    def peek(self) -> str:
        """Skip whitespace and return the next character, or "" at the end of the file."""
        while True:
            self._position = _SPACE.match(self._text, self._position).end()  # type: ignore[union-attr]
            if self._position + _LOOKAHEAD <= len(self._text) or not self._read_chunk():
                return self._text[self._position : self._position + 1]

    def matches_pattern(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self._text, self._position) is not None

    def consume_character(self, expected: str) -> str:
        character = self.peek()
        if not character or character not in expected:
            raise self._build_error(f"expecting {' or '.join(map(repr, expected))}", self._position)
        self._position += 1
        return character

    def decode_value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._position = _DECODER.raw_decode(self._text, self._position)
                return value
            except json.JSONDecodeError as error:
                near_end = error.pos + _LOOKAHEAD > len(self._text)
                if not ((near_end or "Unterminated" in error.msg) and self._read_chunk()):
                    problem = error.msg.removesuffix(" at").lower()
                    raise self._build_error(problem, error.pos) from error
            except (RecursionError, ValueError) as error:
                problem = "nested too deeply, or a number is too long"
                raise self._build_error(problem, self._position) from error

    def _build_error(self, problem: str, position: int) -> InputError:
        self._position = position
        preceding_text = self._text[max(0, position - 30) : position].lstrip()
        context = f", after {preceding_text!r}" if preceding_text else ""
        line = self.get_line_number()
        return InputError(f"it is not valid JSON: {problem} at line {line}{context}.")
