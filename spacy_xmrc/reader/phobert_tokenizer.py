"""Tokenization for PhoBERT, whose tokenizer has no offsets and expects segmented words."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy
import regex

from ..text.vietnamese import require_segmenter, segment_words
from .tokenization import IntArray, PairLayout, TokenizedText

_GAP = regex.compile(r"[\s\p{C}]+")
# In decomposed text, a tone mark on the first vowel of oa, oe or uy. PhoBERT learned "hoà".
_FIRST_VOWEL_TONE = regex.compile(
    r"(?|(o)([\u0300\u0301\u0303\u0309\u0323])([ae])|(u)([\u0300\u0301\u0303\u0309\u0323])(y))(?!\p{M})",
    flags=regex.IGNORECASE,
)


def requires_word_segmentation(tokenizer: Any) -> bool:
    return type(tokenizer).__name__ == "PhobertTokenizer"


def cache_vocabulary_files(tokenizer: Any) -> None:
    """It saves by copying the files that it was loaded from, which may be gone by then."""
    names = tokenizer.vocab_files_names
    files = {name: Path(getattr(tokenizer, role)).read_bytes() for role, name in names.items()}

    def save_vocabulary(directory: str, filename_prefix: None = None) -> tuple[str, ...]:
        for name, content in files.items():
            Path(directory, name).write_bytes(content)
        return tuple(str(Path(directory, name)) for name in files)

    tokenizer.save_vocabulary = save_vocabulary


def normalize_word(word: str) -> str:
    """As in the encoder's training text: "Hà_Nội"."""
    joined = _GAP.sub("_", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", _FIRST_VOWEL_TONE.sub(r"\1\3\2", joined))


class PhobertWordTokenizer:
    """Each token gets the whole range of its word, so answers are whole words of the original."""

    def __init__(self, tokenizer: Any) -> None:
        require_segmenter()
        self._tokenizer = tokenizer
        self._get_word_ids = lru_cache(maxsize=100_000)(self._encode_word)
        self.pad_id: int = tokenizer.pad_token_id
        probe = numpy.array(tokenizer.build_inputs_with_special_tokens([-1], [-1]), numpy.int32)
        first, second = numpy.flatnonzero(probe < 0)
        parts = numpy.split(probe, [first, first + 1, second, second + 1])
        before, _, between, _, after = parts
        self.layout = PairLayout(before, between, after, tuple(map(numpy.zeros_like, parts)))

    def _encode_word(self, word: str) -> list[int]:
        tokens = self._tokenizer.tokenize(normalize_word(word), split_special_tokens=True)
        special_ids, unknown_id = self._tokenizer.all_special_ids, self._tokenizer.unk_token_id
        ids = self._tokenizer.convert_tokens_to_ids(tokens)
        return [unknown_id if token_id in special_ids else token_id for token_id in ids]

    def __call__(self, texts: Sequence[str]) -> list[TokenizedText]:
        return [self._tokenize_text(text) for text in texts]

    def encode_ids(self, texts: Sequence[str]) -> list[IntArray]:
        return [tokens.ids for tokens in self(texts)]

    def _tokenize_text(self, text: str) -> TokenizedText:
        rows = [
            (token_id, start, end)
            for start, end in segment_words(text)
            for token_id in self._get_word_ids(text[start:end])
        ]
        ids, starts, ends = numpy.array(rows, dtype=numpy.int32).reshape(-1, 3).T
        return TokenizedText(text, ids, starts, ends, numpy.ones(len(ids), dtype=bool))
