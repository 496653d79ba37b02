import json
from itertools import combinations

import pytest
import torch

from spacy_xmrc import Question, ask
from spacy_xmrc.reader.tokenization import SubwordTokenizer
from spacy_xmrc.records import Item, Passage
from spacy_xmrc.text.boundaries import trim_punctuation

from ..tiny import build_tokenizer, get_reader, load_tiny, stub_encoder


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("in <|2014.> It", "2014"),
        ("in <|2008,> and", "2008"),
        ("(opened in <|2016)> is", "2016"),
        ("bridge <|(2016)> is", "2016"),
        ("bridge <|(2016> or so)", "2016"),
        ("2010<|-2014>", "2014"),
        ("<|2010->2014", "2010"),
        ("at <-|5> degrees", "-5"),
        ("a loss of <(1,200|)>", "(1,200)"),
        ("by <Acme (UK|).> It", "Acme (UK)"),
        ('said "<Oslo|".> It', "Oslo"),
        ('said "<Oslo|."> It', "Oslo"),
        ("<《红楼梦|》,>", "《红楼梦》"),
        ("<北京|。>", "北京"),
        ("<አዲስ አበባ |ነው።>", "አዲስ አበባ ነው"),
        ("<Acme Ltd|.> won", "Acme Ltd."),
        ("<Acme Ltd|.,> won", "Acme Ltd."),
        ("(in <Washington, D.C|.)> won", "Washington, D.C."),
        ("<C|++> is", "C++"),
        ("<|45%> of", "45%"),
        ("<45|%,> of", "45%"),
        ("<Yahoo|!> is", "Yahoo!"),
        ('a <27|"> screen', '27"'),
        ("<https://example.com|/2014/> is", "https://example.com/2014/"),
        ("It was <|...> late", "..."),
    ],
)
def test_trim_punctuation(marked, expected):
    """`<` and `>` mark the span, and `|` the start of its last token."""
    start, token_start, end = (marked.index(mark) - i for i, mark in enumerate("<|>"))
    text = marked.translate(dict.fromkeys(map(ord, "<|>")))
    assert (
        text[slice(*trim_punctuation(text, start, end, last_token_start=token_start))] == expected
    )


def test_reader_saved_with_decoder_version_1_keeps_its_answers(get_checkpoint, tmp_path):
    text = "Bo won in Oslo, " + "is calm " * 20 + "late. It rains."

    def get_answers(model):
        return [
            ask(stub_encoder(load_tiny(model), *tokens), "Who?", text)[0].text
            for tokens in (("Oslo", ","), ("Bo", "late"))
        ]

    load_tiny(get_checkpoint()).to_disk(tmp_path)
    long_answer = text[: text.index(". It")]
    assert get_answers(tmp_path) == ["Oslo", long_answer]

    path = tmp_path / "xmrc_qa/reader/reader.json"
    stored = json.loads(path.read_bytes())
    del stored["decoder_version"]
    path.write_text(json.dumps(stored | {"format": 1}))
    untrimmed, truncated = get_answers(tmp_path)
    assert untrimmed == "Oslo,"
    assert truncated != long_answer


def test_top_k_answers_do_not_overlap(get_checkpoint):
    nlp, text = load_tiny(get_checkpoint()), "Bo won in Oslo. It is calm. " * 40
    answers = ask(nlp, "Who won?", text, top_k=12)
    assert len(answers) == 12
    for a, b in combinations(answers, 2):
        assert a.end_char <= b.start_char or b.end_char <= a.start_char


def load_list_reader(directory, logits_by_token):
    nlp = load_tiny(directory, always_answer=False)
    reader = get_reader(nlp)
    vocab = reader._source_tokenizer.get_vocab()
    table = torch.zeros(len(vocab), 2)
    for token, logits in (logits_by_token | {"[CLS]": (8, 8)}).items():
        table[vocab[token]] = torch.tensor(logits)
    reader.encoder.compute_logits = lambda batch: table[batch.ids].transpose(1, 2)
    return nlp


# The best start and the best end belong to different items.
ITEM_LOGITS = {"Bo": (13, 12), "Ana": (12, 12), "Lan": (12, 0), "Minh": (0, 13), "Oslo": (7, 7)}
LIST_TEXT = "Bo, Ana, Lan Minh won in Oslo."


def test_list_question_gets_each_item(get_checkpoint):
    nlp = load_list_reader(get_checkpoint(), ITEM_LOGITS)
    assert [a.text for a in ask(nlp, "Who won?", LIST_TEXT)] == ["Bo, Ana, Lan Minh"]
    items = ask(nlp, "Who won?", LIST_TEXT, multiple_answers=True)
    assert sorted(item.text for item in items) == ["Ana", "Bo", "Lan Minh"]
    assert min(item.score for item in items) > 1 / len(items)
    assert ask(nlp, "Who won?", "It rains in Oslo.", multiple_answers=True) == []


def test_list_question_does_not_change_other_questions_in_the_batch(get_checkpoint):
    reader = get_reader(load_list_reader(get_checkpoint(), ITEM_LOGITS))
    plain, listed = (Item(Question("Who won?", multiple_answers=flag)) for flag in (False, True))
    (alone,) = reader.read([Passage(LIST_TEXT, (plain,))], top_k=2)
    _, beside = reader.read([Passage(LIST_TEXT, (listed, plain))], top_k=2)
    assert alone == beside


def test_layout_tokens_mark_line_breaks_and_keep_offsets():
    source = build_tokenizer("xlm-roberta")
    plain, layout = (SubwordTokenizer(source, layout_tokens=flag) for flag in (False, True))
    text = "Bo\r\n\r\nOslo\tRome"
    (tokens,) = layout([text])
    assert tokens.ids.tolist() == plain(["Bo • Oslo | Rome"])[0].ids.tolist()
    ranges = zip(tokens.starts[tokens.visible], tokens.ends[tokens.visible], strict=True)
    assert [text[start:end].strip() for start, end in ranges] == ["Bo", "Oslo", "Rome"]
    assert (
        layout.encode_ids(["Who  won?\n"])[0].tolist() == plain.encode_ids(["Who won?"])[0].tolist()
    )


def test_layout_tokens_are_saved_with_the_reader(get_checkpoint, tmp_path):
    def count_tokens(nlp):
        return len(get_reader(nlp).tokenizer(["Bo\nOslo"])[0].ids)

    load_tiny(get_checkpoint(), layout_tokens=True).to_disk(tmp_path)
    assert count_tokens(load_tiny(tmp_path)) == 3
    assert count_tokens(load_tiny(tmp_path, layout_tokens=False)) == 2
