"""Teach a small encoder from a reader's answers to unlabelled questions.

The labels are passed on as character ranges, so the two need not share a tokenizer.
"""

import random
from collections.abc import Sequence
from pathlib import Path

from spacy.language import Language

from ..abstention.negatives import NEGATIVE_RATIO, generate_negatives
from ..abstention.policy import AbstentionPolicy
from ..console import msg
from ..distributed.prediction_checkpoint import remove_prediction_checkpoints
from ..distributed.sharded_prediction import predict_sharded
from ..errors import InputError
from ..evaluation.metrics import Benchmark
from ..pipeline.api import get_answerer
from ..pipeline.component import QuestionAnswerer
from ..records import Passage, count_questions, iter_items
from ..storage.guard import OutputGuard
from ..training.abstention_drift import DriftCorrector, StudentCorrector
from ..training.holdout import remove_dev_passages
from ..training.recipe import Recipe
from ..training.scoring import evaluate_pipeline
from ..training.supervised import train_reader
from .pseudo_labelling import ABSTENTION_KIND

_TOP_K = 8
_MIN_UNTRAINED_STUDENT_QUESTIONS = 10_000


def prune_layers(student: Language, layer_count: int | None) -> None:
    """Keep its lowest `layer_count` layers, or half of them."""
    from ..reader.network import get_layers, truncate_layers

    try:
        encoder = get_answerer(student).reader.require_torch()
        original_count = len(get_layers(encoder.network))
        layer_count = layer_count or max(1, original_count // 2)
        truncate_layers(encoder.network, layer_count)
    except InputError as error:
        raise InputError(f"{error} Or name another model with --student.") from error
    encoder.invalidate_frozen_copy()
    msg.info(f"The student keeps {layer_count} of {original_count} layers")


def distil_reader(
    teacher: Language,
    student: Language,
    pool: Sequence[Passage],
    recipe: Recipe,
    out: Path,
    dev: Benchmark | None,
    guard: OutputGuard,
) -> None:
    """Leave the student in `out/model-best`."""
    reader = get_answerer(student).reader
    reader.require_torch()
    pool = remove_dev_passages([passage.remove_labels() for passage in pool], dev)
    if not reader.metadata.trained and count_questions(pool) < _MIN_UNTRAINED_STUDENT_QUESTIONS:
        msg.warn(
            "This student has never answered questions, and will learn little from so few",
            "Without --student, it starts from half of the teacher and needs far fewer.",
        )
    examples = _label_examples(get_answerer(teacher), pool, out / "teacher")
    drift = _prepare_policy(get_answerer(teacher), get_answerer(student), pool)
    if dev is not None:
        metrics = evaluate_pipeline(teacher, dev).metrics
        msg.text(f"Teacher: dev EM {metrics['em']:.2f}, F1 {metrics['f1']:.2f}")
    train_reader(student, examples, recipe, out, dev, guard=guard, drift=drift)
    remove_prediction_checkpoints(out / "teacher")


def _label_examples(
    teacher: QuestionAnswerer, pool: Sequence[Passage], checkpoint_stem: Path
) -> list[Passage]:
    """The pool with the teacher's labels, and variants of it from which to learn abstention."""
    examples = _label_passages(teacher, pool, checkpoint_stem)
    if teacher.may_abstain and teacher.reader.accepts_new_text:
        abstention_count = sum(not item.answers for item in iter_items(examples))
        answer_count = count_questions(examples) - abstention_count
        shortfall = NEGATIVE_RATIO - abstention_count / max(1, answer_count)
        if negatives := generate_negatives(examples, shortfall, random.Random(0)):
            examples += _label_passages(teacher, negatives, checkpoint_stem)
    return examples


def _label_passages(
    teacher: QuestionAnswerer, passages: Sequence[Passage], checkpoint_stem: Path
) -> list[Passage]:
    """A teacher's abstention becomes an unanswerable label.

    An answer keeps its raw scores: a calibration is fitted to best answers, and would distort the
    proportions of the others.
    """
    labelled = []
    for passage, predictions in predict_sharded(
        teacher.reader,
        passages,
        description="Answering",
        top_k=_TOP_K,
        checkpoint_stem=checkpoint_stem,
    ):
        decided = teacher.apply_predictions(passage, predictions).items
        items = (
            item._replace(answers=raw.answers)
            if item.answers
            else item._replace(kind=ABSTENTION_KIND)
            for item, raw in zip(decided, predictions, strict=True)
        )
        labelled.append(passage._replace(items=tuple(items)))
    return labelled


def _prepare_policy(
    teacher: QuestionAnswerer, student: QuestionAnswerer, pool: Sequence[Passage]
) -> DriftCorrector:
    """The student abstains as its teacher does or, if that never abstains, as it did itself."""
    if student.may_abstain and not teacher.may_abstain:
        return DriftCorrector(student, pool)
    # A pruned copy of the teacher has the teacher's calibration, but no longer its logits.
    reader = student.reader
    reader.metadata = reader.metadata.replace_abstention(AbstentionPolicy(may_abstain=False))
    return StudentCorrector(teacher, student, pool)
