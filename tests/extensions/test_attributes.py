import json
import pickle

import numpy
import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_xmrc import Answer, InputError, Question, install_extensions
from spacy_xmrc.data.tokenizer import create_blank_pipeline

OSLO = Answer("Oslo", 14, 18, 0.5)


@pytest.fixture
def doc():
    install_extensions()
    doc = spacy.blank("en")("Mara moved to Oslo in 1990.")
    doc._.questions = [Question("Where?", "a", "en"), "To which city?", "Who is Bo?", "When?"]
    doc._.answers = [[OSLO], [OSLO._replace(score=numpy.float32(0.25))], [], None]
    return doc


def test_setting_questions_resets_answers_and_spans(doc):
    doc._.questions = "Who moved?"
    assert (doc._.questions, doc._.answers) == ([Question("Who moved?")], [None])
    assert "answers" not in doc.spans


def round_trip_docbin(doc):
    stored = DocBin(store_user_data=True, docs=[doc]).to_bytes()
    return next(DocBin().from_bytes(stored).get_docs(spacy.blank("xx").vocab))


def round_trip_json(doc):
    stored = json.dumps(doc.to_json(underscore=["questions", "answers", "answerability"]))
    return Doc(doc.vocab).from_json(json.loads(stored))


@pytest.mark.parametrize(
    "copy",
    [
        round_trip_docbin,
        round_trip_json,
        lambda doc: Doc(doc.vocab).from_bytes(doc.to_bytes()),
        lambda doc: pickle.loads(pickle.dumps(doc)),
        Doc.copy,
    ],
)
def test_the_three_states_and_span_scores_survive(doc, copy):
    copied = copy(doc)
    assert copied._.questions == doc._.questions
    assert copied._.answers == [[OSLO], [OSLO._replace(score=0.25)], [], None]
    group = copied.spans["answers"]
    assert [(span.text, span.label_) for span in group] == [("Oslo", "Q1"), ("Oslo", "Q2")]
    assert list(group.attrs["scores"]) == [0.5, 0.25]


def test_changing_a_getters_list_is_an_error_not_a_lost_write(doc):
    for values in (doc._.questions, doc._.answers, doc._.answers[0]):
        with pytest.raises(TypeError, match="Assign"):
            values.append(None)


def test_a_slice_does_not_inherit_stale_answers(doc):
    assert doc[2:].as_doc(copy_user_data=True)._.answers == [None] * 4


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("answers", [[Answer("Oslo", 13, 17)], None, None, None], "found ' Osl'"),
        ("answers", [[Answer("", 0, 0)], None, None, None], "characters 0 to 0"),
        ("answers", [None], "one entry per question"),
        ("answers", ["Oslo", None, None, None], "Expected an Answer"),
        ("questions", [42], "not 42"),
    ],
)
def test_bad_values_are_refused(doc, name, value, message):
    with pytest.raises(InputError, match=message):
        doc._.set(name, value)


def test_spans_widen_to_tokens_while_offsets_stay_exact(doc):
    doc = spacy.blank("en")("A pre-1990s car.")
    doc._.questions = "When?"
    doc._.answers = [[Answer("1990", 6, 10)]]
    assert doc.spans["answers"][0].text == "pre-1990s"
    assert doc.spans["answers"].attrs["offsets"] == [[6, 10]]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("她住在北京.中国。", "北京"),
        ("수도는 서울이다.", "서울"),
        ("首都はトウキョウです", "トウキョウ"),
        ("เมืองหลวงคือกรุงเทพนะ", "กรุงเทพ"),
        ("他生于1990年。", "1990"),
    ],
)
def test_our_tokenizer_gives_exact_spans_in_unspaced_scripts(doc, text, answer):
    doc = create_blank_pipeline()(text)
    doc._.questions = "?"
    doc._.answers = [[Answer(answer, text.index(answer), text.index(answer) + len(answer))]]
    assert (doc.text, doc.spans["answers"][0].text) == (text, answer)


def test_clash_with_a_users_extension_is_named():
    Doc.set_extension("answers", default=None, force=True)
    try:
        spacy.blank("xx").add_pipe("xmrc_qa", config={"questions": {"PLACE": "Where?"}})
        with pytest.raises(InputError, match=r"doc\._\.answers"):
            spacy.blank("xx").add_pipe("xmrc_qa")
    finally:
        Doc.remove_extension("answers")
