"""`load` and `ask`: question answering in two lines."""

import configparser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import dot_to_dict, load_model_from_path

from ..data.tokenizer import create_blank_pipeline
from ..errors import InputError
from ..extensions import parse_question
from ..reader.runtimes.hardware import select_device
from ..records import Answer, Item, Passage, Question
from .component import QuestionAnswerer
from .discovery import FACTORY_NAME, find_main_component, find_pipeline_directory
from .model_card import initialize_model_card
from .shim import get_translation_plugin


def load(
    model: str | Path = "starter",
    *,
    gpu_id: int | None = None,
    config: Mapping[str, Any] | None = None,
) -> Language:
    """A pipeline that answers questions, with its weights loaded.

    model: a starter, a checkpoint's name or directory, or a pipeline's directory or package name.
    gpu_id: by default the first GPU if there is one; -1 for the CPU.
    config: settings of the `xmrc_qa` component, as `add_pipe` takes them.
    """
    device = select_device(gpu_id)
    name = str(model)
    settings = dot_to_dict(dict(config or {}))
    questions = settings.pop("questions", None)
    if "name" in settings.get("model", {}):
        raise InputError("Give the model as the first argument, not as the setting model.name.")
    directory = find_pipeline_directory(name)
    with convert_config_errors():
        if directory is None:
            nlp = create_blank_pipeline()
            settings["model"] = settings.get("model", {}) | {"name": name}
            nlp.add_pipe(FACTORY_NAME, config=settings)
            initialize_model_card(nlp, name)
        else:
            component, saved = find_main_component(directory)
            _unset_previous_translator_options(_get_translation(settings), _get_translation(saved))
            overrides = {"components": {component: settings}} if settings else {}
            nlp = load_model_from_path(directory, config=overrides)
    if questions is not None:
        get_answerer(nlp).set_questions(questions)
    for answerer in _list_answerers(nlp):
        answerer.shim.move_to(device)
        answerer.initialize()
    if directory and _get_translation(settings).get("translator"):
        # The named file may have more translations than the copy that the pipeline restored.
        get_translation_plugin().reload_translator(get_answerer(nlp).reader)
    return nlp


def _get_translation(settings: Mapping[str, Any]) -> dict[str, Any]:
    return settings.get("model", {}).get("translation", {})


def _unset_previous_translator_options(overrides: dict[str, Any], saved: Mapping[str, Any]) -> None:
    if overrides.get("translator") not in (None, saved.get("translator")):
        for option in get_translation_plugin().list_translator_options(saved):
            overrides.setdefault(option, None)


def ask(
    nlp: Language,
    question: str | Question,
    text: str | Doc,
    top_k: int = 1,
    *,
    multiple_answers: bool = False,
) -> list[Answer]:
    """The best answers in `text`, best first, or `[]` if it holds none.

    multiple_answers: the question asks for a list, so return each item, whatever `top_k` is.
    """
    if not isinstance(text, str | Doc):
        raise InputError(f"The text to read is a string or a Doc, not {type(text).__name__}.")
    question = parse_question(question)
    if multiple_answers:
        question = question._replace(multiple_answers=True)
    passage = Passage(text if isinstance(text, str) else text.text, (Item(question),))
    (answered,) = get_answerer(nlp).answer_passages([passage], top_k=top_k)
    return list(answered.items[0].answers or ())


@contextmanager
def convert_config_errors() -> Iterator[None]:
    """spaCy and thinc report a bad config through many classes of exception."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, ImportError, configparser.Error) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"The config or an override is invalid: {cause[:300]}") from error


def get_answerer(nlp: Language) -> QuestionAnswerer:
    """The pipeline's first `xmrc_qa` component; one with standing questions only if all have."""
    return min(_list_answerers(nlp), key=lambda answerer: bool(answerer.questions))


def _list_answerers(nlp: Language) -> list[QuestionAnswerer]:
    answerers = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, QuestionAnswerer)]
    if not answerers:
        raise InputError(
            f"This pipeline has no {FACTORY_NAME} component. Add one with nlp.add_pipe."
        )
    return answerers
