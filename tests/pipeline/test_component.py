import multiprocessing
import pickle
import shutil

import pytest
import spacy
import torch
from spacy.tokens import DocBin
from spacy.training import Example

import spacy_xmrc
from spacy_xmrc import InputError, ask
from spacy_xmrc.extensions import get_passage

from ..tiny import FAMILIES, get_reader, load_tiny

TEXT = "It rains. Bo won. It is in Oslo. It is calm."


def make_question_doc(nlp, text=TEXT, questions=("Who won?", "Where is it?")):
    doc = nlp.make_doc(text)
    doc._.questions = questions
    return doc


def create_pipeline(model, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("xmrc_qa", config={"model": {"name": str(model)}, **config})
    return nlp


def test_answers_the_questions_on_a_doc(trained_model):
    nlp = create_pipeline(trained_model)
    doc = nlp(make_question_doc(nlp))
    assert [answers[0][:3] for answers in doc._.answers] == [("Bo", 10, 12), ("Oslo", 27, 31)]
    assert all(0.5 < value <= 1 for value in doc._.answerability)
    assert [span.text for span in doc.spans["answers"]] == ["Bo", "Oslo"]
    assert "Q2" in spacy.displacy.render(doc, style="span", options={"spans_key": "answers"})


def test_doc_with_no_questions_is_left_alone_and_loads_nothing():
    doc = create_pipeline("no such model")(TEXT)
    assert (doc._.answers, doc.user_data, dict(doc.spans)) == ([], {}, {})


def test_standing_questions_write_only_their_spans(trained_model):
    nlp = spacy.blank("en")
    config = {"model": {"name": str(trained_model)}, "questions": {"PLACE": "Where is it?"}}
    nlp.add_pipe("xmrc_qa", name="fields", config=config)
    doc = nlp(TEXT)
    assert [(span.text, span.label_) for span in doc.spans["fields"]] == [("Oslo", "PLACE")]
    assert (list(doc.spans), doc.user_data) == (["fields"], {})


def test_standing_questions_keep_their_exact_text_over_saves(trained_model, tmp_path):
    questions = {"PRICE": "Is it $5?", "a#c": "Where?", "x.y": "1990"}
    nlp = create_pipeline(trained_model, questions=questions)
    for _ in range(3):
        nlp.to_disk(tmp_path)
        nlp = spacy.load(tmp_path)
    assert nlp.get_pipe("xmrc_qa").questions == questions


@pytest.mark.parametrize("questions", [{"A": "Is it ${price}?"}, {"a:b": "Who?", "a:c": "When?"}])
def test_questions_that_would_break_the_config_go_through_set_questions(
    trained_model, tmp_path, questions
):
    with pytest.raises(InputError, match="set_questions"):
        create_pipeline(trained_model, questions=questions)
    spacy_xmrc.load(trained_model, config={"questions": questions}).to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe("xmrc_qa").questions == questions


@pytest.mark.parametrize("family", FAMILIES)
def test_save_load_save_needs_no_original(get_checkpoint, family, tmp_path):
    shutil.copytree(get_checkpoint(family), tmp_path / "original")
    nlp = load_tiny(tmp_path / "original", max_answer=2)
    expected = ask(nlp, "Who won?", TEXT, top_k=3)
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "original")
    spacy.load(tmp_path / "saved").to_disk(tmp_path / "saved")
    assert ask(spacy.load(tmp_path / "saved"), "Who won?", TEXT, top_k=3) == expected
    assert get_reader(create_pipeline(tmp_path / "saved")).window_config.max_answer == 2


def test_bytes_and_pickle_keep_the_weights(trained_model, get_checkpoint):
    nlp = spacy.load(trained_model)
    restored = create_pipeline(get_checkpoint())
    restored.get_pipe("xmrc_qa").from_bytes(nlp.get_pipe("xmrc_qa").to_bytes())
    assert ask(restored, "Who won?", TEXT)[0].text == "Bo"
    assert ask(pickle.loads(pickle.dumps(nlp)), "Who won?", TEXT) == ask(nlp, "Who won?", TEXT)


def test_initialize_leaves_restored_weights_alone(trained_model):
    nlp = spacy.load(trained_model)
    expected = ask(nlp, "Who won?", TEXT)
    nlp.initialize()
    assert ask(nlp, "Who won?", TEXT) == expected


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_give_the_serial_results(trained_model, monkeypatch, method):
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context(method))
    nlp = spacy.load(trained_model)
    docs = [make_question_doc(nlp, TEXT + " It rains." * n) for n in range(4)]
    serial = [nlp(doc.copy())._.answers for doc in docs]
    parallel = [doc._.answers for doc in nlp.pipe(docs, n_process=2, batch_size=1)]
    for actual, expected in zip(parallel, serial, strict=True):
        assert [a[0][:3] for a in actual] == [a[0][:3] for a in expected]


def test_our_pipelines_take_more_than_a_million_characters(trained_model):
    assert len(spacy.load(trained_model).make_doc("calm " * 200_001)) == 200_001


def test_runs_and_trains_beside_transformer_and_ner(encoder_path, data_files):
    nlp = spacy.blank("en")
    spans = {"@span_getters": "spacy-transformers.doc_spans.v1"}
    shared = nlp.add_pipe(
        "transformer", config={"model": {"name": encoder_path, "get_spans": spans}}
    )
    nlp.add_pipe("ner").add_label("CITY")
    nlp.add_pipe("xmrc_qa", config={"model": {"name": "never loaded"}})
    nlp.config["initialize"]["components"] = {"xmrc_qa": {"transformer": "transformer"}}
    examples = [
        Example(nlp.make_doc(doc.text), doc) for doc in spacy_xmrc.read(data_files["dev"], nlp)
    ]
    optimizer = nlp.initialize(lambda: examples)
    ours, theirs = (
        model.get_input_embeddings().weight
        for model in (get_reader(nlp).encoder.network, shared.model.transformer)
    )
    assert ours.equal(theirs)
    assert nlp.update(examples, sgd=optimizer)["xmrc_qa"] > 0
    assert not ours.equal(theirs)
    doc = nlp(make_question_doc(nlp))
    assert (doc.has_annotation("ENT_IOB"), len(doc.spans["answers"])) == (True, 2)


def test_data_that_lost_its_questions_never_scores_a_silent_zero(trained_model, data_files):
    nlp = spacy.load(trained_model)
    bare = DocBin(docs=spacy_xmrc.read(data_files["dev"])).get_docs(nlp.vocab)
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in bare]
    with pytest.warns(UserWarning, match="store_user_data"):
        assert nlp.evaluate(examples)["xmrc_f1"] is None
    with pytest.warns(UserWarning, match="no labelled question"):
        nlp.update(examples)


def test_gold_answers_on_predicted_are_not_scored_as_predictions(get_checkpoint, data_files):
    nlp = load_tiny(get_checkpoint())
    examples = [Example(doc, doc) for doc in spacy_xmrc.read(data_files["dev"], nlp)]
    assert nlp.get_pipe("xmrc_qa").score(examples)["xmrc_f1"] < 0.5


def test_confirming_a_prediction_makes_it_gold(trained_model):
    nlp = spacy.load(trained_model)
    doc = nlp(make_question_doc(nlp))
    doc._.answerability = None
    assert [item.gold_texts for item in get_passage(doc).items] == [("Bo",), ("Oslo",)]


def test_several_readers_share_a_pipeline(trained_model, get_checkpoint, tmp_path):
    nlp = spacy.blank("en")
    standing = {"model": {"name": get_checkpoint()}, "questions": {"PLACE": "Where is it?"}}
    nlp.add_pipe("xmrc_qa", name="fields", config=standing)
    for key in "ab":
        nlp.add_pipe(
            "xmrc_qa", name=key, config={"model": {"name": str(trained_model)}, "spans_key": key}
        )
    doc = nlp(make_question_doc(nlp))
    assert sorted(doc.spans) == ["a", "b", "fields"]
    doc._.questions = []
    assert list(doc.spans) == ["fields"]
    nlp.to_disk(tmp_path)
    for pipeline in (nlp, create_pipeline(tmp_path)):
        assert ask(pipeline, "Who won?", TEXT)[0].text == "Bo"


def test_reader_taken_from_a_pipeline_keeps_its_abstention_setting(get_checkpoint, tmp_path):
    for always_answer in (True, False):
        load_tiny(get_checkpoint(), always_answer=always_answer).to_disk(tmp_path)
        assert (
            get_reader(create_pipeline(tmp_path)).metadata.abstention.may_abstain
            is not always_answer
        )


@pytest.mark.parametrize("config", [{"topk": 3}, {"top_k": 0}, {"model": {"name": "other"}}])
def test_bad_setting_is_an_input_error(trained_model, config):
    with pytest.raises(InputError):
        spacy_xmrc.load(trained_model, config=config)


def test_absent_gpu_is_an_error(trained_model):
    with pytest.raises(InputError, match="was requested"):
        spacy_xmrc.load(trained_model, gpu_id=torch.cuda.device_count())


def test_ask_needs_the_component():
    with pytest.raises(InputError, match="no xmrc_qa component"):
        ask(spacy.blank("xx"), "Who won?", TEXT)
