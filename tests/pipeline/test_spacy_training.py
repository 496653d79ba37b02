"""The component under spaCy's training loop and optimizer."""

import pytest
import spacy
import torch
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.training import Example
from thinc.api import Adam

import spacy_xmrc
from spacy_xmrc import ask
from spacy_xmrc.pipeline.component import QuestionAnswerer

from ..conftest import ROOT
from ..tiny import CITIES, get_reader, read_json
from .test_component import TEXT


def train_with_scores(model, files, output, monkeypatch, *, scores, **training):
    """Each evaluation returns the next of `scores`. Gives the weights that each one saw."""
    fingerprints = []

    def score(self, examples, **options):
        fingerprints.append(self.reader.compute_fingerprint())
        return {"xmrc_f1": scores[len(fingerprints) - 1]}

    monkeypatch.setattr(QuestionAnswerer, "score", score)
    overrides = {f"paths.{name}": str(files[name]) for name in ("train", "dev")}
    overrides["components.xmrc_qa.model.name"] = model
    overrides |= {f"training.{name}": value for name, value in training.items()}
    train(ROOT / "configs/default.cfg", output, overrides=overrides)
    return fingerprints


@pytest.mark.parametrize(
    ("training", "scores"),
    [
        ({}, [0.1, 0.9]),
        ({}, [0.9, 0.1]),
        ({"max_steps": 3, "eval_frequency": 2}, [0.1, 0.5, 0.9]),
        ({"max_steps": 2, "eval_frequency": 2}, [0.1, 0.9]),
    ],
)
def test_last_step_competes_for_model_best(
    get_checkpoint, data_files, tmp_path, monkeypatch, training, scores
):
    fingerprints = train_with_scores(
        get_checkpoint(), data_files, tmp_path, monkeypatch, scores=scores, **training
    )
    assert len(set(fingerprints)) == len(fingerprints) == len(scores)
    for name, index in (("model-best", scores.index(0.9)), ("model-last", -1)):
        assert get_reader(spacy.load(tmp_path / name)).compute_fingerprint() == fingerprints[index]
        assert read_json(tmp_path / name / "meta.json")["performance"]["xmrc_f1"] == scores[index]


def test_interrupted_run_is_not_evaluated_again(get_checkpoint, data_files, tmp_path, monkeypatch):
    steps = iter(range(3))

    def finish_update(self, optimizer):
        if next(steps, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(QuestionAnswerer, "finish_update", finish_update)
    with pytest.raises(KeyboardInterrupt):
        train_with_scores(get_checkpoint(), data_files, tmp_path, monkeypatch, scores=[0.1, 0.9])
    assert read_json(tmp_path / "model-best/meta.json")["performance"]["xmrc_f1"] == 0.1


def test_one_spacy_train_teaches_a_transformer_with_ner_and_the_reader(
    encoder_path, data_files, tmp_path
):
    nlp = spacy.blank("en")
    spans = {"@span_getters": "spacy-transformers.doc_spans.v1"}
    nlp.add_pipe("transformer", config={"model": {"name": encoder_path, "get_spans": spans}})
    listener = {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
    }
    nlp.add_pipe("ner", config={"model": {"tok2vec": listener}})
    nlp.add_pipe("xmrc_qa", config={"model": {"name": "never loaded"}})
    nlp.config["initialize"]["components"] = {"xmrc_qa": {"transformer": "transformer"}}
    nlp.config.to_disk(tmp_path / "config.cfg")
    overrides = {
        "training.optimizer.learn_rate": 0.003,
        "training.batcher.size": 200,
        "training.max_steps": 120,
    }
    for name in ("train", "dev"):
        docs = list(spacy_xmrc.read(data_files[name], nlp))
        for doc in docs:
            cities = (token for token in doc if token.text in CITIES)
            doc.ents = [spacy.tokens.Span(doc, token.i, token.i + 1, "CITY") for token in cities]
        DocBin(docs=docs, store_user_data=True).to_disk(tmp_path / f"{name}.spacy")
        overrides[f"paths.{name}"] = str(tmp_path / f"{name}.spacy")
    train(tmp_path / "config.cfg", tmp_path, overrides=overrides)
    best = spacy.load(tmp_path / "model-best")
    assert best.meta["performance"]["ents_f"] > 0.9
    assert best.meta["performance"]["xmrc_f1"] > 0.8
    assert [ent.text for ent in best(TEXT).ents] == ["Oslo"]


def test_use_params_applies_the_optimizers_averages_until_it_exits(
    trained_model, data_files, tmp_path
):
    nlp = spacy.load(trained_model)
    examples = [
        Example(nlp.make_doc(doc.text), doc) for doc in spacy_xmrc.read(data_files["dev"], nlp)
    ]
    optimizer, history = Adam(0.003, use_averages=True), []
    weight = get_reader(nlp).encoder.network.qa_outputs.weight
    for _ in range(2):
        nlp.update(examples, sgd=optimizer)
        history.append(weight.detach().clone())
    latest = ask(nlp, "Who won?", TEXT)
    with nlp.use_params(optimizer.averages):
        assert torch.allclose(weight, history[0] / 4 + history[1] * 3 / 4)
        averaged = ask(nlp, "Who won?", TEXT)
        nlp.to_disk(tmp_path)
    assert ask(nlp, "Who won?", TEXT) == latest != averaged
    assert ask(spacy.load(tmp_path), "Who won?", TEXT) == averaged
