"""Real checkpoints, which need a download: `make test-hub`."""

import unicodedata

import pytest
import spacy

import spacy_xmrc
from spacy_xmrc import ask

from .hub_models import require_models

pytestmark = pytest.mark.hub


@pytest.fixture(scope="module")
def starter():
    require_models("starter")
    nlp = spacy.blank("xx")
    nlp.add_pipe("xmrc_qa")
    return nlp


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        ("Where did Mara move?", "Mara moved to Oslo in 1990.", "Oslo"),
        ("Who won?", "\U0001f680\u200b\ufb01ne. Bo won.", "Bo"),
        ("Who won?", "\x01\x01Bo won.", "Bo"),
        ("Where did we meet?", "We met at a cafe\u0301.", "a cafe\u0301"),
        ("她住在哪里？", "她住在北京。", "在北京"),
        (
            "수도는 어디인가?",
            *(unicodedata.normalize("NFD", t) for t in ("대한민국의 수도는 서울이다.", "서울")),
        ),
    ],
)
def test_starter_gives_exact_slices(starter, question, text, expected):
    assert ask(starter, question, text)[0].text == expected


def test_mbert_starter_always_answers():
    require_models("starter-mbert")
    assert ask(spacy_xmrc.load("starter-mbert"), "Who is her dentist?", "It rains.")


@pytest.mark.parametrize("name", ["starter", "deepset/roberta-base-squad2"])
def test_reader_decides_alike_on_short_and_long_texts(name):
    require_models(name)
    nlp = spacy_xmrc.load(name)
    assert [ask(nlp, "Who won?", "It rains. " * n) for n in (1, 500)] == [[], []]
    assert ask(nlp, "Who won?", "It is calm. " * 900 + "Bo won.")[0].text == "Bo"


def test_squad1_reader_never_abstains():
    name = "distilbert/distilbert-base-cased-distilled-squad"
    require_models(name)
    nlp = spacy_xmrc.load(name)
    assert all(ask(nlp, "Who is her dentist?", "It rains. " * n) for n in (1, 500))
