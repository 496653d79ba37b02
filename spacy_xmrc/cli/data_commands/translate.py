from functools import cache
from typing import Annotated

import typer

from ...console import format_count, format_names, msg
from ...data.formats.writers import OUTPUT_SUFFIXES
from ...distributed.process_group import print_device
from ...errors import InputError
from ...pipeline.api import get_answerer, load
from ...reader.runtimes.hardware import describe_device, select_device
from ...storage.guard import OutputGuard
from .. import options
from ..inputs import read_questions
from ..outputs import save_passages
from ..printing import print_output_summary


def translate(
    ctx: typer.Context,
    data: options.Data,
    out: options.DataOutput,
    translator: options.Translator = None,
    to: Annotated[str, typer.Option(help="The target language's code")] = "en",
    lang: options.Lang = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Translate a data set, and find each answer in its translated passage.

    \b
    Example:
      python -m spacy xmrc translate ko.json en.json --translator facebook/m2m100_418M --lang ko

    \b
    Common overrides:
      --translation.word_aligner starter  Align words with another model
    """
    # Imported here, so that no other command depends on the translation package.
    from ...translation.datasets import DatasetTranslator
    from ...translation.projection.span_projector import AlignSpans, SpanProjector
    from ...translation.projection.word_alignment import WordAligner
    from ...translation.settings import TranslationConfig
    from ...translation.translators.registry import create_translator

    overrides = options.read_config_overrides(ctx)
    if other := next(
        (name for name in overrides if not name.startswith(options.TRANSLATION_PREFIX)), None
    ):
        raise InputError(f"--{other} has no effect here. Overrides start --translation.")
    given_settings = {
        name.removeprefix(options.TRANSLATION_PREFIX): value for name, value in overrides.items()
    }
    settings = TranslationConfig.merge_with_saved(
        {"translator": translator, "source_lang": to} | given_settings
    )
    guard = OutputGuard(
        "translate", inputs=(data, settings.translator), models=given_settings.values()
    )
    guard.check_files(out, suffixes=OUTPUT_SUFFIXES)
    device = select_device(gpu_id)

    @cache
    def load_aligner() -> AlignSpans:
        nlp = load(settings.word_aligner or "starter-mbert", gpu_id=gpu_id)
        return WordAligner(get_answerer(nlp).reader)

    projector = SpanProjector(create_translator(settings, device), settings, load_aligner)
    passages = read_questions(data, lang=lang, encoding=encoding)
    translation = DatasetTranslator(projector)
    print_device(describe_device(device))
    translated = translation(passages)
    if names := translation.untranslated:
        reason = f"Left out {format_count(len(names), 'question')}, since a translation was empty"
        if not translated:
            raise InputError(f"{reason}: {format_names(names)}. Nothing is left to write.")
        msg.warn(reason, format_names(names))
    if names := translation.unaligned:
        msg.warn(
            f"Could not place the answers of {format_count(len(names), 'question')}, so they are "
            "written unlabelled",
            format_names(names),
        )
    save_passages(translated, out, guard)
    print_output_summary(translated, out)
