"""Per-question scores and their aggregates."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy

from .metric_types import GroupMetrics, MeanScores, ScoreDifference
from .significance import FloatArray, compute_bootstrap_intervals, compute_permutation_p_values

UNTYPED = "untyped"
# A field with more distinct values than this contains notes or ids, not types.
_MAX_GROUPS = 200


class QuestionScore(NamedTuple):
    """lang: the passage's, or "de/en" for a German passage with an English question."""

    id: str
    passage: int
    lang: str
    answerable: bool
    attempted: bool
    em: float
    f1: float
    kind: str | None = None
    twin_of: str | None = None


def _compute_percentages(scores: Sequence[QuestionScore]) -> FloatArray:
    return 100 * numpy.array([(score.em, score.f1) for score in scores])


def _compute_mean_scores(values: FloatArray, scores: Sequence[QuestionScore]) -> MeanScores:
    em, f1 = values.mean(axis=0).tolist()
    em_interval, f1_interval = compute_bootstrap_intervals(values, [s.passage for s in scores])
    return MeanScores(
        em=em, f1=f1, questions=len(scores), em_interval=em_interval, f1_interval=f1_interval
    )


def summarize_scores(scores: Sequence[QuestionScore]) -> MeanScores:
    return _compute_mean_scores(_compute_percentages(scores), scores)


def compute_group_metrics(
    scores: Sequence[QuestionScore], by_id: Mapping[str, QuestionScore]
) -> GroupMetrics:
    """by_id: all scores, since the original of an unanswerable variant may be in another group."""
    metrics: GroupMetrics = {**summarize_scores(scores)}
    if answerable := [score for score in scores if score.answerable]:
        metrics["f1_ans"] = 100 * fmean(score.f1 for score in answerable)
        metrics["r_ans"] = 100 * fmean(score.attempted for score in answerable)
    if unanswerable := [score for score in scores if not score.answerable]:
        metrics["r_unans"] = 100 * fmean(score.em for score in unanswerable)
    if attempted := [score for score in scores if score.attempted]:
        metrics["precision"] = 100 * fmean(score.em * score.answerable for score in attempted)
    if pairs := [(by_id[s.twin_of], s) for s in unanswerable if s.twin_of and s.twin_of in by_id]:
        metrics["pairs"] = len(pairs)
        metrics["pair_em"] = 100 * fmean(original.em * variant.em for original, variant in pairs)
    return metrics


def compute_breakdown(
    scores: Sequence[QuestionScore], get_key: Callable[[QuestionScore], str]
) -> dict[str, GroupMetrics]:
    """Return the metrics per key, or nothing if there is one key or more than _MAX_GROUPS."""
    by_id = {score.id: score for score in scores}
    groups = {key: list(group) for key, group in groupby(sorted(scores, key=get_key), get_key)}
    if not 1 < len(groups) <= _MAX_GROUPS:
        return {}
    return {key: compute_group_metrics(group, by_id) for key, group in groups.items()}


def compare_scores(
    first: Sequence[QuestionScore], second: Sequence[QuestionScore]
) -> ScoreDifference:
    differences = _compute_percentages(first) - _compute_percentages(second)
    em_p, f1_p = compute_permutation_p_values(differences, [score.passage for score in first])
    return {**_compute_mean_scores(differences, first), "em_p_value": em_p, "f1_p_value": f1_p}
