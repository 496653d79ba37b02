"""Read a data file as spaCy Docs."""

from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..extensions import install_extensions, make_doc
from .dataset import read_passages
from .tokenizer import create_blank_pipeline


def read(
    path: str | Path,
    nlp: Language | None = None,
    *,
    lang: str | None = None,
    question_lang: str | None = None,
    encoding: str | None = None,
) -> Iterator[Doc]:
    """A Doc per passage, with its questions and any gold answers, tokenised by `nlp` if given."""
    install_extensions()
    passages = read_passages(Path(path), lang=lang, question_lang=question_lang, encoding=encoding)
    pipeline = nlp or create_blank_pipeline()
    return (make_doc(pipeline, passage) for passage in passages)
