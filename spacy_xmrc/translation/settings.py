"""How a reader uses translation. docs/reference/config.md describes each setting."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import InputError

Method = Literal[
    "sentence_match", "simple_match", "word_align", "aligner", "verifier", "dual", "none"
]


class TranslationConfig(BaseModel):
    """Any other setting is an option of the translator."""

    model_config = ConfigDict(extra="allow", frozen=True)

    translator: str = ""
    method: Method = "sentence_match"
    lang: str | None = None
    source_lang: str = "en"
    cache: bool | str = True
    word_aligner: str | None = None
    source_reader: str | None = None
    aux_weight: Literal["dynamic"] | Annotated[float, Field(ge=0)] = "dynamic"
    self_adaptive: bool = True

    @classmethod
    def merge_with_saved(
        cls, overrides: Mapping[str, Any], saved: Mapping[str, Any] | None = None
    ) -> "TranslationConfig":
        """These settings, completed by the ones that a reader was saved with."""
        inherited = dict(saved or {})
        if overrides.get("translator") not in (None, inherited.get("translator")):
            inherited = {k: v for k, v in inherited.items() if k in cls.model_fields}
        try:
            return cls(**inherited | {k: v for k, v in overrides.items() if v is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            name = problem["loc"][0]
            raise InputError(f"Bad setting translation.{name}: {problem['msg']}.") from error

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    def get_explicit_values(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)
