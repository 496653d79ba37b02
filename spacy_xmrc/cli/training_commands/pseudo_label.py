from functools import partial

import typer

from ...console import msg
from ...data.formats.writers import OUTPUT_SUFFIXES
from ...distributed import process_group
from ...distributed.prediction_checkpoint import remove_prediction_checkpoints
from ...pipeline.api import get_answerer
from ...selftraining.pseudo_labelling import LabelCounts, PseudoLabeller
from ...selftraining.teachers import create_teacher, get_teacher_names
from ...training.recipe import Recipe
from ..inputs import print_pipeline_device, read_pool
from ..options import ConfigFile, Data, DataOutput, Encoding, GpuId, Model, read_config_overrides
from ..outputs import create_recipe_guard, save_passages


def pseudo_label(
    ctx: typer.Context,
    model: Model,
    data: Data,
    out: DataOutput,
    config: ConfigFile = None,
    encoding: Encoding = None,
    gpu_id: GpuId = None,
) -> None:
    """Label questions with a reader's confident answers. Gold answers in the file are ignored.

    \b
    Example:
      python -m spacy xmrc pseudo-label starter questions.json labels.spacy

    \b
    Common overrides:
      --selftrain.select.threshold 0.7  Keep only confident labels
      --selftrain.partners '[]'         Label with MODEL alone
    """
    with process_group.join_process_group(gpu_id) as device:
        recipe = Recipe.load(config, read_config_overrides(ctx), model=model)
        guard = create_recipe_guard("pseudo-label", recipe, inputs=(data, config))
        process_group.compute_on_main_process(guard.check_files, out, suffixes=OUTPUT_SUFFIXES)
        with read_pool(data, encoding=encoding) as pool:
            nlp = recipe.create_pipeline(device)
            get_answerer(nlp).reader.require_trained()
            print_pipeline_device(nlp)
            partners = [
                create_teacher(name, recipe, device) for name in get_teacher_names(nlp, recipe)
            ]
            labeller = PseudoLabeller([*map(get_answerer, [nlp, *partners])], recipe.selftrain)
            label_counts = LabelCounts()
            process_group.write_stream(
                partial(save_passages, path=out, guard=guard),
                map(label_counts.add, labeller(pool, out)),
            )
        remove_prediction_checkpoints(out)
        (msg.text if label_counts.kept_count else msg.warn)(
            label_counts.describe(labeller.rule_description)
        )
        msg.good(f"Wrote {out}")
