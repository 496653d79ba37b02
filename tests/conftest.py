import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
import transformers
from huggingface_hub.constants import HF_HOME
from hypothesis import settings
from spacy.cli import app
from typer.testing import CliRunner

import spacy_xmrc.cli  # noqa: F401

from .tiny import build_checkpoint, generate_squad, write_json

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
transformers.logging.disable_progress_bar()

ROOT = Path(__file__).parents[1]
_EXTRA_MODULES = {"onnx": "onnxruntime", "vi": "underthesea"}
FAST_TRAINING_OPTIONS = [
    "--training.optimizer.learn_rate",
    0.003,
    "--components.xmrc_qa.model.precision",
    "fp32",
]


def require_extra(name):
    """Skip the calling test or fixture on a Python version for which the extra has no build."""
    if sys.version_info >= (3, 15) and find_spec(_EXTRA_MODULES[name]) is None:
        pytest.skip(f"the {name} extra requires Python 3.14")


def run_spacy(*args, fails=False):
    """The command's output on one line. A failure must be a message, never a traceback."""
    result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return " ".join(result.output.split())


def run_xmrc(*args, fails=False):
    return run_spacy("xmrc", *args, fails=fails)


@pytest.fixture(autouse=True, scope="session")
def _isolate_state_directory(tmp_path_factory):
    """Commands record their outputs there, also in session fixtures and in subprocesses."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def _isolate_cache_directory(tmp_path_factory, monkeypatch):
    """For translations. Downloaded models stay where they are."""
    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def get_checkpoint(tmp_path_factory):
    """The directory of a random question answering checkpoint of the family."""
    return cache(lambda family="bert": build_checkpoint(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="session")
def encoder_path(tmp_path_factory):
    return build_checkpoint("bert", tmp_path_factory.mktemp("encoder"), transformers.AutoModel)


@pytest.fixture(scope="session")
def data_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    sizes = {"train": 100, "pool": 30, "dev": 20}
    return {
        name: write_json(directory / f"{name}.json", generate_squad(size, seed))
        for seed, (name, size) in enumerate(sizes.items())
    }


@pytest.fixture(scope="session")
def trained_model(tmp_path_factory, encoder_path, data_files):
    """A pipeline that has learned the tiny task, from an encoder with no head."""
    out = tmp_path_factory.mktemp("trained")
    options = ["--training.max_epochs", 25, "--components.xmrc_qa.model.freeze_embeddings", "false"]
    run_xmrc(
        "train",
        out,
        "--train",
        data_files["train"],
        "--from",
        encoder_path,
        *FAST_TRAINING_OPTIONS,
        *options,
    )
    return out / "model-best"


@pytest.fixture
def shared_directory():
    """Public data and golden cases, which are kept outside the repository."""
    directory = ROOT.parent / "shared"
    if not directory.is_dir():
        pytest.skip("the shared data directory is absent")
    return directory
