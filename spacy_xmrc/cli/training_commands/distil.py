from typing import Annotated

import typer

from ...console import msg
from ...distributed import process_group
from ...selftraining import distillation
from ...training.output_layout import BEST_MODEL_DIRECTORY
from ...training.recipe import Recipe
from ...training.supervised import check_output_directory
from .. import options
from ..inputs import load_inference_pipeline, read_dev_set, read_questions
from ..outputs import create_recipe_guard


def distil(
    ctx: typer.Context,
    teacher: Annotated[str, typer.Argument(help="Any model that answers", show_default=False)],
    out: options.RunDirectoryArgument,
    target: options.Target,
    student: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="An encoder or a reader [default: half of the teacher]"),
    ] = None,
    layers: Annotated[
        int | None, typer.Option(min=1, help="Keep this many of the student's lower layers")
    ] = None,
    dev: options.Dev = None,
    config: Annotated[str, typer.Option(metavar="FILE", help="The student's config")] = "distil",
    scheme: options.Scheme = None,
    lang: options.Lang = None,
    encoding: options.Encoding = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Teach a smaller encoder from a reader's answers, and save it as OUT/model-best.

    \b
    Example:
      python -m spacy xmrc distil starter training/small --target questions.json --layers 4

    \b
    Common overrides:
      --training.max_epochs 4               Train for more epochs
      --training.optimizer.learn_rate 5e-5  Set the learning rate
      --xmrc.batch_size 16                  Set the windows per step
    """
    with process_group.join_process_group(gpu_id) as device:
        recipe = Recipe.load(config, options.read_config_overrides(ctx), model=student or teacher)
        inputs = (target, dev, config)
        guard = create_recipe_guard("distil", recipe, inputs=inputs, models=[teacher])
        check_output_directory(out, guard)
        pool = read_questions(target, lang=lang, encoding=encoding)
        benchmark = read_dev_set(dev, lang=lang, scheme=scheme or recipe.scheme, encoding=encoding)
        teacher_nlp = load_inference_pipeline(teacher, device)
        student_nlp = recipe.create_pipeline(device)
        if layers or not student:
            distillation.prune_layers(student_nlp, layers)
        distillation.distil_reader(teacher_nlp, student_nlp, pool, recipe, out, benchmark, guard)
        msg.good(f"Saved the student to {out / BEST_MODEL_DIRECTORY}")
