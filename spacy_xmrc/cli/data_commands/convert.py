from typing import Annotated

import typer

from ...data.formats.writers import OUTPUT_SUFFIXES
from ...storage.guard import OutputGuard
from ..inputs import read_questions
from ..options import Data, DataOutput, Encoding, Lang, QuestionLang
from ..outputs import save_passages
from ..printing import print_output_summary


def convert(
    data: Data,
    out: DataOutput,
    lang: Lang = None,
    question_lang: QuestionLang = None,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Drop all answers")] = False,
    encoding: Encoding = None,
) -> None:
    """Convert data to a DocBin, SQuAD JSON or JSON Lines, repairing its offsets.

    \b
    Example:
      python -m spacy xmrc convert questions.csv questions.spacy --lang ko
    """
    guard = OutputGuard("convert", inputs=[data], defer_unrecorded=True)
    guard.check_files(out, suffixes=OUTPUT_SUFFIXES)
    passages = read_questions(data, lang=lang, question_lang=question_lang, encoding=encoding)
    if unlabelled:
        passages = [passage.remove_labels() for passage in passages]
    save_passages(passages, out, guard)
    print_output_summary(passages, out)
