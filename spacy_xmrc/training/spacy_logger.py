"""Add two things to `spacy train`, through its logger: the only hook at its start and its end.

Abstention drift is corrected before each evaluation, and so before each save.

The last step is evaluated too. spaCy evaluates only at multiples of `eval_frequency`, so later
steps could never become `model-best`, and a shorter run would keep step 0.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training.loop import (
    DIR_MODEL_BEST,
    create_before_to_disk_callback,
    create_evaluation_callback,
    update_meta,
)
from spacy.util import registry, resolve_dot_names

from ..extensions import get_passage
from ..pipeline.component import QuestionAnswerer
from ..pipeline.final_evaluation import LOGGER_NAME
from ..records import Passage
from ..storage.atomic import create_staging_directory
from .abstention_drift import DriftCorrector

# A streamed corpus may be endless.
_MAX_STREAMED_EXAMPLES = 3200


@registry.loggers(LOGGER_NAME)
def create_logger(logger: Callable) -> Callable:
    """Log through `logger`, correct drift, and evaluate the last step if spaCy did not."""

    def set_up_logger(
        nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr
    ) -> tuple[Callable, Callable]:
        log_step, finalize = logger(nlp, stdout, stderr)
        _correct_drift_before_evaluation(nlp)
        last_evaluation: dict[str, Any] = {}
        unevaluated_step_count = 0

        def record_step(info: dict[str, Any] | None) -> None:
            nonlocal last_evaluation, unevaluated_step_count
            log_step(info)
            if info is None:
                unevaluated_step_count += 1
            else:
                last_evaluation, unevaluated_step_count = info, 0

        def finalize_training() -> None:
            finalize()
            # spaCy also calls this while an error or an interrupt is propagating.
            if unevaluated_step_count and sys.exception() is handled_exception:
                step = last_evaluation["step"] + unevaluated_step_count
                score, is_best = _evaluate_last_step(nlp, last_evaluation)
                outcome = "the best" if is_best else "below the best"
                stdout.write(f"The last step, {step}, scores {score:.2f}, which is {outcome}.\n")
            del nlp.evaluate  # the wrapper

        handled_exception = sys.exception()
        return record_step, finalize_training

    return set_up_logger


def _correct_drift_before_evaluation(nlp: Language) -> None:
    """Wrap `nlp.evaluate`, since spaCy has no callback between an update and its evaluation."""
    # spaCy has disabled the frozen components, so they are not in `nlp.pipeline`.
    correctors = [
        DriftCorrector(component, _iter_training_passages(nlp))
        for _, component in nlp.pipeline
        if isinstance(component, QuestionAnswerer)
    ]
    evaluate = nlp.evaluate

    def correct_and_evaluate(*args: Any, **kwargs: Any) -> dict[str, Any]:
        for corrector in correctors:
            corrector.correct()
        return evaluate(*args, **kwargs)

    nlp.evaluate = correct_and_evaluate  # type: ignore[method-assign]


def _iter_training_passages(nlp: Language) -> Iterator[Passage]:
    config = nlp.config.interpolate()
    (corpus,) = resolve_dot_names(config, [config["training"]["train_corpus"]])
    limit = _MAX_STREAMED_EXAMPLES if config["training"]["max_epochs"] == -1 else None
    for example in islice(corpus(nlp), limit):
        yield get_passage(example.reference)


def _evaluate_last_step(nlp: Language, last_evaluation: dict[str, Any]) -> tuple[float, bool]:
    """Return the score and whether it is the best. If it is, replace `model-best`."""
    config = nlp.config.interpolate()
    training = registry.resolve(config["training"], schema=ConfigSchemaTraining)
    (dev_corpus,) = resolve_dot_names(config, [training["dev_corpus"]])
    score, scores = create_evaluation_callback(nlp, dev_corpus, training["score_weights"])()
    update_meta(training, nlp, {"other_scores": scores, "losses": {}})
    is_best = score >= max(earlier_score for earlier_score, _ in last_evaluation["checkpoints"])
    if is_best and "output_path" in last_evaluation:
        best_path = Path(last_evaluation["output_path"]).with_name(DIR_MODEL_BEST)
        with create_staging_directory(best_path) as staging:
            before_to_disk = create_before_to_disk_callback(training["before_to_disk"])
            before_to_disk(nlp).to_disk(staging / DIR_MODEL_BEST)
            shutil.rmtree(best_path, ignore_errors=True)
            (staging / DIR_MODEL_BEST).rename(best_path)
    return score, is_best
