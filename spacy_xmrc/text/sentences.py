"""Punctuation-based sentence splitting for any script."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

import regex

# A terminator followed by whitespace, except after an initial or title; a CJK one; a newline.
_BREAK = regex.compile(
    r"""(?<!\b\p{Lu}|\b(?:Mrs?|Ms|Dr|St|Jr|No|Mt|ca?|vs?))[.!?؟।]['"”’»)\]]*\s+(?![\p{Ll}\s])"""
    r"|[。！？][」』”）]*\s*|\n\s*"
)


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Return character ranges that cover the whole text."""
    bounds = {0, len(text), *(match.end() for match in _BREAK.finditer(text))}
    return list(pairwise(sorted(bounds)))


def find_overlapping_sentences(
    ranges: Sequence[tuple[int, int]], start_char: int, end_char: int
) -> range:
    """Return the indices of the sentences that overlap the character range."""
    starts = [start for start, _ in ranges]
    return range(bisect_right(starts, start_char) - 1, bisect_left(starts, end_char))
