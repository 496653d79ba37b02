"""Label a pool of questions with the predictions of one or more teachers."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from ..augmentation.unanswerable import add_variants, generate_variants
from ..console import format_count
from ..distributed.sharded_prediction import estimate_memory_cost, predict_sharded
from ..pipeline.component import QuestionAnswerer
from ..reader.decoding import RawPrediction
from ..records import Item, Passage, batch_by_size
from ..text.languages import detect_passage_languages
from ..training.label_rules import TeacherPredictions
from ..training.recipe import SelftrainSection

ABSTENTION_KIND = "abstention"
# A selector sees about this many questions at a time, so that memory does not grow with the pool.
_BLOCK_SIZE = 10_000


class LabelCounts:
    """Counts the labels of a pool."""

    def __init__(self, passages: Iterable[Passage] = ()) -> None:
        self.question_count = self.kept_count = self._abstention_count = self._variant_count = 0
        for passage in passages:
            self.add(passage)

    def add(self, passage: Passage) -> Passage:
        own = [item for item in passage.items if not item.twin_of]
        self.question_count += len(own)
        self.kept_count += sum(bool(item.answers) for item in own)
        self._abstention_count += sum(item.is_trainable and not item.answers for item in own)
        self._variant_count += len(passage.items) - len(own)
        return passage

    def describe(self, reason: str) -> str:
        text = f"Kept {self.kept_count} of {self.question_count} labels: {reason}"
        if self._abstention_count or self._variant_count:
            abstentions = format_count(self._abstention_count, "confident abstention")
            variants = format_count(self._variant_count, "twin")
            text += f". Added as unanswerable: {abstentions} and {variants}"
        return text


class PseudoLabeller:
    """Labels a pool as a stream.

    teachers: the reader and then its partners. Only the reader decides whether to abstain, and
        one that never does gives no unanswerable labels.
    """

    def __init__(
        self, teachers: Sequence[QuestionAnswerer], settings: SelftrainSection, number: int = 1
    ) -> None:
        self._teachers, self._settings, self._round = teachers, settings, number
        self._max_selected_count, self._rule = -1, ""
        self._low_answerability_count = 0

    def __call__(self, pool: Iterable[Passage], checkpoint_stem: Path) -> Iterator[Passage]:
        reader = self._teachers[0]
        for block in collect_teacher_predictions(
            self._teachers, pool, self._settings.guesses, checkpoint_stem
        ):
            question_predictions = [
                teacher_predictions for _, own in block for teacher_predictions in own
            ]
            predictions = list(map(self._settings.combine, question_predictions))
            selection = self._settings.select(predictions, self._round)
            if (selected_count := sum(selection.keep)) > self._max_selected_count:
                self._max_selected_count, self._rule = selected_count, selection.rule
            outcomes = iter(list(zip(predictions, selection.keep, strict=True)))
            labelled = []
            for passage, _ in block:
                own = list(islice(outcomes, len(passage.items)))
                answered = reader.apply_predictions(passage, (prediction for prediction, _ in own))
                items = (self._label(item, *o) for item, o in zip(answered.items, own, strict=True))
                labelled.append(passage._replace(items=tuple(items)))
            yield from add_sampled_variants(labelled, reader, self._settings)

    def _label(self, answered: Item, prediction: RawPrediction, keep: bool) -> Item:
        """A low-confidence answer or abstention leaves its question unlabelled."""
        settings, answerability = self._settings, answered.answerability or 0.0
        has_low_answerability = (
            self._teachers[0].may_abstain and answerability < settings.answer_above
        )
        if answered.answers and not has_low_answerability:
            # Not calibrated: that is fitted to best answers, and would inflate the others' shares.
            answers = prediction.answers if settings.soft_labels else prediction.answers[:1]
            return answered._replace(answers=answers) if keep else Item(answered.question)
        self._low_answerability_count += 1
        if prediction.answers and not answered.answers and answerability < settings.abstain_below:
            return answered._replace(kind=ABSTENTION_KIND)
        return Item(answered.question)

    @property
    def rule_description(self) -> str:
        suffix = (
            f", and the reader doubts that {self._low_answerability_count} questions have an answer"
        )
        return f"a label needs {self._rule}{suffix if self._low_answerability_count else ''}"


def collect_teacher_predictions(
    teachers: Sequence[QuestionAnswerer],
    pool: Iterable[Passage],
    top_k: int,
    checkpoint_stem: Path | None,
) -> Iterator[list[tuple[Passage, list[TeacherPredictions]]]]:
    """Blocks of passages, each with the teachers' predictions for every question."""
    predict = partial(
        predict_sharded, description="Labelling", top_k=top_k, checkpoint_stem=checkpoint_stem
    )
    streams = zip(*(predict(teacher.reader, pool) for teacher in teachers), strict=True)
    for block in batch_by_size(
        streams, lambda results: estimate_memory_cost(results[0][0]), _BLOCK_SIZE
    ):
        passages = [results[0][0] for results in block]
        question_predictions = (
            [
                TeacherPredictions(passage.text, item.question.text, lang, predictions)
                for item, *predictions in zip(
                    passage.items, *(own for _, own in results), strict=True
                )
            ]
            for passage, lang, results in zip(
                passages, detect_passage_languages(passages), block, strict=True
            )
        )
        yield list(zip(passages, question_predictions, strict=True))


def add_sampled_variants(
    labelled: Sequence[Passage], answerer: QuestionAnswerer, settings: SelftrainSection
) -> Sequence[Passage]:
    """Examples that all have an answer would teach a reader to stop abstaining."""
    if not (settings.twins and answerer.may_abstain and answerer.reader.accepts_new_text):
        return labelled
    rng = random.Random(0)
    return add_variants(
        labelled, [t for t in generate_variants(labelled) if rng.random() < settings.twins]
    )
