from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ...console import msg
from ...distributed import process_group
from ...errors import InputError
from ...selftraining.round_result import RoundResult, get_round_name
from ...selftraining.rounds import SelfTrainer
from ...training.output_layout import BEST_MODEL_DIRECTORY
from ...training.recipe import Recipe
from .. import options
from ..inputs import read_questions
from ..outputs import create_recipe_guard
from ..printing import format_percent, print_table
from ..run_inputs import list_paths, read_gold, read_run_data


def selftrain(
    ctx: typer.Context,
    out: options.RunDirectoryArgument,
    target: options.Targets,
    model: options.StartModel = None,
    source: options.Source = None,
    replay: Annotated[
        Path | None,
        options.create_optional_file_option("As --source, if MODEL has learned it already"),
    ] = None,
    gold: Annotated[
        list[str] | None, typer.Option(metavar="[LANG=]FILE", help="A few answers to learn from")
    ] = None,
    dev: options.Devs = None,
    rounds: Annotated[int | None, typer.Option(min=0, help="[default: the config's]")] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Round 1's labels, if pseudo-label has already made them")
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Keep only the first, best and last round's weights")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check the inputs")] = False,
    translator: options.Translator = None,
    config: options.ConfigFile = None,
    scheme: options.Scheme = None,
    lang: options.Lang = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Teach a reader a language from its own confident answers, and save OUT/model-best.

    \b
    Example:
      python -m spacy xmrc selftrain training/ko --target questions.json --dev dev.json

    \b
    Common overrides:
      --selftrain.select.threshold 0.7         Keep only confident labels
      --selftrain.partners '[]'                Use no co-training model
      --training.max_epochs 2                  Train for more epochs
      --components.xmrc_qa.model.lora_rank 16  Train only a LoRA adapter
    """
    with process_group.join_process_group(gpu_id) as device:
        overrides = options.build_translation_overrides(
            translator, lang
        ) | options.read_config_overrides(ctx)
        overrides |= {} if rounds is None else {"selftrain.rounds": rounds}
        recipe = Recipe.load(config, overrides, model=model)
        inputs = [*list_paths(target, gold, dev), source, replay, labels]
        guard = create_recipe_guard("selftrain", recipe, inputs=[*inputs, config])
        if source and replay:
            raise InputError("--source is replayed too, so give it or --replay, not both.")
        read_options = {"lang": lang, "encoding": encoding}
        scheme = scheme or recipe.scheme
        data = read_run_data(target, source or replay, dev, scheme=scheme, **read_options)._replace(
            trains_source=replay is None,
            gold=read_gold(gold, **read_options),
            first_labels=read_questions(labels, encoding=encoding) if labels else None,
        )
        trainer = SelfTrainer(out, data, recipe, device, guard)
        process_group.print_device(trainer.device_name)
        if trainer.partners:
            msg.info(f"Labelling together with {', '.join(trainer.partners)}")
        if dry_run:
            msg.good("The data, model and settings are in order")
            return
        results, best = trainer.run(prune=prune)
        names = [get_round_name(result.number, has_gold=bool(data.gold)) for result in results]
        _print_rounds(names, results, best)
        msg.text(
            data.dev.signature if data.dev else "With no dev set, the last sound round is kept."
        )
        msg.good(f"Saved {names[results.index(best)].lower()} to {out / BEST_MODEL_DIRECTORY}")


def _format_round_cells(result: RoundResult, first: RoundResult) -> dict[str, str]:
    diagnostics = result.diagnostics
    gain = None if result.f1 is None or result is first else result.f1 - (first.f1 or 0.0)
    fractions = {
        "Attempted": "attempted",
        "Like start": "like_start",
        "Like partners": "like_partners",
    }
    return {
        "Labels kept": "" if result.label_count is None else str(result.label_count),
        "Dev EM": format_percent(result.em),
        "Dev F1": format_percent(result.f1),
        "F1 gain": "" if gain is None else f"{gain:+.2f}",
        **{f"F1 {lang}": format_percent(result.languages.get(lang)) for lang in first.languages},
        "Length": f"{diagnostics['length']:.1f}" if "length" in diagnostics else "",
        **{
            title: f"{diagnostics[key]:.0%}" if key in diagnostics else ""
            for title, key in fractions.items()
        },
        "Source F1": format_percent(diagnostics.get("source_f1")),
    }


def _print_rounds(names: Sequence[str], results: Sequence[RoundResult], best: RoundResult) -> None:
    cells = [_format_round_cells(result, results[0]) for result in results]
    shown = [title for title in cells[0] if any(row[title] for row in cells)]
    verdicts = ("best" if r is best else "rejected" if r.problem else "" for r in results)
    rows = [
        (name, *map(row.get, shown), verdict)
        for name, row, verdict in zip(names, cells, verdicts, strict=True)
    ]
    if shown:
        msg.divider("Rounds")
        print_table(("", *shown, ""), rows)
