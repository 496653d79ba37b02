import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_xmrc import Answer, InputError, Question
from spacy_xmrc.reader.batching import BatchLimits, group_by_length
from spacy_xmrc.reader.optimization.targets import label_windows
from spacy_xmrc.reader.settings import ResolvedWindowConfig, Windowing
from spacy_xmrc.reader.tokenization import SubwordTokenizer
from spacy_xmrc.reader.windows import Window, compute_slice_bounds, split_into_windows
from spacy_xmrc.records import Item, Passage

from ..tiny import build_tokenizer

TOKENIZER = SubwordTokenizer(build_tokenizer("xlm-roberta"))
SMALL = ResolvedWindowConfig(window=24, overlap=4, stride=None, max_question=8, max_answer=4)


@given(st.integers(1, 400), st.integers(2, 60), st.integers(1, 20), st.booleans(), st.data())
def test_each_token_is_owned_by_one_window_that_holds_it(n, capacity, max_answer, by_stride, data):
    step = data.draw(st.integers(1, capacity))
    window_config = ResolvedWindowConfig(
        0, capacity - step, step if by_stride else None, 0, max_answer
    )
    slices = list(compute_slice_bounds(n, capacity, window_config))
    assert [token for _, _, owned in slices for token in owned] == list(range(n))
    assert [start for start, _, _ in slices] == list(range(0, len(slices) * step, step))
    for start, end, owned in slices:
        assert start <= owned.start <= owned.stop <= end <= start + capacity
        if capacity - step >= max_answer - 1 and owned:
            assert min(owned[-1] + max_answer, n) <= end


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 64, "overlap": 64}, "overlap must be below"),
        ({"window": 64, "stride": 64}, "would skip text"),
        ({"overlap": 8, "stride": 8}, "not both"),
        ({"max_answer": 0}, "at least 1"),
    ],
)
def test_impossible_windows_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Windowing(**settings)


def test_default_windows_shrink_to_the_encoder_and_chosen_ones_must_fit():
    assert Windowing().resolve(max_window=512, special_token_count=4) == (384, 128, None, 64, 128)
    assert Windowing().resolve(max_window=96, special_token_count=4) == (96, 32, None, 24, 128)
    with pytest.raises(InputError, match="at most 512"):
        Windowing(window=600).resolve(max_window=512, special_token_count=4)


@given(st.lists(st.integers(1, 300), max_size=50))
def test_batches_keep_every_window_within_the_limits(lengths):
    windows = [Window(None, None, 0, length, 0, range(0)) for length in lengths]
    groups = list(group_by_length(windows, BatchLimits(max_tokens=600, max_padding=0.1)))
    assert sorted(index for group in groups for index in group) == list(range(len(lengths)))
    for group in groups:
        area = len(group) * max(lengths[index] for index in group)
        assert area <= 600
        assert sum(lengths[index] for index in group) >= 0.9 * area


def labelled(text, *golds, fraction=0.5):
    (windows,) = split_into_windows(
        [Passage(text, (Item(Question("Who won?")),))], TOKENIZER, SMALL
    )
    answers = [Answer(gold, text.index(gold), text.index(gold) + len(gold)) for gold in golds]
    return label_windows(windows, answers, answerless_share=fraction)


def targets(windows):
    return [
        w.passage.text[slice(*w.passage.get_char_range(*t))] for w in windows for t in w.targets
    ]


@pytest.mark.parametrize(
    ("text", "gold", "covered"),
    [("Bo won", "Bo", "Bo"), ("It is Bo", "Bo", "Bo"), ("她住在北京。", "北京", "在北京")],
)
def test_targets_decode_back_to_cover_the_gold(text, gold, covered):
    assert targets(labelled(text, gold)) == [covered]


def test_every_gold_is_a_target():
    assert targets(labelled("Bo won in Oslo", "Oslo", "in Oslo")) == ["in Oslo", "Oslo"]


def test_negatives_are_sampled_and_never_show_the_answer():
    text = "Bo won. " + "It rains. " * 40 + "Bo lives. " + "It rains. " * 40
    assert [len(labelled(text, "Bo", fraction=fraction)) for fraction in (0, 0.5, 0.75)] == [
        1,
        2,
        4,
    ]
    every, clean = labelled(text, "Bo", fraction=1), labelled(text, "Bo", fraction=0.99)
    assert len(clean) < len(every)
    assert all(
        "Bo" not in text[w.passage.starts[w.start] : w.passage.ends[w.end - 1]] for w in clean[1:]
    )


def test_answerless_share_holds_on_average():
    random.seed(0)
    windows = [
        w for _ in range(300) for w in labelled("Bo won. " + "It rains. " * 40, "Bo", fraction=0.2)
    ]
    assert sum(not w.targets for w in windows) / len(windows) == pytest.approx(0.2, abs=0.04)


def test_unanswerable_question_trains_on_the_window_most_like_it():
    (window,) = labelled("It rains. " * 40 + "Nobody won. " + "It rains. " * 40, fraction=0)
    assert (
        "won"
        in window.passage.text[slice(*window.passage.get_char_range(window.start, window.end - 1))]
    )


def test_partial_span_is_never_a_label():
    gold = "Bo " + "is calm " * 20 + "won"
    assert labelled(f"It rains. {gold}.", gold) == []
