"""Moving averages of an encoder's trainable weights, stored in thinc's `Optimizer.averages`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import torch
from thinc.api import Ops

if TYPE_CHECKING:
    from ..reader.runtimes.torch_encoder import TorchEncoder


def update_averages(encoder: "TorchEncoder", shim_id: int, optimizer: Any) -> None:
    for key, weight in _get_weights(encoder, shim_id).items():
        optimizer.nr_update[key] += 1
        if key not in optimizer.averages:
            # thinc starts at 0, which would shrink pretrained weights in the first steps.
            optimizer.averages[key] = weight.clone()
        Ops().update_averages(optimizer.averages[key], weight, optimizer.nr_update[key])


@contextmanager
def swap_weights(
    encoder: "TorchEncoder", shim_id: int, params: Mapping[tuple[int, str], Any]
) -> Iterator[None]:
    """Use the values in `params` until the context exits."""
    weights = {key: w for key, w in _get_weights(encoder, shim_id).items() if key in params}
    originals = {key: weight.clone() for key, weight in weights.items()}

    def assign_weights(values: Mapping[tuple[int, str], Any]) -> None:
        for key, weight in weights.items():
            weight.copy_(torch.as_tensor(values[key]))
            encoder.invalidate_frozen_copy()

    assign_weights(params)
    try:
        yield
    finally:
        assign_weights(originals)


def _get_weights(encoder: "TorchEncoder", shim_id: int) -> dict[tuple[int, str], Any]:
    # Models and shims are numbered separately, but no thinc parameter has one of these names.
    named = encoder.network.named_parameters()
    return {(shim_id, name): weight.detach() for name, weight in named if weight.requires_grad}
