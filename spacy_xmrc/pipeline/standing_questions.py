"""Standing questions: their form in a config, and their file in a saved pipeline."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from spacy.util import load_config

from ..errors import InputError
from ..records import Question

QUESTIONS_FILE = "questions.json"

# By label: the text of a question, or the settings of a `StandingQuestion`.
QuestionSettings = Mapping[str, str | Mapping[str, Any]]


class StandingQuestion(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    question: str
    multiple_answers: bool = False
    min_score: Annotated[float, Field(ge=0, le=1)] | None = None

    def to_question(self) -> Question:
        return Question(self.question, multiple_answers=self.multiple_answers)

    def to_setting(self) -> str | dict[str, Any]:
        """The text alone, if every other setting has its default."""
        settings = self.model_dump(exclude_defaults=True)
        return settings if len(settings) > 1 else self.question


def parse_standing_question(label: str, setting: object) -> StandingQuestion:
    if isinstance(setting, Question):
        setting = {"question": setting.text, "multiple_answers": setting.multiple_answers}
    if not isinstance(setting, str | Mapping):
        raise InputError(
            f"The standing question {label!r} must be one question, as a string or a dict with "
            f"the key 'question', not {setting!r}."
        )
    try:
        settings = {"question": setting} if isinstance(setting, str) else dict(setting)
        return StandingQuestion.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        raise InputError(f"Bad setting questions.{label}.{name}: {problem['msg']}.") from error


def read_standing_questions(component_path: Path) -> dict[str, Any]:
    try:
        return json.loads((component_path / QUESTIONS_FILE).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"The saved component {component_path} is incomplete: {error}") from error


def find_overrides(component_path: Path, configured: QuestionSettings) -> dict[str, Any]:
    """The questions in `configured` that differ from the config saved beside the component.

    spaCy does not tell a component which settings were overridden on load. The others must not
    replace the saved questions, since the config is stale after `set_questions`.
    """
    config_path = component_path.parent / "config.cfg"
    config = load_config(config_path, interpolate=True) if config_path.is_file() else {}
    saved = config.get("components", {}).get(component_path.name, {}).get("questions", {})
    return {
        label: setting
        for label, setting in configured.items()
        if _normalize_setting(setting) != _normalize_setting(saved.get(label))
    }


def _normalize_setting(setting: object) -> str:
    """spaCy doubles each "$" whenever it serializes a config, which it also does on load."""
    return re.sub(r"\$+", "$", json.dumps(setting, sort_keys=True))
