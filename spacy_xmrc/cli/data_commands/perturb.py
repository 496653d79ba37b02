from collections import Counter
from collections.abc import Collection
from typing import Annotated

import typer

from ...augmentation.lexicon import load_lexicon
from ...augmentation.tagging import Tagger, load_best_tagger, load_tagger
from ...augmentation.unanswerable import (
    VARIANT_KINDS,
    add_variants,
    generate_variants,
    get_supported_edits,
    validate_kinds,
)
from ...console import msg
from ...data.formats.writers import OUTPUT_SUFFIXES
from ...errors import InputError
from ...records import iter_items
from ...storage.guard import OutputGuard
from ...text.languages import UNKNOWN_LANGUAGE, detect_passage_languages
from ...text.vietnamese import INSTALL_INSTRUCTIONS
from ..inputs import read_questions
from ..options import Data, DataOutput, Encoding, Lang
from ..outputs import save_passages
from ..printing import print_output_summary, print_table


def perturb(
    data: Data,
    out: DataOutput,
    lang: Lang = None,
    types: Annotated[
        str | None,
        typer.Option(help=f"With commas between: {', '.join(VARIANT_KINDS)} [default: all]"),
    ] = None,
    per_question: Annotated[int, typer.Option(min=0, help="Maximum variants per question")] = 1,
    pipeline: Annotated[
        str | None,
        typer.Option(help="A spaCy pipeline for names and tags [default: the language's, if any]"),
    ] = None,
    seed: int = 0,
    encoding: Encoding = None,
) -> None:
    """Copy a data set, and add unanswerable variants of its answerable questions.

    \b
    Example:
      python -m spacy xmrc perturb train.json train-unanswerable.json --lang en
    """
    kinds = [kind.strip() for kind in types.split(",")] if types else None
    validate_kinds(kinds or ())
    guard = OutputGuard("perturb", inputs=[data], models=[pipeline], defer_unrecorded=True)
    guard.check_files(out, suffixes=OUTPUT_SUFFIXES)
    passages = read_questions(data, lang=lang, encoding=encoding)
    if not any(item.answers for item in iter_items(passages)):
        raise InputError(
            f"{data} holds no answered question, and a twin is made from its answer's sentence. "
            "spacy xmrc pseudo-label gives unlabelled questions answers."
        )
    named_tagger = load_tagger(pipeline) if pipeline else None
    taggers = {
        code: named_tagger or load_best_tagger(code)
        for code in sorted(set(detect_passage_languages(passages)))
    }
    for code, tagger in taggers.items():
        _print_supported_edits(code, tagger, kinds)
    variants = list(
        generate_variants(
            passages,
            taggers=taggers,
            kinds=kinds or VARIANT_KINDS,
            per_question=per_question,
            seed=seed,
        )
    )
    counts = Counter(variant.kind for _, variant in variants)
    if counts:
        print_table(
            ("Type", "Twins"), [(kind, counts[kind]) for kind in VARIANT_KINDS if counts[kind]]
        )
    elif per_question:
        msg.warn("No edit fits any of these questions, so there are no twins")
    result = add_variants(passages, variants)
    save_passages(result, out, guard)
    print_output_summary(result, out)


def _print_supported_edits(
    lang: str, tagger: Tagger, requested_kinds: Collection[str] | None
) -> None:
    name = "text of unknown language" if lang == UNKNOWN_LANGUAGE else lang
    msg.info(f"Reading {name} with {tagger.name}")
    available = get_supported_edits(lang, tagger)
    unsupported = ", ".join(
        kind for kind in requested_kinds or VARIANT_KINDS if kind not in available
    )
    if not unsupported:
        return
    if load_lexicon(lang) is None:
        advice = "They exist for English and Vietnamese: give --lang en or --lang vi if it is one."
    elif lang == "vi":
        advice = f"They need parts of speech. {INSTALL_INSTRUCTIONS}"
    else:
        advice = "They need parts of speech. Run: python -m spacy download en_core_web_sm"
    if requested_kinds:
        raise InputError(f"Can't make these types for {name}: {unsupported}. {advice}")
    msg.text(f"Leaving out {unsupported}. {advice}")
