"""Label questions with the large reader's distribution over answers."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

from spacy_xmrc.cli.inputs import load_inference_pipeline
from spacy_xmrc.console import msg
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.distributed import process_group
from spacy_xmrc.distributed.prediction_checkpoint import remove_prediction_checkpoints
from spacy_xmrc.distributed.sharded_prediction import predict_sharded
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.decoding import RawPrediction
from spacy_xmrc.records import Item, Passage, count_questions
from spacy_xmrc.selftraining.pseudo_labelling import ABSTENTION_KIND
from spacy_xmrc.storage.guard import OutputGuard

_SPAN_COUNT = 8


def label_passage(passage: Passage, predictions: Sequence[RawPrediction]) -> Passage:
    """A soft label has no share for "no answer", so that outcome is sampled at its probability."""
    items = []
    for item, prediction in zip(passage.items, predictions, strict=True):
        if Random(item.question.id).random() < prediction.answerability:
            items.append(Item(item.question, prediction.answers, prediction.answerability))
        else:
            items.append(Item(item.question, (), prediction.answerability, kind=ABSTENTION_KIND))
    return passage._replace(items=tuple(items))


def write_soft_labels(
    teacher: str, input_path: Path, output_path: Path, gpu_id: int | None
) -> None:
    guard = OutputGuard("starter label", inputs=[input_path], models=[teacher])

    def write_output(labelled: Iterable[Passage]) -> None:
        with guard.write_file(output_path) as staged_path:
            write_passages(labelled, staged_path)

    with process_group.join_process_group(gpu_id) as device:
        process_group.compute_on_main_process(lambda: guard.check_files(output_path))
        passages = read_dataset(input_path).passages
        reader = get_answerer(load_inference_pipeline(teacher, device)).reader
        # The journal is beside the input, because every file beside the output is training data.
        predictions = predict_sharded(
            reader, passages, description="Labelling", top_k=_SPAN_COUNT, checkpoint_stem=input_path
        )
        process_group.write_stream(write_output, (label_passage(*pair) for pair in predictions))
        process_group.compute_on_main_process(lambda: remove_prediction_checkpoints(input_path))
        msg.good(f"Wrote {count_questions(passages)} soft labels to {output_path}")
