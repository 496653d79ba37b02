"""Translate a whole data set, with its answers as true spans."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ..console import create_progress_bar
from ..records import Item, Passage, count_questions, split_by_question
from .projection.span_projector import SpanProjector, format_question_name
from .readers import batch_passages
from .translators.file_lookup import compute_example_checksum


class DatasetTranslator:
    """untranslated: the questions that were skipped. unaligned: those with no projected answer."""

    def __init__(self, projector: SpanProjector) -> None:
        self._projector = projector
        self.untranslated: list[str] = []
        self.unaligned: list[str] = []

    def __call__(self, passages: Sequence[Passage]) -> list[Passage]:
        translated: list[Passage] = []
        with create_progress_bar(
            "Translating", total=count_questions(passages), unit="questions"
        ) as bar:
            for batch in batch_passages(passages):
                translated += self._translate_questions(batch)
                bar.update(count_questions(batch))
        return [
            shared._replace(items=tuple(passage.items[0] for passage in group))
            for shared, group in groupby(translated, key=lambda passage: passage._replace(items=()))
        ]

    def _translate_questions(self, passages: Sequence[Passage]) -> Iterator[Passage]:
        pairs = []
        examples = self._projector.translate_examples(passages)
        for passage, example in zip(split_by_question(passages), examples, strict=True):
            if example is None:
                self.untranslated.append(format_question_name(passage.items[0].question))
            else:
                pairs.append((passage, example))
        items = [passage.items[0] for passage, _ in pairs]
        labels = self._projector.project_labels(items, [example for _, example in pairs])
        for (passage, example), item, answers in zip(pairs, items, labels, strict=True):
            translated = item._replace(question=example.question, answers=answers, published=None)
            if answers is None:
                translated = Item(example.question)
                self.unaligned += [format_question_name(item.question)] if item.answers else []
            translated = translated._replace(translation_of=compute_example_checksum(passage, item))
            side = example.parallel.target
            yield Passage(side.text, (translated,), passage.title, side.lang)
