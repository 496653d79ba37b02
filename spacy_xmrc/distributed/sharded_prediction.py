"""Read a data set of any size with all the processes of a job."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ..console import create_progress_bar, format_count, msg
from ..pipeline.component import QuestionAnswerer
from ..reader.decoding import RawPrediction, SpanQuery
from ..records import Passage, batch_by_size, count_questions
from ..storage.fingerprint import compute_job_fingerprint
from . import process_group
from .prediction_checkpoint import PredictionCheckpoint, PredictionChunk

if TYPE_CHECKING:
    from ..reader.model import Reader

PassagePredictions = tuple[Passage, list[RawPrediction]]


def estimate_memory_cost(passage: Passage) -> int:
    """Its question count, plus one per 1000 characters, so that a chunk fits in memory."""
    return len(passage.items) + len(passage.text) // 1000 or 1


def predict_sharded(
    reader: "Reader",
    passages: Iterable[Passage],
    *,
    description: str,
    top_k: int = 1,
    allow_overlap: bool = True,
    checkpoint_stem: Path | None = None,
) -> Iterator[PassagePredictions]:
    """Each passage with its predictions, in order and in every process.

    passages: a list or a pool on disk, since it is iterated more than once.
    """
    query = SpanQuery(top_k, allow_overlap)
    checkpoint = None
    if checkpoint_stem is not None or process_group.get_world_size() > 1:
        key = compute_job_fingerprint(
            reader.compute_fingerprint(), f"{top_k} {allow_overlap}", passages
        )
        process_group.require_same_fingerprint(key)
        checkpoint = checkpoint_stem and PredictionCheckpoint(
            checkpoint_stem, compute_job_fingerprint(key, reader.encoder.number_format)
        )
    stream = iter(passages)
    done_count = 0
    with create_progress_bar(description, total=count_questions(passages), unit="questions") as bar:
        if checkpoint:
            for chunk in _replay_checkpoint(checkpoint):
                yield from zip(islice(stream, len(chunk)), chunk, strict=True)
                done_count += len(chunk)
                bar.update(sum(map(len, chunk)))
        if done_count:
            bar.clear()
            done = format_count(done_count, "passage")
            msg.info(f"Resuming after {done}, which an earlier run has read")
        for chunk_passages, chunk in _predict_chunks(reader, stream, query):
            if checkpoint:
                checkpoint.append_chunk(done_count, chunk)
            done_count += len(chunk)
            bar.update(count_questions(chunk_passages))
            yield from zip(chunk_passages, chunk, strict=True)


def _replay_checkpoint(checkpoint: PredictionCheckpoint) -> Iterator[PredictionChunk]:
    chunks = checkpoint.read_chunks()
    while chunk := process_group.compute_on_main_process(lambda: next(chunks, None)):
        yield chunk


def _predict_chunks(
    reader: "Reader", passages: Iterable[Passage], query: SpanQuery
) -> Iterator[tuple[list[Passage], PredictionChunk]]:
    """Chunks are assigned round-robin. Their bounds do not depend on the number of processes."""
    rank, world_size = process_group.get_rank(), process_group.get_world_size()
    device_type = process_group.compute_on_main_process(lambda: reader.encoder.device.type)
    chunks = batch_by_size(passages, estimate_memory_cost, 64 if device_type == "cpu" else 2048)
    # The reader prefetches its input, so groups wait here for their results.
    pending_groups: deque[list[list[Passage]]] = deque()

    def iter_local_chunks() -> Iterator[list[Passage]]:
        for group in batch_by_size(chunks, lambda chunk: 1, world_size):
            pending_groups.append(group)
            yield group[rank] if rank < len(group) else []

    for local_predictions in reader.read_chunks(iter_local_chunks(), query):
        for chunk_passages, predictions in zip(
            pending_groups.popleft(), process_group.gather_values(local_predictions), strict=False
        ):
            prediction_iterator = iter(predictions)
            yield (
                chunk_passages,
                [
                    list(islice(prediction_iterator, len(passage.items)))
                    for passage in chunk_passages
                ],
            )


def predict_passages(
    answerer: QuestionAnswerer,
    passages: Iterable[Passage],
    *,
    top_k: int | None = None,
    checkpoint_stem: Path | None = None,
) -> Iterator[Passage]:
    for passage, predictions in predict_sharded(
        answerer.reader,
        passages,
        description="Answering",
        top_k=top_k or answerer.top_k,
        allow_overlap=False,
        checkpoint_stem=checkpoint_stem,
    ):
        yield answerer.apply_predictions(passage, predictions)
