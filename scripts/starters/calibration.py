"""Fit one calibration for all languages, and store it in an adapter's reader.json."""

from collections.abc import Sequence
from pathlib import Path

import numpy

from spacy_xmrc import load
from spacy_xmrc.abstention.calibration import Calibration, logit
from spacy_xmrc.abstention.fitting import fit_logistic
from spacy_xmrc.abstention.policy import ANY_LANGUAGE, AbstentionPolicy
from spacy_xmrc.console import msg
from spacy_xmrc.data.formats.marked_documents import read_marked_documents
from spacy_xmrc.distributed.sharded_prediction import predict_sharded
from spacy_xmrc.evaluation.confidence import BestSpanArrays
from spacy_xmrc.evaluation.metrics import Benchmark
from spacy_xmrc.evaluation.significance import FloatArray
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.checkpoints.metadata import read_reader_file, write_reader_file
from spacy_xmrc.reader.model import Reader
from spacy_xmrc.records import Item, Passage, filter_questions, iter_items

from .holdout import select_calibration_articles
from .sources import MLQA_DEV_SETS, SQUAD2, TRANSLATIONS, Sources

_MIN_SCORE_CANDIDATES = numpy.arange(1, 100) / 100


def read_calibration_sets(sources: Sources) -> dict[str, list[Passage]]:
    squad2 = select_calibration_articles(sources.read(SQUAD2))
    question_ids = {item.question.id for item in iter_items(squad2)}
    for name in TRANSLATIONS:
        if name.startswith("squad2"):
            squad2 += filter_questions(
                sources.read(name), lambda item: item.question.id in question_ids
            )
    documents = read_marked_documents(sources.documents_directory / "dev")
    return {
        "SQuAD 2.0": squad2,
        "MLQA": [passage for name in MLQA_DEV_SETS for passage in sources.read(name)],
        "documents": [document.to_passage() for document in documents],
    }


def predict_best_spans(
    reader: Reader, passages: Sequence[Passage], description: str
) -> BestSpanArrays:
    """The uncalibrated scores, and how correct each best span is."""
    benchmark = Benchmark(passages)
    items = [
        Item(item.question, prediction.answers, prediction.answerability)
        for passage, predictions in predict_sharded(
            reader, benchmark.passages, description=description
        )
        for item, prediction in zip(passage.items, predictions, strict=True)
    ]
    return BestSpanArrays.from_items(
        items, benchmark.score_questions(item.best_text for item in items)
    )


def fit_calibration(sets: Sequence[BestSpanArrays]) -> Calibration:
    """Scores estimate the probability of an exact match. `min_score` maximizes the mean F1."""
    pooled = BestSpanArrays(*map(numpy.concatenate, zip(*sets, strict=True)))
    features = numpy.vectorize(logit)([pooled.score, pooled.answerability])
    calibration = Calibration(score_weights=fit_logistic(features, pooled.em))
    f1_by_set = [_compute_f1(spans, calibration, _MIN_SCORE_CANDIDATES) for spans in sets]
    best_index = numpy.mean(f1_by_set, axis=0).argmax()
    return calibration._replace(min_score=float(_MIN_SCORE_CANDIDATES[best_index]))


def _compute_f1(
    spans: BestSpanArrays, calibration: Calibration, min_scores: FloatArray
) -> FloatArray:
    """The F1 at each of `min_scores`. Abstaining on an unanswerable question scores 1."""
    scores = numpy.vectorize(calibration.calibrate_score)(spans.score, spans.answerability)
    return numpy.where(scores >= min_scores[:, None], spans.f1, 1 - spans.answerable).mean(axis=1)


def calibrate_adapter(adapter_directory: Path, sources: Sources, gpu_id: int | None) -> None:
    stored = read_reader_file(adapter_directory)
    calibration_sets = read_calibration_sets(sources)
    reader = get_answerer(load(adapter_directory, gpu_id=gpu_id)).reader
    sets = {name: predict_best_spans(reader, p, name) for name, p in calibration_sets.items()}
    calibration = fit_calibration(list(sets.values()))
    del stored["format"]
    policy = AbstentionPolicy(True, {ANY_LANGUAGE: calibration})
    write_reader_file(adapter_directory, stored | policy.to_dict())
    for name, spans in sets.items():
        (f1,) = _compute_f1(spans, calibration, numpy.array([calibration.min_score]))
        msg.text(f"{name}: F1 {100 * f1:.1f} at a minimum score of {calibration.min_score}")
