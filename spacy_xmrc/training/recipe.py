"""A training config, checked and resolved."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from spacy.language import Language
from spacy.schemas import ConfigSchemaNlp, ConfigSchemaTraining
from spacy.util import load_config, load_config_from_str, load_model_from_config, registry
from thinc.api import Config, Optimizer, fix_random_seed

from ..augmentation.crops import PassageAugmenter
from ..data.project_files import get_resource_directory
from ..distributed import process_group
from ..errors import InputError
from ..pipeline.api import convert_config_errors, get_answerer
from ..pipeline.discovery import FACTORY_NAME
from ..pipeline.model_card import initialize_model_card
from .label_rules import Combiner, Selector

# Overriding anything else would change nothing, since only `spacy train` reads it.
_USED_SETTINGS = (
    *("components.", "nlp.", "xmrc.", "selftrain.", "system.seed", "training.seed"),
    *("training.max_", "training.dropout", "training.optimizer."),
)


class _Section(BaseModel):
    """A field with no default takes its value from `default.cfg`.

    The other defaults apply to a complete config that omits the setting. They are not the values
    of `default.cfg`, but those that turn each addition to the paper's recipe off.
    """

    model_config = ConfigDict(extra="forbid")


class LoopSection(_Section):
    """`[xmrc]`: what our epoch loop needs beyond spaCy's `[training]`."""

    batch_size: int = Field(ge=1)
    warmup: float = Field(ge=0)
    source: Literal["first", "mixed", "ignored"] = "first"
    save_seconds: float = Field(300.0, ge=0)
    accelerate: Literal["auto", "none", "graphs", "compiled"] = "auto"


class SelftrainSection(_Section):
    """`[selftrain]`: how each round labels the pool and trains on the labels."""

    rounds: int = Field(3, ge=0)
    partners: Literal["auto"] | list[str] = []
    guesses: int = Field(1, ge=1)
    combine: Combiner = registry.misc.get("spacy-xmrc.surest.v1")()
    select: Selector = registry.misc.get("spacy-xmrc.confident_ends.v1")()
    soft_labels: bool = False
    least_steps: int = Field(1, ge=1)
    pace: float = Field(1.0, ge=0)
    noise: PassageAugmenter | None = None
    answer_above: float = Field(0.0, ge=0, le=1)
    abstain_below: float = Field(ge=0, le=1)
    twins: float = Field(ge=0, le=1)
    replay: float = Field(0.0, ge=0)
    gold_epochs: int = Field(ge=1)
    gold_batch_size: int = Field(ge=1)
    guard: bool = False


def resolve_config_path(name: str | Path | None) -> Path:
    """A config file, or one of the package's by its name, such as `paper`."""
    if name is not None and Path(name).is_file():
        return Path(name)
    configs = {path.stem: path for path in get_resource_directory("configs").glob("*.cfg")}
    if str(name or "default") not in configs:
        raise InputError(
            f"There is no config {name}. Give a file, or {', '.join(sorted(configs))}."
        )
    return configs[str(name or "default")]


@dataclass(frozen=True)
class Recipe:
    config: Config
    training: Mapping[str, Any]
    loop: LoopSection
    selftrain: SelftrainSection

    @classmethod
    def load(
        cls,
        path: str | Path | None = None,
        overrides: Mapping[str, Any] | None = None,
        *,
        model: str | None = None,
    ) -> "Recipe":
        """Any mistake in the config shows here. No weights are loaded."""
        for name in overrides or ():
            if not name.startswith(_USED_SETTINGS):
                raise InputError(f"--{name} is not a setting that spacy xmrc uses.")
        with convert_config_errors():
            merged = _merge_with_defaults(load_config(resolve_config_path(path)))
            raw = load_config_from_str(merged.to_str(interpolate=False), dict(overrides or {}))
            _check_names(raw)
            config = load_model_from_config(raw, auto_fill=True).config
            interpolated = config.interpolate()
            training = registry.resolve(interpolated["training"], schema=ConfigSchemaTraining)
            loop = _resolve_section(interpolated, "xmrc", LoopSection)
            selftrain = _resolve_section(interpolated, "selftrain", SelftrainSection)
        _check_ranges(training)
        if model is not None:
            config["components"][FACTORY_NAME]["model"]["name"] = model
        return cls(config, training, loop, selftrain)

    @property
    def model(self) -> str:
        return self.config.interpolate()["components"][FACTORY_NAME]["model"]["name"]

    @property
    def scheme(self) -> str | None:
        scorer = self.config.interpolate()["components"][FACTORY_NAME]["scorer"] or {}
        return scorer.get("scheme")

    @cached_property
    def seed(self) -> int:
        """With none in the config, the processes of a job still have to agree on one."""
        seed = self.training["seed"]
        return process_group.compute_on_main_process(secrets.randbits, 31) if seed is None else seed

    @property
    def key(self) -> str:
        """The settings that decide a result."""
        return select_result_settings(self.config.interpolate()).to_str()

    def create_optimizer(self) -> Optimizer:
        return self._resolve_training_setting("optimizer")

    def create_dropout_schedule(self) -> Iterator[float]:
        """The rate for each step."""
        dropout = self._resolve_training_setting("dropout")
        return repeat(dropout) if isinstance(dropout, int | float) else iter(dropout)

    def _resolve_training_setting(self, setting: str) -> Any:
        return registry.resolve({"new": self.config.interpolate()["training"][setting]})["new"]

    def create_pipeline(
        self, device: torch.device, *, weights: str | Path | None = None
    ) -> Language:
        """The config's pipeline with a fresh copy of its model, or of a saved pipeline's reader."""
        fix_random_seed(self.seed)
        nlp = load_model_from_config(self.config.copy())
        answerer = get_answerer(nlp)
        if weights is not None:
            answerer.shim.name = str(weights)
        answerer.shim.move_to(device)
        answerer.initialize()
        initialize_model_card(nlp, answerer.shim.name)
        return nlp


def select_result_settings(config: Config) -> Config:
    """Remove, in place, the settings that do not decide a result. Fingerprints store the rest."""
    for name in ("rounds", "partners"):  # more rounds extend a run
        config.get("selftrain", {}).pop(name, None)
    for name in ("save_seconds", "accelerate"):
        config.get("xmrc", {}).pop(name, None)
    del config["components"][FACTORY_NAME]["model"]["name"]  # the weights count, not their name
    return config


def _merge_with_defaults(config: Config) -> Config:
    """One with no `[nlp]` lists only its changes to the default."""
    if "nlp" not in config:
        config = load_config(resolve_config_path(None)).merge(config)
    # Overrides can only go into a section that is there.
    model = config.get("components", {}).get(FACTORY_NAME, {}).get("model", {})
    model.setdefault("translation", {})
    return config


def _check_names(raw: Config) -> None:
    if raw.get("nlp", {}).get("pipeline") != [FACTORY_NAME]:
        raise InputError(
            f'spacy xmrc trains a config whose pipeline is ["{FACTORY_NAME}"]. '
            "Use spacy train to train other components beside it."
        )
    # spaCy itself drops a misspelt setting in these sections silently.
    for section, names in (
        ("training", ConfigSchemaTraining.model_fields),
        ("nlp", ConfigSchemaNlp.model_fields),
    ):
        if unknown := sorted(raw.get(section, {}).keys() - names.keys()):
            raise InputError(f"There is no setting {section}.{unknown[0]}.")


def _check_ranges(training: Mapping[str, Any]) -> None:
    dropout = training["dropout"]
    requirements = {
        "max_epochs must be at least 1": training["max_epochs"] >= 1,
        "max_steps must be at least 0": training["max_steps"] >= 0,
        "dropout must be from 0 to 1": not isinstance(dropout, int | float) or 0 <= dropout < 1,
        "optimizer.learn_rate must be at least 0": training["optimizer"].learn_rate >= 0,
    }
    for requirement, is_met in requirements.items():
        if not is_met:
            raise InputError(f"training.{requirement}.")


def _resolve_section[Section: _Section](
    config: Config, name: str, section: type[Section]
) -> Section:
    default_values = load_config(resolve_config_path(None))[name]
    fields = section.model_fields
    defaults = {key: default_values[key] for key in fields if fields[key].is_required()}
    try:
        return section(**defaults | registry.resolve(config.get(name, {})))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"Bad setting {name}.{problem['loc'][0]}: {problem['msg']}.") from error
