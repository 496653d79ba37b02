"""Write a trained pipeline as a PEFT LoRA adapter over its encoder."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from spacy_xmrc import InputError, load
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.checkpoints.checkpoint import load_checkpoint, save_head_and_metadata
from spacy_xmrc.reader.checkpoints.hub import ADAPTER_CONFIG_FILE, resolve_model_directory
from spacy_xmrc.reader.network import Network


@torch.no_grad()
def extract_adapter_weights(network: Network, encoder: Network, rank: int) -> dict[str, Tensor]:
    """A saved reader has its adapter merged in, so factorize each layer's change from `encoder`."""
    torch.manual_seed(0)
    weights = dict(network.qa_outputs.named_parameters("qa_outputs"))
    for name, layer in network.named_modules():
        if isinstance(layer, nn.Linear) and ".encoder.layer." in name:
            change = layer.weight - encoder.get_submodule(name).weight
            left, singular_values, right = torch.svd_lowrank(change, min(rank + 8, *change.shape))
            scale = singular_values[:rank].sqrt()
            lora_a, lora_b = (right[:, :rank] * scale).T, left[:, :rank] * scale
            if (change - lora_b @ lora_a).norm() > 0.01 * change.norm():
                raise InputError(
                    f"{name} differs from the encoder's by a matrix of rank above {rank}. "
                    "Name the encoder that the pipeline was trained from."
                )
            weights |= {f"{name}.lora_A.weight": lora_a, f"{name}.lora_B.weight": lora_b}
    return {f"base_model.model.{name}": w.half().contiguous() for name, w in weights.items()}


def write_adapter(pipeline_directory: Path, encoder_name: str, output_directory: Path) -> None:
    nlp = load(pipeline_directory, gpu_id=-1)
    answerer = get_answerer(nlp)
    rank = nlp.get_pipe_config(answerer.name)["model"].get("lora_rank")
    if not rank:
        raise InputError(
            f"{pipeline_directory} was trained with lora_rank=0, so it has no adapter."
        )
    checkpoint = answerer.reader.get_checkpoint()
    encoder_directory = resolve_model_directory(encoder_name)
    encoder = load_checkpoint(str(encoder_directory))
    weights = extract_adapter_weights(checkpoint.network, encoder.network, rank)
    is_local = Path(encoder_name).is_dir()
    config = {
        "peft_type": "LORA",
        "task_type": "QUESTION_ANS",
        "base_model_name_or_path": str(encoder_directory.resolve()) if is_local else encoder_name,
        # The hub cache names each snapshot directory after its commit.
        "revision": None if is_local else encoder_directory.name,
        "r": rank,
        "lora_alpha": rank,
        "target_modules": r".*encoder\.layer\..*\.(query|key|value|dense)",
        "modules_to_save": ["qa_outputs"],
        "inference_mode": True,
    }
    save_file(weights, output_directory / "adapter_model.safetensors", {"format": "pt"})
    config_text = json.dumps(config, indent=2) + "\n"
    (output_directory / ADAPTER_CONFIG_FILE).write_text(config_text, encoding="utf-8")
    save_head_and_metadata(checkpoint, output_directory)
