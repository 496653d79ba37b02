from typing import Annotated

import typer

from ...data.formats.writers import OUTPUT_SUFFIXES, write_passages
from ...data.split import split_by_article
from ...storage.guard import OutputGuard
from ..inputs import read_questions
from ..options import Data, DataOutput, Encoding, Lang
from ..printing import print_output_summary


def split(
    data: Data,
    train_out: DataOutput,
    dev_out: DataOutput,
    dev_share: Annotated[float, typer.Option(help="The fraction of questions for DEV_OUT")] = 0.2,
    by_passage: Annotated[bool, typer.Option("--by-passage", help="Ignore titles")] = False,
    seed: int = 0,
    lang: Lang = None,
    encoding: Encoding = None,
) -> None:
    """Divide data by article, so that no passage is on both sides.

    \b
    Example:
      python -m spacy xmrc split labelled.json train.json dev.json --dev-share 0.1
    """
    guard = OutputGuard("split", inputs=[data], defer_unrecorded=True)
    guard.check_files(train_out, dev_out, suffixes=OUTPUT_SUFFIXES)
    passages = read_questions(data, lang=lang, encoding=encoding)
    parts = split_by_article(passages, dev_fraction=dev_share, seed=seed, use_titles=not by_passage)
    with guard.write_files(train_out, dev_out) as staged_paths:
        for part, staged in zip(parts, staged_paths, strict=True):
            write_passages(part, staged)
    for part, out in zip(parts, (train_out, dev_out), strict=True):
        print_output_summary(part, out)
