"""Read labelled questions once, then calibrate a reader on them or score it."""

from collections import defaultdict
from typing import NamedTuple

from spacy.language import Language

from ..abstention.fitting import (
    MIN_QUESTIONS,
    MIN_QUESTIONS_PER_KIND,
    ThresholdObjective,
    fit_policy,
)
from ..abstention.policy import list_language_keys
from ..console import msg
from ..data.formats.predictions import get_texts_by_id
from ..distributed.sharded_prediction import predict_sharded
from ..errors import InputError
from ..evaluation.confidence import BestSpanArrays, compute_confidence_metrics
from ..evaluation.metric_types import Metrics
from ..evaluation.metrics import Benchmark
from ..evaluation.squad2 import find_best_thresholds
from ..pipeline.api import get_answerer
from ..pipeline.model_card import record_scores
from ..records import Item, count_questions, iter_items


class EvaluationResult(NamedTuple):
    """best_spans: by id, the best span's start, end and score, even if the reader abstained."""

    predictions: dict[str, str]
    metrics: Metrics
    best_spans: dict[str, tuple[int, int, float]]


class ReaderEvaluator:
    def __init__(self, nlp: Language, dev: Benchmark) -> None:
        self._nlp, self._dev = nlp, dev
        self._answerer = get_answerer(nlp)
        self._reader = self._answerer.reader
        self._raw_predictions = list(
            predict_sharded(self._reader, dev.passages, description="Answering")
        )

    def calibrate(self, objective: ThresholdObjective) -> bool:
        """Whether the questions sufficed to set thresholds, and not only to calibrate scores."""
        raw: list[Item] = []
        languages: dict[str, list[int]] = defaultdict(list)
        for passage, predictions in self._raw_predictions:
            for item, prediction in zip(passage.items, predictions, strict=True):
                for name in list_language_keys(passage, item, self._nlp.lang):
                    languages[name].append(len(raw))
                raw.append(Item(item.question, prediction.answers, prediction.answerability))
        best_spans = BestSpanArrays.from_items(
            raw, self._dev.score_questions(item.best_text for item in raw)
        )
        metadata = self._reader.metadata
        policy = fit_policy(metadata.abstention, best_spans, languages, objective)
        self._reader.metadata = metadata.replace_abstention(policy)
        return objective.is_fittable(best_spans)

    def score(self) -> EvaluationResult:
        """The metrics also go into the pipeline's model card."""
        predictions = get_texts_by_id(
            self._answerer.apply_predictions(*pair) for pair in self._raw_predictions
        )
        metrics = self._dev.compute_metrics(predictions)
        unfiltered = (
            self._answerer.apply_predictions(*p, always_answer=True) for p in self._raw_predictions
        )
        items = list(iter_items(unfiltered))
        scores = self._dev.score_questions(item.best_text for item in items)
        metrics |= compute_confidence_metrics(BestSpanArrays.from_items(items, scores))
        if not all(score.answerable for score in scores):
            no_answer = {str(item.question.id): 1 - (item.answerability or 0) for item in items}
            metrics |= find_best_thresholds(scores, no_answer)
        record_scores(self._nlp, metrics)
        best_spans = {str(item.question.id): item.answers[0][1:] for item in items if item.answers}
        return EvaluationResult(predictions, metrics, best_spans)


def evaluate_pipeline(nlp: Language, dev: Benchmark) -> EvaluationResult:
    return ReaderEvaluator(nlp, dev).score()


def calibrate_and_score(nlp: Language, dev: Benchmark) -> EvaluationResult:
    """For the best F1, if the dev set is large enough."""
    evaluator = ReaderEvaluator(nlp, dev)
    if count_questions(dev.passages) >= MIN_QUESTIONS:
        evaluator.calibrate(ThresholdObjective())
    return evaluator.score()


def check_calibration_size(dev: Benchmark) -> None:
    if (size := count_questions(dev.passages)) < MIN_QUESTIONS:
        raise InputError(
            f"Calibrating needs at least {MIN_QUESTIONS} labelled questions, and there are {size}."
        )


def calibrate_pipeline(
    nlp: Language, dev: Benchmark, objective: ThresholdObjective
) -> EvaluationResult:
    """Calibrate `nlp` in place, and score it on `dev`. This is `spacy xmrc calibrate`."""
    check_calibration_size(dev)
    answerer, evaluator = get_answerer(nlp), ReaderEvaluator(nlp, dev)
    if evaluator.calibrate(objective):
        # The fitted threshold replaces any setting that would override it.
        reader = answerer.reader
        policy = reader.metadata.abstention.apply_settings(always_answer=False)
        reader.metadata = reader.metadata.replace_abstention(policy)
        answerer.always_answer = answerer.min_score = None
        nlp.get_pipe_config(answerer.name).update(always_answer=None, min_score=None)
    else:
        msg.warn(
            "These questions cannot set the thresholds, so they are as they were",
            f"They need {MIN_QUESTIONS_PER_KIND} answerable and "
            f"{MIN_QUESTIONS_PER_KIND} unanswerable questions. "
            "Add some, make them with spacy xmrc perturb, or give --precision.",
        )
    return evaluator.score()
