"""The component beside other components, and its standing questions across a save."""

import pytest
import spacy

from spacy_xmrc import InputError, ask

from .test_component import TEXT, create_pipeline, make_question_doc

STANDING = {"PLACE": "Where is it?", "PRICE": "Is it $5?"}


def test_merge_entities_after_the_component_keeps_its_spans(trained_model):
    nlp = create_pipeline(trained_model)
    config = {"model": {"name": str(trained_model)}, "questions": {"PLACE": "Where is it?"}}
    nlp.add_pipe("xmrc_qa", name="fields", config=config)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "WEATHER", "pattern": "It rains"}])
    nlp.add_pipe("merge_entities")
    doc = nlp(make_question_doc(nlp))
    assert doc[0].text == "It rains"
    assert [span.text for span in doc.spans["answers"]] == ["Bo", "Oslo"]
    assert [span.text for span in doc.spans["fields"]] == ["Oslo"]


def test_two_default_components_each_keep_their_spans(trained_model):
    nlp = create_pipeline(trained_model)
    nlp.add_pipe(
        "xmrc_qa", name="second", config={"model": {"name": str(trained_model)}, "top_k": 2}
    )
    doc = make_question_doc(nlp)
    for _ in range(2):
        doc = nlp(doc)
        span_counts = {key: len(group) for key, group in doc.spans.items()}
        assert span_counts == {"xmrc_qa": 2, "second": 4, "answers": 4}
    doc._.questions = "Who won?"
    assert not doc.spans


@pytest.mark.parametrize("questions", [["Who won?", "Where is it?"], ("Who won?", "Where", "When")])
def test_ask_refuses_several_questions(trained_model, questions):
    with pytest.raises(InputError, match="Expected one question"):
        ask(spacy.load(trained_model), questions, TEXT)


@pytest.mark.parametrize("is_configured", [True, False])
def test_questions_given_to_spacy_load_override_the_saved_ones(
    trained_model, tmp_path, is_configured
):
    nlp = create_pipeline(trained_model, questions=STANDING if is_configured else {})
    nlp.get_pipe("xmrc_qa").set_questions(STANDING)
    nlp.to_disk(tmp_path)
    overrides = {"PLACE": "In which city?", "WINNER": "Who won $6?"}
    nlp = spacy.load(tmp_path, config={"components": {"xmrc_qa": {"questions": overrides}}})
    assert nlp.get_pipe("xmrc_qa").questions == STANDING | overrides
    nlp.to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe("xmrc_qa").questions == STANDING | overrides


def test_questions_replaced_before_saving_do_not_return_from_the_config(trained_model, tmp_path):
    nlp = create_pipeline(trained_model, questions=STANDING)
    nlp.get_pipe("xmrc_qa").set_questions({"WINNER": "Who won?"})
    nlp.to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe("xmrc_qa").questions == {"WINNER": "Who won?"}


def test_list_questions_reach_the_reader_and_survive_a_save(trained_model, tmp_path, monkeypatch):
    questions = {"PLACE": "Where?", "CITIES": {"question": "Which?", "multiple_answers": True}}
    create_pipeline(trained_model, questions=questions).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    component = nlp.get_pipe("xmrc_qa")
    assert component.questions == questions
    read, flags = component.reader.read, []

    def record_flags(passages, **options):
        flags.extend(item.question.multiple_answers for item in passages[0].items)
        return read(passages, **options)

    monkeypatch.setattr(component.reader, "read", record_flags)
    nlp(TEXT)
    ask(nlp, "Which?", TEXT, multiple_answers=True)
    assert flags == [False, True, True]


@pytest.mark.parametrize(
    ("setting", "message"),
    [(["Who?", "Wer?"], "must be one question"), ({"question": "Who?", "many": 1}, "WHO.many")],
)
def test_bad_standing_question_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        create_pipeline("never loaded", questions={"WHO": setting})


def test_min_score_of_a_standing_question_overrides_the_components(trained_model, tmp_path):
    questions = {
        "STRICT": "Where is it?",
        "LENIENT": {"question": "Where is it?", "min_score": 0.1},
    }
    create_pipeline(trained_model, questions=questions, min_score=1.0).to_disk(tmp_path)
    doc = spacy.load(tmp_path)(TEXT)
    assert [(span.label_, span.text) for span in doc.spans["xmrc_qa"]] == [("LENIENT", "Oslo")]
