"""A pseudo-label becomes gold when its `answerability` is removed."""

import json

import pytest

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.data.parsing.validation_report import ValidationIssue
from spacy_xmrc.records import Answer, Item, Passage, Question, iter_items

TEXT = "Mara left Rome for Oslo."
# Consensus can rank first a candidate that does not have the highest score.
CANDIDATES = (Answer("Oslo", 19, 23, 0.3), Answer("Rome", 10, 14, 0.4), Answer("Mara", 0, 4, 0.1))


def read_item(path):
    passages, validation_report = read_dataset(path)
    (item,) = iter_items(passages)
    return item, validation_report


@pytest.mark.parametrize("name", ["labels.json", "labels.jsonl"])
def test_only_the_first_candidate_of_a_reviewed_soft_label_is_gold(tmp_path, name):
    path = tmp_path / name
    write_passages([Passage(TEXT, (Item(Question("To?", "7"), CANDIDATES, 0.9),))], path)
    assert read_item(path)[0].answers == CANDIDATES
    path.write_text(path.read_text().replace(', "answerability": 0.9', ""))
    item, validation_report = read_item(path)
    assert (item.answers, item.gold_texts) == ((Answer("Oslo", 19, 23),), ("Oslo",))
    assert validation_report[ValidationIssue.CANDIDATES] == ["7"]


def test_reviewers_own_answer_replaces_the_candidates(tmp_path):
    answers = [{"text": "Rome", "answer_start": 10, "score": 0.4}, {"text": "Oslo"}]
    path = tmp_path / "labels.jsonl"
    path.write_text(json.dumps({"context": TEXT, "question": "To?", "answers": answers}))
    assert read_item(path)[0].gold_texts == ("Oslo",)


def test_every_span_accepted_in_an_annotation_tool_is_gold(tmp_path):
    spans = [
        {"start": a[1], "end": a[2], "label": "CITY", "score": a.score} for a in CANDIDATES[:2]
    ]
    path = tmp_path / "prodigy.jsonl"
    path.write_text(
        json.dumps({"text": TEXT, "question": "City?", "spans": spans, "answer": "accept"})
    )
    assert read_item(path)[0].gold_texts == ("Oslo", "Rome")
