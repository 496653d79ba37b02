"""Turn one data file into the inputs of the benchmarks."""

from collections.abc import Iterator, Sequence
from itertools import count, cycle
from pathlib import Path

from spacy_xmrc.records import Passage, count_questions, iter_items

SAMPLE = Path(__file__).parents[1] / "assets/sample/source.en.json"


def repeat_passages(passages: Sequence[Passage], n_questions: int) -> Iterator[Passage]:
    """Copies that differ in text and ids, so that none can be merged or shared."""
    ids = count()
    for number, passage in enumerate(cycle(passages)):
        if n_questions <= 0:
            return
        items = tuple(
            item._replace(question=item.question._replace(id=f"{next(ids):024x}"))
            for item in passage.items[:n_questions]
        )
        n_questions -= len(items)
        yield passage._replace(text=f"{passage.text} {number}", items=items)


def sample_evenly(passages: Sequence[Passage], n_questions: int) -> list[Passage]:
    """That many questions, on whole passages from all over the file."""
    return list(
        repeat_passages(passages[:: max(1, count_questions(passages) // n_questions)], n_questions)
    )


def build_short_texts(passages: Sequence[Passage]) -> list[Passage]:
    """Each question alone, with the 100 characters around its answer."""
    return [
        Passage(
            passage.text[max(0, item.answers[0].start_char - 50) :][:100], (item,)
        ).remove_labels()
        for passage in passages
        for item in passage.items
        if item.answers
    ]


def build_long_text(passages: Sequence[Passage], n_chars: int, n_questions: int) -> Passage:
    texts, length = [], 0
    for passage in cycle(passages):
        texts.append(passage.text)
        if (length := length + len(passage.text) + 2) >= n_chars + 2:
            break
    items = tuple(iter_items(passages))[:n_questions]
    return Passage("\n\n".join(texts)[:n_chars], items).remove_labels()
