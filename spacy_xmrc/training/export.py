"""Write a reader for another runtime, and deliver it only if it answers like the original."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spacy.language import Language

from ..console import msg
from ..data.dataset import read_dataset
from ..data.formats.predictions import get_texts_by_id
from ..data.project_files import get_resource_directory
from ..distributed.sharded_prediction import predict_passages
from ..errors import InputError
from ..evaluation.agreement import compute_agreement
from ..evaluation.metrics import Benchmark
from ..pipeline.api import get_answerer, load
from ..pipeline.component import QuestionAnswerer
from ..pipeline.model_card import record_scores
from ..reader.runtimes.hardware import get_gpu_id
from ..records import Passage, iter_items, sample_passages
from ..storage.guard import OutputGuard

if TYPE_CHECKING:
    from ..reader.model import Reader

MIN_AGREEMENT = 0.95
_MAX_F1_LOSS = 1.0
_MAX_QUESTIONS = 1000
_CALIBRATION_PASSAGES = 8


def _read_sample(name: str) -> list[Passage]:
    return read_dataset(get_resource_directory("assets/sample") / f"{name}.json").passages


def read_sample_questions() -> list[Passage]:
    """For a check with no data of the user's. None of them has set an int8 range."""
    return [
        p.remove_labels()
        for p in [*_read_sample("source.en")[_CALIBRATION_PASSAGES:], *_read_sample("dev.ko")[::4]]
    ]


def export_onnx(
    nlp: Language, out: Path, check: "AgreementCheck", guard: OutputGuard, *, weights: str
) -> None:
    """The whole pipeline, with each of its readers converted. `nlp` is left converted too."""
    from ..reader.runtimes.onnx_export import convert_to_onnx

    sources = (_read_sample("source.en"), _read_sample("target.ko"))
    calibration_passages = [
        p._replace(items=p.items[:1]) for source in sources for p in source[:_CALIBRATION_PASSAGES]
    ]
    expected = {}
    for answerer in _list_all_answerers(nlp):
        reader = _get_exportable_reader(answerer)
        msg.text(f"Converting '{answerer.name}' to ONNX in {weights}")
        with warnings.catch_warnings(action="ignore"):  # on questions that are not the user's
            graph = convert_to_onnx(reader, calibration_passages, weights=weights)
        expected[answerer.name] = check.predict_answers(answerer)
        answerer.shim.set_checkpoint(reader.get_checkpoint()._replace(network=graph))
    record_scores(nlp, None)  # they were the original's
    nlp.meta["requirements"] = sorted({*nlp.meta.get("requirements", ()), "onnxruntime"})
    with guard.write_directory(out) as directory:
        nlp.to_disk(directory)
        for answerer in _list_all_answerers(load(directory, gpu_id=-1)):
            check.require_agreement(expected[answerer.name], check.predict_answers(answerer))


def _get_exportable_reader(answerer: QuestionAnswerer) -> "Reader":
    if answerer.reader.metadata.translation:
        raise InputError(
            "A reader that translates can't be exported. For back-translation, export the reader "
            "alone and give the export a translator."
        )
    return answerer.reader


def _list_all_answerers(nlp: Language) -> list[QuestionAnswerer]:
    """Disabled ones too."""
    return [pipe for _, pipe in nlp.components if isinstance(pipe, QuestionAnswerer)]


def export_transformers(
    nlp: Language, out: Path, check: "AgreementCheck", guard: OutputGuard
) -> None:
    """The main reader alone, as a Hugging Face checkpoint."""
    answerer = get_answerer(nlp)
    reader = _get_exportable_reader(answerer)
    reader.metadata = reader.metadata.override_abstention(answerer.policy)
    with guard.write_directory(out) as directory:
        reader.save(directory)
        settings = {"model.precision": answerer.shim.precision}
        copy = load(directory, gpu_id=get_gpu_id(reader.encoder.device), config=settings)
        check.require_agreement(
            check.predict_answers(answerer), check.predict_answers(get_answerer(copy))
        )


class AgreementCheck:
    """Compares two readers on the passages, or on a random part of a large set."""

    def __init__(
        self, passages: Sequence[Passage], scheme: str | None, min_agreement: float
    ) -> None:
        self._passages = sample_passages(passages, _MAX_QUESTIONS)
        has_gold = any(item.gold_texts is not None for item in iter_items(self._passages))
        self._gold = Benchmark(self._passages, scheme=scheme) if has_gold else None
        self._min_agreement = min_agreement

    def predict_answers(self, answerer: QuestionAnswerer) -> list[Passage]:
        return list(predict_passages(answerer, self._passages))

    def require_agreement(self, original: Sequence[Passage], exported: Sequence[Passage]) -> None:
        agreement = compute_agreement(iter_items(original), iter_items(exported))
        msg.text(
            f"Agreement with the original: {agreement.overlap:.1%}. "
            f"The answer is identical for {agreement.identical} of {agreement.questions} questions."
        )
        advice = "Nothing was written. --weights fp32 is exact, but slower than int8."
        if not agreement.overlap >= self._min_agreement:
            raise InputError(f"The agreement is below {100 * self._min_agreement:g}%. {advice}")
        if self._gold is not None:
            texts = get_texts_by_id(exported), get_texts_by_id(original)
            after, before = (self._gold.compute_metrics(predictions)["f1"] for predictions in texts)
            low, high = self._gold.compare_predictions(*texts)["f1_interval"]
            msg.text(
                f"F1 is {after:.2f}, and the original's {before:.2f} "
                f"(95% interval of the change: {low:+.1f} to {high:+.1f})."
            )
            # On a small set, one changed answer is worth more than a point.
            if before - after > _MAX_F1_LOSS and high < 0:
                raise InputError(f"The export loses more than {_MAX_F1_LOSS:g} F1. {advice}")
