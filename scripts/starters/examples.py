"""A training example, and the edits that keep its answer offsets valid."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from spacy_xmrc.records import Answer, Item, Passage, Question

QUESTION_MARKS = "?？؟"


class Edit(NamedTuple):
    start_char: int
    end_char: int
    replacement: str = ""


class Example(NamedTuple):
    """answers: `()` if the question is unanswerable, and `None` if the teacher is to label it."""

    text: str
    question: str
    answers: tuple[Answer, ...] | None
    kind: str | None = None

    def apply_edits(self, edits: Sequence[Edit]) -> Self:
        """`edits` are sorted and disjoint, and none covers an answer's first or last character."""
        parts, position = [], 0
        for edit in edits:
            parts += [self.text[position : edit.start_char], edit.replacement]
            position = edit.end_char
        text = "".join(parts) + self.text[position:]

        def map_index(index: int) -> int:
            earlier = (edit for edit in edits if edit.end_char <= index)
            return index + sum(len(e.replacement) - (e.end_char - e.start_char) for e in earlier)

        ranges = (
            (map_index(a.start_char), map_index(a.end_char - 1) + 1) for a in self.answers or ()
        )
        answers = tuple(Answer(text[start:end], start, end) for start, end in ranges)
        return self._replace(text=text, answers=self.answers and answers)

    def flatten_layout(self) -> Self:
        """Replace each line break, tab and run of spaces with one space."""
        matches = re.finditer(r"\s{2,}|[^\S ]", self.text)
        return self.apply_edits([Edit(*match.span(), " ") for match in matches])


def build_examples(passages: Iterable[Passage]) -> list[Example]:
    """Each labelled question with its first answer. Later ones are other annotators' variants."""
    return [
        Example(passage.text, item.question.text, item.answers[:1])
        for passage in passages
        for item in passage.items
        if item.answers is not None
    ]


def group_into_passages(examples: Iterable[Example], id_prefix: str = "") -> list[Passage]:
    """One passage per distinct text, so that each text is stored and tokenized once."""
    items_by_text = defaultdict(list)
    for number, example in enumerate(examples):
        question = Question(example.question, f"{id_prefix}{number}")
        items_by_text[example.text].append(Item(question, example.answers, kind=example.kind))
    return [Passage(text, tuple(items)) for text, items in items_by_text.items()]


def contains_answer(text: str, answers: Iterable[Answer]) -> bool:
    return any(answer.text.casefold() in text.casefold() for answer in answers)
