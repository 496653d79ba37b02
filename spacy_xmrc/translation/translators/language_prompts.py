"""The language prompt of each family of sequence-to-sequence models."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...errors import InputError
from ...text.language_tags import LanguageTag

_NLLB_CODE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
_MADLAD_CODE = re.compile(r"<2([a-z]{2,3}(?:_\w+)?)>")


class LanguagePrompt(NamedTuple):
    """prefix: goes before each text. src_lang: for the tokenizer. first_id: starts the output."""

    prefix: str = ""
    src_lang: str | None = None
    first_id: int | None = None


def build_language_prompt(
    config: Any, tokenizer: Any, source: LanguageTag, target: LanguageTag
) -> LanguagePrompt | None:
    """`None` if the model does not translate that way."""
    if config.model_type == "marian":
        return _build_marian_prompt(tokenizer, source, target)
    vocabulary = tokenizer.get_vocab()
    if hasattr(tokenizer, "src_lang"):  # NLLB, M2M-100 and mBART-50
        ids = getattr(tokenizer, "lang_code_to_id", None) or {
            token: id_ for token, id_ in vocabulary.items() if _NLLB_CODE.fullmatch(token)
        }
        source_code, target_code = (
            _find_language_code(source, ids),
            _find_language_code(target, ids),
        )
        return (
            LanguagePrompt("", source_code, ids[target_code])
            if source_code and target_code
            else None
        )
    if "t5" not in config.model_type:
        raise InputError(
            f"a {config.model_type} model has no known way to name languages. Set "
            'translation.prefix, such as "translate {source} to {target}: ", or "" for none.'
        )
    if codes := [match[1] for match in map(_MADLAD_CODE.fullmatch, vocabulary) if match]:
        code = _find_language_code(target, codes)
        return (
            LanguagePrompt(f"<2{code}> ") if code and _find_language_code(source, codes) else None
        )
    return _build_t5_prompt(config, tokenizer, source, target)


def _find_language_code(tag: LanguageTag, codes: Iterable[str]) -> str | None:
    """The model's code for the language, in the same script if it has several."""
    matching = [code for code in sorted(codes) if LanguageTag.parse(code).language == tag.language]
    return min(
        matching, key=lambda code: LanguageTag.parse(code).script != tag.script, default=None
    )


def _build_marian_prompt(
    tokenizer: Any, source: LanguageTag, target: LanguageTag
) -> LanguagePrompt | None:
    if not _covers_language(tokenizer.source_lang, source):
        return None
    code = _find_language_code(
        target, [token[2:-2] for token in tokenizer.supported_language_codes]
    )
    if code:
        return LanguagePrompt(f">>{code}<< ")
    has_one_target = not tokenizer.supported_language_codes
    return (
        LanguagePrompt()
        if has_one_target and _covers_language(tokenizer.target_lang, target)
        else None
    )


def _covers_language(declared: str | None, tag: LanguageTag) -> bool:
    """Marian states a language, a list, or a group such as `mul`, whose members it does not say."""
    tags = [LanguageTag.parse(code) for code in (declared or "mul").split("+")]
    return any(other.language == tag.language or not other.script for other in tags)


def _build_t5_prompt(
    config: Any, tokenizer: Any, source: LanguageTag, target: LanguageTag
) -> LanguagePrompt | None:
    prefix = f"translate {source.english_name} to {target.english_name}: "
    tasks = getattr(config, "task_specific_params", None)
    # The first T5 knows only the tasks that it lists. FLAN, which is gated, inherited that list.
    if tasks and not config.is_gated_act:
        return (
            LanguagePrompt(prefix)
            if any(t.get("prefix") == prefix for t in tasks.values())
            else None
        )
    for tag in (source, target):
        if not tag.english_name or _is_unreadable(tokenizer, tag.native_name):
            return None
    return LanguagePrompt(prefix)


def _is_unreadable(tokenizer: Any, sample: str) -> bool:
    letters = filter(str.isalpha, sample)
    unknown = [tokenizer.unk_token_id in tokenizer(letter).input_ids for letter in letters]
    return 4 * sum(unknown) > len(unknown)
