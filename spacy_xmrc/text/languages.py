"""Detect a passage's language, as far as the choice of a scoring scheme requires."""

import re
from collections import defaultdict
from collections.abc import Sequence

import regex

from ..records import Passage
from .language_tags import get_base_language
from .scripts import ANY_UNSPACED, KANA, UNSPACED_SCRIPTS_BY_LANGUAGE

UNKNOWN_LANGUAGE = "und"
_SAMPLE_CHARS = 1000
LETTER = regex.compile(r"\p{L}")
_KANA = regex.compile(f"[{KANA}]")
_ENGLISH_WORD = re.compile(r"\b(the|and|with|that|from)\b", flags=re.IGNORECASE)
CHARACTER_SCORED_LANGUAGES = {*UNSPACED_SCRIPTS_BY_LANGUAGE, "ja"}


def detect_passage_languages(
    passages: Sequence[Passage], *, trust_stated: bool = False
) -> list[str]:
    """Return each passage's stated language, else its detected one, else `UNKNOWN_LANGUAGE`.

    Unless `trust_stated`, detection overrides a stated language that would tokenize an unspaced
    script at whitespace.
    """
    languages: list[str] = []
    detected: dict[str, list[int]] = defaultdict(list)
    for index, passage in enumerate(passages):
        lang = get_base_language(passage.lang or UNKNOWN_LANGUAGE)
        is_unstated = lang in (UNKNOWN_LANGUAGE, "xx")
        if is_unstated or not (trust_stated or lang in CHARACTER_SCORED_LANGUAGES):
            # A quoted foreign name does not change a passage's language, unless answers are in it.
            gold_text = "".join(text for item in passage.items for text in item.gold_texts or ())
            min_fraction = 0.1 if is_unstated and ANY_UNSPACED.search(gold_text) else 0.5
            script_language = _detect_unspaced_language(passage.text[:_SAMPLE_CHARS], min_fraction)
            if script_language or is_unstated:
                lang = script_language or UNKNOWN_LANGUAGE
                detected[lang].append(index)
        languages.append(lang)
    # Under 5% of undetected passages, usually lists of Latin names, join the majority language.
    largest = max(detected, key=lambda lang: len(detected[lang]), default=UNKNOWN_LANGUAGE)
    if 20 * len(detected[UNKNOWN_LANGUAGE]) < len(detected[largest]):
        detected[largest] += detected.pop(UNKNOWN_LANGUAGE)
    # One passage is too small a sample to distinguish Japanese from Chinese, or to detect English.
    for lang, indices in detected.items():
        sampled = indices[:: len(indices) // 200 + 1]
        refined = _refine_language(
            lang, " ".join(passages[i].text[:_SAMPLE_CHARS] for i in sampled)
        )
        for index in indices:
            languages[index] = refined
    return languages


def _detect_unspaced_language(text: str, min_fraction: float) -> str | None:
    unspaced_text = "" if text.isascii() else "".join(ANY_UNSPACED.findall(text))
    if not unspaced_text or len(unspaced_text) < min_fraction * len(LETTER.findall(text)):
        return None
    counts = {
        lang: len(regex.findall(f"[{chars}]", unspaced_text))
        for lang, chars in UNSPACED_SCRIPTS_BY_LANGUAGE.items()
    }
    return max(counts, key=counts.__getitem__)


def _refine_language(lang: str, sample: str) -> str:
    if lang == "zh" and len(_KANA.findall(sample)) > 0.1 * len(ANY_UNSPACED.findall(sample)):
        return "ja"
    if lang == UNKNOWN_LANGUAGE and len(_ENGLISH_WORD.findall(sample)) > 0.04 * len(sample.split()):
        return "en"
    return lang


def is_english(text: str) -> bool:
    """The threshold excludes a non-English sentence that contains an English title."""
    sample = text[:_SAMPLE_CHARS]
    distinct_count = len({word.lower() for word in _ENGLISH_WORD.findall(sample)})
    return distinct_count >= 3 and _refine_language(UNKNOWN_LANGUAGE, sample) == "en"
