"""The word lists of a language, from `lexicons/`."""

import tomllib
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

_LEXICON_DIRECTORY = Path(__file__).with_name("lexicons")


class Lexicon(NamedTuple):
    """`lexicons/en.toml` describes the lists."""

    opposites: dict[str, list[str]]
    strengths: dict[str, list[str]]
    negated: dict[str, list[str]]
    negations: frozenset[str]
    clause_openers: frozenset[str]
    question_words: frozenset[str]
    vague: frozenset[str]
    symmetric: frozenset[str]
    adjective_follows: bool
    shortest_word: int


@cache
def load_lexicon(lang: str) -> Lexicon | None:
    files = {path.stem: path for path in _LEXICON_DIRECTORY.glob("*.toml")}
    if lang not in files:
        return None
    lists = tomllib.loads(files[lang].read_text(encoding="utf-8"))
    for name in ("opposites", "strengths", "negated"):
        lists[name] = _parse_pairs(lists[name], is_symmetric=name == "opposites")
    for name in ("negations", "clause_openers", "question_words", "vague", "symmetric"):
        lists[name] = frozenset(_parse_entries(lists[name]))
    return Lexicon(**lists)


def _parse_entries(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",")]


def _parse_pairs(text: str, *, is_symmetric: bool) -> dict[str, list[str]]:
    mapping = defaultdict(list)
    for first, second in (entry.split("/") for entry in _parse_entries(text)):
        mapping[first].append(second)
        if is_symmetric:
            mapping[second].append(first)
    return dict(mapping)
