"""Downloads for the tests that use real checkpoints."""

from functools import cache

import pytest
from httpx2 import HTTPError
from huggingface_hub.errors import LocalEntryNotFoundError, OfflineModeIsEnabled

from spacy_xmrc.reader.checkpoints.hub import ADAPTER_CONFIG_FILE, resolve_model_directory
from spacy_xmrc.reader.settings import STARTERS

from .conftest import ROOT
from .tiny import read_json


@cache
def _download_model(name):
    """The network error that prevented the download, or None."""
    revision = None
    if name in STARTERS:
        adapter = read_json(ROOT / "spacy_xmrc/starters" / name / ADAPTER_CONFIG_FILE)
        name, revision = adapter["base_model_name_or_path"], adapter.get("revision")
    try:
        resolve_model_directory(name, revision)
    except (HTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled) as error:
        return error
    return None


def require_models(*names):
    """Skip the calling test if a model is neither cached nor available from the hub."""
    for name in names:
        if error := _download_model(name):
            pytest.skip(f"{name} cannot be downloaded from the Hugging Face Hub: {error!r:.100}")
