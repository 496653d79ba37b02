"""The registered translators, and the resolution of a name to one."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from spacy.util import registry

from ...data.dataset import DATA_SUFFIXES
from ...data.files import get_format_suffix
from ...errors import InputError
from ...reader.settings import Precision
from ..settings import TranslationConfig
from .base import FunctionTranslator, Translator
from .cache import TranslationCache, get_default_cache_path
from .code_hash import hash_code
from .file_lookup import FileTranslator


@registry.misc("spacy-xmrc.Seq2SeqTranslator.v1")
def create_seq2seq_translator(
    model: str, back: str | None = None, beams: int = 1, prefix: str | None = None
) -> Translator:
    from .seq2seq import Seq2SeqTranslator  # transformers' models take seconds to import

    if not (isinstance(beams, int) and beams >= 1):
        raise InputError(f"beams must be at least 1, not {beams}.")
    return Seq2SeqTranslator(model, back, beams, prefix)


@registry.misc("spacy-xmrc.FileTranslator.v1")
def create_file_translator(
    path: str, encoding: str | None = None, rest: str | None = None
) -> Translator:
    return FileTranslator(Path(path), encoding, _resolve_translator(rest, {}) if rest else None)


def create_translator(
    settings: TranslationConfig, device: torch.device, precision: Precision = "auto"
) -> Translator:
    if not settings.translator:
        raise InputError("Name a translator: give --translator, or translation.translator.")
    translator = _resolve_translator(settings.translator, settings.options)
    path = Path(settings.cache) if isinstance(settings.cache, str) else get_default_cache_path()
    translator.cache = TranslationCache(path if settings.cache else None)
    translator.precision = precision
    translator.move_to(device)
    return translator


def _resolve_translator(name: str, options: Mapping[str, Any]) -> Translator:
    """A registered function, a file, or else a checkpoint. Nothing is read yet."""
    if registry.has("misc", name):
        function, arguments = registry.get("misc", name), []
    elif get_format_suffix(Path(name)) in (*DATA_SUFFIXES, ".txt", ".xlsx"):
        function, arguments = create_file_translator, [name]
    else:
        function, arguments = create_seq2seq_translator, [name]
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError as error:
        raise InputError(f"Bad setting for the translator {name}: {error}.") from error
    translator = function(*arguments, **options)
    if isinstance(translator, Translator):
        return translator
    return FunctionTranslator(translator, name, options, hash_code(function, translator))
