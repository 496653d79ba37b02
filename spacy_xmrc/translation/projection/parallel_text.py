"""A text beside its translation, with their sentence alignment."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from ...records import Answer
from ...text.language_tags import LanguageTag
from ...text.scripts import UNSPACED_SENTENCE_SCRIPT_CODES
from ...text.sentences import split_sentences

# After an ordinal, as in "3. Oktober", or at the break of a wrapped line.
_MID_SENTENCE = regex.compile(r"(?<=\b\d{1,2}\. )\S|(?<=[^\s.!?:。！？] *\r?\n *)\p{Ll}")


class SegmentedText(NamedTuple):
    """boundaries: from 0 to the text's end. Both sides have the same number of segments."""

    text: str
    lang: str
    boundaries: tuple[int, ...]


class ParallelText(NamedTuple):
    """Spans are projected from `source` to `target`."""

    source: SegmentedText
    target: SegmentedText

    @classmethod
    def from_untranslated(cls, text: str, lang: str) -> "ParallelText":
        return cls(*[SegmentedText(text, lang, (0, len(text)))] * 2)

    @classmethod
    def from_sentences(
        cls, original: SegmentedText, translations: Sequence[str], lang: str
    ) -> "ParallelText":
        space = "" if LanguageTag.parse(lang).script in UNSPACED_SENTENCE_SCRIPT_CODES else " "
        parts = [sentence and sentence.strip() + space for sentence in translations]
        text = "".join(parts).rstrip()
        boundaries = (
            min(boundary, len(text)) for boundary in accumulate(map(len, parts), initial=0)
        )
        return cls(original, SegmentedText(text, lang, tuple(boundaries)))

    @classmethod
    def from_texts(
        cls, text: str, lang: str, translation: str, translation_lang: str
    ) -> "ParallelText":
        """Align sentence ends at similar relative offsets. A missed one only widens a search."""
        source_boundaries = find_sentence_boundaries(text)
        target_boundaries = find_sentence_boundaries(translation)
        first = [boundary / source_boundaries[-1] for boundary in source_boundaries]
        second = [boundary / target_boundaries[-1] for boundary in target_boundaries]
        pairs = [(0, 0)]
        for i in range(1, len(first) - 1):
            j = _find_nearest(second, first[i])
            if 0 < j < len(second) - 1:
                gaps = (s[k + 1] - s[k] for s, n in ((first, i), (second, j)) for k in (n - 1, n))
                if abs(first[i] - second[j]) < 0.4 * min(gaps):
                    pairs.append((source_boundaries[i], target_boundaries[j]))
        source_part, target_part = zip(*pairs, (len(text), len(translation)), strict=True)
        return cls(
            SegmentedText(text, lang, source_part),
            SegmentedText(translation, translation_lang, target_part),
        )

    def swap_sides(self) -> "ParallelText":
        return ParallelText(self.target, self.source)

    def find_answer_context(self, answer: Answer) -> tuple[range, range]:
        """The sentences that hold the answer, and their counterpart."""
        first = bisect_right(self.source.boundaries, answer.start_char) - 1
        last = bisect_left(self.source.boundaries, answer.end_char)
        source, target = (range(side.boundaries[first], side.boundaries[last]) for side in self)
        return source, target


def find_sentence_boundaries(text: str) -> tuple[int, ...]:
    """A translator copes with two sentences, but not with half of one."""
    ends = (end for _, end in split_sentences(text))
    return (0, *(end for end in ends if not _MID_SENTENCE.match(text, end)))


def _find_nearest(ordered: Sequence[float], value: float) -> int:
    after = min(bisect_left(ordered, value), len(ordered) - 1)
    return min(max(after - 1, 0), after, key=lambda index: abs(ordered[index] - value))
