import gzip
import io
import json

import pytest
import sentencepiece
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import spacy_xmrc
from spacy_xmrc import InputError
from spacy_xmrc.text.language_tags import LanguageTag
from spacy_xmrc.translation.translators.registry import create_seq2seq_translator
from spacy_xmrc.translation.translators.seq2seq import split_near_midpoint

from ..conftest import run_xmrc
from ..tiny import CHARACTERS, read_json

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")
TOKENS = ["▁", *(c for c in CHARACTERS if c.isascii())]
SIZES = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "max_position_embeddings": 512}


def write_sentencepiece_files(directory, *extra):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(TOKENS[1:])]),
        model_writer=model,
        model_type="char",
        character_coverage=1.0,
        minloglevel=2,
    )
    (directory / "vocabulary.model").write_bytes(model.getvalue())
    vocabulary = ["<s>", "<pad>", "</s>", "<unk>", *TOKENS, *extra]
    (directory / "vocabulary.json").write_text(json.dumps({p: i for i, p in enumerate(vocabulary)}))
    return str(directory / "vocabulary.model"), str(directory / "vocabulary.json")


def build_translator_checkpoint(directory, family, source="de", target="en", tokens=(), **settings):
    directory.mkdir()
    if family == "t5":
        vocabulary = ["<pad>", "</s>", "<unk>", *TOKENS, *tokens]
        tokenizer = transformers.T5Tokenizer(vocab=[(p, -1.0) for p in vocabulary], extra_ids=0)
        settings |= {"d_model": 16, "d_ff": 16, "num_layers": 1, "num_heads": 2, "d_kv": 8}
    elif family == "nllb":
        vocabulary = ["<s>", "<pad>", "</s>", "<unk>", *TOKENS]
        tokenizer = transformers.NllbTokenizer(vocab={p: i for i, p in enumerate(vocabulary)})
    else:
        model, vocab = write_sentencepiece_files(directory, *tokens)
        tokenizer = (
            transformers.MarianTokenizer(
                model, model, vocab, source_lang=source, target_lang=target
            )
            if family == "marian"
            else transformers.M2M100Tokenizer(vocab, model)
        )
    if family != "t5":
        settings |= SIZES | {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    config = transformers.AutoConfig.for_model(
        family.replace("nllb", "m2m_100"),
        vocab_size=len(tokenizer) + 120,
        pad_token_id=tokenizer.pad_token_id,
        eos_token_id=tokenizer.eos_token_id,
        decoder_start_token_id=tokenizer.pad_token_id,
        **settings,
    )
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return str(directory)


@pytest.fixture
def echo(monkeypatch):
    """Models repeat their input. The list gets each call's inputs and its forced first id."""
    calls = []

    def generate(self, input_ids, attention_mask, forced_bos_token_id, **options):
        calls.append((input_ids.tolist(), forced_bos_token_id))
        opening = [self.config.decoder_start_token_id, forced_bos_token_id][
            : 1 if forced_bos_token_id is None else 2
        ]
        rest = input_ids[:, len(opening) - 1 :]
        return torch.cat([torch.tensor([opening] * len(input_ids)), rest], dim=1)

    monkeypatch.setattr(transformers.GenerationMixin, "generate", generate)
    return calls


FLAN = {"feed_forward_proj": "gated-gelu"}
FIRST_T5 = {"task_specific_params": {"de": {"prefix": "translate English to German: "}}}


@pytest.mark.parametrize(
    ("family", "settings", "pair", "opening", "forced", "unknown"),
    [
        ("t5", FLAN | FIRST_T5, "de en", "▁translate▁German▁to▁English:▁Bo", None, "zh en"),
        ("t5", FIRST_T5, "en de", "▁translate▁English▁to▁German:▁Bo", None, "de en"),
        ("t5", {"tokens": ["<2de>", "<2en>"]}, "en de", "▁<2de>▁Bo", None, "en fr"),
        ("nllb", {}, "zh-TW ar", "zho_Hant▁Bo", "arb_Arab", "chr en"),
        ("m2m_100", {}, "de-AT ko", "__de__▁Bo", "__ko__", "chr en"),
        ("marian", {"source": "deu"}, "de en", "▁Bo", None, "en de"),
        ("marian", {"target": "mul", "tokens": [">>fra<<"]}, "de fr", ">>fra<<▁Bo", None, "de es"),
    ],
)
def test_each_family_gets_its_own_language_prompt(
    tmp_path, echo, family, settings, pair, opening, forced, unknown
):
    name = build_translator_checkpoint(tmp_path / "model", family, **settings)
    translator = create_seq2seq_translator(name)
    (translation,) = translator(["Bo won."], *pair.split())
    assert translation.endswith("Bo won.")
    assert "_" not in translation
    (((ids,), first_id),) = echo
    get_tokens = transformers.AutoTokenizer.from_pretrained(name).convert_ids_to_tokens
    assert "".join(get_tokens(ids)).startswith(opening)
    assert (first_id and get_tokens(first_id)) == forced
    with pytest.raises(InputError, match="does not translate from"):
        translator(["Bo won."], *unknown.split())


def test_opus_model_finds_its_reverse_model_and_both_are_saved(tmp_path, echo):
    name = build_translator_checkpoint(tmp_path / "opus-mt-de-en", "marian")
    build_translator_checkpoint(tmp_path / "opus-mt-en-de", "marian", "en", "de")
    create_seq2seq_translator(name).save(tmp_path / "saved")
    restored = create_seq2seq_translator("gone/opus-mt-de-en")
    restored.restore(tmp_path / "saved")
    assert restored(["Bo"], "de", "en") == restored(["Bo"], "en", "de") == ["Bo"]


@pytest.mark.parametrize("family", ["marian", "t5"])
def test_saved_translator_with_any_file_missing_is_refused(tmp_path, family):
    name = build_translator_checkpoint(tmp_path / "model", family)
    create_seq2seq_translator(name).save(tmp_path / "saved")
    paths = list((tmp_path / "saved/0").iterdir())
    assert len(paths) >= 5
    for path in paths:
        moved = path.rename(tmp_path / "moved")
        with pytest.raises(InputError):
            create_seq2seq_translator(name).restore(tmp_path / "saved")
        moved.rename(path)


def test_opus_model_without_a_reverse_model_translates_one_direction(tmp_path, echo):
    create_seq2seq_translator(
        build_translator_checkpoint(tmp_path / "opus-mt-de-en", "marian")
    ).save(tmp_path / "saved")
    restored = create_seq2seq_translator("gone/opus-mt-de-en")
    restored.restore(tmp_path / "saved")
    assert restored(["Bo"], "de", "en") == ["Bo"]


def test_long_sentence_is_translated_in_parts_and_loses_nothing(tmp_path, echo):
    text = ", ".join(f"clause {number}" for number in range(100))
    assert create_seq2seq_translator(build_translator_checkpoint(tmp_path / "m", "marian"))(
        [text], "de", "en"
    ) == [text]
    assert max(len(row) for rows, _ in echo for row in rows) <= 200


def test_translation_that_never_ends_is_empty_and_not_truncated(tmp_path):
    torch.manual_seed(0)
    name = build_translator_checkpoint(tmp_path / "m", "marian")
    generation = transformers.GenerationConfig.from_pretrained(name)
    generation.suppress_tokens = [generation.eos_token_id]
    generation.save_pretrained(name)
    assert create_seq2seq_translator(name)(["Bo won it all, at last."], "de", "en") == [""]


@given(st.text("a,北 ，", min_size=2, max_size=40).map(str.strip).filter(lambda t: len(t) > 1))
def test_halves_are_shorter_and_hold_every_character(text):
    parts = split_near_midpoint(text)
    assert all(0 < len(part) < len(text) for part in parts)
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    "codes", ["de deu DE de-AT deu_Latn de_DE", "zh-Hant zh_TW zho_Hant", "no nb nob_Latn", "he iw"]
)
def test_codes_for_one_language_are_one_tag(codes):
    assert len(set(map(LanguageTag.parse, codes.split()))) == 1
    assert LanguageTag.parse(codes.split()[0]) != LanguageTag.parse("zh")


def test_unsupported_pair_and_unstated_language_name_the_question(
    trained_model, foreign_files, tmp_path
):
    name = build_translator_checkpoint(tmp_path / "model", "t5", **FLAN)
    output = run_xmrc(
        "evaluate",
        trained_model,
        foreign_files["dev"],
        "--translator",
        name,
        "--lang",
        "zh",
        fails=True,
    )
    assert "Question 2-0-0:" in output
    assert "does not translate from zh to en" in output
    nlp = spacy_xmrc.load(trained_model, config={"model.translation.translator": name})
    with pytest.raises(InputError, match=r"Wer gewann.* language is not stated"):
        spacy_xmrc.ask(nlp, "Wer gewann?", "Boli gewann.")


@pytest.mark.hub
def test_english_reader_answers_german_through_flan_t5(shared_directory, tmp_path):
    xquad = json.loads(
        gzip.decompress((shared_directory / "data/xquad/xquad.de.json.gz").read_bytes())
    )
    xquad["data"] = [xquad["data"][0] | {"paragraphs": xquad["data"][0]["paragraphs"][:1]}]
    (data := tmp_path / "xquad.de.json").write_text(json.dumps(xquad))
    reader, out = "distilbert/distilbert-base-cased-distilled-squad", tmp_path / "metrics.json"
    run_xmrc("evaluate", reader, data, "--translator", "google/flan-t5-base", "--output", out)
    assert read_json(out)["f1"] > 30
