from pathlib import Path
from typing import Annotated

import typer

from ...console import msg
from ...distributed import process_group
from ...training import supervised
from ...training.output_layout import BEST_MODEL_DIRECTORY
from ...training.recipe import Recipe
from .. import options
from ..inputs import print_pipeline_device, read_dev_set, read_training_set
from ..outputs import create_recipe_guard


def train(
    ctx: typer.Context,
    out: options.RunDirectoryArgument,
    data: Annotated[
        Path,
        typer.Option(
            "--train", parser=options.parse_data_path, metavar="FILE", help="Labelled questions"
        ),
    ],
    dev: options.Dev = None,
    source: Annotated[
        Path | None, options.create_optional_file_option("Labelled questions in another language")
    ] = None,
    model: options.StartModel = None,
    translator: options.Translator = None,
    config: options.ConfigFile = None,
    scheme: options.Scheme = None,
    lang: options.Lang = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Train a reader on labelled questions, and save it as OUT/model-best.

    \b
    Example:
      python -m spacy xmrc train training/ko --train train.json --dev dev.json

    \b
    Common overrides:
      --training.max_epochs 2                  Train for more epochs
      --training.optimizer.learn_rate 5e-5     Set the learning rate
      --xmrc.batch_size 16                     Set the windows per step
      --components.xmrc_qa.model.lora_rank 16  Train only a LoRA adapter
    """
    with process_group.join_process_group(gpu_id) as device:
        overrides = options.build_translation_overrides(
            translator, lang
        ) | options.read_config_overrides(ctx)
        recipe = Recipe.load(config, overrides, model=model)
        guard = create_recipe_guard("train", recipe, inputs=(data, dev, source, config))
        passages = read_training_set(data, encoding=encoding)
        source_passages = read_training_set(source, encoding=encoding) if source else []
        benchmark = read_dev_set(dev, lang=lang, scheme=scheme or recipe.scheme, encoding=encoding)
        nlp = recipe.create_pipeline(device)
        print_pipeline_device(nlp)
        supervised.train_reader(nlp, passages, recipe, out, benchmark, source_passages, guard=guard)
        msg.good(f"Saved the pipeline to {out / BEST_MODEL_DIRECTORY}")
