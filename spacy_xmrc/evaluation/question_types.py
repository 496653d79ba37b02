"""Classify questions by the cue words in `question_cues.toml`."""

import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import regex

from ..data.files import add_path_to_errors, open_text
from ..errors import InputError
from ..text.language_tags import get_base_language
from ..text.scripts import ANY_UNSPACED

OTHER_TYPE = "Other"
_CUES = Path(__file__).with_name("question_cues.toml")


class QuestionTypeClassifier:
    """extra: a TOML file of additional cues, which override the built-in ones."""

    def __init__(self, extra: Path | None = None) -> None:
        self._kinds: dict[str, dict[str, str]] = defaultdict(dict)
        for path in filter(None, (_CUES, extra)):
            for lang, kind, cue in _read_cues(path):
                self._kinds[get_base_language(lang)][_normalize_text(cue)] = kind
        self._patterns = cache(self._compile_cues)

    def supports_language(self, lang: str) -> bool:
        return bool(self._kinds.get(get_base_language(lang)))

    def __call__(self, question: str, lang: str) -> str:
        """The leftmost cue wins, then the longest."""
        pattern, kinds = self._patterns(lang)
        match = pattern.search(_normalize_text(question)) if kinds else None
        return kinds[(match.lastindex or 1) - 1] if match else OTHER_TYPE

    def _compile_cues(self, lang: str) -> tuple[regex.Pattern, list[str]]:
        """A pattern with a group for each cue, longest first, and each group's type."""
        kinds = self._kinds.get(get_base_language(lang), {})
        cues = sorted(kinds, key=len, reverse=True)
        pattern = regex.compile("|".join(f"({_build_pattern(cue)})" for cue in cues))
        return pattern, [kinds[cue] for cue in cues]


def _read_cues(path: Path) -> Iterator[tuple[str, str, str]]:
    with add_path_to_errors(path), open_text(path, None) as file:
        try:
            languages = tomllib.loads(file.read())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"it is not TOML ({error}).") from error
        if not languages:
            raise InputError("it holds no cues.")
        for lang, kinds in languages.items():
            for kind, cues in kinds.items() if isinstance(kinds, dict) else [(lang, None)]:
                cue_list = regex.split("[,，、،]", cues) if isinstance(cues, str) else cues
                if not (isinstance(cue_list, list) and all(isinstance(c, str) for c in cue_list)):
                    raise InputError(f'put {kind} under a language, as in [sv] Who = "vem, vems".')
                yield from ((lang, kind, cue.strip()) for cue in cue_list if cue.strip())


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().replace("’", "'")


def _build_pattern(cue: str) -> str:
    if cue.endswith("$"):
        return rf"{regex.escape(cue[:-1])}\W*$"
    if ANY_UNSPACED.match(cue):  # unspaced scripts have no word boundaries
        return regex.escape(cue)
    return rf"\b{regex.escape(cue)}" + (r"\b" if cue[-1].isalpha() else "")
