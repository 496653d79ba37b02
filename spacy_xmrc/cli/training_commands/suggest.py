from pathlib import Path
from typing import Annotated

import typer

from ...console import format_count, msg
from ...data.formats.annotation_tasks import TASK_SUFFIXES, write_annotation_tasks
from ...pipeline.api import get_answerer
from ...reader.runtimes.hardware import select_device
from ...selftraining.active_learning import rank_by_uncertainty
from ...storage.guard import OutputGuard
from ..inputs import load_inference_pipeline, read_questions
from ..options import Data, Encoding, GpuId, Lang, Model, read_config_overrides
from ..outputs import save_passages


def suggest(
    ctx: typer.Context,
    model: Model,
    data: Data,
    out: Annotated[
        Path, typer.Argument(help=".csv, or .json for Label Studio", show_default=False)
    ],
    number: Annotated[
        int, typer.Option("--number", "-n", min=1, help="The number of questions")
    ] = 100,
    lang: Lang = None,
    encoding: Encoding = None,
    gpu_id: GpuId = None,
) -> None:
    """Select the most uncertain questions to label for selftrain --gold.

    \b
    Example:
      python -m spacy xmrc suggest starter questions.json to-label.csv --number 50

    \b
    Common overrides:
      --components.xmrc_qa.model.window 512  Read longer windows
    """
    overrides = read_config_overrides(ctx)
    guard = OutputGuard("suggest", inputs=[data], models=[model, *overrides.values()])
    guard.check_files(out, suffixes=TASK_SUFFIXES)
    passages = read_questions(data, lang=lang, encoding=encoding)
    nlp = load_inference_pipeline(model, select_device(gpu_id), overrides=overrides)
    chosen = rank_by_uncertainty(get_answerer(nlp), passages, number)
    save_passages(chosen, out, guard, write_annotation_tasks)
    if out.suffix.lower() == ".csv":
        how = "Copy each answer from the context into `answer`, or put yes under `unanswerable`."
    else:
        how = "Import it with Label Studio's Question Answering template, and export as JSON."
    msg.good(
        f"Wrote {format_count(len(chosen), 'question')} to {out}",
        f"{how} Then give the file to selftrain as --gold.",
    )
