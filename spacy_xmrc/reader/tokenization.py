"""Text to subword tokens with exact character offsets."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy
import regex
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, normalizers

from ..errors import InputError

IntArray = NDArray[numpy.int32]

# SentencePiece's normaliser shifts every later offset when it deletes a text's first character.
_LEADING_CONTROLS = regex.compile(r"\A\p{Cc}+")
_BLANK = r"\s\p{Cc}\u200b\u200e\u200f\u2060\ufeff"
_NON_BLANK = regex.compile(rf"[^{_BLANK}](?:.*[^{_BLANK}])?", flags=regex.DOTALL)
# By code point. No higher code point is blank.
_IS_NON_BLANK = numpy.ones(0x10000, dtype=bool)
_BMP_CHARACTERS = "".join(map(chr, range(0x10000)))
_IS_NON_BLANK[[match.start() for match in regex.finditer(f"[{_BLANK}]", _BMP_CHARACTERS)]] = False
_GRAPHEME = regex.compile(r"\X")
_GRAPHEME_BACKWARDS = regex.compile(r"(?r)\X")
# Tokenizers drop line breaks and tabs, so a form or a table would read as one line.
# The lookbehind keeps the search linear in a long run of spaces.
_LAYOUT_TOKENS = {r"(?<!\s)\s*[\n\r\f\x{2028}\x{2029}]\s*": " • ", r"\t+| {2,}": " | "}


def expand_to_graphemes(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Widened to whole graphemes, with no blank edges; `None` if it is all blank."""
    if (non_blank := _NON_BLANK.search(text, start, end)) is None:
        return None
    start = _GRAPHEME_BACKWARDS.match(text, 0, non_blank.start() + 1).start()
    end = _GRAPHEME.match(text, non_blank.end() - 1).end()
    return _NON_BLANK.search(text, start, end).span()


class TokenizedText(NamedTuple):
    """A tokenized text. Each array has one entry per token.

    visible: false for a token of whitespace or of no characters, which cannot bound an answer.
    """

    text: str
    ids: IntArray
    starts: IntArray
    ends: IntArray
    visible: NDArray[numpy.bool_]

    def get_char_range(self, first: int, last: int) -> tuple[int, int]:
        """The characters of the visible tokens `first` to `last`."""
        # Offsets leave out combining marks that the normaliser folded into a letter.
        span = expand_to_graphemes(self.text, int(self.starts[first]), int(self.ends[last]))
        assert span is not None
        return span

    def get_token_range(self, start_char: int, end_char: int) -> tuple[int, int] | None:
        """The first and last visible token that overlap the characters."""
        overlapping = numpy.flatnonzero(
            self.visible & (self.ends > start_char) & (self.starts < end_char)
        )
        return (int(overlapping[0]), int(overlapping[-1])) if len(overlapping) else None


class PairLayout(NamedTuple):
    """The special ids around a question and its passage.

    types: the token type of before, question, between, passage and after, in that order.
    """

    before: IntArray
    between: IntArray
    after: IntArray
    types: tuple[IntArray, ...]

    @property
    def special_token_count(self) -> int:
        return len(self.before) + len(self.between) + len(self.after)

    def join(self, pairs: Sequence[tuple[IntArray, IntArray]]) -> tuple[IntArray, IntArray]:
        """The ids and token types of each question and passage slice, end to end."""
        ids = [part for q, p in pairs for part in (self.before, q, self.between, p, self.after)]
        types = numpy.concatenate(self.types)
        repeats = numpy.ones((len(pairs), len(types)), dtype=numpy.int64)
        variable_columns = [len(self.before), len(self.before) + 1 + len(self.between)]
        repeats[:, variable_columns] = [(len(q), len(p)) for q, p in pairs]
        return numpy.concatenate(ids), numpy.tile(types, len(pairs)).repeat(repeats.ravel())


class ReaderTokenizer(Protocol):
    """What the reader needs of a tokenizer."""

    layout: PairLayout
    pad_id: int

    def __call__(self, texts: Sequence[str]) -> list[TokenizedText]: ...

    def encode_ids(self, texts: Sequence[str]) -> list[IntArray]:
        """Each text's tokens without their offsets; none if it is blank."""


class SubwordTokenizer:
    """An immutable copy of a checkpoint's tokenizer, so threads can share it.

    layout_tokens: give a passage's line breaks and column gaps a token each.
    """

    def __init__(self, tokenizer: Any, *, layout_tokens: bool = False) -> None:
        self._has_layout_tokens = layout_tokens
        backend = getattr(tokenizer, "backend_tokenizer", None)
        if backend is None:
            raise InputError(
                f"{type(tokenizer).__name__} gives no character offsets, so answers could not be "
                "located in the text. Choose an encoder with a fast tokenizer, such as XLM-R."
            )
        self._backend = _copy_backend(backend)
        self._backend.encode_special_tokens = True
        # Decomposed text, as macOS writes it, should read like any other.
        original = [] if self._backend.normalizer is None else [self._backend.normalizer]
        replacements = _LAYOUT_TOKENS.items() if layout_tokens else ()
        layout = [normalizers.Replace(Regex(pattern), token) for pattern, token in replacements]
        self._backend.normalizer = normalizers.Sequence([normalizers.NFC(), *layout, *original])
        self.layout = _infer_pair_layout(self._backend)
        self.pad_id: int = tokenizer.pad_token_id or 0
        self._id_map = numpy.arange(max(self._backend.get_vocab().values()) + 1, dtype="int32")
        if tokenizer.unk_token_id is not None:
            # A Unigram vocabulary matches a literal "</s>" or "<pad>" like any other token.
            self._id_map[tokenizer.all_special_ids] = tokenizer.unk_token_id

    def __call__(self, texts: Sequence[str]) -> list[TokenizedText]:
        encodings = _encode_texts(self._backend.encode_batch, texts)
        return [self._build_tokenized_text(*pair) for pair in zip(texts, encodings, strict=True)]

    def encode_ids(self, texts: Sequence[str]) -> list[IntArray]:
        texts = [text if _NON_BLANK.search(text) else "" for text in texts]
        if self._has_layout_tokens:
            texts = [" ".join(text.split()) for text in texts]  # questions have no layout
        return [
            self._id_map.take(e.ids) for e in _encode_texts(self._backend.encode_batch_fast, texts)
        ]

    def _build_tokenized_text(self, text: str, encoding: Any) -> TokenizedText:
        offsets = numpy.fromiter(chain.from_iterable(encoding.offsets), dtype=numpy.int32)
        starts, ends = offsets.reshape(-1, 2).T
        code_points = numpy.frombuffer(text.encode("utf-32-le"), dtype="<u4")
        non_blank = _IS_NON_BLANK.take(code_points, mode="clip")
        non_blank_counts = numpy.zeros(len(text) + 1, dtype=numpy.int32)
        non_blank.cumsum(out=non_blank_counts[1:])
        visible = non_blank_counts[ends] > non_blank_counts[starts]
        return TokenizedText(text, self._id_map.take(encoding.ids), starts, ends, visible)


def _copy_backend(backend: Tokenizer) -> Tokenizer:
    """A copy without padding or truncation. It shares the vocabulary, about 300 MB for XLM-R."""
    copy = Tokenizer(backend.model)
    for name in ("normalizer", "pre_tokenizer", "post_processor"):
        setattr(copy, name, getattr(backend, name))
    copy.add_tokens([token for _, token in sorted(backend.get_added_tokens_decoder().items())])
    return copy


def _encode_texts(encode: Callable[..., list[Any]], texts: Sequence[str]) -> list[Any]:
    try:
        return encode(
            [_LEADING_CONTROLS.sub(lambda run: " " * len(run[0]), text) for text in texts],
            add_special_tokens=False,
        )
    except TypeError as error:
        raise InputError("A question or passage holds half of a surrogate pair.") from error


def _infer_pair_layout(backend: Tokenizer) -> PairLayout:
    """Infer the checkpoint's layout from the encoding of a probe pair."""
    probe = backend.encode("a", "a")
    parts = probe.sequence_ids
    if parts[0] is not None or 0 not in parts or 1 not in parts:
        raise InputError(
            "This tokenizer does not start a question-passage pair with a class token, which "
            "the reader needs to score 'no answer'. Choose an encoder such as BERT or XLM-R."
        )
    question, passage = parts.index(0), parts.index(1)
    split_indices = [question, question + parts.count(0), passage, passage + parts.count(1)]
    before, _, between, _, after = numpy.split(numpy.array(probe.ids, numpy.int32), split_indices)
    types = numpy.split(numpy.array(probe.type_ids, numpy.int32), split_indices)
    return PairLayout(
        before, between, after, (types[0], types[1][:1], types[2], types[3][:1], types[4])
    )
