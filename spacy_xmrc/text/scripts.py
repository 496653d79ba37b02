"""Writing systems, as the contents of `regex` character classes."""

import regex

HAN = r"\p{Han}"
KANA = r"\p{Hiragana}\p{Katakana}"

# By language, the scripts in which an answer can start or end between two non-space characters.
UNSPACED_SCRIPTS_BY_LANGUAGE = {
    "ko": r"\p{Hangul}",
    "zh": HAN + KANA,  # the proportion of kana then distinguishes Japanese
    "th": r"\p{Thai}",
    "lo": r"\p{Lao}",
    "km": r"\p{Khmer}",
    "my": r"\p{Myanmar}",
    "bo": r"\p{Tibetan}",
}
UNSPACED_SCRIPTS = "".join(UNSPACED_SCRIPTS_BY_LANGUAGE.values())
ANY_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")

# The Unicode blocks of UNSPACED_SCRIPTS, with their punctuation. spaCy saves a tokenizer's patterns
# as strings and compiles them with `re`, which has no Unicode properties.
UNSPACED_BLOCKS = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar, Khmer
    "\u1100-\u11ff\u3130-\u318f\uac00-\ud7ff"  # Hangul
    "\u2e80-\u2fdf\u3001-\u312f\u3190-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han, kana
    "\uff01-\uffef"  # full-width and half-width forms
)

# Chinese and Japanese put no space between sentences: their ISO 15924 codes, and their characters.
UNSPACED_SENTENCE_SCRIPT_CODES = ("Hans", "Hant", "Jpan")
UNSPACED_SENTENCE_CHARACTERS = HAN + KANA + r"\u3000-\u303f\uff00-\uff60"
