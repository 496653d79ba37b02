import shutil
import sys
import unicodedata
from itertools import pairwise

import pytest
import spacy
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import spacy_xmrc
from spacy_xmrc.reader.phobert_tokenizer import normalize_word
from spacy_xmrc.text.vietnamese import segment_words

from ..conftest import FAST_TRAINING_OPTIONS, require_extra, run_xmrc
from ..tiny import get_reader, load_tiny, stub_encoder, write_json

PLACES = ["Hà_Nội", "Đà_Nẵng", "Hải_Phòng"]
WORDS = [*PLACES, "Cô", "ấy", "ở", "đâu", "Trời", "mưa", "hoà_bình", "học_sinh", ".", "?"]


@pytest.fixture(scope="module")
def phobert(tmp_path_factory):
    """PhoBERT's own tokenizer class, whose merges build each of the words from its letters."""
    require_extra("vi")
    directory, sources = tmp_path_factory.mktemp("phobert"), tmp_path_factory.mktemp("vocabulary")
    merges = [
        f"{word[:size]} {word[size]}{'</w>' * (size == len(word) - 1)} 1\n"
        for word in WORDS
        for size in range(1, len(word))
    ]
    (sources / "vocab.txt").write_text("".join(f"{w} 1\n" for w in WORDS), encoding="utf-8")
    (sources / "bpe.codes").write_text("".join(dict.fromkeys(merges)), encoding="utf-8")
    tokenizer = transformers.PhobertTokenizer(
        str(sources / "vocab.txt"), str(sources / "bpe.codes")
    )
    config = transformers.RobertaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=258,
        type_vocab_size=1,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    transformers.RobertaForQuestionAnswering(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def test_input_is_what_phobert_was_trained_on(phobert):
    reader = get_reader(load_tiny(phobert))
    question, passage = reader.tokenizer.encode_ids(["Cô ấy ở đâu?", "Cô ấy ở Hà Nội."])
    ids, _ = reader.tokenizer.layout.join([(question, passage)])
    theirs = transformers.AutoTokenizer.from_pretrained(phobert)
    assert ids.tolist() == theirs("Cô ấy ở đâu ?", "Cô ấy ở Hà_Nội .")["input_ids"]
    assert theirs.unk_token_id not in ids
    assert reader.window_config.window == 256


@pytest.mark.parametrize(
    ("word", "normalized"),
    [("hòa  bình", "hoà_bình"), ("Thủy", "Thuỷ"), ("KHỎE", "KHOẺ"), ("hoàn của", "hoàn_của")],
)
def test_words_are_spelt_as_phobert_learned_them(word, normalized):
    assert normalize_word(word) == normalize_word(unicodedata.normalize("NFD", word)) == normalized


@pytest.mark.parametrize(
    "position", ["Hà Nội", unicodedata.normalize("NFD", "Hà Nội"), "Hà  Nội", "Hà\u00a0Nội"]
)
@pytest.mark.parametrize("before", ["", "🚀\u200b </s> ", "Trời mưa. " * 300])
def test_answer_is_cut_from_the_original_text(phobert, before, position):
    text = f"{before}Cô ấy ở {position}."
    (answer,) = spacy_xmrc.ask(stub_encoder(load_tiny(phobert), "Hà_Nội"), "Cô ấy ở đâu?", text)
    assert (answer.text, answer.start_char) == (position, text.index(position))


@given(
    st.text(
        st.sampled_from("hòa bình Hà Nội ĐÐ.,\n_\u0301\u200b🚀1") | st.characters(codec="utf-8")
    )
)
def test_words_are_in_order_and_leave_out_no_letter(text):
    require_extra("vi")
    words = segment_words(text)
    assert all(first[1] <= second[0] for first, second in pairwise(words))
    covered = {index for start, end in words for index in range(start, end)}
    assert all(index in covered for index, char in enumerate(text) if char.isalpha())


def test_it_trains_and_is_saved_whole(phobert, tmp_path):
    rows = [
        {
            "context": f"{'Trời mưa. ' * n}Cô ấy ở {position}.",
            "question": "Cô ấy ở đâu?",
            "answer": position,
        }
        for position in (position.replace("_", " ") for position in PLACES)
        for n in range(6)
    ]
    start = shutil.copytree(phobert, tmp_path / "start")
    options = ["--from", start, "--training.max_epochs", 30, *FAST_TRAINING_OPTIONS]
    run_xmrc("train", tmp_path / "run", "--train", write_json(tmp_path / "vi.json", rows), *options)
    nlp = spacy.load(tmp_path / "run/model-best")
    nlp.from_bytes(nlp.to_bytes())  # the files that it was loaded from are now gone
    nlp.to_disk(tmp_path / "copy")
    answers = spacy_xmrc.ask(spacy.load(tmp_path / "copy"), "Cô ấy ở đâu?", "Cô ấy ở Đà Nẵng.")
    assert answers[0][:3] == ("Đà Nẵng", 8, 15)


def test_missing_segmenter_is_named(phobert, monkeypatch):
    monkeypatch.setitem(sys.modules, "underthesea", None)
    with pytest.raises(spacy_xmrc.InputError, match="vi extra"):
        load_tiny(phobert)
