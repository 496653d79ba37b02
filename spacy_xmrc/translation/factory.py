"""Build the reader for the translation settings, and restore its saved parts."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..errors import InputError
from ..reader.checkpoints.checkpoint import Checkpoint, load_saved_checkpoint
from ..reader.model import Reader
from ..reader.settings import Windowing
from .dual_bert import DualEncoder, DualReader, add_decoder
from .readers import (
    TRANSLATION_DIRECTORY,
    TRANSLATOR_DIRECTORY,
    AlignerReader,
    BackTranslationReader,
    TranslatingReader,
)
from .settings import TranslationConfig
from .translators.registry import create_translator

# These read a source reader's back-translated answer as a hint.
_HINT_METHODS = ("aligner", "verifier")


def build_translating_reader(
    checkpoint: Checkpoint,
    overrides: Mapping[str, Any],
    *,
    load: Callable[[str | None], Checkpoint],
    prefers_saved: bool,
    pipeline_lang: str | None,
    **options: Any,
) -> Reader:
    """load: loads a model by name or, given `None`, a second copy of this one.

    prefers_saved: use a saved copy of the translator even if `overrides` names the translator.
    options: the keyword arguments of `Reader`.
    """
    stored = checkpoint.metadata.translation
    previous = TranslationConfig.merge_with_saved(stored or {"method": "none"})
    settings = TranslationConfig.merge_with_saved(overrides, stored)
    if not settings.lang and pipeline_lang not in (None, "xx", settings.source_lang):
        settings = TranslationConfig.merge_with_saved(
            {"lang": pipeline_lang}, settings.get_explicit_values()
        )
    saved_in = None
    if checkpoint.directory and previous.method != "none":
        saved_in = checkpoint.directory / TRANSLATION_DIRECTORY
    if previous.method != settings.method:
        if previous.method in _HINT_METHODS:
            raise InputError(
                f"This reader was trained with translation.method={previous.method}, so it can't "
                f"use {settings.method}."
            )
        if settings.method in _HINT_METHODS:
            checkpoint = checkpoint._replace(metadata=checkpoint.metadata._replace(trained=False))
    if settings.method == "none":
        return _build_plain_reader(checkpoint, options)

    translator = create_translator(settings, options["device"], options["precision"])
    is_same = (settings.translator, settings.options) == (previous.translator, previous.options)
    if saved_in and is_same and (prefers_saved or not overrides.get("translator")):
        translator.restore(saved_in / TRANSLATOR_DIRECTORY)

    def load_helper(role: str) -> Reader:
        name = getattr(settings, role)
        is_saved = name == getattr(previous, role) and (name or previous.method in _HINT_METHODS)
        if saved_in and is_saved:
            helper = load_saved_checkpoint(saved_in / role)
        elif checkpoint.directory and not name:
            helper = load_saved_checkpoint(checkpoint.directory)
        else:
            helper = load(name)
        return _build_plain_reader(helper, options | {"windowing": Windowing()})

    uses_hint = settings.method in _HINT_METHODS
    roles = {"word_aligner": settings.word_aligner, "source_reader": uses_hint}
    helpers = {role: load_helper(role) for role, is_needed in roles.items() if is_needed}
    if settings.method == "dual":
        add_decoder(checkpoint, settings, saved_in if previous.method == "dual" else None)
        encoder_class = partial(DualEncoder, aux_weight=settings.aux_weight)
        reader = Reader(checkpoint, encoder_class=encoder_class, **options)
        return DualReader(reader, settings, translator, helpers)
    wrapper_class = AlignerReader if uses_hint else BackTranslationReader
    return wrapper_class(Reader(checkpoint, **options), settings, translator, helpers)


def reload_translator(reader: Reader) -> None:
    if isinstance(reader, TranslatingReader):
        precision = reader.projector.translator.precision
        translator = create_translator(reader.settings, reader.encoder.device, precision)
        reader.projector.translator = translator
        reader.accepts_new_text = translator.accepts_new_text


def _build_plain_reader(checkpoint: Checkpoint, options: Mapping[str, Any]) -> Reader:
    metadata = checkpoint.metadata._replace(translation={})
    return Reader(checkpoint._replace(metadata=metadata), **options)
