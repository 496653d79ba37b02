"""The input of every edit: an answerable question, its passage and a neighbouring passage."""

import random
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from ..records import Answer
from ..text.sentences import find_overlapping_sentences, split_sentences
from .tagging import TaggedSpan, TaggedText

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}]{2}|\w+")
_STEM_CHARS = 5
_MAX_PHRASE_WORDS = 3


def normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def extract_stems(text: str) -> set[str]:
    """Return word prefixes, a language-independent approximation of lemmas."""
    return {word[:_STEM_CHARS] for word in _WORD.findall(normalize_text(text))}


def contains_phrase(text: str, phrase: str) -> bool:
    """Whether the text has all of the phrase's words, in some form."""
    return extract_stems(phrase) <= extract_stems(text) or (
        not phrase.isascii() and normalize_text(phrase) in normalize_text(text)
    )


def find_phrases(
    tagged: TaggedText, phrases: Iterable[str] | Mapping[str, object]
) -> Iterator[TaggedSpan]:
    """The longest listed phrase at each word. Phrases do not overlap."""
    words, end = tagged.words, 0
    for index, first in enumerate(words):
        for last in reversed(words[index : index + _MAX_PHRASE_WORDS]):
            text = tagged.text[first.start : last.end]
            if first.start >= end and normalize_text(text) in phrases:
                end = last.end
                yield TaggedSpan(text, first.start, end)


@dataclass
class AugmentationContext:
    """neighbour: a nearby passage, or an empty one."""

    question: TaggedText
    answer: Answer
    passage: TaggedText
    neighbour: TaggedText
    rng: random.Random

    @cached_property
    def evidence(self) -> str:
        """The sentences that contain the answer."""
        return self._get_answer_sentences(margin=0)

    @cached_property
    def known_stems(self) -> set[str]:
        """The stems of the question, and of the evidence with a sentence to each side."""
        return extract_stems(self._get_answer_sentences(margin=1)) | extract_stems(
            self.question.text
        )

    def _get_answer_sentences(self, margin: int) -> str:
        ranges = split_sentences(self.passage.text)
        overlapping = find_overlapping_sentences(
            ranges, self.answer.start_char, self.answer.end_char
        )
        kept = ranges[max(0, overlapping.start - margin) : overlapping.stop + margin]
        return self.passage.text[kept[0][0] : kept[-1][1]]

    def is_new(self, text: str) -> bool:
        return self.known_stems.isdisjoint(extract_stems(text)) and not contains_phrase(
            self.evidence, text
        )

    def is_in_name(self, span: TaggedSpan) -> bool:
        """Whether `span` of the question is part of a proper name."""
        return (span.start > 0 and span.text != span.text.lower()) or any(
            name.start < span.end and span.start < name.end for name in self.question.names
        )

    def replace_span(self, span: TaggedSpan, replacement: str) -> str:
        text = self.question.text
        if span.start == 0 and span.text[:1].isupper():
            replacement = replacement[:1].upper() + replacement[1:]
        return text[: span.start] + replacement + text[span.end :]

    def generate_replacements(self, span: TaggedSpan, *choices: Sequence[str]) -> list[str]:
        """Replace `span` with a random entry of the first non-empty list in `choices`."""
        candidates = next(filter(None, choices), None)
        return [self.replace_span(span, self.rng.choice(candidates))] if candidates else []
