"""Model names resolve through a mock hub and a temporary cache."""

import shutil
import socket
import threading
from pathlib import Path

import huggingface_hub
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

import spacy_xmrc
from spacy_xmrc.reader.checkpoints import hub
from spacy_xmrc.reader.checkpoints.checkpoint import load_checkpoint

from ...tiny import read_json, write_json

NAME = "example/reader"
MAIN_COMMIT, PINNED_COMMIT = "a" * 40, "b" * 40


@pytest.fixture
def cache_model(tmp_path, monkeypatch):
    """Copy a directory into an empty cache. Any host lookup fails the test."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **_: pytest.fail(f"Lookup of {args}"))
    repository = tmp_path / "hub/models--example--reader"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(MAIN_COMMIT)
    return lambda directory, commit=MAIN_COMMIT: shutil.copytree(
        directory, repository / "snapshots" / commit
    )


def serve_repository(monkeypatch, source, snapshot):
    """Mock the hub with the files in `source`. Returns the downloaded file names, in order."""
    downloaded = []

    def snapshot_download(name, *, local_files_only=False, **options):
        if local_files_only:
            return huggingface_hub.snapshot_download(name, local_files_only=True, **options)
        for file in options["allow_patterns"]:
            shutil.copy(source / file, snapshot)
            downloaded.append(file)
        return str(snapshot)

    files = sorted(path.name for path in source.iterdir())
    monkeypatch.setattr(hub, "list_repo_files", lambda name, revision: files)
    monkeypatch.setattr(hub, "snapshot_download", snapshot_download)
    return downloaded


def write_bin_weights(directory):
    torch.save(load_file(directory / "model.safetensors"), directory / "pytorch_model.bin")


def test_cached_model_loads_with_no_network_request(cache_model, get_checkpoint):
    cache_model(get_checkpoint())
    assert load_checkpoint(NAME).metadata.trained


def test_bin_checkpoint_starts_no_safetensors_conversion(cache_model, get_checkpoint, monkeypatch):
    snapshot = cache_model(get_checkpoint())
    write_bin_weights(snapshot)
    (snapshot / "model.safetensors").unlink()
    thread_names, start = [], threading.Thread.start
    monkeypatch.setattr(
        threading.Thread, "start", lambda thread: thread_names.append(thread.name) or start(thread)
    )
    assert load_checkpoint(NAME).metadata.trained
    assert "Thread-auto_conversion" not in thread_names


def test_adapter_loads_the_pinned_revision_of_its_base(cache_model, get_checkpoint, tmp_path):
    cache_model(get_checkpoint("electra"))
    cache_model(get_checkpoint("bert"), PINNED_COMMIT)
    base = transformers.AutoModelForQuestionAnswering.from_pretrained(get_checkpoint("bert"))
    peft.get_peft_model(base, peft.LoraConfig(target_modules=["query"])).save_pretrained(
        tmp_path / "adapter"
    )
    config_path = tmp_path / "adapter/adapter_config.json"
    pin = {"base_model_name_or_path": NAME, "revision": PINNED_COMMIT}
    write_json(config_path, read_json(config_path) | pin)
    assert load_checkpoint(str(tmp_path / "adapter")).network.config.model_type == "bert"


def test_every_starter_pins_its_encoder_to_a_commit():
    paths = list(Path(spacy_xmrc.__file__).parent.glob("starters/*/adapter_config.json"))
    assert {len(read_json(path).get("revision", "")) for path in paths} == {40}


@pytest.mark.parametrize("missing_file", ["model.safetensors", "tokenizer.json", "config.json"])
def test_partial_snapshot_is_completed_with_one_weights_format(
    cache_model, get_checkpoint, tmp_path, monkeypatch, missing_file
):
    snapshot = cache_model(get_checkpoint())
    (snapshot / missing_file).unlink()
    source = shutil.copytree(get_checkpoint(), tmp_path / "source")
    write_bin_weights(source)
    (source / "README.md").touch()
    downloaded = serve_repository(monkeypatch, source, snapshot)
    assert hub.resolve_model_directory(NAME) == snapshot
    expected = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    assert downloaded == expected


def test_missing_shard_is_downloaded(cache_model, get_checkpoint, tmp_path, monkeypatch):
    source = shutil.copytree(
        get_checkpoint(), tmp_path / "source", ignore=lambda *_: ["model.safetensors"]
    )
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(get_checkpoint())
    model.save_pretrained(source, max_shard_size="50KB")
    snapshot = cache_model(source)
    max(snapshot.glob("model-*.safetensors")).unlink()
    serve_repository(monkeypatch, source, snapshot)
    assert load_checkpoint(NAME).metadata.trained
