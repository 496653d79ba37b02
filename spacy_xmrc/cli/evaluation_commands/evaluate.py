import typer

from ...distributed import process_group
from ...storage.guard import OutputGuard
from ...training import scoring
from .. import options
from ..inputs import load_inference_pipeline, read_benchmark
from ..outputs import save_results
from ..printing import print_metrics


def evaluate(
    ctx: typer.Context,
    model: options.Model,
    gold: options.Gold,
    scheme: options.Scheme = None,
    lang: options.Lang = None,
    always_answer: options.AlwaysAnswer = False,
    translator: options.Translator = None,
    raw: options.Raw = False,
    output: options.JsonOutput = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Answer labelled questions, and print their scores, the recalls and the calibration.

    \b
    Example:
      python -m spacy xmrc evaluate starter dev.json --lang ko

    \b
    Common overrides:
      --components.xmrc_qa.min_score 0.5         Abstain below this score
      --components.xmrc_qa.model.window 512      Read longer windows
      --components.xmrc_qa.model.precision fp32  Turn off bf16
    """
    with process_group.join_process_group(gpu_id) as device:
        overrides = options.build_translation_overrides(
            translator, lang
        ) | options.read_config_overrides(ctx)
        guard = OutputGuard("evaluate", inputs=[gold], models=[model, *overrides.values()])
        process_group.compute_on_main_process(guard.check_files, output, suffixes=(".json",))
        benchmark = read_benchmark(gold, lang=lang, scheme=scheme, encoding=encoding)
        nlp = load_inference_pipeline(
            model, device, overrides=overrides, always_answer=always_answer, raw=raw
        )
        metrics = scoring.evaluate_pipeline(nlp, benchmark).metrics
        print_metrics(metrics)
        process_group.compute_on_main_process(save_results, metrics, output, guard)
