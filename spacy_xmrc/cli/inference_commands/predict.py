from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ...console import msg
from ...data.formats.predictions import write_predictions
from ...distributed import process_group
from ...distributed.sharded_prediction import predict_passages
from ...pipeline.api import get_answerer
from ...records import count_questions
from ...storage.guard import OutputGuard
from .. import options
from ..inputs import load_inference_pipeline, read_pool
from ..outputs import save_passages


def predict(
    ctx: typer.Context,
    model: options.Model,
    data: options.Data,
    out: Annotated[
        Path,
        typer.Argument(
            help=".json for {id: text}; .jsonl adds offsets and scores", show_default=False
        ),
    ],
    always_answer: options.AlwaysAnswer = False,
    translator: options.Translator = None,
    raw: options.Raw = False,
    lang: options.Lang = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Answer every question in a file.

    \b
    Example:
      python -m spacy xmrc predict starter questions.json predictions.jsonl

    \b
    Common overrides:
      --components.xmrc_qa.min_score 0.5         Abstain below this score
      --components.xmrc_qa.top_k 3               Write three answers per question
      --components.xmrc_qa.model.precision fp32  Turn off bf16
    """
    with process_group.join_process_group(gpu_id) as device:
        overrides = options.build_translation_overrides(
            translator, lang
        ) | options.read_config_overrides(ctx)
        suffixes = (".json",) if raw else (".json", ".jsonl")  # raw answers have no offsets
        guard = OutputGuard("predict", inputs=[data], models=[model, *overrides.values()])
        process_group.compute_on_main_process(guard.check_files, out, suffixes=suffixes)
        with read_pool(data, lang=lang, encoding=encoding) as pool:
            nlp = load_inference_pipeline(
                model, device, overrides=overrides, always_answer=always_answer, raw=raw
            )
            answered = predict_passages(get_answerer(nlp), pool)
            save = partial(save_passages, path=out, guard=guard, write=write_predictions)
            process_group.write_stream(save, answered)
            msg.good(f"Wrote {count_questions(pool)} predictions to {out}")
