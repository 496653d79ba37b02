"""Dual BERT: one encoder reads a window and its translation, and a decoder joins the two."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from ..errors import InputError, summarize_error
from ..reader.answerability_head import HEAD_ATTRIBUTE, has_head
from ..reader.batching import Batch
from ..reader.checkpoints.checkpoint import Checkpoint
from ..reader.checkpoints.library_defaults import fix_weights_permissions
from ..reader.network import Network
from ..reader.optimization.loss import Targets, compute_joint_loss, compute_span_losses
from ..reader.optimization.targets import label_windows
from ..reader.runtimes.torch_encoder import TorchEncoder
from ..reader.windows import Window
from ..records import Item, Passage
from .bilingual_decoder import BilingualDecoder, compute_span_similarity
from .projection.span_projector import group_into_passages
from .readers import TranslatingReader, batch_passages
from .settings import TranslationConfig

_DECODER_ATTRIBUTE = "bilingual"
_DECODER_FILE = "decoder.safetensors"


def add_decoder(checkpoint: Checkpoint, settings: TranslationConfig, saved_in: Path | None) -> None:
    network: Network = checkpoint.network
    if not isinstance(getattr(network, "qa_outputs", None), torch.nn.Linear):
        raise InputError("Dual BERT needs a torch encoder with a linear span head, such as BERT.")
    with torch.random.fork_rng(devices=[]):  # the same in every process and run
        torch.default_generator.manual_seed(0)
        decoder = BilingualDecoder(
            network.qa_outputs,
            head_count=network.config.num_attention_heads,
            self_adaptive=settings.self_adaptive,
        )
    if saved_in is not None:
        try:
            decoder.load_state_dict(load_file(saved_in / _DECODER_FILE))
        except Exception as error:  # safetensors' errors have no useful base class
            raise InputError(f"The saved reader is incomplete: {summarize_error(error)}") from error
    network.add_module(_DECODER_ATTRIBUTE, decoder)


class DualEncoder(TorchEncoder):
    """A batch holds some windows and then, in the same order, their translations."""

    def __init__(self, *args: Any, aux_weight: str | float, **options: Any) -> None:
        super().__init__(*args, **options)
        self.aux_weight = aux_weight

    def get_merged_network(self) -> Network:
        network = super().get_merged_network()
        delattr(network, _DECODER_ATTRIBUTE)  # `DualReader` saves it in a separate file
        return network

    def _compute_outputs(self, network: Network, **inputs: Any) -> Tensor:
        return network.base_model(**inputs, return_dict=True).last_hidden_state.mT

    def _encode_pairs(self, network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
        target, source = super().run_network(network, batch).mT.chunk(2)
        return target, source

    def run_network(self, network: Network, batch: Batch) -> Tensor:
        return _run_decoder(network, *self._encode_pairs(network, batch), batch)

    def compute_loss(self, batch: Batch, targets: Targets) -> Tensor:
        network = self.network
        target, source = self._encode_pairs(network, batch)
        target_rows, source_rows = slice(len(target)), slice(len(target), None)
        logits = _run_decoder(network, target, source, batch)
        own_targets = targets.slice_rows(target_rows)
        loss = compute_joint_loss(logits, batch.slice_rows(target_rows), own_targets)
        span, source_span = targets.positions[:, :, 0].chunk(2)
        weight = ((span[:, 0] > 0) & (source_span[:, 0] > 0)).float()
        if isinstance(self.aux_weight, str):
            weight *= compute_span_similarity(target, span, source, source_span)
        else:
            weight *= self.aux_weight
        # Only the first window of each pair has its null weight set.
        aux_targets = targets.slice_rows(source_rows)._replace(
            null_weights=own_targets.null_weights
        )
        aux = compute_span_losses(
            network.qa_outputs(source).mT, batch.slice_rows(source_rows), aux_targets
        )
        return loss + (weight * aux).sum()


def _run_decoder(network: Network, target: Tensor, source: Tensor, batch: Batch) -> Tensor:
    logits = getattr(network, _DECODER_ATTRIBUTE)(target, source, *batch.attention_mask.chunk(2))
    return (
        torch.cat([logits, getattr(network, HEAD_ATTRIBUTE)(target).mT], 1)
        if has_head(network)
        else logits
    )


class DualReader(TranslatingReader):
    """Pairs each window with one of the translation. The wrapped reader has a `DualEncoder`."""

    def build_windows(self, passages: Iterable[Passage]) -> Iterator[list[Window]]:
        for batch in batch_passages(passages):
            translations = group_into_passages(self.projector.translate_or_keep(batch))
            sources = self.reader.build_windows(translations)
            yield from map(_pair_windows, self.reader.build_windows(batch), sources)

    def build_training_examples(
        self, passages: Sequence[Passage]
    ) -> Iterator[tuple[Item, list[Window]]]:
        for batch in batch_passages(passages):
            examples = self._build_translated_examples(batch)
            originals = self.reader.build_windows(batch)
            for (item, answers, sources), windows in zip(examples, originals, strict=True):
                labelled = label_windows(sources, answers or (), answerless_share=1)
                yield item, _pair_windows(windows, labelled or sources)

    def _save_parts(self, directory: Path) -> None:
        super()._save_parts(directory)
        decoder = getattr(self.require_torch().network, _DECODER_ATTRIBUTE)
        save_file(decoder.state_dict(), directory / _DECODER_FILE)
        fix_weights_permissions(directory)


def _pair_windows(windows: Sequence[Window], sources: Sequence[Window]) -> list[Window]:
    """Each with the translation's window at the same index, or its last."""
    sources = sources or windows
    return [w._replace(paired=sources[min(n, len(sources) - 1)]) for n, w in enumerate(windows)]
