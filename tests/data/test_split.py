import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from spacy_xmrc import InputError, Question
from spacy_xmrc.data.split import split_by_article
from spacy_xmrc.records import Item, Passage, count_questions

ITEM = Item(Question("Who?"))
PASSAGES = st.builds(
    Passage,
    st.integers(0, 40).map(str),
    st.integers(1, 5).map(lambda n: (ITEM,) * n),
    st.sampled_from(["", *"ABCDEFGH"]),
    st.none(),
)


@given(st.lists(PASSAGES, min_size=2, max_size=20), st.floats(0.01, 0.99), st.integers(0, 9))
def test_no_passage_or_article_is_on_both_sides_and_none_is_lost(passages, dev_fraction, seed):
    try:
        train, dev = split_by_article(passages, dev_fraction=dev_fraction, seed=seed)
    except InputError:
        assume(False)
    assert train
    assert dev
    assert sorted(train + dev) == sorted(passages)
    assert not {p.text for p in train} & {p.text for p in dev}
    assert {p.title for p in train} & {p.title for p in dev} <= {""}


def test_dev_has_the_requested_fraction_and_depends_on_the_seed():
    passages = [Passage(str(n), (ITEM,) * 2, f"Article {n // 2}") for n in range(100)]
    first, again, other = (
        split_by_article(passages, dev_fraction=0.3, seed=s)[1] for s in (0, 0, 1)
    )
    assert count_questions(first) == 60
    assert first == again != other


def test_one_article_splits_only_by_passage():
    passages = [Passage(text, (ITEM,), "Same") for text in "ab"]
    with pytest.raises(InputError, match="--by-passage"):
        split_by_article(passages, dev_fraction=0.5, seed=0)
    assert len(split_by_article(passages, dev_fraction=0.5, seed=0, use_titles=False)[1]) == 1
