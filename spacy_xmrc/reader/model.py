"""The reader: passages and questions in, predictions out."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import torch

from ..errors import InputError
from ..records import Item, Passage, batch_by_size, iter_items
from .batching import collate_windows, group_by_length
from .checkpoints.checkpoint import Checkpoint, save_checkpoint
from .checkpoints.fingerprint import format_metadata_for_fingerprint
from .decoding import RawPrediction, SpanQuery, SpanSearch, WindowSpans, merge_windows
from .phobert_tokenizer import PhobertWordTokenizer, requires_word_segmentation
from .runtimes.hardware import configure_process
from .runtimes.onnx_encoder import OnnxEncoder, OnnxGraph
from .runtimes.torch_encoder import TorchEncoder
from .settings import Precision, Windowing
from .tokenization import ReaderTokenizer, SubwordTokenizer
from .windows import Window, append_paired_windows, split_into_windows

configure_process()

_TOKENIZER_BATCH_CHARS = 50_000

# The passes over some questions' windows, each with the indices of its windows.
_Passes = list[tuple[list[int], SpanSearch]]


class Reader:
    """encoder_class: runs a torch network. A subclass may change the forward pass and the loss."""

    # False if the reader handles only texts that were prepared in advance.
    accepts_new_text = True

    def __init__(
        self,
        checkpoint: Checkpoint,
        *,
        windowing: Windowing,
        device: torch.device,
        precision: Precision,
        encoder_class: Callable[..., TorchEncoder] = TorchEncoder,
    ) -> None:
        network, self._source_tokenizer, metadata, _ = checkpoint
        self.metadata = metadata._replace(windowing=windowing.merge_with_saved(metadata.windowing))
        layout_tokens = bool(self.metadata.windowing.layout_tokens)
        self.tokenizer: ReaderTokenizer = (
            PhobertWordTokenizer(self._source_tokenizer)
            if requires_word_segmentation(self._source_tokenizer)
            else SubwordTokenizer(self._source_tokenizer, layout_tokens=layout_tokens)
        )
        self.encoder = (
            OnnxEncoder(network)
            if isinstance(network, OnnxGraph)
            else encoder_class(network, self._source_tokenizer, device=device, precision=precision)
        )
        self.window_config = self.metadata.windowing.resolve(
            max_window=self.encoder.max_window,
            special_token_count=self.tokenizer.layout.special_token_count,
            decoder_version=self.metadata.decoder_version,
        )

    def move_to(self, device: torch.device) -> None:
        self.encoder.move_to(device)

    def require_trained(self) -> None:
        if not self.metadata.trained:
            raise InputError(
                "This encoder has no trained question answering head, so its answers would be "
                "random. Train it first: python -m spacy xmrc train OUT --from ENCODER --train FILE"
            )

    def require_torch(self) -> TorchEncoder:
        if not isinstance(self.encoder, TorchEncoder):
            raise InputError(
                "An ONNX reader can only answer. To train or export, use the one it was made from."
            )
        return self.encoder

    def build_windows(self, passages: Iterable[Passage]) -> Iterator[list[Window]]:
        """The windows of each question. Each passage is tokenized once, a few at a time."""
        for batch in batch_by_size(
            passages, lambda passage: len(passage.text) + 1, _TOKENIZER_BATCH_CHARS
        ):
            yield from split_into_windows(batch, self.tokenizer, self.window_config)

    def build_training_examples(
        self, passages: Sequence[Passage]
    ) -> Iterator[tuple[Item, list[Window]]]:
        """Each question with its windows, and with answers that lie in their text."""
        return zip(iter_items(passages), self.build_windows(passages), strict=True)

    def read(
        self, passages: Iterable[Passage], *, top_k: int = 1, allow_overlap: bool = False
    ) -> Iterator[RawPrediction]:
        """One prediction per question, in order, holding a bounded number of windows at a time."""
        predictions = self._stream_predictions([passages], SpanQuery(top_k, allow_overlap))
        return (result for result in predictions if result is not None)

    def read_chunks(
        self, chunks: Iterable[Iterable[Passage]], query: SpanQuery
    ) -> Iterator[list[RawPrediction]]:
        """Each chunk's predictions. Chunks share no batch, so their rounding is independent."""
        stream = self._stream_predictions(chunks, query)
        for results in batch_by_size(stream, lambda result: result is None, 1):
            yield [result for result in results if result is not None]

    def _stream_predictions(
        self, chunks: Iterable[Iterable[Passage]], query: SpanQuery
    ) -> Iterator[RawPrediction | None]:
        """The predictions, with `None` after each chunk."""
        # Enough windows to fill a pass; few enough to show progress.
        min_window_count = 32 if self.encoder.device.type == "cpu" else 256
        # Yield one batch late, so that a GPU has work while we tokenize and the caller builds Docs.
        pending: list[Iterable[RawPrediction | None]] = []
        for chunk in chunks:
            for questions in batch_by_size(
                self.build_windows(chunk), lambda w: len(w) or 1, min_window_count
            ):
                passes = self._start_passes(list(chain.from_iterable(questions)), query)
                yield from chain.from_iterable(pending)
                pending = [self._collect_predictions(questions, passes, query)]
            pending.append([None])
        yield from chain.from_iterable(pending)

    @torch.inference_mode()
    def _start_passes(self, windows: Sequence[Window], query: SpanQuery) -> _Passes:
        encoder = self.encoder
        while True:
            try:
                groups = group_by_length(windows, encoder.batch_limits)
                return [(g, self._run_pass([windows[i] for i in g], query)) for g in groups]
            except torch.OutOfMemoryError:
                encoder.batch_limits = encoder.batch_limits.halve_for(windows)

    def _run_pass(self, windows: Sequence[Window], query: SpanQuery) -> SpanSearch:
        self.require_trained()
        batch = collate_windows(append_paired_windows(windows), self.tokenizer, self.encoder.device)
        logits, batch = self.encoder.compute_logits(batch), batch.slice_rows(slice(len(windows)))
        return SpanSearch(
            logits, batch, windows, query=query, max_answer=self.window_config.max_answer
        )

    def _collect_predictions(
        self, questions: Sequence[list[Window]], passes: _Passes, query: SpanQuery
    ) -> Iterator[RawPrediction]:
        spans: dict[int, WindowSpans] = {}
        for group, search in passes:
            spans.update(zip(group, search.collect_results(), strict=True))
        ordered_results = (spans[index] for index in range(len(spans)))
        for windows in questions:
            yield merge_windows(
                list(islice(ordered_results, len(windows))),
                query,
                trim=self.metadata.decoder_version > 1,
                rank_by_logit=self.metadata.ranks_by_logit,
            )

    def get_checkpoint(self) -> Checkpoint:
        encoder = self.encoder
        network = (
            encoder.graph if isinstance(encoder, OnnxEncoder) else encoder.get_merged_network()
        )
        return Checkpoint(network, self._source_tokenizer, self.metadata)

    def save(self, directory: Path) -> None:
        save_checkpoint(self.get_checkpoint(), directory)

    def compute_fingerprint(self) -> str:
        """A hash of the weights and metadata, independent of the path they were loaded from."""
        digest = hashlib.sha256(format_metadata_for_fingerprint(self.metadata).encode())
        # A new head is random, and its values depend on the hardware.
        for content in self.encoder.iter_weight_bytes(with_head=self.metadata.trained):
            digest.update(content)
        return digest.hexdigest()
