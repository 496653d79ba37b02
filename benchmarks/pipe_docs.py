"""For footprint.py: answer a stream of Docs that is never held in memory, or one long text."""

from pathlib import Path

import typer
from workloads import build_long_text, repeat_passages

import spacy_xmrc
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.extensions import make_doc


def pipe_docs(
    model: str, data: Path, questions: int, characters: int = 0, precision: str = "auto"
) -> None:
    passages = [passage.remove_labels() for passage in read_dataset(data).passages]
    long = [build_long_text(passages, characters, questions)] if characters else None
    nlp = spacy_xmrc.load(model, gpu_id=-1, config={"model.precision": precision})
    docs = (make_doc(nlp, passage) for passage in long or repeat_passages(passages, questions))
    n_answered = sum(answers is not None for doc in nlp.pipe(docs) for answers in doc._.answers)
    if n_answered != questions:
        raise SystemExit(f"Answered {n_answered} of {questions} questions")


if __name__ == "__main__":
    typer.run(pipe_docs)
