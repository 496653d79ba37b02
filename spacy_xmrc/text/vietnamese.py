"""Vietnamese words, which span several syllables, as ranges of the untouched text."""

import threading
import unicodedata
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import regex
from spacy_alignments import get_alignments

from ..errors import InputError
from .sentences import split_sentences

INSTALL_INSTRUCTIONS = (
    "Install spacy-xmrc with its vi extra, which requires Python 3.14, "
    "or run: pip install underthesea"
)

_SYLLABLE = regex.compile(r"(?:(?=[\p{L}\p{N}])\X){1,100}|(?=[^\s\p{C}])\X")
# The segmenter's patterns take quadratic time on a long enough line.
_MAX_SYLLABLES = 200
# It loads its models on first use, into globals.
_LOCK = threading.Lock()

Range = tuple[int, int]


def has_segmenter() -> bool:
    return find_spec("underthesea") is not None


def require_segmenter() -> None:
    if not has_segmenter():
        raise InputError(f"Vietnamese words need a segmenter. {INSTALL_INSTRUCTIONS}")


def segment_words(text: str) -> list[Range]:
    """Every visible character is in exactly one word."""
    from underthesea import word_tokenize

    words = []
    for syllables, line in _split_lines(text):
        with _LOCK:
            tokens = word_tokenize(line)
        words += [word for word, _ in _align_words(tokens, text, syllables)]
    return words


def tag_words(text: str) -> list[tuple[Range, str]]:
    """The words with their VLSP part-of-speech tags."""
    from underthesea import pos_tag

    words = []
    for syllables, line in _split_lines(text):
        with _LOCK:
            tokens = pos_tag(line)
        aligned = _align_words([word for word, _ in tokens], text, syllables)
        words += [(word, "X" if index is None else tokens[index][1]) for word, index in aligned]
    return words


def _split_lines(text: str) -> Iterator[tuple[list[Range], str]]:
    for start, end in split_sentences(text):
        syllables = [match.span() for match in _SYLLABLE.finditer(text, start, end)]
        for first in range(0, len(syllables), _MAX_SYLLABLES):
            chunk = syllables[first : first + _MAX_SYLLABLES]
            yield chunk, unicodedata.normalize("NFC", text[chunk[0][0] : chunk[-1][1]])


def _align_words(
    words: Sequence[str], text: str, syllables: Sequence[Range]
) -> list[tuple[Range, int | None]]:
    """The segmenter respells and drops characters, so its words are aligned, not searched for."""
    alignments, _ = get_alignments([text[start:end] for start, end in syllables], list(words))
    aligned: list[tuple[Range, int | None]] = []
    for (start, end), word_indices in zip(syllables, alignments, strict=True):
        word_index = word_indices[0] if word_indices else None
        if word_index is not None and aligned and aligned[-1][1] == word_index:
            start = aligned.pop()[0][0]
        aligned.append(((start, end), word_index))
    return aligned
