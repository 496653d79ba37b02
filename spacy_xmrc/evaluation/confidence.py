"""Calibration error, and accuracy by coverage."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy

from ..records import Item
from .metric_types import ConfidenceMetrics
from .scores import QuestionScore
from .significance import FloatArray

_BIN_COUNT = 10


class BestSpanArrays(NamedTuple):
    """A reader's best spans, as if it never abstained. Each array has an entry per question."""

    answerability: FloatArray
    score: FloatArray
    answerable: FloatArray
    em: FloatArray
    f1: FloatArray

    @classmethod
    def from_items(cls, items: Sequence[Item], scores: Sequence[QuestionScore]) -> "BestSpanArrays":
        rows = [
            (
                item.answerability or 0.0,
                item.answers[0].score if item.answers else 0.0,
                score.answerable,
                score.em * score.answerable,
                score.f1 * score.answerable,
            )
            for item, score in zip(items, scores, strict=True)
        ]
        return cls(*numpy.array(rows, dtype=float).T)

    def select(self, indices: Sequence[int]) -> "BestSpanArrays":
        return BestSpanArrays(*(column[list(indices)] for column in self))


def compute_calibration_error(probabilities: FloatArray, outcomes: FloatArray) -> float:
    """Return the expected calibration error, with equal-width bins."""
    bins = numpy.minimum((probabilities * _BIN_COUNT).astype(int), _BIN_COUNT - 1)
    return float(numpy.abs(numpy.bincount(bins, probabilities - outcomes)).sum() / len(bins))


def compute_accuracy_by_coverage(spans: BestSpanArrays) -> list[dict[str, float]]:
    """Return EM and F1 for the most confident 10% of the answers, 20%, and so on."""
    order = numpy.argsort(-spans.score, kind="stable")
    sizes = sorted({-(-len(order) * tenths // 10) for tenths in range(1, 11)})
    return [
        {
            "coverage": 100 * size / len(order),
            "least_score": float(spans.score[order[size - 1]]),
            "em": 100 * float(spans.em[order[:size]].mean()),
            "f1": 100 * float(spans.f1[order[:size]].mean()),
        }
        for size in sizes
    ]


def compute_confidence_metrics(spans: BestSpanArrays) -> ConfidenceMetrics:
    metrics: ConfidenceMetrics = {
        "score_calibration_error": compute_calibration_error(spans.score, spans.em),
        "accuracy_by_coverage": compute_accuracy_by_coverage(spans),
    }
    if 0 < spans.answerable.mean() < 1:
        metrics["calibration_error"] = compute_calibration_error(
            spans.answerability, spans.answerable
        )
    return metrics
