import pytest
import spacy

import spacy_xmrc
from spacy_xmrc import Answer, InputError

from ..tiny import load_tiny


def test_answers_are_marked_exactly_and_all_text_is_escaped():
    spacy_xmrc.install_extensions()
    doc = spacy.blank("xx")("<b>她住在北京。")
    doc._.questions = ["<i>哪里?", "Who?", "Why?"]
    doc._.answers = [[Answer("北京", 6, 8), Answer("在北京", 5, 8)], [], None]
    html = spacy_xmrc.render(doc)._repr_html_()
    assert html.split("<mark")[1].split(">")[1].split()[0] == "北京"
    for expected in ("&lt;b&gt;", "&lt;i&gt;", "gold: 在北京", "No answer", "Not read yet"):
        assert expected in html
    assert "<b>" not in html


def test_standing_questions_and_right_to_left_text(trained_model):
    nlp = load_tiny(trained_model)
    with pytest.raises(InputError, match="no questions"):
        spacy_xmrc.render(nlp("Bo won."))
    nlp.get_pipe("xmrc_qa").set_questions({"<WHO>": "Who won?"})
    assert "&lt;WHO&gt;" in spacy_xmrc.render(nlp("Bo won."))
    assert "direction: rtl" in spacy_xmrc.render(nlp("1. فاز Bo won."))
