"""Resolve a model name to a local directory, downloading from the Hugging Face Hub if necessary.

Given a hub name, transformers contacts the hub for each file even if it is cached, which stalls
for a minute without a network, and it starts a background download to convert a `.bin` checkpoint
to safetensors. Given a directory, it does neither.
"""

import json
from fnmatch import fnmatchcase
from pathlib import Path

from huggingface_hub import list_repo_files, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

ADAPTER_CONFIG_FILE = "adapter_config.json"
_VOCABULARY_PATTERNS = ("tokenizer.json", "*vocab*", "merges.txt", "*.model", "*.spm", "*.codes")
_METADATA_PATTERNS = ("*config.json", "special_tokens_map.json", "added_tokens.json")
# In order of preference. A repository often holds the same weights in several formats.
_WEIGHTS_FILES = (
    "adapter_model.safetensors",
    "adapter_model.bin",
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def resolve_model_directory(name: str, revision: str | None = None) -> Path:
    """The directory to pass to `from_pretrained`. A cached model causes no network request."""
    if Path(name).is_dir():
        return Path(name)
    try:
        # With no allow_patterns, a snapshot that lacks a README would count as incomplete.
        cached = snapshot_download(
            name, revision=revision, local_files_only=True, allow_patterns=[]
        )
    except LocalEntryNotFoundError:
        return _download_model(name, revision)
    return Path(cached) if _is_complete(Path(cached)) else _download_model(name, revision)


def _is_complete(directory: Path) -> bool:
    """False after an interrupted download, or if a program fetched only the model or tokenizer."""
    files = [path.name for path in directory.iterdir() if path.is_file()]
    weights_file = _select_weights_file(files)
    if weights_file is None or not set(_list_shards(directory / weights_file)) <= set(files):
        return False
    if ADAPTER_CONFIG_FILE in files:
        return True
    return "config.json" in files and bool(_filter_files(files, _VOCABULARY_PATTERNS))


def _download_model(name: str, revision: str | None) -> Path:
    def download_files(files: list[str]) -> Path:
        return Path(snapshot_download(name, revision=revision, allow_patterns=files))

    files = [file for file in list_repo_files(name, revision=revision) if "/" not in file]
    weights_file = _select_weights_file(files)
    if weights_file is None:
        raise FileNotFoundError(f"The repository {name} has no safetensors or PyTorch weights.")
    # The weights come last, so that `_is_complete` is false until every file is there.
    download_files(_filter_files(files, _METADATA_PATTERNS + _VOCABULARY_PATTERNS))
    directory = download_files([weights_file])
    shards = _list_shards(directory / weights_file)
    return download_files(shards) if shards else directory


def _select_weights_file(files: list[str]) -> str | None:
    return next((file for file in _WEIGHTS_FILES if file in files), None)


def _list_shards(weights_path: Path) -> list[str]:
    if weights_path.suffix != ".json":
        return []
    return sorted(set(json.loads(weights_path.read_bytes())["weight_map"].values()))


def _filter_files(files: list[str], patterns: tuple[str, ...]) -> list[str]:
    return [file for file in files if any(fnmatchcase(file, pattern) for pattern in patterns)]
