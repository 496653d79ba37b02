"""Install the logger of `training/spacy_logger.py`, which spaCy finds through its registry."""

from spacy.language import Language

LOGGER_NAME = "spacy-xmrc.FinalEvaluation.v1"


def add_final_evaluation(nlp: Language) -> None:
    """Wrap the logger in the pipeline's config, which `spacy train` reads after `initialize`."""
    training = nlp.config["training"]
    if training["logger"].get("@loggers") != LOGGER_NAME:
        training["logger"] = {"@loggers": LOGGER_NAME, "logger": training["logger"]}
