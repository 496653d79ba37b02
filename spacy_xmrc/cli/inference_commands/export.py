import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ...console import msg
from ...errors import InputError
from ...pipeline.api import get_answerer
from ...reader.runtimes.hardware import select_device
from ...storage.guard import OutputGuard
from ...training import export as exporting
from .. import options
from ..inputs import load_inference_pipeline, read_questions


class Format(StrEnum):
    onnx = "onnx"
    transformers = "transformers"


class Weights(StrEnum):
    int8 = "int8"
    fp32 = "fp32"


def export(
    ctx: typer.Context,
    model: options.Model,
    out: options.OutputDirectory,
    target: Annotated[
        Format,
        typer.Option("--format", help="A pipeline on ONNX Runtime, or a Hugging Face checkpoint"),
    ] = Format.onnx,
    weights: Annotated[Weights | None, typer.Option(help="For onnx [default: int8]")] = None,
    data: Annotated[
        Path | None,
        options.create_optional_file_option("Questions to check on [default: a sample]"),
    ] = None,
    min_agreement: Annotated[
        float, typer.Option(min=0, max=1, help="Below this, nothing is written")
    ] = exporting.MIN_AGREEMENT,
    scheme: options.Scheme = None,
    lang: options.Lang = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Write a reader for ONNX Runtime or transformers, if it then answers like the original.

    \b
    Example:
      python -m spacy xmrc export training/ko/model-best exported --data dev.json

    \b
    Common overrides:
      --components.xmrc_qa.model.window 512  Read longer windows
    """
    overrides = options.read_config_overrides(ctx)
    if target is Format.transformers and weights is Weights.int8:
        raise InputError("A transformers checkpoint is always fp32. For int8, use --format onnx.")
    guard = OutputGuard("export", inputs=[data], models=[model, *overrides.values()])
    guard.check_directory(out)
    device = select_device(gpu_id)
    passages = (
        read_questions(data, lang=lang, encoding=encoding)
        if data
        else exporting.read_sample_questions()
    )
    check = exporting.AgreementCheck(passages, scheme, min_agreement)
    nlp = load_inference_pipeline(model, device, overrides=overrides)
    get_answerer(nlp).reader.require_torch()
    if not data:
        warnings.filterwarnings("ignore", "A long question")  # they are not the user's
        msg.info("Checking on an English and Korean sample. Give --data to check on your own.")
    if target is Format.onnx:
        exporting.export_onnx(nlp, out, check, guard, weights=(weights or Weights.int8).value)
    else:
        exporting.export_transformers(nlp, out, check, guard)
    msg.good(f"Saved the {'pipeline' if target is Format.onnx else 'checkpoint'} to {out}")
