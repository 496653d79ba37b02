import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import regex
import transformers
from hypothesis import given
from hypothesis import strategies as st

from spacy_xmrc import InputError, ask
from spacy_xmrc.reader.tokenization import SubwordTokenizer

from ..tiny import build_tokenizer, get_reader, load_tiny, stub_encoder

cached_tiny = cache(load_tiny)


def get_best_answer(nlp, text):
    return ask(nlp, "Who won?", text)[0][:3]


@pytest.mark.parametrize(
    ("family", "tokens", "text", "expected"),
    [
        ("bert", ["北", "京"], "她住在北京。", ("北京", 3, 5)),
        ("xlm-roberta", ["在北京"], "她住在北京。", ("在北京", 2, 5)),
        ("bert", ["서", "##울"], "서울이다", ("서울", 0, 2)),
        ("bert", ["Oslo"], "in  Oslo", ("Oslo", 4, 8)),
        ("xlm-roberta", ["▁Oslo"], "in  Oslo", ("Oslo", 4, 8)),
        ("deberta-v2", ["▁Oslo"], "in  Oslo", ("Oslo", 4, 8)),
        ("roberta", ["O", "o"], "in  Oslo", ("Oslo", 4, 8)),
        ("xlm-roberta", ["c", "é"], "We met at a cafe\u0301.", ("cafe\u0301", 12, 17)),
        ("xlm-roberta", ["▁Bo"], "\U0001f680\u200b\ufb01ne. Bo won.", ("Bo", 7, 9)),
        ("bert", ["Bo"], "\U0001f680\u200b\ufb01ne. Bo won.", ("Bo", 7, 9)),
        ("xlm-roberta", ["▁Bo"], "\x01\x01Bo won.", ("Bo", 2, 4)),
        ("bert", ["Bo"], "Type [SEP] or ask Bo.", ("Bo", 18, 20)),
        ("xlm-roberta", ["▁Bo"], "Type </s> or ask Bo.", ("Bo", 17, 19)),
        ("bert", ["Bo"], "It is calm. " * 900 + "Bo won.", ("Bo", 10800, 10802)),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_answer_is_the_exact_slice(get_checkpoint, family, tokens, text, expected):
    assert (
        get_best_answer(stub_encoder(load_tiny(get_checkpoint(family)), *tokens), text) == expected
    )


def test_decomposed_hangul_reads_like_composed(get_checkpoint):
    nlp = stub_encoder(load_tiny(get_checkpoint()), "서", "##울")
    text, _, _ = get_best_answer(nlp, unicodedata.normalize("NFD", "서울이다"))
    assert text == unicodedata.normalize("NFD", "서울")


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "deberta-v2"])
def test_special_tokens_in_the_text_stay_text(family):
    tokenizer = build_tokenizer(family)
    (tokens,) = SubwordTokenizer(tokenizer)(["a " + " ".join(tokenizer.all_special_tokens)])
    assert set(tokens.ids.tolist()) & set(tokenizer.all_special_ids) <= {tokenizer.unk_token_id}


EDGE_CASE_TEXTS = [
    *"Bo won é她北京서울ก้ำ \n\t\r\xa0\u200b\u200d\u0301\ufeff\x01\ufb01🚀",
    "</s>",
    "[SEP]",
]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "deberta-v2"])
@given(st.lists(st.sampled_from(EDGE_CASE_TEXTS), max_size=120).map("".join) | st.text(max_size=40))
def test_answers_are_distinct_trimmed_slices_best_first(get_checkpoint, family, text):
    answers = ask(cached_tiny(get_checkpoint(family)), "Who won?", text, top_k=5)
    assert len({answer[1:3] for answer in answers}) == len(answers)
    assert [a.score for a in answers] == sorted((a.score for a in answers), reverse=True)
    for answer in answers:
        assert text[answer.start_char : answer.end_char] == answer.text
        assert answer.text
        assert answer.text == answer.text.strip()
        assert not regex.match(r"\p{Mn}", text[answer.end_char :])
        assert 0 <= answer.score <= 1


def test_long_question_is_truncated_with_a_warning(get_checkpoint):
    nlp = stub_encoder(load_tiny(get_checkpoint()), "Bo")
    with pytest.warns(UserWarning, match="truncated to max_question=24"):
        assert ask(nlp, "why " * 300, "Bo won.")[0].text == "Bo"


def test_blank_texts_and_questions_have_no_answer_and_the_batch_continues(get_checkpoint):
    nlp = stub_encoder(load_tiny(get_checkpoint()), "Bo")
    docs = []
    for question, text in [("Who?", ""), ("Who?", " \n"), ("", "Bo won."), ("Who?", "Bo won.")]:
        docs.append(nlp.make_doc(text))
        docs[-1]._.questions = question
    *blank, last = nlp.pipe(docs)
    assert [(doc._.answers, doc._.answerability) for doc in blank] == [([[]], [0.0])] * 3
    assert last._.answers[0][0].text == "Bo"
    assert list(nlp.pipe([])) == []


def test_top_k_beyond_the_text_returns_all_spans(get_checkpoint):
    assert [a.text for a in ask(load_tiny(get_checkpoint()), "Who?", "Bo", top_k=20)] == ["Bo"]


def test_answer_length_is_a_setting(get_checkpoint):
    text = "It rains. " * 10 + "Bo " + "is calm " * 20 + "won. " + "It rains. " * 30
    expected_text = text[text.index("Bo") : text.index("won") + 3]
    short, long = (load_tiny(get_checkpoint(), max_answer=n, overlap=50) for n in (30, 50))
    assert get_best_answer(stub_encoder(short, "Bo", "won"), text)[0] != expected_text
    assert get_best_answer(stub_encoder(long, "Bo", "won"), text)[0] == expected_text


def test_tokenizer_without_offsets_is_refused(tmp_path):
    (tmp_path / "vocab.txt").write_text("Hà_Nội 1\n", encoding="utf-8")
    (tmp_path / "bpe.codes").write_text("", encoding="utf-8")
    phobert = transformers.PhobertTokenizer(f"{tmp_path}/vocab.txt", f"{tmp_path}/bpe.codes")
    with pytest.raises(InputError, match="PhobertTokenizer gives no character offsets"):
        SubwordTokenizer(phobert)


def test_very_long_text_is_read_in_bounded_batches(get_checkpoint):
    nlp = stub_encoder(load_tiny(get_checkpoint()), "Bo")
    reader, sizes = get_reader(nlp), []
    scripted = reader.encoder.compute_logits
    reader.encoder.compute_logits = lambda batch: sizes.append(batch.ids.numel()) or scripted(batch)
    assert get_best_answer(nlp, "It is calm. " * 90_000 + "Bo won.") == ("Bo", 1_080_000, 1_080_002)
    assert max(sizes) < 1500


def test_threads_give_the_serial_results(get_checkpoint):
    texts = ["It rains. " * n + "Bo won." for n in range(40)]
    serial, threaded = load_tiny(get_checkpoint()), load_tiny(get_checkpoint())
    with ThreadPoolExecutor(8) as pool:
        actual = list(pool.map(lambda text: ask(threaded, "Who won?", text), texts))
    assert actual == [ask(serial, "Who won?", text) for text in texts]
