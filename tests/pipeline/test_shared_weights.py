"""The workers of `nlp.pipe(n_process=2)` map one file of weights."""

import gc
import multiprocessing
import sys
from pathlib import Path

import psutil
import pytest
import spacy
import torch

from spacy_xmrc.pipeline.shared_weights import share_reader

from ..tiny import get_reader
from .test_component import TEXT, create_pipeline


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the workers' memory maps")
def test_forkserver_workers_share_one_temporary_file(trained_model, monkeypatch):
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context("forkserver"))
    nlp = create_pipeline(trained_model, questions={"PLACE": "Where is it?"})
    docs = nlp.pipe([TEXT] * 4, n_process=2, batch_size=1)
    assert [next(docs).spans["xmrc_qa"][0].text for _ in range(2)] == ["Oslo"] * 2
    first, second = (
        {
            mapping.path
            for mapping in psutil.Process(worker.pid).memory_maps()
            if "model.safetensors" in mapping.path
        }
        for worker in multiprocessing.active_children()
    )
    assert first == second
    (path,) = first
    assert Path(path).is_file()
    assert len(list(docs)) == 2
    gc.collect()
    assert not Path(path).parent.exists()


def test_changed_weights_get_a_new_file(trained_model):
    reader, child = get_reader(spacy.load(trained_model)), multiprocessing.Process()
    directory = share_reader(reader, child)
    assert share_reader(reader, child) == directory
    with torch.no_grad():
        reader.encoder.network.qa_outputs.bias += 1
    assert share_reader(reader, child) != directory
