from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from ...abstention.calibration import Calibration
from ...abstention.fitting import ThresholdObjective
from ...abstention.policy import ANY_LANGUAGE
from ...console import msg
from ...data.files import add_path_to_errors
from ...pipeline.api import get_answerer
from ...reader.runtimes.hardware import select_device
from ...storage.guard import OutputGuard
from ...training.scoring import calibrate_pipeline, check_calibration_size
from ..inputs import load_inference_pipeline, read_benchmark
from ..options import (
    Encoding,
    GpuId,
    Lang,
    Model,
    OutputDirectory,
    Scheme,
    parse_data_path,
    read_config_overrides,
)
from ..printing import print_metrics, print_table


def calibrate(
    ctx: typer.Context,
    model: Model,
    dev: Annotated[
        Path,
        typer.Argument(
            parser=parse_data_path, metavar="DEV", help="Gold answers it never trained on"
        ),
    ],
    out: OutputDirectory,
    precision: Annotated[
        float | None, typer.Option(help="The fraction of answers to be exactly right, such as 0.9")
    ] = None,
    recall: Annotated[
        float | None, typer.Option(help="The fraction of answerable questions to attempt")
    ] = None,
    scheme: Scheme = None,
    lang: Lang = None,
    encoding: Encoding = None,
    gpu_id: GpuId = None,
) -> None:
    """Make a reader's scores probabilities, and set when it abstains: by default for best F1.

    \b
    Example:
      python -m spacy xmrc calibrate starter dev.json calibrated --precision 0.9

    \b
    Common overrides:
      --components.xmrc_qa.model.window 512      Read longer windows
      --components.xmrc_qa.model.precision fp32  Turn off bf16
    """
    overrides = read_config_overrides(ctx)
    objective = ThresholdObjective(precision, recall)
    guard = OutputGuard("calibrate", inputs=[dev], models=[model, *overrides.values()])
    guard.check_directory(out)
    device = select_device(gpu_id)
    benchmark = read_benchmark(dev, lang=lang, scheme=scheme, encoding=encoding)
    with add_path_to_errors(dev):
        check_calibration_size(benchmark)
    nlp = load_inference_pipeline(model, device, overrides=overrides)
    metrics = calibrate_pipeline(nlp, benchmark, objective).metrics
    _print_calibrations(get_answerer(nlp).reader.metadata.abstention.calibrations)
    msg.text(f"On {dev}, to which these were fitted:")
    print_metrics(metrics)
    if precision and metrics.get("precision", 0) < 100 * precision:
        msg.warn("The precision falls short, since some language has too few questions to set it")
    with guard.write_directory(out) as directory:
        nlp.to_disk(directory)
    msg.good(f"Saved the pipeline to {out}")


def _print_calibrations(calibrations: Mapping[str, Calibration]) -> None:
    rows = [
        (
            "any other" if lang == ANY_LANGUAGE else lang,
            f"{c.temperature:.3f}",
            f"{c.bias:.3f}",
            f"score {c.min_score:.3g}" if c.min_score else f"answerability {c.threshold:.3g}",
        )
        for lang, c in sorted(calibrations.items(), key=lambda p: (p[0] == ANY_LANGUAGE, p[0]))
    ]
    print_table(("Language", "Temperature", "Bias", "Abstains below"), rows)
