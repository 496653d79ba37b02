"""Parts of a data set, the same in every run. As a script, it writes one to a file."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.records import Passage, filter_questions


def select_articles(path: Path, parity: int | None) -> list[Passage]:
    passages = read_dataset(path).passages
    if parity is None:
        return passages
    titles = list(dict.fromkeys(passage.title for passage in passages))[parity::2]
    return [passage for passage in passages if passage.title in titles]


def subsample_passages(passages: Sequence[Passage], every: float) -> list[Passage]:
    numbers = count()
    return filter_questions(passages, lambda _: next(numbers) % every < 1)


def subset(
    data: Path,
    out: Path,
    parity: Annotated[
        int | None, typer.Option(help="0 or 1: the even or odd select_articles")
    ] = None,
    every: Annotated[int, typer.Option(help="Keep every nth question, from the first")] = 1,
) -> None:
    write_passages(subsample_passages(select_articles(data, parity), every), out)


if __name__ == "__main__":
    typer.run(subset)
