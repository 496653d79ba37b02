"""Refuse a model directory with missing files, for which transformers silently uses defaults."""

from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer

from ...errors import InputError

TOKENIZER_CONFIG_FILE = "tokenizer_config.json"


def require_files(directory: Path, *file_names: str) -> None:
    for path in (directory / file_name for file_name in file_names):
        if not path.is_file():
            raise InputError(f"The saved model is incomplete: {path} is missing.")


def load_tokenizer(directory: Path) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
    # With its files missing, transformers builds a tokenizer that knows no word.
    file_names = set(tokenizer.vocab_files_names.values())  # none for a byte-level tokenizer
    lacks_files = file_names and not any(
        (directory / file_name).is_file() for file_name in ("tokenizer.json", *file_names)
    )
    if lacks_files or len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(
            f"'{directory}' has no tokenizer files. Save the tokenizer beside the model."
        )
    return tokenizer


def check_default_tokenizer_settings(tokenizer: Any, directory: Path) -> None:
    """With no tokenizer_config.json, class defaults such as lowercasing override tokenizer.json."""
    path = directory / "tokenizer.json"
    if (directory / TOKENIZER_CONFIG_FILE).is_file() or not path.is_file():
        return
    text = "Who met Zoé in Oslo?"
    expected_ids = Tokenizer.from_file(str(path)).encode(text, add_special_tokens=False).ids
    actual_ids = tokenizer(text, add_special_tokens=False).input_ids
    if actual_ids != [token for token in expected_ids if token != tokenizer.pad_token_id]:
        raise InputError(
            f"{directory / TOKENIZER_CONFIG_FILE} is missing, and the default settings tokenize "
            "differently from tokenizer.json. Save the tokenizer with save_pretrained."
        )
