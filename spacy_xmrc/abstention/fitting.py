"""Fit a reader's calibration to its raw predictions on labelled questions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy

from ..errors import InputError
from ..evaluation.confidence import BestSpanArrays
from ..evaluation.significance import FloatArray
from .calibration import Calibration, logit
from .policy import ANY_LANGUAGE, POLICY_VERSION, AbstentionPolicy

MIN_QUESTIONS = 50
MIN_QUESTIONS_PER_LANGUAGE = 100
# Of answerable and of unanswerable questions, to learn where one kind ends and the other begins.
MIN_QUESTIONS_PER_KIND = 10
_MIN_ANSWERS = 20
# Keeps the order of a reader's answers, however badly it does.
_MIN_SLOPE = 0.01


@dataclass(frozen=True)
class ThresholdObjective:
    """What the threshold is set for; with neither fraction, the best F1.

    precision: of the answers given, the fraction that are exactly right.
    recall: of the answerable questions, the fraction that are attempted.
    """

    precision: float | None = None
    recall: float | None = None

    def __post_init__(self) -> None:
        if self.precision is not None and self.recall is not None:
            raise InputError("Name a precision or a recall, not both: each decides the other.")
        for name, fraction in (("precision", self.precision), ("recall", self.recall)):
            if fraction is not None and not 0 < fraction <= 1:
                raise InputError(
                    f"The {name} is a share such as 0.9, so it cannot be {fraction:g}."
                )

    def is_fittable(self, best_spans: BestSpanArrays) -> bool:
        if self.recall is not None:
            return bool(best_spans.answerable.sum() >= MIN_QUESTIONS_PER_KIND)
        return self.precision is not None or _has_both_kinds(best_spans)


def _has_both_kinds(best_spans: BestSpanArrays) -> bool:
    return bool(
        min(best_spans.answerable.sum(), (1 - best_spans.answerable).sum())
        >= MIN_QUESTIONS_PER_KIND
    )


def fit_policy(
    policy: AbstentionPolicy,
    best_spans: BestSpanArrays,
    languages: Mapping[str, Sequence[int]],
    objective: ThresholdObjective,
) -> AbstentionPolicy:
    """Fit a calibration for each language with enough questions, and one for the rest.

    policy: its thresholds are kept where the data cannot replace them.
    languages: the indices of each language's questions.
    """
    frequent_languages = {
        lang: indices
        for lang, indices in languages.items()
        if len(indices) >= MIN_QUESTIONS_PER_LANGUAGE
    }
    all_indices = range(len(best_spans.em))
    other_indices = sorted(set(all_indices).difference(*frequent_languages.values()))
    # An easy language with many questions would otherwise set the threshold of the hard ones.
    is_separate = frequent_languages and len(other_indices) >= MIN_QUESTIONS
    start = policy.calibrations.get(ANY_LANGUAGE, Calibration())
    scope = " outside " + ", ".join(frequent_languages) if is_separate else ""
    shared = _fit_calibration(
        best_spans.select(other_indices if is_separate else all_indices), objective, start, scope
    )
    fitted = {ANY_LANGUAGE: shared}
    if not objective.is_fittable(best_spans):
        kept = policy.calibrations.items()
        fitted = {
            lang: _fit_calibration(best_spans, objective, calibration, "")
            for lang, calibration in kept
        } | fitted
    for lang, indices in frequent_languages.items():
        start = fitted.get(lang, shared)
        fitted[lang] = _fit_calibration(best_spans.select(indices), objective, start, f" in {lang}")
    version = POLICY_VERSION if objective.is_fittable(best_spans) else policy.version
    return AbstentionPolicy(policy.may_abstain, fitted, version)


def _fit_calibration(
    best_spans: BestSpanArrays, objective: ThresholdObjective, start: Calibration, scope: str
) -> Calibration:
    has_both_kinds = _has_both_kinds(best_spans)
    raw = numpy.vectorize(logit)([best_spans.score, best_spans.answerability])
    fitted = start
    # Weights fitted to answerable questions alone would pass unanswerable ones over `min_score`.
    if has_both_kinds or objective.precision is not None or not start.min_score:
        fitted = fitted._replace(score_weights=fit_logistic(raw, best_spans.em))
    if has_both_kinds:
        slope, bias = fit_logistic(raw[1:], best_spans.answerable)
        fitted = fitted._replace(temperature=1 / slope, bias=bias)
    if not objective.is_fittable(best_spans):
        return fitted
    # At a given recall, answerability rejects the most unanswerable questions, if it is calibrated.
    if objective.recall is None or (start.min_score and not has_both_kinds):
        scores = numpy.vectorize(fitted.calibrate_score)(best_spans.score, best_spans.answerability)
        return fitted._replace(min_score=_choose_threshold(scores, best_spans, objective, scope))
    answerability = numpy.vectorize(fitted.calibrate_answerability)(best_spans.answerability)
    threshold = _choose_threshold(answerability, best_spans, objective, scope)
    return fitted._replace(threshold=threshold, min_score=0.0)


def _choose_threshold(
    values: FloatArray, best_spans: BestSpanArrays, objective: ThresholdObjective, scope: str
) -> float:
    if objective.precision is not None:
        return _choose_precision_threshold(values, best_spans.em, objective.precision, scope)
    if objective.recall is not None:
        thresholds, _, attempted = _sweep_thresholds(values, best_spans.answerable)
        return float(thresholds[attempted >= objective.recall * attempted[-1]][0])
    thresholds, _, gains = _sweep_thresholds(values, best_spans.f1 - (1 - best_spans.answerable))
    return float(thresholds[gains.argmax()])


def fit_logistic(features: FloatArray, outcomes: FloatArray) -> tuple[float, ...]:
    """A weight for each row of (features, questions), then a bias.

    An L2 penalty towards the first feature alone keeps them finite on small or separable data.
    """
    # SciPy would replace five lines, but installs 140 MB and takes 0.6 s to import.
    inputs = numpy.vstack([features, numpy.ones(len(outcomes))]).T
    prior = numpy.eye(inputs.shape[1])[0]
    weights = numpy.zeros_like(prior)  # from here, Newton's steps do not overshoot
    for _ in range(50):
        predicted = (1 + numpy.tanh(inputs @ weights / 2)) / 2
        gradient = inputs.T @ (predicted - outcomes) + weights - prior
        curvature = inputs.T * (predicted * (1 - predicted)) @ inputs + numpy.eye(len(prior))
        weights -= numpy.linalg.solve(curvature, gradient)
    weights[0] = max(weights[0], _MIN_SLOPE)
    return tuple(weights.tolist())


def _sweep_thresholds(
    values: FloatArray, gains: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A threshold below each value, highest first; how many pass each; and their summed gains."""
    distinct, groups = numpy.unique(-values, return_inverse=True)
    thresholds = -(distinct + numpy.append(distinct[1:], 0.0)) / 2
    return (
        thresholds,
        numpy.bincount(groups).cumsum(dtype=float),
        numpy.bincount(groups, gains).cumsum(),
    )


def _choose_precision_threshold(
    scores: FloatArray, is_correct: FloatArray, target: float, scope: str
) -> float:
    thresholds, answer_counts, correct_counts = _sweep_thresholds(scores, is_correct)
    # The lowest threshold that passes is often a lucky one, so it must pass by a standard error.
    standard_error = numpy.sqrt(correct_counts * (1 - correct_counts / answer_counts) + 1 / 4)
    precision = (correct_counts + 1 / 2 - standard_error) / (
        answer_counts + 1
    )  # Wilson's lower bound
    precision[answer_counts < _MIN_ANSWERS] = 0.0
    if precision.max() < target:
        max_precision = math.floor(100 * precision.max()) / 100
        raise InputError(
            f"No threshold gives a precision of {target:g}{scope}: the most that these questions "
            f"can vouch for is {max_precision:g}. Ask for less, label more, or train first."
        )
    # The most right answers, with no more wrong ones than they bring.
    return float(thresholds[numpy.where(precision >= target, correct_counts, -1).argmax()])
