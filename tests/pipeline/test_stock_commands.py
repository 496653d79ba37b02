"""spaCy's own train, evaluate and package commands, and the entry points they rely on."""

import os
import subprocess
import sys
from importlib.metadata import distribution

import pytest
import spacy
from spacy.cli.train import train

from spacy_xmrc import ask

from ..conftest import ROOT, run_spacy, run_xmrc
from ..tiny import read_json


def run_python(code, cwd, **env):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(("config", "reader"), [("default", "spacy-xmrc"), ("paper", "spacy")])
def test_train_then_evaluate(encoder_path, data_files, tmp_path, config, reader):
    for name in ("train", "dev"):
        run_xmrc("convert", data_files[name], tmp_path / f"{name}.spacy")
    overrides = {
        **{f"paths.{name}": str(tmp_path / f"{name}.spacy") for name in ("train", "dev")},
        **{f"corpora.{name}.@readers": f"{reader}.Corpus.v1" for name in ("train", "dev")},
        "components.xmrc_qa.model.name": encoder_path,
        "components.xmrc_qa.model.window": 96,
        "components.xmrc_qa.model.stride": 16,
        "training.optimizer.learn_rate": 0.003,
        "training.max_epochs": 20,
        "training.eval_frequency": 60,
        "training.accumulate_gradient": 2,
    }
    train(ROOT / "configs" / f"{config}.cfg", tmp_path, overrides=overrides)
    best, dev = tmp_path / "model-best", tmp_path / "dev.spacy"
    run_spacy("evaluate", best, dev, "--output", tmp_path / "stock.json")
    run_xmrc("evaluate", best, dev, "--output", tmp_path / "ours.json")
    f1 = read_json(tmp_path / "stock.json")["xmrc_f1"]
    assert f1 > 0.8
    assert f1 == read_json(best / "meta.json")["performance"]["xmrc_f1"]
    assert 100 * f1 == pytest.approx(read_json(tmp_path / "ours.json")["f1"])


def test_package_answers_offline_with_an_empty_cache_and_no_import(trained_model, tmp_path):
    run_spacy(
        "package", trained_model, tmp_path, "--name", "tiny", "--version", "1.0", "--build", "none"
    )
    source = tmp_path / "xx_tiny-1.0"
    assert (
        read_json(source / "meta.json")["requirements"][0]
        .replace("_", "-")
        .startswith("spacy-xmrc")
    )
    # What `pip install` would add.
    (source / "xx_tiny" / "meta.json").write_bytes((source / "meta.json").read_bytes())
    (source / "xx_tiny-1.0.dist-info").mkdir()
    (source / "xx_tiny-1.0.dist-info" / "METADATA").write_text("Name: xx_tiny\nVersion: 1.0\n")
    code = """
import spacy
nlp = spacy.load("xx_tiny")
doc = nlp.make_doc("It rains. Bo won.")
doc._.questions = "Who won?"
print(nlp(doc)._.answers[0])
import spacy_xmrc
print(spacy_xmrc.ask(spacy_xmrc.load("xx_tiny"), "Who won?", doc))
"""
    output = run_python(code, source, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "empty"))
    assert (
        output.splitlines()
        == [str(ask(spacy.load(trained_model), "Who won?", "It rains. Bo won."))] * 2
    )


def test_start_up_loads_no_model_code_and_registers_no_extension(tmp_path):
    code = """
import sys, spacy, spacy_xmrc.cli
spacy.blank("xx")
print("spacy_xmrc.reader.model" in sys.modules, spacy.tokens.Doc.has_extension("questions"))
"""
    assert run_python(code, tmp_path) == "False False"


def test_every_entry_point_gives_the_registered_function():
    entries = [e for e in distribution("spacy-xmrc").entry_points if e.name.startswith("spacy-")]
    assert entries
    for entry in entries:
        function = entry.load()
        assert spacy.registry.get(entry.group.removeprefix("spacy_"), entry.name) is function
