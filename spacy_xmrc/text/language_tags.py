"""Parse BCP 47 and model-specific language tags with Babel's CLDR tables."""

import re
from functools import lru_cache
from typing import NamedTuple

from babel import Locale
from babel.core import get_global
from babel.localedata import exists

# CLDR distinguishes these codes, but translation models use one code for both.
_EXTRA_ALIASES = {"no": "nb"}


def get_base_language(tag: str) -> str:
    """Return the primary subtag: `zh` for `zh-Hant`, `zh_TW` or `ZH`."""
    return re.split("[-_]", tag.strip().lower())[0]


class LanguageTag(NamedTuple):
    """`de`, `deu`, `de-AT` and `deu_Latn` are all `LanguageTag("de", "Latn")`."""

    language: str
    script: str

    @classmethod
    @lru_cache(maxsize=1024)
    def parse(cls, code: str) -> "LanguageTag":
        base = get_base_language(code)
        base = get_base_language(
            get_global("language_aliases").get(base) or _EXTRA_ALIASES.get(base, base)
        )
        subtags = re.split("[-_]", code.strip())[1:]
        likely_subtags = get_global("likely_subtags")
        default_tag = likely_subtags.get(base, "")
        regional = next(
            filter(None, (likely_subtags.get(f"{base}_{r.upper()}") for r in subtags)), default_tag
        )
        scripts = [part.title() for part in (*subtags, *regional.split("_")[1:]) if len(part) == 4]
        return cls(base, scripts[0] if scripts else "")

    @property
    def english_name(self) -> str | None:
        return Locale("en").languages.get(self.language)

    @property
    def native_name(self) -> str:
        """A sample of its script, or "" if CLDR has none."""
        return (exists(self.language) and Locale(self.language).language_name) or ""
