"""Match a run directory of version 0.1.0 to the current job.

That version hashed its own version number and its whole config. Its fingerprint is therefore
recomputed from the config that the run stored, and the settings are compared separately.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import torch
from spacy.util import load_config

from ..errors import InputError
from ..pipeline.api import get_answerer
from ..reader.settings import STARTERS
from ..storage.fingerprint import hash_inputs
from ..training.recipe import Recipe, select_result_settings
from .run_data import RunData

_RELEASED_VERSION = "0.1.0"
# The defaults of that version that have changed since. A run that used one still resumes.
_RELEASED_DEFAULTS = {"twins": 0.3, "abstain_below": 0.2, "answerability_head": True}


def check_released_run(
    directory: Path,
    stored_fingerprint: str,
    *,
    recipe: Recipe,
    data: RunData,
    model_names: Sequence[str],
    model_fingerprints: Sequence[str],
) -> None:
    """Raise `InputError` unless the run was made from these models, settings and data."""
    paths = [*sorted(directory.glob("round-*/model/config.cfg"))]
    paths += directory.glob("model-best/config.cfg")
    config = load_config(paths[0], interpolate=True) if paths else None
    if config is not None:
        settings = select_result_settings(config)
        inputs = data.list_fingerprint_inputs(_read_dev_signature(directory, data))
        current, defaults = (
            select_result_settings(own.config.interpolate()) for own in (recipe, Recipe.load())
        )
        if _are_settings_equal(settings, current, defaults) and any(
            hash_inputs(_RELEASED_VERSION, *models, settings.to_str(), *inputs)
            == stored_fingerprint
            for models in _generate_model_fingerprints(recipe, model_names, model_fingerprints)
        ):
            return
    raise InputError(
        f"{directory} holds finished rounds from spacy-xmrc {_RELEASED_VERSION}, and its model's "
        "weights, data or settings differ from this command's. Nothing was changed. Give the "
        "same ones to resume it, or choose a new output directory."
    )


def _generate_model_fingerprints(
    recipe: Recipe, names: Sequence[str], fingerprints: Sequence[str]
) -> Iterator[Sequence[str]]:
    """Version 0.1.0 took `may_abstain` from a checkpoint's name, so either value is accepted."""
    yield fingerprints
    alternatives = [{fingerprint} for fingerprint in fingerprints]
    for name, own in zip(names, alternatives, strict=True):
        if name not in STARTERS:
            reader = get_answerer(recipe.create_pipeline(torch.device("cpu"), weights=name)).reader
            policy = reader.metadata.abstention
            inverted = policy._replace(may_abstain=not policy.may_abstain)
            reader.metadata = reader.metadata.replace_abstention(inverted)
            own.add(reader.compute_fingerprint())
    yield from product(*alternatives)


def _are_settings_equal(
    stored: Mapping[str, Any], current: Mapping[str, Any], defaults: Mapping[str, Any]
) -> bool:
    """A setting also counts as equal if it was at its default then and is at its default now."""
    for key in stored.keys() | current.keys():
        old, new, default = stored.get(key), current.get(key), defaults.get(key)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            is_equal = _are_settings_equal(old, new, default or {})
        else:
            was_default = key not in stored or _RELEASED_DEFAULTS.get(key, default) == old
            is_equal = old == new or (was_default and new == default)
        if not is_equal:
            return False
    return True


def _read_dev_signature(directory: Path, data: RunData) -> str | None:
    """The stored signature, provided that it names the current scoring schemes and languages."""
    path = directory / "round-0" / "metrics.json"
    if not path.is_file() or data.dev_scoring is None:
        return None
    signature = json.loads(path.read_bytes())["signature"]
    return signature if signature.startswith(f"{data.dev_scoring}|") else None
