from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_xmrc.records import Answer
from spacy_xmrc.translation.projection.fuzzy_matching import NO_MATCH, match_characters, match_words
from spacy_xmrc.translation.projection.parallel_text import (
    ParallelText,
    SegmentedText,
    find_sentence_boundaries,
)

texts = st.text("ab北😀 ", max_size=25)
prose = st.lists(st.sampled_from(["Bo", " ", ". ", "。", "\n", "北", "é"]), max_size=30).map(
    "".join
)


def match_by_brute_force(text, query):
    def rank(span):
        part = text[span[0] : span[1]]
        f1 = 2 * (Counter(part) & Counter(query)).total() / (len(part) + len(query))
        return f1, part == query, -abs(len(part) - len(query)), -span[0], -span[1]

    ends = range(len(text) + 1)
    spans = [(a, b) for a in ends for b in ends if a < b and abs(b - a - len(query)) <= 5]
    best = max(spans or [(0, len(text))], key=rank)
    return (*best, rank(best)[0]) if rank(best)[0] else NO_MATCH


@given(texts, texts.filter(bool))
def test_simple_match_is_the_best_of_all_substrings(text, query):
    assert match_characters(text, query) == match_by_brute_force(text, query)


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        (
            "Sie zog 1990 in die Hauptstadt Norwegens.",
            "hauptstadt von Norwegen",
            "Hauptstadt Norwegens",
        ),
        ("Es waren 5,5 Punkte, nicht 55.", "5.5", "5,5"),
        ("她住在北京市中心。", "北京", "北京"),
        ("그는 서울에서 살았다.", "서울", "서울"),
        ("Bo won.", "北京", ""),
    ],
)
def test_word_match_keeps_words_whole_where_the_script_has_them(text, query, expected):
    match = match_words(text, range(len(text)), [query], 0.5)
    assert text[match.start : match.end] == expected


def test_word_match_takes_the_repeat_nearest_to_where_it_is_expected():
    text = "Oslo, then Rome, then Oslo"
    assert [match_words(text, range(len(text)), ["Oslo"], at).start for at in (0, 1)] == [0, 22]


@given(prose.filter(str.strip), prose.filter(str.strip), st.data())
def test_every_span_has_sentences_around_it_and_a_counterpart(text, translation, data):
    parallel = ParallelText.from_texts(text, "de", translation, "en")
    for side in parallel:
        assert (side.boundaries[0], side.boundaries[-1]) == (0, len(side.text))
        assert all(a < b for a, b in pairwise(side.boundaries))
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    own, other = parallel.find_answer_context(Answer(text[start:end], start, end))
    assert own.start <= start < end <= own.stop
    assert other


def test_sentences_are_linked_even_if_the_translation_joins_two():
    chinese = "今天下雨。天气很冷。小明在昨天的比赛里赢了。他住在北京的市中心。"
    english = (
        "It rains and it is very cold. Ming won the match yesterday. He lives in central Beijing."
    )
    parallel = ParallelText.from_texts(english, "en", chinese, "zh")
    _, other = parallel.find_answer_context(Answer("Ming", 30, 34))
    assert chinese[other.start : other.stop] == "小明在昨天的比赛里赢了。"


def test_translated_sentences_are_joined_as_their_script_is_written():
    side = SegmentedText("Bo won. It rains.", "en", find_sentence_boundaries("Bo won. It rains."))
    assert ParallelText.from_sentences(side, ["赢了。", "下雨。"], "zh").target[::2] == (
        "赢了。下雨。",
        (0, 3, 6),
    )
    assert ParallelText.from_sentences(side, ["Ja.", "Nein."], "de").target[::2] == (
        "Ja. Nein.",
        (0, 4, 9),
    )
