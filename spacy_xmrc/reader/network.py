"""Operations on a transformers model: limits, layers, adapters and frozen copies."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError

# A transformers model for question answering. The library's own annotations add nothing here.
Network = Any
# These are read with no padding, and each is tested against its padded output.
# DeBERTa, MPNet and ModernBERT would accept a packed row too, and return wrong logits.
PACKABLE_MODEL_TYPES = ("bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")


def is_packable(config: Any) -> bool:
    return config.model_type in PACKABLE_MODEL_TYPES and not getattr(config, "is_decoder", False)


class Float32Linear(nn.Linear):
    """A layer of a head that opts out of bf16, in which neighbouring logits would tie."""

    def forward(self, hidden: Tensor) -> Tensor:
        with torch.autocast(hidden.device.type, enabled=False):
            return super().forward(hidden.float())


def keep_head_in_fp32(network: Network) -> None:
    head = getattr(network, "qa_outputs", None)
    if type(head) is nn.Linear:
        head.__class__ = Float32Linear


def get_head_parameter_names(network: Network) -> set[str]:
    encoder = {id(parameter) for parameter in network.base_model.parameters()}
    return {name for name, weight in network.named_parameters() if id(weight) not in encoder}


def get_first_position(network: Network) -> int:
    """RoBERTa's positions start after its padding index."""
    embeddings = getattr(network.base_model, "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    return 0 if padding is None else padding + 1


def get_max_window(network: Network, tokenizer: Any) -> int:
    limit = getattr(network.config, "max_position_embeddings", 512) - get_first_position(network)
    return int(min(limit, tokenizer.model_max_length))


def uses_token_types(network: Network, tokenizer: Any) -> bool:
    # DistilBERT's tokenizer makes token types that its model has no use for.
    return (
        "token_type_ids" in tokenizer.model_input_names
        and "token_type_ids" in inspect.signature(network.forward).parameters
        and getattr(network.config, "type_vocab_size", 2) > 1
    )


def get_layers(network: Network) -> nn.ModuleList:
    return next(module for module in network.modules() if isinstance(module, nn.ModuleList))


def truncate_layers(network: Network, layer_count: int) -> None:
    """Drop the upper layers. The rest still get the input that they were trained on."""
    layers = get_layers(network)
    # In other architectures, a layer's index can determine how it is built.
    if not is_packable(network.config):
        raise InputError(
            f"Layers can be dropped only from these models: {', '.join(PACKABLE_MODEL_TYPES)}."
        )
    if layer_count > len(layers):
        raise InputError(f"Can't keep {layer_count} layers of a model that has {len(layers)}.")
    del layers[layer_count:]
    network.config.num_hidden_layers = layer_count


def freeze_lower_layers(network: Network, layer_count: int) -> None:
    layers = get_layers(network)
    if layer_count > len(layers):
        raise InputError(f"Can't freeze {layer_count} layers of a model that has {len(layers)}.")
    network.base_model.requires_grad_(False)
    layers[layer_count:].requires_grad_(True)


def add_lora(network: Network, rank: int) -> None:
    """Adapt the encoder's unfrozen linear layers, and freeze all but the adapter and the heads."""
    from peft import LoraConfig, inject_adapter_in_model

    head = get_head_parameter_names(network)
    layers = [
        name
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear)
        and module.weight.requires_grad
        and f"{name}.weight" not in head
    ]
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=layers), network)
    for name in head:
        network.get_parameter(name).requires_grad_(True)


@torch.no_grad()
def create_frozen_copy(network: Network, *, bf16: bool, attention: str) -> Network:
    """A plain copy in evaluation mode, with any adapter merged.

    It shares every weight that it leaves unchanged. Training never touches its mode, so
    answering gets no dropout, and bf16 weights are cast once instead of on every pass.
    """
    shared = {id(p): nn.Parameter(p.data, requires_grad=False) for p in network.parameters()}
    frozen = copy.deepcopy(network, shared).eval()
    if attention != frozen.config._attn_implementation:
        frozen.set_attn_implementation(attention)
    if vars(frozen).pop("peft_config", None):
        _merge_lora(frozen)
    if bf16:
        for module in frozen.base_model.modules():
            if isinstance(module, nn.Linear):
                module.to(torch.bfloat16)
    return frozen


def _merge_lora(network: Network) -> None:
    from peft.tuners.lora import LoraLayer

    for name, module in list(network.named_modules()):
        if isinstance(module, LoraLayer):
            layer = module.get_base_layer()
            layer.weight.data = layer.weight.data.clone()  # merging writes in place
            module.merge()
            network.set_submodule(name, layer)
