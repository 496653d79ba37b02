"""How each benchmark compares a prediction with its gold answers."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..errors import InputError
from ..text.languages import CHARACTER_SCORED_LANGUAGES
from . import cmrc

Tokens = Sequence[str]


def _count_common_tokens(first: Tokens, second: Tokens) -> int:
    return sum((Counter(first) & Counter(second)).values())


class Scheme(NamedTuple):
    """EM compares normalised strings; F1 uses `count_common` on their tokens."""

    normalize: Callable[[str], str]
    tokenize: Callable[[str], Tokens] = str.split
    count_common: Callable[[Tokens, Tokens], int] = _count_common_tokens
    empty_is_abstention: bool = False

    def score(self, prediction: str, references: Sequence[str]) -> tuple[float, float]:
        """Return the maximum EM and F1 (0 to 1) over `references`; none means unanswerable."""
        predicted = self.normalize(prediction)
        expected = [self.normalize(gold) for gold in references]
        if self.empty_is_abstention:
            expected = [gold for gold in expected if gold]
        if not expected:
            abstained = not (predicted if self.empty_is_abstention else prediction.strip())
            return float(abstained), float(abstained)
        tokens = self.tokenize(predicted)
        f1 = max(self._compute_f1(tokens, self.tokenize(gold)) for gold in expected)
        return float(predicted in expected), f1

    def _compute_f1(self, predicted: Tokens, gold: Tokens) -> float:
        common = self.count_common(predicted, gold)
        return 2 * common / (len(predicted) + len(gold)) if common else 0.0


_NO_ASCII_PUNCTUATION = str.maketrans("", "", string.punctuation)
_HAN_OR_WORD = re.compile(rf"[{cmrc.HAN}]|[^\s{cmrc.HAN}]+")
_KORQUAD_SPACES = "'\"《》<>〈〉()‘’"
_BAG_SPACES = _KORQUAD_SPACES + "，。：？！“”；…·、「」（）－～『』"


def _build_word_pattern(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(words.split())})\b")


_FRENCH_ARTICLES = _build_word_pattern("le la les l' au aux du des un une")
MLQA_ARTICLES: dict[str, re.Pattern[str] | None] = {
    "en": _build_word_pattern("a an the"),
    "es": _build_word_pattern("un una unos unas el la los las"),
    "de": _build_word_pattern("ein eine einen einem eines einer der die das den dem des"),
    "vi": _build_word_pattern("của là cái chiếc những"),
    "ar": re.compile("ال"),
    "hi": None,
    "zh": None,
}


def _remove_articles(text: str, articles: re.Pattern[str] | None = None) -> str:
    return " ".join((articles.sub(" ", text) if articles else text).split())


def _remove_punctuation(text: str) -> str:
    """Lower case, with no punctuation of any script."""
    lower = text.lower().translate(_NO_ASCII_PUNCTUATION)
    return "".join(char for char in lower if unicodedata.category(char)[0] != "P")


def _normalize_any_language(text: str) -> str:
    """For our own schemes. The benchmarks' official scripts do not normalise Unicode."""
    return _remove_articles(_remove_punctuation(unicodedata.normalize("NFC", text)))


def _split_characters(text: str) -> str:
    return text.replace(" ", "")


def _normalize_squad(text: str) -> str:
    return _remove_articles(text.lower().translate(_NO_ASCII_PUNCTUATION), MLQA_ARTICLES["en"])


def _normalize_fquad(text: str) -> str:
    return _remove_articles(
        _FRENCH_ARTICLES.sub(" ", text.lower()).translate(_NO_ASCII_PUNCTUATION)
    )


def _build_character_scheme(spaces: str) -> Scheme:
    table = _NO_ASCII_PUNCTUATION | dict.fromkeys(map(ord, spaces), " ")
    return Scheme(lambda text: _remove_articles(text.lower().translate(table)), _split_characters)


def _build_mlqa_scheme(lang: str | None) -> Scheme:
    if lang not in MLQA_ARTICLES:
        raise InputError(
            f"The mlqa scheme has rules for {', '.join(MLQA_ARTICLES)}, but the data's language is "
            f"{lang or 'unknown'}. Give one of them with --lang, or leave out --scheme."
        )
    if lang == "zh":
        return Scheme(lambda text: " ".join(_HAN_OR_WORD.findall(_remove_punctuation(text))))
    return Scheme(lambda text: _remove_articles(_remove_punctuation(text), MLQA_ARTICLES[lang]))


_SCHEMES = {
    "squad1": Scheme(_normalize_squad),
    "squad2": Scheme(_normalize_squad, empty_is_abstention=True),
    "cmrc": Scheme(cmrc.normalize_text, cmrc.tokenize_text, cmrc.count_longest_common_substring),
    "korquad": _build_character_scheme(_KORQUAD_SPACES),
    "bag": _build_character_scheme(_BAG_SPACES),
    "fquad": Scheme(_normalize_fquad),
    "char": Scheme(_normalize_any_language, _split_characters),
    "words": Scheme(_normalize_any_language),
}
SCHEME_NAMES = sorted([*_SCHEMES, "mlqa"])


def get_scheme(name: str, lang: str | None = None) -> Scheme:
    if name not in SCHEME_NAMES:
        raise InputError(f"Unknown scheme '{name}'. Choose from {', '.join(SCHEME_NAMES)}.")
    return _build_mlqa_scheme(lang) if name == "mlqa" else _SCHEMES[name]


def get_default_scheme(lang: str, *, has_unanswerable: bool) -> str:
    """The language's own benchmark scheme if it has one, else a neutral one for its script."""
    if lang == "en":
        return "squad2" if has_unanswerable else "squad1"
    if lang in MLQA_ARTICLES:
        return "mlqa"
    return {"ko": "korquad", "fr": "fquad"}.get(
        lang, "char" if lang in CHARACTER_SCORED_LANGUAGES else "words"
    )
