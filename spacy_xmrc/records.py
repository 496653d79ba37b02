"""The immutable records that all layers exchange."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol, Self


class Question(NamedTuple):
    """`lang` is the question's own language, which may differ from its passage's.

    multiple_answers: whether it asks for a list, so that each of its answers is one item.
    """

    text: str
    id: str | None = None
    lang: str | None = None
    multiple_answers: bool = False


class Answer(NamedTuple):
    """A slice of the passage, in code points; `end_char` is exclusive. Gold answers score 1."""

    text: str
    start_char: int
    end_char: int
    score: float = 1.0


class LabelState(Enum):
    """The origin of an item's answers, which determines whether it is trained on or scored."""

    UNLABELLED = auto()
    # Scored, and trained on if an answer has offsets or the question is unanswerable.
    GOLD = auto()
    # Model output that is trained on: an answer, or an abstention that has been given a `kind`.
    PSEUDO_LABELLED = auto()
    # Any other model output. A reader's abstention alone is not evidence of unanswerability.
    PREDICTED = auto()


class Item(NamedTuple):
    """A question and its gold or predicted answers; see `state`.

    answers: best first; `()` if the question is unanswerable; `None` if it has no label.
    answerability: set only on model output, which it distinguishes from gold.
    published: a data file's gold texts, if they differ from `answers` after alignment.
    kind: the question's type, such as the edit that made it unanswerable.
    twin_of: for an unanswerable variant, the id of the original question.
    translation_of: a checksum of the passage and question that it was translated from.
    """

    question: Question
    answers: tuple[Answer, ...] | None = None
    answerability: float | None = None
    published: tuple[str, ...] | None = None
    kind: str | None = None
    twin_of: str | None = None
    translation_of: str | None = None

    @property
    def state(self) -> LabelState:
        """Derived from the fields, which are all that data files store, so the two always agree."""
        if not self.is_predicted:
            is_unlabelled = self.answers is None and self.published is None
            return LabelState.UNLABELLED if is_unlabelled else LabelState.GOLD
        if self.answers or (self.answers == () and self.kind):
            return LabelState.PSEUDO_LABELLED
        return LabelState.PREDICTED

    @property
    def is_predicted(self) -> bool:
        """Whether the item is model output: `PREDICTED` or `PSEUDO_LABELLED`."""
        return self.answerability is not None

    @property
    def is_trainable(self) -> bool:
        return self.answers is not None and self.state is not LabelState.PREDICTED

    @property
    def gold_texts(self) -> tuple[str, ...] | None:
        """The references for scoring. `None` excludes the question from scoring."""
        if self.published is not None:
            return self.published
        if self.state is not LabelState.GOLD:
            return None
        return tuple(answer.text for answer in self.answers or ())

    @property
    def best_text(self) -> str:
        return self.answers[0].text if self.answers else ""


class Passage(NamedTuple):
    """A text with its questions. Passages that share a `title` form an article."""

    text: str
    items: tuple[Item, ...] = ()
    title: str = ""
    lang: str | None = None

    def remove_labels(self) -> "Passage":
        return self._replace(items=tuple(Item(item.question) for item in self.items))


class SupportsScore(Protocol):
    """An `Answer`, or one in a data file that is not yet aligned to its passage."""

    @property
    def score(self) -> float: ...

    def _replace(self, *, score: float) -> Self: ...


def has_model_score(answer: SupportsScore) -> bool:
    return answer.score < 1


def select_gold_answers[S: SupportsScore](
    question: Question, answers: Sequence[S]
) -> tuple[S, ...]:
    """Return the gold answers in a list that an annotator has confirmed.

    Answers with a model's score are competing candidates, best first. Only the first is gold, and
    none is if the annotator added answers. The answers to a `multiple_answers` question do not
    compete, so all of them are gold.
    """
    if question.multiple_answers:
        return tuple(answer._replace(score=1.0) for answer in answers)
    unscored = tuple(answer for answer in answers if not has_model_score(answer))
    return unscored or tuple(answer._replace(score=1.0) for answer in answers[:1])


def iter_items(passages: Iterable[Passage]) -> Iterator[Item]:
    for passage in passages:
        yield from passage.items


def count_questions(passages: Iterable[Passage]) -> int:
    return sum(len(passage.items) for passage in passages)


def filter_questions(
    passages: Iterable[Passage], is_kept: Callable[[Item], object]
) -> list[Passage]:
    """Return the items that satisfy `is_kept`, and drop passages that have none."""
    kept = (passage._replace(items=tuple(filter(is_kept, passage.items))) for passage in passages)
    return [passage for passage in kept if passage.items]


def split_by_question(passages: Iterable[Passage]) -> list[Passage]:
    return [passage._replace(items=(item,)) for passage in passages for item in passage.items]


def sample_passages(
    passages: Sequence[Passage], min_questions: int, seed: int | str = 0
) -> list[Passage]:
    """Sample whole passages until they contain at least `min_questions` questions."""
    shuffled = random.Random(seed).sample(passages, len(passages))
    return next(batch_by_size(shuffled, lambda passage: len(passage.items), min_questions), [])


def batch_by_size[T](
    values: Iterable[T], get_size: Callable[[T], int], min_size: int
) -> Iterator[list[T]]:
    """Group consecutive values, ending each batch once its total size reaches `min_size`."""
    batch: list[T] = []
    total = 0
    for value in values:
        batch.append(value)
        total += get_size(value)
        if total >= min_size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
