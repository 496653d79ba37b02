"""Whatever changes a translation reaches the translator, and the key of its cache."""

import runpy

import pytest
import spacy
import torch

from spacy_xmrc import ask
from spacy_xmrc.translation.settings import TranslationConfig
from spacy_xmrc.translation.translators.registry import create_translator

from ..tiny import load_tiny, write_json
from .test_seq2seq import FIRST_T5, FLAN, build_translator_checkpoint

SOURCE = """
import functools
import spacy

SUFFIX = "-constant"
GLOSSARY = {"Haus": "house"}
calls = []

@functools.cache
def decorate(text):
    return text + "-helper"

class Client:
    def send(self, text):
        return text + "-method"

@spacy.registry.misc("tests.edited.v1")
def make_translator(default="-default"):
    client, prefix = Client(), "closure-"

    def translate(texts, source, target):
        calls.extend(texts)
        words = [client.send(decorate(GLOSSARY[text])) for text in texts]
        return [prefix + word + SUFFIX + default + "-body" for word in words]

    return translate
"""


def translate_word():
    translator = create_translator(
        TranslationConfig(translator="tests.edited.v1"), torch.device("cpu")
    )
    return translator(["Haus"], "de", "en")[0]


@pytest.mark.parametrize("has_file", [True, False])
@pytest.mark.parametrize(
    "edited", ["-body", "-helper", "-method", "-constant", "-default", "closure-", "house"]
)
def test_editing_a_function_invalidates_its_cache_and_rerunning_it_does_not(
    tmp_path, edited, has_file
):
    def run_source(source):
        if has_file:
            (tmp_path / "translator.py").write_text(source)
            return runpy.run_path(tmp_path / "translator.py", run_name="__main__")
        exec(source, namespace := {"__name__": "__main__"})  # as in a notebook
        return namespace

    run_source(SOURCE)
    original = translate_word()
    calls = run_source(SOURCE)["calls"]
    assert (translate_word(), calls) == (original, [])
    run_source(SOURCE.replace(edited, "EDIT"))
    assert translate_word() == original.replace(edited, "EDIT")


@pytest.mark.parametrize("is_rest", [False, True])
@pytest.mark.parametrize(
    ("precision", "dtype"), [("fp32", torch.float32), ("bf16", torch.bfloat16)]
)
def test_translator_runs_in_the_models_precision(
    trained_model, tmp_path, monkeypatch, precision, dtype, is_rest
):
    # So that "auto" would choose the other format.
    monkeypatch.setattr(
        "spacy_xmrc.reader.runtimes.hardware.cpu_has_bf16", lambda: precision == "fp32"
    )
    dtypes = []

    def generate(self, input_ids, **options):
        dtypes.append(self.dtype)
        return input_ids

    monkeypatch.setattr("transformers.GenerationMixin.generate", generate)
    settings = {
        "translator": build_translator_checkpoint(tmp_path / "t5", "t5", **FLAN, **FIRST_T5),
        "lang": "de",
        "cache": False,
    }
    if is_rest:
        pairs = write_json(tmp_path / "pairs.json", [{"source": "Ja", "target": "Yes"}])
        settings |= {"translator": str(pairs), "rest": settings["translator"]}
    nlp = load_tiny(trained_model, precision=precision, translation=settings)
    nlp.to_disk(tmp_path / "saved")
    for pipeline in (nlp, spacy.load(tmp_path / "saved")):
        dtypes.clear()
        ask(pipeline, "Wer?", "Bo gewann.")
        assert set(dtypes) == {dtype}
