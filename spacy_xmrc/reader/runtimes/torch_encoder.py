"""The encoder under torch: a batch of windows in, logits for each token out."""

import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..answerability_head import compute_token_logits
from ..batching import SINGLE_WINDOW_LIMITS, Batch, BatchLimits
from ..network import (
    Network,
    create_frozen_copy,
    get_first_position,
    get_max_window,
    keep_head_in_fp32,
    uses_token_types,
)
from ..optimization.loss import Targets, compute_joint_loss
from ..settings import Precision
from .hardware import describe_device, uses_bf16
from .packed_attention import PACKED_ATTENTION, supports_packing
from .prepacked_linear import prepack_linear_layers


class TorchEncoder:
    """`batch_limits` bounds a pass of answering, and `training_limits` one of training."""

    def __init__(
        self, network: Network, tokenizer: Any, *, device: torch.device, precision: Precision
    ) -> None:
        self.network = network
        self.max_window = get_max_window(network, tokenizer)
        self.uses_token_types = uses_token_types(network, tokenizer)
        self.padded_attention: str = network.config._attn_implementation
        self._first_position = get_first_position(network)
        self._precision = precision
        self._lock = threading.Lock()
        self._frozen: Network | None = None
        keep_head_in_fp32(network)
        self.move_to(device)

    def move_to(self, device: torch.device) -> None:
        self.device = device
        self.bf16 = uses_bf16(device, self._precision)
        self.number_format = "bf16" if self.bf16 else "fp32"
        self.uses_packing = supports_packing(device, self.network.config, bf16=self.bf16)
        if device.type == "cpu":
            # A CPU is fastest on passes that stay in cache.
            self.training_limits = BatchLimits(1024, None if self.uses_packing else 0.1)
            # In bf16, a batch's shape can change the rounding, and so a text's scores.
            self.batch_limits = SINGLE_WINDOW_LIMITS if self.bf16 else self.training_limits
        else:
            # A GPU prefers padding to another launch.
            padding = None if self.uses_packing else 0.25
            self.training_limits, self.batch_limits = (
                BatchLimits(16384, padding),
                BatchLimits(65536, padding),
            )
        # With dropout, torch's fused attention falls back to fp32 on a CPU: a third slower.
        training = "eager" if device.type == "cpu" else self.padded_attention
        self.network.to(device).set_attn_implementation(
            PACKED_ATTENTION if self.uses_packing else training
        )
        self.invalidate_frozen_copy()

    def describe_runtime(self) -> str:
        return f"{describe_device(self.device)}, {self.number_format}"

    def invalidate_frozen_copy(self) -> None:
        self._frozen = None

    def compute_logits(self, batch: Batch) -> Tensor:
        """For answering: `compute_token_logits`, in fp32."""
        with self._lock:
            if self._frozen is None:
                attention = PACKED_ATTENTION if self.uses_packing else self.padded_attention
                self._frozen = create_frozen_copy(self.network, bf16=self.bf16, attention=attention)
                prepack_linear_layers(self._frozen.base_model)
            frozen = self._frozen
        return self.run_network(frozen, batch)

    def run_network(self, network: Network, batch: Batch) -> Tensor:
        """The logits of our network or of a copy of it. Those of padding are undefined."""
        inputs = {"input_ids": batch.ids}
        if self.uses_token_types:
            inputs["token_type_ids"] = batch.token_types
        if network.config._attn_implementation != PACKED_ATTENTION:
            inputs["attention_mask"] = batch.attention_mask.long()
            return self._run_with_autocast(network, **inputs)
        window_count, width = batch.ids.shape
        row = self._run_with_autocast(
            network,
            **{name: ids.flatten()[None, batch.packed_indices] for name, ids in inputs.items()},
            position_ids=batch.packed_indices[None] % width + self._first_position,
            cu_seq_lens_q=batch.packed_offsets,
            max_length_q=width,
        )[0]
        positions = torch.arange(width, device=self.device)
        indices = batch.packed_offsets[:window_count, None] + positions
        padded = row.index_select(1, indices.flatten().clamp(max=len(batch.packed_indices) - 1))
        return padded.view(-1, window_count, width).transpose(0, 1)

    def _run_with_autocast(self, network: Network, **inputs: Any) -> Tensor:
        with torch.autocast(self.device.type, dtype=torch.bfloat16, enabled=self.bf16):
            return self._compute_outputs(network, **inputs).float()

    def _compute_outputs(self, network: Network, **inputs: Any) -> Tensor:
        return compute_token_logits(network, **inputs)

    def compute_loss(self, batch: Batch, targets: Targets) -> Tensor:
        return compute_joint_loss(self.run_network(self.network, batch), batch, targets)

    def get_merged_network(self) -> Network:
        """An ordinary transformers model with these weights, to save or export."""
        return create_frozen_copy(self.network, bf16=False, attention=self.padded_attention)

    def iter_weight_bytes(self, *, with_head: bool) -> Iterator[memoryview]:
        for weight in (self.network if with_head else self.network.base_model).parameters():
            yield weight.detach().cpu().contiguous().numpy().data
