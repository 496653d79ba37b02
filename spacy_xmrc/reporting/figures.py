"""Every figure of a report, as plain data."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy

from ..evaluation.hard_questions import compute_hard_rates, find_hard_questions
from ..evaluation.scores import compare_scores
from ..records import Passage, iter_items
from ..selftraining.round_result import START_ROUND, RoundResult
from ..selftraining.threshold_sweep import get_last_scored_round
from .run_files import FinishedRun
from .type_analysis import TypeClassifier, analyze_by_type

REPORT_FORMAT = 1
_SHOWN_METRICS = (
    *("em", "em_interval", "f1", "f1_interval", "f1_ans", "r_ans", "r_unans"),
    *("calibration_error", "score_calibration_error", "accuracy_by_coverage"),
)
BIN_COUNT = 10

Figures = Mapping[str, Any]


def compute_figures(run: FinishedRun, classifier: TypeClassifier) -> dict[str, Any]:
    return {
        "format": REPORT_FORMAT,
        **run.about,
        "signature": run.scored[0].metrics["signature"] if run.dev else None,
        "dev_questions": len(run.scored[0].scores) if run.dev else 0,
        "best": run.best,
        "final": run.final,
        "start": run.start and _summarize_round(run, run.start),
        "rounds": [_summarize_round(run, result) for result in run.rounds],
        **analyze_by_type(run, classifier),
        "hard_questions": _count_hard_questions(run),
        "threshold": run.threshold,
        "sweep": [
            {"threshold": threshold, "labels": last.label_count or 0, "f1": last.f1, "gain": gain}
            for threshold, rounds in sorted(run.sweep.items())
            for last, gain in [get_last_scored_round(rounds)]
        ],
    }


def _summarize_round(run: FinishedRun, result: RoundResult) -> dict[str, Any]:
    number = result.number
    figures: dict[str, Any] = {
        "number": number,
        "name": run.get_round_name(number),
        "problem": result.problem,
        "signs": result.diagnostics,
        "languages": result.languages,
    }
    if number > 0:
        figures["labels"] = _summarize_labels(run.labels[number], run.labels.get(number - 1))
    if scored := run.scored.get(number):
        figures |= {name: value for name, value in scored.metrics.items() if name in _SHOWN_METRICS}
        figures["reliability"] = _compute_reliability(run, number)
        baseline = START_ROUND if run.start else 0
        if number != baseline:
            figures["gain"] = compare_scores(scored.scores, run.scored[baseline].scores)
    return figures


def _summarize_labels(
    pool: Sequence[Passage], previous_pool: Sequence[Passage] | None
) -> dict[str, Any]:
    scores = [item.answers[0].score for item in iter_items(pool) if item.answers]
    current = _get_label_texts(pool)
    figures = {
        "kept": len(scores),
        "abstentions": len(current) - len(scores),
        "mean_score": fmean(scores) if scores else None,
        "scores": numpy.histogram(scores, BIN_COUNT, (0, 1))[0].tolist(),
    }
    if previous_pool is not None:
        previous = _get_label_texts(previous_pool)
        figures["new"], figures["dropped"] = (
            len(current.keys() - previous),
            len(previous.keys() - current),
        )
        figures["changed"] = sum(previous.get(name, text) != text for name, text in current.items())
    return figures


def _get_label_texts(pool: Sequence[Passage]) -> dict[str | None, str]:
    return {item.question.id: item.best_text for item in iter_items(pool) if item.is_trainable}


def _compute_reliability(run: FinishedRun, number: int) -> list[dict[str, float]]:
    """Return the mean score and EM of the attempted questions in each score bin."""
    scored = run.scored[number]
    bins: dict[int, list[tuple[float, float]]] = {}
    for question_score in scored.scores:
        if question_score.attempted and question_score.id in scored.best_spans:
            score = scored.best_spans[question_score.id][2]
            bin_index = min(int(score * BIN_COUNT), BIN_COUNT - 1)
            bins.setdefault(bin_index, []).append((score, question_score.em))
    return [
        {"score": fmean(scores), "em": 100 * fmean(matches), "questions": len(scores)}
        for scores, matches in (zip(*bins[bin_index], strict=True) for bin_index in sorted(bins))
    ]


def _count_hard_questions(run: FinishedRun) -> list[dict[str, Any]]:
    """By type, the rates of hard questions for the first reader, the final one, and all rounds."""
    if run.dev is None:
        return []
    readers = {
        str(number): scored.predictions
        for number, scored in run.scored.items()
        if number != START_ROUND
    }
    groups = {
        "first": {"0": readers["0"]},
        "final": {str(run.final): readers[str(run.final)]},
        "every": readers,
    }
    rates = compute_hard_rates(find_hard_questions(run.dev, groups), groups)
    return [{"type": kind} | rate for kind, rate in rates.items()]
