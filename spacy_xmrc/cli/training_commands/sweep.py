from typing import Annotated

import typer

from ...console import msg
from ...distributed import process_group
from ...errors import InputError
from ...selftraining.round_result import RoundResult
from ...selftraining.run_directory import SWEEP_FILE
from ...selftraining.threshold_sweep import ThresholdSweep, get_last_scored_round
from .. import options
from ..outputs import create_recipe_guard
from ..printing import format_percent, print_table
from ..run_inputs import list_paths, read_run_data


def sweep(
    ctx: typer.Context,
    out: options.RunDirectoryArgument,
    target: options.Targets,
    dev: options.Devs,
    model: options.StartModel = None,
    source: options.Source = None,
    thresholds: Annotated[str, typer.Option(help="With commas between")] = "0.5,0.6,0.7,0.8,0.9",
    rounds: Annotated[int | None, typer.Option(min=1, help="[default: the config's]")] = None,
    config: options.ConfigFile = "paper",
    scheme: options.Scheme = None,
    lang: options.Lang = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Self-train once for each confidence threshold, from the same reader, and compare.

    \b
    Example:
      python -m spacy xmrc sweep training/sweep --from starter --target pool.json --dev dev.json

    \b
    Common overrides:
      --training.max_epochs 2               Train for more epochs
      --training.optimizer.learn_rate 5e-5  Set the learning rate
      --xmrc.batch_size 16                  Set the windows per step
    """
    with process_group.join_process_group(gpu_id) as device:
        overrides = options.read_config_overrides(ctx)
        overrides |= {} if rounds is None else {"selftrain.rounds": rounds}
        values = _parse_thresholds(thresholds)
        job = ThresholdSweep(out, values, config, overrides, model=model, has_source=bool(source))
        inputs = [*list_paths(target, dev), source, config]
        guard = create_recipe_guard("sweep", job.start_recipe, inputs=inputs)
        scheme = scheme or job.start_recipe.scheme
        data = read_run_data(target, source, dev, scheme=scheme, lang=lang, encoding=encoding)
        rows = [_format_row(*result) for result in job.run(data, device, guard).items()]
        print_table(("Threshold", "Rounds", "Labels kept", "Final F1", "F1 gain"), rows)
        msg.good(f"Wrote {out / SWEEP_FILE}", data.dev.signature if data.dev else "")


def _format_row(threshold: float, rounds: list[RoundResult]) -> tuple[object, ...]:
    last, gain = get_last_scored_round(rounds)
    label_count = last.label_count or 0
    return f"{threshold:g}", last.number, label_count, format_percent(last.f1), f"{gain:+.2f}"


def _parse_thresholds(thresholds: str) -> list[float]:
    try:
        return [float(value) for value in thresholds.split(",")]
    except ValueError as error:
        raise InputError(
            f"--thresholds takes numbers such as 0.5,0.7, not {thresholds}."
        ) from error
