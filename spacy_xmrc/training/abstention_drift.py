"""Keep a reader abstaining as it did before training, or a student as its teacher does.

Training moves the logits, so the old threshold no longer gives the old decisions. The reader is
probed before and after, and its calibration is shifted by the difference.
"""

import random
from collections.abc import Iterable, Sequence

import numpy

from ..abstention.calibration import Calibration, logit
from ..abstention.drift import ProbeMargins, compute_correction
from ..abstention.fitting import fit_logistic
from ..abstention.negatives import remove_answer
from ..abstention.policy import ANY_LANGUAGE, AbstentionPolicy
from ..augmentation.unanswerable import MOVED_KIND, VARIANT_KINDS, generate_variants
from ..console import msg
from ..distributed.sharded_prediction import predict_sharded
from ..pipeline.component import QuestionAnswerer
from ..reader.decoding import RawPrediction
from ..records import Item, Passage

# A probe costs four forward passes, so a large data set gets one for every eight questions.
_MIN_PROBES, _MAX_PROBES, _QUESTIONS_PER_PROBE = 40, 400, 8
_MIN_NEGATIVES = 5
_MAX_CHARS = 2000


class DriftCorrector:
    """Probes `answerer` when it is built, so build it before training. Then call `correct`.

    passages: the probes are made from their questions, which need no labels.
    """

    def __init__(self, answerer: QuestionAnswerer, passages: Iterable[Passage]) -> None:
        self._answerer, self._policy = answerer, answerer.policy
        self._probes: list[Passage] = []
        reader = answerer.reader
        if not (self._policy.may_abstain and reader.metadata.trained and reader.accepts_new_text):
            return
        sampled = _sample_questions(passages)
        positives = [probe for probe, _ in sampled]
        predictions = _read_probes(answerer, positives)
        # A variant is unanswerable only if it is made from the right answer. And where the reader
        # rejects the original too, rejecting a variant shows no skill to keep.
        answered = []
        for (probe, gold_texts), prediction in zip(sampled, predictions, strict=True):
            passage = answerer.apply_predictions(probe, [prediction])
            text = passage.items[0].best_text
            if text and any(gold in text or text in gold for gold in gold_texts or [text]):
                answered.append(passage)
        negatives = _generate_variants(answered)
        if len(negatives) >= _MIN_NEGATIVES:
            self._probes, self._positive_count = [*positives, *negatives], len(positives)
            self._predictions = [*predictions, *_read_probes(answerer, negatives)]
            self._margins = self._compute_margins(self._policy, self._predictions)

    def correct(self) -> None:
        """Set the reader's policy for its current weights. An earlier call has no effect on it."""
        if self._probes:
            reader = self._answerer.reader
            offset = self._compute_offset(self._policy, _read_probes(self._answerer, self._probes))
            policy = self._policy.shift_margins(offset) if offset else self._policy
            may_abstain = reader.metadata.abstention.may_abstain
            reader.metadata = reader.metadata.replace_abstention(
                policy._replace(may_abstain=may_abstain)
            )

    def _compute_offset(
        self, policy: AbstentionPolicy, predictions: Sequence[RawPrediction]
    ) -> float:
        correction = compute_correction(self._margins, self._compute_margins(policy, predictions))
        if not correction.is_complete:
            msg.warn(
                "This reader separates unanswerable questions less well, so it abstains less often",
                "Train on some unanswerable questions too: spacy xmrc perturb generates them.",
            )
        return correction.offset

    def _compute_margins(
        self, policy: AbstentionPolicy, predictions: Sequence[RawPrediction]
    ) -> ProbeMargins:
        margins = [
            policy.compute_margin(probe, prediction, default_lang=self._answerer.vocab.lang)
            for probe, prediction in zip(self._probes, predictions, strict=True)
        ]
        return ProbeMargins(*numpy.split(numpy.array(margins), [self._positive_count]))


class StudentCorrector(DriftCorrector):
    """Fits a student's own policy to its teacher's decisions. It inherits no calibration."""

    def __init__(
        self, teacher: QuestionAnswerer, student: QuestionAnswerer, passages: Sequence[Passage]
    ) -> None:
        super().__init__(teacher, passages)
        self._student = student

    def correct(self) -> None:
        reader, policy = self._student.reader, AbstentionPolicy(self._policy.may_abstain)
        # Set before probing, because the policy affects the ranking of windows.
        reader.metadata = reader.metadata.replace_abstention(policy)
        if self._probes:
            predictions = _read_probes(self._student, self._probes)
            calibration = self._fit_calibration(predictions)
            fitted = AbstentionPolicy(True, {ANY_LANGUAGE: calibration})
            calibration = calibration.move_threshold(-self._compute_offset(fitted, predictions))
            policy = AbstentionPolicy(True, {ANY_LANGUAGE: calibration})
            reader.metadata = reader.metadata.replace_abstention(policy)

    def _fit_calibration(self, predictions: Sequence[RawPrediction]) -> Calibration:
        """If the teacher decides on its score, so does the student, on a score fitted to that."""
        if not any(calibration.min_score for calibration in self._policy.calibrations.values()):
            return Calibration()
        features, targets = [], []
        for probe, teacher_raw, student_raw in zip(
            self._probes, self._predictions, predictions, strict=True
        ):
            (item,) = self._answerer.apply_predictions(
                probe, [teacher_raw], always_answer=True
            ).items
            if student_raw.answers and item.answers:
                features.append(
                    (logit(student_raw.answers[0].score), logit(student_raw.answerability))
                )
                targets.append(
                    item.answers[0].score * (student_raw.answers[0].text == item.best_text)
                )
        weights = fit_logistic(numpy.array(features).T, numpy.array(targets))
        return Calibration(score_weights=weights, min_score=0.5)


def _read_probes(answerer: QuestionAnswerer, probes: Sequence[Passage]) -> list[RawPrediction]:
    if not probes:
        return []
    results = predict_sharded(answerer.reader, probes, description="Probing")
    return [prediction for _, (prediction,) in results]


def _sample_questions(passages: Iterable[Passage]) -> list[tuple[Passage, tuple[str, ...] | None]]:
    """For each, a passage that is cropped around any known answer, and the gold texts."""
    pairs = [
        (passage, item)
        for passage in passages
        for item in passage.items
        if item.answers != () and item.question.text.strip() and passage.text.strip()
    ]
    count = min(len(pairs), _MAX_PROBES, max(_MIN_PROBES, len(pairs) // _QUESTIONS_PER_PROBE))
    probes = []
    for index in sorted(random.Random(0).sample(range(len(pairs)), count)):
        passage, item = pairs[index]
        centre = item.answers[0].start_char if item.answers else 0
        start = max(0, min(centre - _MAX_CHARS // 2, len(passage.text) - _MAX_CHARS))
        items = (Item(item.question._replace(id=None)),)  # an id could look up a translation
        probe = passage._replace(text=passage.text[start : start + _MAX_CHARS], items=items)
        probes.append((probe, item.gold_texts))
    return probes


def _generate_variants(answered: Sequence[Passage]) -> list[Passage]:
    """An unanswerable variant of each question, of the hardest kind that fits it.

    Edited questions come first: they are nearest to the threshold, and training generates none.
    """
    edited = dict(generate_variants(answered, kinds=set(VARIANT_KINDS) - {MOVED_KIND}))
    variants = []
    for index, passage in enumerate(answered):
        question, other = passage.items[0].question, answered[index - 1]
        if index in edited:
            edited_question = edited[index].question._replace(id=None)
            variants.append(passage._replace(items=(Item(edited_question),)))
        elif without_answer := remove_answer(passage):
            variants.append(without_answer)
        elif other.text != passage.text:
            variants.append(other._replace(items=(Item(question),)))
    return variants
