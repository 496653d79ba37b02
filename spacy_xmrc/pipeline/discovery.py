"""Resolve a model name to a spaCy pipeline or a checkpoint."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.util import get_model_meta, is_package, load_config

from ..errors import InputError
from ..reader.settings import STARTERS
from .standing_questions import read_standing_questions

if TYPE_CHECKING:
    from ..reader.checkpoints.checkpoint import Checkpoint

FACTORY_NAME = "xmrc_qa"
READER_DIRECTORY = "reader"


def find_pipeline_directory(name: str) -> Path | None:
    """The data directory of a pipeline given as a directory or as an installed package."""
    if name in STARTERS:
        return None
    directory = Path(name)
    if (directory / "meta.json").is_file() and (directory / "config.cfg").is_file():
        return directory
    if (directory / "model-best" / "config.cfg").is_file():
        raise InputError(f"{name} is a training run. Its pipeline is {directory / 'model-best'}.")
    spec = find_spec(name) if name.isidentifier() and is_package(name) else None
    if spec is None or spec.origin is None:
        return None
    package = Path(spec.origin).parent
    if not (package / "meta.json").is_file():
        return None
    meta = get_model_meta(package)
    return package / f"{meta['lang']}_{meta['name']}-{meta['version']}"


def find_main_component(pipeline: Path) -> tuple[str, dict[str, Any]]:
    """The name and config of the component that `get_answerer` would find in a saved pipeline."""
    config = load_config(pipeline / "config.cfg")
    components = config["components"]
    names = [n for n in config["nlp"]["pipeline"] if components[n].get("factory") == FACTORY_NAME]
    if not names:
        raise InputError(f"The pipeline {pipeline} has no {FACTORY_NAME} component.")
    name = min(names, key=lambda name: bool(read_standing_questions(pipeline / name)))
    return name, components[name]


def load_named_checkpoint(model: str) -> "Checkpoint":
    """The checkpoint itself or, for a pipeline, its main reader under the component's settings."""
    from ..reader.checkpoints.checkpoint import load_checkpoint, load_saved_checkpoint

    pipeline = find_pipeline_directory(model)
    if pipeline is None:
        return load_checkpoint(model)
    name, settings = find_main_component(pipeline)
    saved = load_saved_checkpoint(pipeline / name / READER_DIRECTORY)
    policy = saved.metadata.abstention.apply_settings(
        always_answer=settings.get("always_answer"), min_score=settings.get("min_score")
    )
    return saved._replace(metadata=saved.metadata.override_abstention(policy))
