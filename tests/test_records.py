import pytest

from spacy_xmrc.records import Answer, Item, LabelState, Question

ANSWERS = (Answer("Oslo", 0, 4),)


@pytest.mark.parametrize(
    ("fields", "state", "is_trainable", "gold_texts"),
    [
        ({}, LabelState.UNLABELLED, False, None),
        ({"answers": ANSWERS}, LabelState.GOLD, True, ("Oslo",)),
        ({"answers": ()}, LabelState.GOLD, True, ()),
        ({"published": ("Rome",)}, LabelState.GOLD, False, ("Rome",)),
        ({"answers": ANSWERS, "answerability": 0.9}, LabelState.PSEUDO_LABELLED, True, None),
        ({"answers": (), "answerability": 0, "kind": "x"}, LabelState.PSEUDO_LABELLED, True, None),
        ({"answers": (), "answerability": 0.1}, LabelState.PREDICTED, False, None),
        ({"answerability": 0.1, "kind": "x"}, LabelState.PREDICTED, False, None),
    ],
)
def test_state_determines_training_and_scoring(fields, state, is_trainable, gold_texts):
    item = Item(Question("Where?"), **fields)
    assert (item.state, item.is_trainable, item.gold_texts) == (state, is_trainable, gold_texts)
