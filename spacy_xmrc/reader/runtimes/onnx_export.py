"""Trace a reader's network into an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from ...errors import InputError, summarize_error
from ...records import Passage
from ..answerability_head import compute_token_logits
from ..batching import collate_windows
from ..model import Reader
from ..network import Network, is_packable
from .onnx_encoder import INPUT_NAMES, OnnxGraph, import_extra
from .quantization import quantize_encoder

_FUSED_ATTENTION = "xmrc_onnx"
_MAX_GRAPH_BYTES = 2**31 - 2**24  # protobuf's limit, less room for the nodes


class _SingleWindowModule(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor, types: Tensor | None = None) -> Tensor:
        inputs = {} if types is None else {"token_type_ids": types}
        return compute_token_logits(self.network, input_ids=ids, **inputs)[0]


def _compute_fused_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    inputs = [part.transpose(1, 2).flatten(2) for part in (query, key, value)]
    output = torch.onnx.ops.symbolic(
        "com.microsoft::MultiHeadAttention",
        inputs,
        {"num_heads": query.shape[1], "scale": options["scaling"]},
        dtype=query.dtype,
        shape=inputs[0].shape,
        version=1,
    )
    return output, None


AttentionInterface.register(_FUSED_ATTENTION, _compute_fused_attention)


@torch.no_grad()
def convert_to_onnx(
    reader: Reader, calibration_passages: Sequence[Passage], *, weights: str
) -> OnnxGraph:
    """weights: "int8" or "fp32". int8 measures activation ranges on `calibration_passages`."""
    import_extra("onnxscript")
    encoder = reader.require_torch()
    network = encoder.get_merged_network().cpu()
    model = _SingleWindowModule(network).eval()
    batches = (
        collate_windows(w[:1], reader.tokenizer, network.device)
        for w in reader.build_windows(calibration_passages)
    )
    examples = [(b.ids, b.token_types) if encoder.uses_token_types else (b.ids,) for b in batches]
    if weights == "int8":
        quantize_encoder(network.base_model, lambda: [model(*inputs) for inputs in examples])
    if sum(tensor.nbytes for tensor in model.state_dict().values()) > _MAX_GRAPH_BYTES:
        raise InputError(f"In {weights} this reader is over 2 GB, the limit for an ONNX file.")
    if is_packable(network.config):
        network.set_attn_implementation(_FUSED_ATTENTION)
    token_dimension = torch.export.Dim("tokens", min=3, max=encoder.max_window)
    try:
        with _suppress_exporter_logging():
            program: Any = torch.onnx.export(
                model,
                examples[0],
                dynamic_shapes=[{1: token_dimension}] * len(examples[0]),
                input_names=INPUT_NAMES[: len(examples[0])],
                output_names=["logits"],
                opset_version=21,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = summarize_error(error.__cause__ or error)
        raise InputError(
            f"torch can't export this {network.config.model_type} in {weights}: {cause}"
        ) from error
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which hold the paths of the user's machine
    return OnnxGraph(program.model_proto.SerializeToString(), weights, encoder.max_window)


@contextmanager
def _suppress_exporter_logging() -> Iterator[None]:
    """The exporter warns about torchvision and about its own deprecated calls."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
