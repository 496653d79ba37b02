import os
import re
import shutil
import subprocess
import sys

import numpy
import pytest
import srsly
import torch
from safetensors.torch import load_file

import spacy_xmrc
from scripts.starters.calibration import fit_calibration
from scripts.starters.export import write_adapter
from scripts.starters.labelling import label_passage
from scripts.starters.sources import DOWNLOADS
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.marked_documents import LIST_KIND
from spacy_xmrc.evaluation.confidence import BestSpanArrays
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.decoding import RawPrediction
from spacy_xmrc.records import Answer, Item, Passage, Question, iter_items

from ..conftest import ROOT, run_xmrc
from ..tiny import get_reader, load_tiny, read_json
from .tiny_sources import write_assets


def test_project_downloads_every_source_and_pins_github_files_to_commits():
    urls = {a["dest"]: a.get("url") for a in srsly.read_yaml(ROOT / "project.yml")["assets"]}
    for download in DOWNLOADS.values():
        for path in download.paths:
            url = urls["assets/" + re.sub(r"(?<=\.zip)/.*", "", path)]
            assert "githubusercontent" not in url or re.search(r"/[0-9a-f]{40}/", url)


@pytest.mark.parametrize(("kind", "expected"), [(None, ()), (LIST_KIND, (0.5, 0.5))])
def test_list_items_are_separate_targets_and_mentions_are_alternatives(
    get_checkpoint, kind, expected
):
    answers = (Answer("Oslo", 0, 4), Answer("Lima", 6, 10))
    passage = Passage("Oslo, Lima", (Item(Question("Where", "1"), answers, kind=kind),))
    accumulator = get_answerer(load_tiny(get_checkpoint())).accumulator
    _, (window,) = next(iter(accumulator.label_passages([passage])))
    assert (len(window.targets), window.probabilities) == (2, expected)


def test_teacher_abstentions_are_sampled_at_their_probability():
    answers = (Answer("Bo", 0, 2, 0.5), Answer("Bo won", 0, 6, 0.2))
    passage = Passage("Bo won.", tuple(Item(Question("Who?", str(n))) for n in range(1000)))
    items = label_passage(passage, [RawPrediction(answers, 0.8)] * 1000).items
    assert all(item.is_trainable and item.is_predicted for item in items)
    assert {item.answers for item in items} == {answers, ()}
    assert sum(not item.answers for item in items) == pytest.approx(200, abs=40)


def test_calibration_corrects_overconfidence_and_abstains_below_even_odds():
    rng = numpy.random.default_rng(0)
    log_odds = rng.normal(0, 2, 20_000)
    is_correct = (rng.random(len(log_odds)) < 1 / (1 + numpy.exp(-log_odds))).astype(float)
    overconfident = 1 / (1 + numpy.exp(-(2 * log_odds + 1)))
    # Every wrong answer is to an unanswerable question, so the best threshold is 0.5.
    spans = BestSpanArrays(
        rng.random(len(log_odds)), overconfident, is_correct, is_correct, is_correct
    )
    calibration = fit_calibration([spans.select(range(5000)), spans.select(range(5000, 20_000))])
    assert calibration.score_weights == pytest.approx((0.5, 0, -0.5), abs=0.06)
    assert calibration.min_score == pytest.approx(0.5, abs=0.08)


def test_export_rejects_a_pipeline_without_an_adapter(trained_model, encoder_path, tmp_path):
    with pytest.raises(spacy_xmrc.InputError, match="lora_rank=0"):
        write_adapter(trained_model, encoder_path, tmp_path)


def test_workflows_write_calibrated_adapters_that_match_the_trained_readers(
    get_checkpoint, tmp_path
):
    run_xmrc("init", tmp_path)
    assert (tmp_path / "assets/documents/train/forms.txt").is_file()
    shutil.rmtree(tmp_path / "assets/documents")
    write_assets(tmp_path / "assets")
    for path in tmp_path.glob("configs/starter*.cfg"):
        config = path.read_text("utf-8").replace("window = 512", "window = 96")
        path.write_text(re.sub(r"lora_rank = \d+", "lora_rank = 4", config), "utf-8")
    encoder = get_checkpoint("xlm-roberta")
    options = ["--vars.starter_base", encoder, "--vars.starter_large", encoder, "--vars.gpu", "-1"]
    for workflow in ("starter", "starter-large"):
        command = [sys.executable, "-m", "spacy", "project", "run", workflow, ".", *options]
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | {"PATH": os.defpath},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
    assert "Epoch 1" not in result.stdout  # the first workflow trained the large reader

    soft_labels = read_dataset(tmp_path / "corpus/starter/base/teacher.json.gz").passages
    assert all(item.is_predicted and item.is_trainable for item in iter_items(soft_labels))
    spans = [sorted(a.start_char for a in item.answers) for item in iter_items(soft_labels)]
    assert any(len(set(starts)) < len(starts) for starts in spans)  # overlapping variants

    for name in ("starter", "starter-large"):
        adapter = tmp_path / "training" / name / "adapter"
        weights = load_file(adapter / "adapter_model.safetensors")
        assert {tensor.dtype for tensor in weights.values()} == {torch.float16}
        stored = read_json(adapter / "reader.json")
        assert stored["windowing"] == {"window": 96, "layout_tokens": True}
        assert (list(stored["calibrations"]), stored["head"]) == (["xx"], False)
        calibration = stored["calibrations"]["xx"]
        assert len(calibration["score_weights"]) == 3
        assert 0 < calibration["least_score"] < 1
        untrained, trained, exported = (
            get_reader(load_tiny(path)).get_checkpoint().network.roberta.encoder.parameters()
            for path in (encoder, adapter.with_name("model-best"), adapter)
        )
        untrained, trained, exported = map(
            torch.nn.utils.parameters_to_vector, (untrained, trained, exported)
        )
        assert (exported - trained).norm() < 0.01 * (trained - untrained).norm()
