"""Rules that make one prediction of a question out of its teachers' predictions."""

from collections import defaultdict
from collections.abc import Sequence

import numpy
from spacy.util import registry

from ..evaluation.significance import FloatArray
from ..reader.decoding import RawPrediction
from ..records import Answer
from ..text.boundary_errors import count_boundary_errors
from ..training.label_rules import Combiner, TeacherPredictions


@registry.misc("spacy-xmrc.surest.v1")
def create_max_confidence_combiner() -> Combiner:
    """The answers of the teacher whose best one scores highest."""

    def combine(teacher_predictions: TeacherPredictions) -> RawPrediction:
        winner = max(
            teacher_predictions.readings, key=lambda r: r.answers[0].score if r.answers else 0.0
        )
        return winner._replace(answerability=teacher_predictions.readings[0].answerability)

    return combine


@registry.misc("spacy-xmrc.consensus.v1")
def create_consensus_combiner(flawed: float = 0.1) -> Combiner:
    """The candidate with the highest score-weighted overlap with all the teachers' candidates.

    That expected overlap is used as its start and end probability.
    flawed: a candidate's weight is multiplied by this for each boundary error.
    """

    def combine(teacher_predictions: TeacherPredictions) -> RawPrediction:
        candidates = _pool_predictions(teacher_predictions, flawed)
        if not candidates:
            return teacher_predictions.readings[0]
        candidates.sort(key=lambda candidate: -candidate.score)
        support = compute_pairwise_f1(candidates) @ [candidate.score for candidate in candidates]
        best, confidence = candidates.pop(int(support.argmax())), float(support.max())
        return RawPrediction(
            (best, *candidates),
            teacher_predictions.readings[0].answerability,
            confidence,
            confidence,
        )

    return combine


def _pool_predictions(teacher_predictions: TeacherPredictions, flawed: float) -> list[Answer]:
    """Each teacher has the same weight, however much of its probability goes to "no answer"."""
    pooled_scores: dict[Answer, float] = defaultdict(float)
    for answers, answerability, *_ in teacher_predictions.readings:
        error_counts = (
            count_boundary_errors(
                answer.text, teacher_predictions.lang, teacher_predictions.passage
            )
            for answer in answers
        )
        weights = [
            answer.score * flawed**n for answer, n in zip(answers, error_counts, strict=True)
        ]
        if total := sum(weights):
            # Lower if its spans sum to far less than usual, which is about answerability squared.
            total_score = sum(answer.score for answer in answers)
            teacher_weight = (
                total_score
                / max(total_score, answerability**2 / 2)
                / len(teacher_predictions.readings)
            )
            for answer, weight in zip(answers, weights, strict=True):
                pooled_scores[answer._replace(score=1.0)] += teacher_weight * weight / total
    return [answer._replace(score=fraction) for answer, fraction in pooled_scores.items()]


def compute_pairwise_f1(candidates: Sequence[Answer]) -> FloatArray:
    """Of each pair: 1 for the same text, wherever it is, and else the F1 of the two ranges."""
    first_index_by_text: dict[str, int] = {}
    rows = [(*g[1:3], first_index_by_text.setdefault(g.text, n)) for n, g in enumerate(candidates)]
    starts, ends, texts = numpy.array(rows).T
    shared = numpy.minimum.outer(ends, ends) - numpy.maximum.outer(starts, starts)
    overlaps = 2 * shared.clip(min=0) / numpy.add.outer(ends - starts, ends - starts)
    return numpy.where(numpy.equal.outer(texts, texts), 1.0, overlaps)
