"""CMRC 2018's comparison: Han characters and Treebank words, by longest common substring."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

HAN = "\u4e00-\u9fa5"  # the scorers' own range, which leaves out rare characters

_DELETED = str.maketrans("", "", "-:_*^/\\~`+=，。：？！“”；’《》·、「」（）－～『』")
_HAN_OR_SEGMENT = re.compile(f"[{HAN}]|[^{HAN}]+")

# What NLTK's word_tokenize detaches, less the characters that are already deleted. Its sentence
# splitter needs a downloaded model, so the preceding word decides whether a period is detached.
_ABBREVIATIONS = "mr mrs ms dr st jr sr vs co inc ltd corp prof gen u.s u.k u.n d.c a.m p.m"
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(word)})" for word in _ABBREVIATIONS.split())
_DETACHED = [
    re.compile(pattern)
    for pattern in (
        r"""(?<=[^.])\.(?=[\])}>"'» ]*+\s*+$)""",
        rf"(?:(?<=\w[^\W\d])|(?<=\.[^\W\d])){_NOT_ABBREVIATED}\.(?=\s)",
        r"\bcan(?=not\b)|\b(?:gon|wan)(?=na\b)|\bgot(?=ta\b)|\b(?:gim|lem)(?=me\b)",
        r"\.{2,}|,(?!\d)|''|[;@#$%&?!‘«»„\[\](){}<>]",
        r"(?<=[^' ])(?:'s|'m|'d|'ll|'re|'ve|n't|')(?=\s|$)",
    )
]
_OPENING_QUOTE = re.compile(r'(?:^|(?<=[ (\[{<«‘„]))"')


def normalize_text(text: str) -> str:
    return text.lower().strip().translate(_DELETED)


def tokenize_text(text: str) -> list[str]:
    tokens = []
    for segment in _HAN_OR_SEGMENT.findall(text):
        # An opening and a closing quote are different tokens.
        segment = _OPENING_QUOTE.sub(" `` ", segment)
        for pattern in _DETACHED:
            segment = pattern.sub(r" \g<0> ", segment.replace('"', "''"))
        tokens += segment.split()
    return tokens


def count_longest_common_substring(first: Sequence[str], second: Sequence[str]) -> int:
    return SequenceMatcher(None, first, second, autojunk=False).find_longest_match().size
