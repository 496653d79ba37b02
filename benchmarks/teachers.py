"""How right each rule's pseudo-labels are. It needs no training, so rules are cheap to compare."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated

import torch
import typer
from subsets import select_articles, subsample_passages

from spacy_xmrc import load
from spacy_xmrc.cli.printing import print_table
from spacy_xmrc.evaluation.metrics import Benchmark
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.model import Reader
from spacy_xmrc.selftraining.combination import (
    create_consensus_combiner,
    create_max_confidence_combiner,
)
from spacy_xmrc.selftraining.selection import create_confidence_selector
from spacy_xmrc.training.label_rules import Combiner, TeacherPredictions

_Rule = tuple[Sequence[str], Combiner]
RULES: dict[str, _Rule] = {
    "starter": (["starter"], create_max_confidence_combiner()),
    "mBERT": (["mbert"], create_max_confidence_combiner()),
    "mBERT, consensus, tidied": (["mbert"], create_consensus_combiner()),
    "... with shifted windows": (["mbert", "shifted"], create_consensus_combiner()),
    "... with dropout": (["mbert", "dropout"], create_consensus_combiner()),
    "Both, surest": (["starter", "mbert"], create_max_confidence_combiner()),
    "Both, consensus": (["starter", "mbert"], create_consensus_combiner(flawed=1.0)),
    "Both, consensus, tidied": (["starter", "mbert"], create_consensus_combiner()),
}
STUDENT_RULES: dict[str, _Rule] = {
    "The student, consensus, tidied": (["student"], create_consensus_combiner()),
    "... its weights averaged with mBERT's": (["averaged"], create_consensus_combiner()),
}
SELECTORS = {"All": create_confidence_selector(0), "Threshold": create_confidence_selector()}


def reader_of(name: str | Path, **settings: int) -> Reader:
    return get_answerer(load(name, config={"model": settings})).reader


def readers(student: Path | None) -> Iterator[tuple[str, Reader]]:
    yield "starter", reader_of("starter")
    yield "shifted", reader_of("starter-mbert", window=256, overlap=64)
    mbert = reader_of("starter-mbert")
    yield "mbert", mbert
    encoder = mbert.require_torch()
    torch.manual_seed(0)
    vars(encoder)["compute_logits"] = lambda batch: encoder.run_network(
        encoder.network.train(), batch
    )
    yield "dropout", mbert
    if student:
        reader = reader_of(student)
        yield "student", reader
        weights = reader.require_torch().network.state_dict()
        for name, first in encoder.network.state_dict().items():
            weights[name].lerp_(first, 0.5)
        reader.require_torch().invalidate_frozen_copy()
        yield "averaged", reader


def teachers(
    data: Annotated[Path, typer.Argument(help="A pool with its gold answers; never a dev set")],
    lang: str,
    even: Annotated[bool, typer.Option("--even", help="Only the even select_articles")] = False,
    every: Annotated[int, typer.Option(help="Keep every nth question")] = 1,
    student: Annotated[Path | None, typer.Option(help="starter-mbert after a round")] = None,
) -> None:
    passages = subsample_passages(select_articles(data, 0 if even else None), every)
    gold = Benchmark([passage._replace(lang=lang) for passage in passages])
    asked = [(p.text, item.question.text) for p in gold.passages for item in p.items]
    readings = {
        name: list(reader.read(gold.passages, top_k=16, allow_overlap=True))
        for name, reader in readers(student)
    }
    rows = []
    for title, (names, combine) in (RULES | STUDENT_RULES if student else RULES).items():
        each = zip(asked, zip(*map(readings.__getitem__, names), strict=True), strict=True)
        ballots = [TeacherPredictions(text, question, lang, own) for (text, question), own in each]
        combined = list(map(combine, ballots))
        scores = gold.score_questions(reading.answers[0].text for reading in combined)
        cells = []
        for select in SELECTORS.values():
            kept = [s for s, keep in zip(scores, select(combined, 1).keep, strict=True) if keep]
            em, f1 = fmean(s.em for s in kept), fmean(s.f1 for s in kept)
            cells.append(f"{len(kept) / len(scores):.0%} at {100 * em:.1f}/{100 * f1:.1f}")
        rows.append((title, *cells))
    print_table((f"Kept of {len(asked)}, at EM/F1", *SELECTORS), rows)


if __name__ == "__main__":
    typer.run(teachers)
