"""Load and save a reader's weights and tokenizer."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForQuestionAnswering

from ...abstention.policy import AbstentionPolicy
from ...errors import InputError, summarize_error
from ...storage.atomic import replace_files_in
from ..answerability_head import HEAD_ATTRIBUTE, add_head, has_head
from ..network import Network, get_head_parameter_names
from ..phobert_tokenizer import cache_vocabulary_files, requires_word_segmentation
from ..runtimes.onnx_encoder import OnnxGraph
from ..settings import STARTERS
from .hub import ADAPTER_CONFIG_FILE, resolve_model_directory
from .library_defaults import fix_weights_permissions, suppress_transformers_logging
from .metadata import (
    READER_FILE,
    ReaderMetadata,
    deserialize_metadata,
    read_reader_file,
    serialize_metadata,
    write_reader_file,
)
from .model_files import (
    TOKENIZER_CONFIG_FILE,
    check_default_tokenizer_settings,
    load_tokenizer,
    require_files,
)
from .null_probes import detect_null_training

_STARTER_DIRECTORY = Path(__file__).parents[2] / "starters"
_ONNX_FILE = "model.onnx"
_HEAD_FILE = "answerability.safetensors"


class Checkpoint(NamedTuple):
    """directory: the source directory, if `save_checkpoint` wrote it."""

    network: Network | OnnxGraph
    tokenizer: Any
    metadata: ReaderMetadata
    directory: Path | None = None

    def remove_head(self) -> "Checkpoint":
        """Also remove the calibrations, which were fitted to the head's outputs."""
        if not has_head(self.network):
            return self
        delattr(self.network, HEAD_ATTRIBUTE)
        policy = AbstentionPolicy(self.metadata.abstention.may_abstain)
        return self._replace(metadata=self.metadata.replace_abstention(policy))


def load_checkpoint(name: str) -> Checkpoint:
    """A starter, a saved reader, or a Hugging Face checkpoint or PEFT adapter."""
    try:
        with suppress_transformers_logging():
            if name in STARTERS:
                return _load_saved(_STARTER_DIRECTORY / name)
            # Only we write the head's file, so beside it a missing reader.json is an error.
            if any(Path(name, file).is_file() for file in (READER_FILE, _HEAD_FILE)):
                return _load_saved(Path(name))
            return _load_third_party(resolve_model_directory(name))
    except InputError:
        raise
    except Exception as error:  # transformers, the hub, peft and safetensors share no base class
        cause = summarize_error(error)
        raise InputError(
            f"Can't load the model '{name}'. A model is {' or '.join(STARTERS)}, a Hugging Face "
            f"checkpoint (name or directory) or a spaCy pipeline (directory or package). "
            f"Cause: {cause}"
        ) from error


def load_saved_checkpoint(directory: Path) -> Checkpoint:
    """Only what `save_checkpoint` wrote: a missing directory is never looked up on the hub."""
    require_files(directory, READER_FILE)
    return load_checkpoint(str(directory.absolute()))


def save_checkpoint(checkpoint: Checkpoint, directory: Path) -> None:
    # Loaded weights are mapped from their file, so it must be replaced, never overwritten.
    with replace_files_in(directory) as staging, suppress_transformers_logging():
        try:
            _write_checkpoint(checkpoint, staging)
        except Exception as error:  # safetensors and tokenizers report a full disk with no OSError
            raise OSError(f"Can't save the reader: {summarize_error(error)}") from error


def _write_checkpoint(checkpoint: Checkpoint, directory: Path) -> None:
    network, tokenizer, *_ = checkpoint
    if isinstance(network, OnnxGraph):
        (directory / _ONNX_FILE).write_bytes(network.content)
    else:
        weights = network.state_dict()
        weights = {k: v for k, v in weights.items() if k.split(".")[0] != HEAD_ATTRIBUTE}
        network.save_pretrained(directory, state_dict=weights)
    tokenizer.save_pretrained(directory)
    save_head_and_metadata(checkpoint, directory)


def save_head_and_metadata(checkpoint: Checkpoint, directory: Path) -> None:
    """What we add to a Hugging Face checkpoint or adapter, in files that other tools ignore."""
    network, metadata = checkpoint.network, checkpoint.metadata
    stored = serialize_metadata(metadata) | {"head": has_head(network)}
    if isinstance(network, OnnxGraph):
        stored["onnx"] = {"weights": network.weights, "max_window": network.max_window}
    elif has_head(network):
        save_file(getattr(network, HEAD_ATTRIBUTE).state_dict(), directory / _HEAD_FILE)
    write_reader_file(directory, stored)
    fix_weights_permissions(directory)


def _load_saved(directory: Path) -> Checkpoint:
    require_files(directory, READER_FILE)
    stored = read_reader_file(directory)
    metadata = deserialize_metadata(stored)
    if onnx := stored.get("onnx"):
        require_files(directory, _ONNX_FILE, TOKENIZER_CONFIG_FILE)
        content = (directory / _ONNX_FILE).read_bytes()
        graph = OnnxGraph(content, onnx["weights"], onnx["max_window"])
        return Checkpoint(graph, _load_tokenizer(directory), metadata, directory)
    if (directory / ADAPTER_CONFIG_FILE).is_file():
        require_files(directory, "adapter_model.safetensors")
        loaded = _load_adapter(directory)
    else:
        require_files(directory, "config.json", TOKENIZER_CONFIG_FILE)
        loaded = _load_pretrained(directory, use_safetensors=True)
    if not loaded.metadata.trained:
        raise InputError(f"The saved reader in {directory} lacks its span head's weights.")
    if stored.get("head"):
        require_files(directory, _HEAD_FILE)
        add_head(loaded.network).load_state_dict(load_file(directory / _HEAD_FILE))
    return loaded._replace(metadata=metadata, directory=directory)


def _load_third_party(directory: Path) -> Checkpoint:
    is_adapter = (directory / ADAPTER_CONFIG_FILE).is_file()
    network, tokenizer, metadata, _ = (_load_adapter if is_adapter else _load_pretrained)(directory)
    abstains = metadata.trained and detect_null_training(network, tokenizer)
    return Checkpoint(network, tokenizer, metadata.replace_abstention(AbstentionPolicy(abstains)))


def _load_pretrained(directory: Path, **options: Any) -> Checkpoint:
    network, loading_info = AutoModelForQuestionAnswering.from_pretrained(
        directory, dtype=torch.float32, output_loading_info=True, trust_remote_code=False, **options
    )
    if network.config.is_encoder_decoder:
        raise InputError(
            f"'{directory}' is an encoder-decoder. The reader needs an encoder like BERT."
        )
    missing, head = set(loading_info["missing_keys"]), get_head_parameter_names(network)
    missing_keys = sorted(key for key in missing - head if "pooler" not in key)
    if missing_keys:
        raise InputError(
            f"'{directory}' lacks {len(missing_keys)} of its encoder's weights, "
            f"such as {missing_keys[0]}."
        )
    return Checkpoint(
        network, _load_tokenizer(directory), ReaderMetadata(trained=not missing & head)
    )


def _load_adapter(directory: Path) -> Checkpoint:
    from peft import PeftConfig, PeftModel, load_peft_weights

    config = PeftConfig.from_pretrained(str(directory))
    # In PEFT's config, `revision` is the base model's.
    base = _load_pretrained(
        resolve_model_directory(config.base_model_name_or_path, config.revision)
    )
    weights = load_peft_weights(str(directory), device="cpu")
    head = get_head_parameter_names(base.network)
    trained = base.metadata.trained or all(any(k.endswith(h) for k in weights) for h in head)
    adapted = PeftModel.from_pretrained(base.network, str(directory), torch_device="cpu")
    network = adapted.merge_and_unload()
    vars(network).pop("peft_config", None)
    has_own_tokenizer = (directory / TOKENIZER_CONFIG_FILE).is_file()
    tokenizer = _load_tokenizer(directory) if has_own_tokenizer else base.tokenizer
    return Checkpoint(network, tokenizer, ReaderMetadata(trained=trained))


def _load_tokenizer(directory: Path) -> Any:
    tokenizer = load_tokenizer(directory)
    if requires_word_segmentation(tokenizer):
        cache_vocabulary_files(tokenizer)
    else:
        check_default_tokenizer_settings(tokenizer, directory)
    return tokenizer
