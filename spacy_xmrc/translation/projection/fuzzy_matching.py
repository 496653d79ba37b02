"""Find the part of a passage that is most similar to a translated answer."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy
import regex

from ...text.scripts import ANY_UNSPACED, UNSPACED_SCRIPTS

# A character of a script that has no spaces, a number, or a word.
MATCH_UNIT = regex.compile(
    rf"(?V1)(?=[{UNSPACED_SCRIPTS}])\X|\d+(?:[.,:]\d+)+|[[\w\p{{Sc}}%]--[{UNSPACED_SCRIPTS}]]+",
)


class Match(NamedTuple):
    """similarity: from 0, for nothing in common, to 1."""

    start: int
    end: int
    similarity: float


NO_MATCH = Match(0, 0, 0.0)


def match_characters(text: str, query: str, length_tolerance: int = 5) -> Match:
    """Cui et al.'s rule: the best character F1 within `length_tolerance` of the query's length.

    Ties go to an exact match, then the closest length, then the leftmost.
    """
    if query and (position := text.find(query)) >= 0:
        return Match(position, position + len(query), 1.0)
    size = len(query)
    lengths = range(
        max(1, min(size - length_tolerance, len(text))), min(size + length_tolerance, len(text)) + 1
    )
    shared = {length: numpy.zeros(len(text) - length + 1, dtype="int32") for length in lengths}
    characters = numpy.frombuffer(text.encode("utf-32-le"), dtype="<u4")
    for character, query_count in Counter(query).items():
        before = numpy.pad((characters == ord(character)).cumsum(dtype="int32"), (1, 0))
        for length, counts in shared.items():
            counts += numpy.minimum(before[length:] - before[:-length], query_count)
    best = NO_MATCH
    for length in sorted(lengths, key=lambda length: abs(length - size)):
        start = int(shared[length].argmax())
        match = Match(start, start + length, 2 * int(shared[length][start]) / (length + size))
        is_as_close = abs(length - size) == abs(best.end - best.start - size)
        if match.similarity > best.similarity or (
            is_as_close and match.similarity == best.similarity and start < best.start
        ):
            best = match
    return best


def match_words(
    text: str, search_range: range, queries: Sequence[str], expected_position: float
) -> Match:
    """The sequence of whole words with the best character n-gram F1 against any of `queries`.

    expected_position: its likely relative position in `search_range`, which breaks ties.
    """
    units = list(MATCH_UNIT.finditer(text, search_range.start, search_range.stop))
    unit_ngrams = list(_extract_ngrams(units))

    def compute_rank(match: Match) -> float:
        position = ((match.start + match.end) / 2 - search_range.start) / len(search_range)
        return match.similarity - 0.01 * abs(position - expected_position)

    matches = (
        match
        for query_text in queries
        for match in _list_candidate_spans(units, unit_ngrams, query_text)
    )
    return max(matches, key=compute_rank, default=NO_MATCH)


def _extract_ngrams(units: Sequence[regex.Match]) -> Iterator[list[str]]:
    """The character n-grams of each unit, so that inflected and compound words still match."""
    for unit in units:
        word = unicodedata.normalize("NFKC", unit[0]).casefold()
        if ANY_UNSPACED.match(word):
            yield [word] * 4  # weighted like a short word
        else:
            word = f" {word.replace(',', '.')} "  # decimal marks differ
            yield [word[i : i + size] for size in (2, 3) for i in range(len(word) - size + 1)]


def _list_candidate_spans(
    units: Sequence[regex.Match], unit_ngrams: Sequence[list[str]], query_text: str
) -> Iterator[Match]:
    """The spans whose first and last unit share an n-gram with `query_text`."""
    query = Counter(
        g for ngrams in _extract_ngrams(list(MATCH_UNIT.finditer(query_text))) for g in ngrams
    )
    size = query.total()
    for first, first_ngrams in enumerate(unit_ngrams):
        if query.keys().isdisjoint(first_ngrams):
            continue
        seen: Counter[str] = Counter()
        shared_count = seen_count = 0
        for last in range(first, len(units)):
            before = shared_count
            for ngram in unit_ngrams[last]:
                seen[ngram] += 1
                shared_count += seen[ngram] <= query[ngram]
            seen_count += len(unit_ngrams[last])
            if shared_count > before:
                yield Match(
                    units[first].start(), units[last].end(), 2 * shared_count / (seen_count + size)
                )
            if seen_count > 2 * size:
                break
