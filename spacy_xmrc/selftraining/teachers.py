"""The other readers with which a reader labels a pool. They learn from the labels as it does."""

import torch
from spacy.language import Language

from ..pipeline.api import get_answerer
from ..training.recipe import Recipe

# By architecture, vocabulary and depth. A partner helps if it is as accurate and makes other
# errors, which is known only of the starters' two encoders.
_PARTNERS_BY_ARCHITECTURE: dict[tuple, str] = {
    ("xlm-roberta", 250_002, 12): "starter-mbert",
    ("bert", 119_547, 12): "starter",
}


def get_teacher_names(nlp: Language, recipe: Recipe) -> list[str]:
    if recipe.selftrain.partners != "auto":
        return list(recipe.selftrain.partners)
    reader = get_answerer(nlp).reader
    if reader.metadata.translation:
        return []
    config = getattr(reader.get_checkpoint().network, "config", None)
    names = ("model_type", "vocab_size", "num_hidden_layers")
    partner = _PARTNERS_BY_ARCHITECTURE.get(tuple(getattr(config, name, None) for name in names))
    return [partner] if partner else []


def create_teacher(name: str, recipe: Recipe, device: torch.device) -> Language:
    nlp = recipe.create_pipeline(device, weights=name)
    get_answerer(nlp).reader.require_trained()
    return nlp
