"""The no-answer thresholds and metric names of the official SQuAD 2.0 script."""

from collections.abc import Mapping, Sequence

from ..errors import InputError
from .metric_types import Metrics, Squad2Metrics
from .scores import QuestionScore


def get_official_metrics(metrics: Metrics) -> Squad2Metrics:
    official: Squad2Metrics = {"exact": metrics["em"], "total": metrics["questions"]}
    if "r_ans" in metrics:
        group = metrics.get("answerable", metrics)
        official["HasAns_exact"], official["HasAns_f1"] = group["em"], group["f1"]
        official["HasAns_total"] = group["questions"]
    if "r_unans" in metrics:
        group = metrics.get("unanswerable", metrics)
        official["NoAns_exact"], official["NoAns_f1"] = group["em"], group["f1"]
        official["NoAns_total"] = group["questions"]
    return official


def apply_no_answer_threshold(
    scores: Sequence[QuestionScore], no_answer: Mapping[str, float], threshold: float
) -> list[QuestionScore]:
    if missing := [score.id for score in scores if score.id not in no_answer]:
        raise InputError(f"{len(missing)} questions have no no-answer score, such as {missing[0]}.")
    return [_abstain(score) if no_answer[score.id] > threshold else score for score in scores]


def _abstain(score: QuestionScore) -> QuestionScore:
    credit = float(not score.answerable)
    return score._replace(attempted=False, em=credit, f1=credit)


def find_best_thresholds(
    scores: Sequence[QuestionScore], no_answer: Mapping[str, float]
) -> Squad2Metrics:
    """Start with abstention on all questions, then answer them by ascending no-answer score."""
    by_id = {score.id: score for score in scores}
    ranked = [by_id[key] for key in sorted(no_answer, key=no_answer.__getitem__) if key in by_id]

    def maximize_metric(metric: str) -> tuple[float, float]:
        total = best = float(sum(not score.answerable for score in scores))
        threshold = 0.0
        for score in ranked:
            total += getattr(score, metric) if score.answerable else -score.attempted
            if total > best:
                best, threshold = total, no_answer[score.id]
        return 100 * best / len(scores), threshold

    result: Squad2Metrics = {}
    result["best_exact"], result["best_exact_thresh"] = maximize_metric("em")
    result["best_f1"], result["best_f1_thresh"] = maximize_metric("f1")
    return result
