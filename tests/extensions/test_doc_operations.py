"""Questions and answers under spaCy's operations on a Doc, and under assignment."""

import warnings

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_xmrc import Answer, InputError, Question, install_extensions
from spacy_xmrc.extensions import get_passage, make_doc
from spacy_xmrc.records import Item, Passage

from .test_attributes import round_trip_docbin, round_trip_json

NLP = spacy.blank("en")
TEXT = "Mara Lind left New York for Oslo."
OSLO, NEW_YORK = Answer("Oslo", 28, 32), Answer("New York", 15, 23)
CANDIDATES = (OSLO._replace(score=0.6), NEW_YORK._replace(score=0.3))


@pytest.fixture(autouse=True)
def _install_extensions():
    install_extensions()


def make_gold_doc(*answers, text=TEXT):
    return make_doc(NLP, Passage(text, tuple(Item(Question("Where?"), (a,)) for a in answers)))


def make_predicted_doc():
    items = (Item(Question("To?"), CANDIDATES, 0.9), Item(Question("From?"), CANDIDATES[1:], 0.4))
    return make_doc(NLP, Passage(TEXT, items))


def merge_tokens(doc, *bounds):
    with doc.retokenize() as retokenizer:
        for start, end in bounds:
            retokenizer.merge(doc[start:end])


def describe_spans(doc):
    return [(span.text, span.label_) for span in doc.spans["answers"]]


@pytest.mark.parametrize("copy", [lambda doc: doc, round_trip_docbin, round_trip_json, Doc.copy])
def test_merging_tokens_keeps_spans_on_their_answers(copy):
    doc = copy(make_gold_doc(OSLO, NEW_YORK))
    merge_tokens(doc, (0, 2), (3, 5))
    assert describe_spans(doc) == [("Oslo", "Q1"), ("New York", "Q2")]
    assert describe_spans(round_trip_docbin(doc)) == describe_spans(doc)


def test_span_widens_with_a_merge_and_narrows_with_a_split():
    doc = make_gold_doc(Answer("York", 19, 23), OSLO)
    merge_tokens(doc, (3, 5))
    assert describe_spans(doc) == [("New York", "Q1"), ("Oslo", "Q2")]
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[3], ["New ", "York"], heads=[(doc[3], 1), (doc[3], 1)])
    assert describe_spans(doc) == [("York", "Q1"), ("Oslo", "Q2")]


def test_from_docs_keeps_every_question_and_shifts_its_answers():
    parts = [make_gold_doc(OSLO), NLP("No question."), make_predicted_doc()]
    with warnings.catch_warnings(action="error"):
        joined = round_trip_docbin(Doc.from_docs(parts))
    assert [question.text for question in joined._.questions] == ["Where?", "To?", "From?"]
    assert joined._.answerability == [None, 0.9, 0.4]
    answers = [answer for entry in joined._.answers for answer in entry]
    assert [answer.start_char for answer in answers] == [28, 75, 62, 62]
    assert all(joined.text[a.start_char : a.end_char] == a.text for a in answers)
    merge_tokens(joined, (0, 2))
    assert [span.text for span in joined.spans["answers"]] == [answer.text for answer in answers]


def test_part_of_a_joined_doc_has_only_its_own_questions():
    first, second = make_gold_doc(OSLO), make_predicted_doc()
    part = Doc.from_docs([first, second])[len(first) :].as_doc(copy_user_data=True)
    assert get_passage(part) == get_passage(second)


def test_assigning_to_a_joined_doc_replaces_the_questions_of_all_parts():
    joined = Doc.from_docs([make_gold_doc(OSLO), make_gold_doc(NEW_YORK)])
    joined._.questions = "Who?"
    assert (joined._.questions, dict(joined.spans)) == ([Question("Who?")], {})


def test_stored_layout_is_fixed_and_the_released_key_still_opens():
    question = Question(text="Where?", id="7", lang="en")
    tags = {"kind": "place", "twin_of": "6", "translation_of": "abc"}
    item = Item(question, answers=CANDIDATES[:1], answerability=0.9, published=("x",), **tags)
    passage = Passage(TEXT, items=(item,), title="Mara", lang="en")
    record = {
        "format": 1,
        "checksum": 3878202334,
        "title": "Mara",
        "lang": "en",
        "items": [[["Where?", "7", "en"], [["Oslo", 28, 32, 0.6]], 0.9, ["x"], *tags.values()]],
        "spans_keys": ["answers"],
    }
    assert make_doc(NLP, passage).user_data == {("._.", "spacy-xmrc", 0, 33): record}
    released = NLP(TEXT)
    released.user_data["spacy-xmrc"] = record
    (restored,) = DocBin(store_user_data=True, docs=[released]).get_docs(NLP.vocab)
    assert get_passage(restored) == passage
    restored._.questions = "Who?"
    assert restored._.questions == [Question("Who?")]


@pytest.mark.parametrize("min_score", [0.0, 0.5, 1.0])
def test_filtered_predictions_stay_predictions(min_score):
    doc = make_predicted_doc()
    doc._.answers = [[a for a in entry if a.score > min_score] for entry in doc._.answers]
    assert doc._.answerability == [0.9, 0.4]
    items = get_passage(doc).items
    assert [item.gold_texts for item in items] == [None, None]
    assert not any(item.is_trainable for item in items if not item.answers)


def test_predictions_assigned_to_another_doc_stay_predictions():
    doc = NLP(TEXT)
    doc._.questions = ["To?", "Why?"]
    doc._.answers = [CANDIDATES, []]
    assert doc._.answers == [list(CANDIDATES), []]
    assert [item.gold_texts for item in get_passage(doc).items] == [None, None]


def test_correcting_one_prediction_makes_only_that_one_gold():
    doc = make_predicted_doc()
    doc._.answers = [[NEW_YORK], doc._.answers[1]]
    assert [item.gold_texts for item in get_passage(doc).items] == [("New York",), None]


def test_confirming_predictions_makes_only_the_best_candidates_gold():
    doc = make_predicted_doc()
    doc._.answerability = None
    assert doc._.answers == [[OSLO], [NEW_YORK]]
    assert [item.gold_texts for item in get_passage(doc).items] == [("Oslo",), ("New York",)]


@pytest.mark.parametrize(
    "nested",
    [
        ["Who?"],
        ["Who?", "Where?"],
        ("Who?", "Where?"),
        ["Who?", "Where?", "When"],
        ["Who is the buyer?", "Seller", "Date"],
        ["谁", "哪", "几"],
    ],
)
def test_nested_list_of_questions_is_refused(nested):
    with pytest.raises(InputError, match="Expected one question"):
        NLP(TEXT)._.questions = [nested]


@pytest.mark.parametrize("copy", [round_trip_docbin, round_trip_json])
def test_list_question_survives_and_all_its_confirmed_items_are_gold(copy):
    question = Question("Which cities?", multiple_answers=True)
    doc = copy(make_doc(NLP, Passage(TEXT, (Item(question, CANDIDATES, 0.9),))))
    doc._.answerability = None
    assert (doc._.questions, doc._.answers) == ([question], [[OSLO, NEW_YORK]])


def test_question_in_the_json_of_version_0_1_still_opens():
    doc = NLP(TEXT)
    doc._.questions = [["Who?", None, None], ["Wer?", "q2", "de"]]
    assert doc._.questions == [Question("Who?"), Question("Wer?", "q2", "de")]
