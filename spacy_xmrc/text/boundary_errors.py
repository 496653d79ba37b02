"""Heuristics that detect a wrong answer boundary.

A gold answer has no case marker or preposition. Those use the same characters as ordinary words, so
each language's test requires evidence of a word boundary. A false negative leaves the teachers'
ranking unchanged, whereas a false positive corrupts a label.
"""

import unicodedata

import regex

_BRACKETS = tuple(zip("(（[《〈「『“«", ")）]》〉」』”»", strict=True))
_STRAY_PUNCTUATION = regex.compile(r"^[,.;:、，。；：]|[,;:、，。；：]$|。.")

_CHINESE_PREPOSITIONS = frozenset("在於于是為为由被以從从")
_CHINESE_FINAL_PARTICLES = frozenset("的了等")
_HAN_CHARACTER = regex.compile(r"\p{Han}")

# After hiragana, these may be the end of a word, as in こども.
_JAPANESE_PARTICLE = regex.compile(
    r"\P{Hiragana}(は|が|に|で|と|の|へ|も|から|まで|より)$|.(を|である|であった)$"
)

# Korean is matched as jamo, since a particle's form depends on whether a consonant precedes it.
_CONSONANT, _VOWEL = r"\p{Hangul_Syllable_Type=T}", r"\p{Hangul_Syllable_Type=V}"
_KOREAN_PARTICLES = (
    "은|는|을|를|에|에서|에게|으로|의|이다|였다|이었다|이며|부터|까지|이|가|로|와|과"
)


def _compile_korean(pattern: str) -> regex.Pattern[str]:
    return regex.compile(unicodedata.normalize("NFD", pattern))


_CERTAIN_KOREAN_PARTICLE = _compile_korean(
    rf"(\P{{Hangul}}({_KOREAN_PARTICLES})|{_CONSONANT}(을|으로|이다|에)|{_VOWEL}(는|를)"
    r"|.(에서|에게|였다|이었다|이며|부터|까지))$"
)
_POSSIBLE_KOREAN_PARTICLE = _compile_korean(
    rf"((?<={_CONSONANT})(은|이|과)|(?<={_VOWEL})(가|와)|(?<=\w)(의|로|에|이다))$"
)


def count_boundary_errors(answer: str, lang: str, passage: str = "") -> int:
    return (
        any(answer.count(opening) != answer.count(closing) for opening, closing in _BRACKETS)
        + bool(_STRAY_PUNCTUATION.search(answer))
        + _has_particle(answer, lang, passage)
    )


def _has_particle(answer: str, lang: str, passage: str) -> bool:
    match lang:
        case "zh":
            return _has_chinese_particle(answer)
        case "ja":
            return bool(_JAPANESE_PARTICLE.search(answer))
        case "ko":
            return _has_korean_particle(answer, passage)
    return False


def _has_chinese_particle(answer: str) -> bool:
    """Whether a particle is a word of its own, beside another word."""
    import rjieba  # it loads its lexicon on import

    words = rjieba.cut(answer, hmm=False)
    if len(words) < 2:
        return False
    # An out-of-vocabulary name, such as 于小彤, is segmented into single characters.
    has_preposition = words[0] in _CHINESE_PREPOSITIONS and not _HAN_CHARACTER.fullmatch(words[1])
    return has_preposition or words[-1] in _CHINESE_FINAL_PARTICLES


def _has_korean_particle(answer: str, passage: str) -> bool:
    """A syllable that also ends nouns counts only if `passage` uses the stem without it."""
    jamo = unicodedata.normalize("NFD", answer)
    if _CERTAIN_KOREAN_PARTICLE.search(jamo):
        return True
    ending = _POSSIBLE_KOREAN_PARTICLE.search(jamo)
    if ending is None:
        return False
    stem = unicodedata.normalize("NFC", jamo[: ending.start()]).split()[-1]
    particle = unicodedata.normalize("NFC", ending[0])
    # A stem of one syllable, such as 국 in 국가, is too often an unrelated word.
    if len(stem) < 2:
        return False
    suffixes = regex.findall(rf"\b{regex.escape(stem)}(\w*)", unicodedata.normalize("NFC", passage))
    particles = set(_KOREAN_PARTICLES.split("|"))
    # Particles follow a whole noun, as in 정치가는, even if its stem is a word too.
    if any(particle + other in suffixes for other in particles):
        return False
    return not ({"", *particles} - {particle}).isdisjoint(suffixes)
